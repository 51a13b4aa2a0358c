#include <tiffio.h>

#include <algorithm>
#include <functional>

#include "tests/support/catch.h"
#include "tests/tools/pictures.h"
#include "tests/tools/profiles.h"
#include "tools/imageio/reader.h"

namespace j2k::test {
namespace {

constexpr uint32_t kTileSide = 16;

struct Tiff {
  Planes planes{};
  uint32_t width = 1;
  uint32_t depth = 8;
  int photometric = PHOTOMETRIC_MINISBLACK;
  int compression = COMPRESSION_NONE;
  bool tiled = false;
  bool separate = false;
  const char* mode = "w";
  int pages = 1;
  std::function<void(TIFF*)> add_tags = [](TIFF*) {};

  [[nodiscard]] uint32_t height() const { return static_cast<uint32_t>(planes[0].size() / width); }
};

// Strips have 16 rows too.
void WriteChunks(TIFF* tiff, const Tiff& spec) {
  const size_t together = spec.separate ? 1 : spec.planes.size();
  const uint32_t width = spec.tiled ? kTileSide : spec.width;
  uint32_t index = 0;
  for (size_t c = 0; c < spec.planes.size(); c += together) {
    for (uint32_t top = 0; top < spec.height(); top += kTileSide) {
      for (uint32_t x = 0; x < spec.width; x += width) {
        std::vector<uint8_t> chunk;
        for (uint32_t y = top; y < top + kTileSide && (spec.tiled || y < spec.height()); ++y) {
          const auto row = PackedRow(std::span(spec.planes).subspan(c, together), spec.width, spec.depth, y, x, width);
          chunk.insert(chunk.end(), row.begin(), row.end());
        }
        for (size_t i = 0; spec.depth % 8 == 0 && i < chunk.size(); i += spec.depth / 8) {
          std::reverse(&chunk[i], &chunk[i] + spec.depth / 8);  // libtiff takes whole bytes in the machine's order.
        }
        REQUIRE((spec.tiled ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip)(tiff, index++, chunk.data(),
                                                                            std::ssize(chunk)) > 0);
      }
    }
  }
}

std::string Written(const Tiff& spec) {
  const TempDir folder;
  TIFF* tiff = TIFFOpen((folder / "a").c_str(), spec.mode);
  for (int page = 0; page < spec.pages; ++page) {
    const std::pair<uint32_t, uint32_t> tags[] = {
        {TIFFTAG_IMAGEWIDTH, spec.width},
        {TIFFTAG_IMAGELENGTH, spec.height()},
        {TIFFTAG_SAMPLESPERPIXEL, spec.planes.size()},
        {TIFFTAG_BITSPERSAMPLE, spec.depth},
        {TIFFTAG_PHOTOMETRIC, spec.photometric},
        {TIFFTAG_COMPRESSION, spec.compression},
        {TIFFTAG_PLANARCONFIG, spec.separate ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG},
        {spec.tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, kTileSide}};
    for (const auto& [tag, value] : tags) TIFFSetField(tiff, tag, value);
    if (spec.tiled) TIFFSetField(tiff, TIFFTAG_TILEWIDTH, kTileSide);
    spec.add_tags(tiff);
    WriteChunks(tiff, spec);
    TIFFWriteDirectory(tiff);
  }
  TIFFClose(tiff);
  return ReadText(folder / "a");
}

auto Tag(uint32_t tag, auto... values) {
  return [=](TIFF* tiff) { TIFFSetField(tiff, tag, values...); };
}

// Changes the value of a tag of the first page, in a little-endian file.
std::string Patched(std::string file, uint16_t tag, uint32_t value) {
  size_t entry = static_cast<uint8_t>(file[4]) + 256 * static_cast<uint8_t>(file[5]) + 2;
  while (file.compare(entry, 2, reinterpret_cast<const char*>(&tag), 2) != 0) entry += 12;
  file[entry + 2] = TIFF_LONG;
  return file.replace(entry + 8, 4, reinterpret_cast<const char*>(&value), 4);
}

TEST_CASE("TIFF of every depth, sign and arrangement keeps its samples", "[imageio]") {
  const bool tiled = GENERATE(false, true);
  const bool separate = GENERATE(false, true);
  const bool is_signed = GENERATE(false, true);
  constexpr int kCompressions[] = {COMPRESSION_NONE, COMPRESSION_LZW, COMPRESSION_ADOBE_DEFLATE, COMPRESSION_PACKBITS};
  constexpr const char* kModes[] = {"wl", "wb", "wb8"};
  size_t turn = tiled + 2 * separate + 5 * is_signed;
  for (const uint32_t depth : {1, 3, 4, 8, 10, 12, 15, 16, 24}) {
    CAPTURE(tiled, separate, is_signed, depth, ++turn);
    const Planes planes = Noise(std::vector(3, ChannelInfo{19, 18, depth, is_signed})).planes;
    const Loaded loaded =
        Load(Written({planes, 19, depth, PHOTOMETRIC_RGB, kCompressions[turn % 4], tiled, separate, kModes[turn % 3], 1,
                      Tag(TIFFTAG_SAMPLEFORMAT, is_signed ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT)}));
    CHECK(loaded.planes == planes);
    CHECK(loaded.header.picture.channels.at(2).depth == depth);
    CHECK(loaded.header.picture.channels.at(2).is_signed == is_signed);
    CHECK(loaded.warnings.empty());
  }
}

TEST_CASE("a part of a TIFF is a crop of the whole", "[imageio]") {
  const auto [tiled, separate] = GENERATE(table<bool, bool>({{false, false}, {true, false}, {true, true}}));
  const Planes planes = Noise(std::vector(3, ChannelInfo{45, 40, 3})).planes;
  const std::string file = Written({planes, 45, 3, PHOTOMETRIC_RGB, COMPRESSION_LZW, tiled, separate});
  const auto reader = imageio::OpenPicture({reinterpret_cast<const uint8_t*>(file.data()), file.size()});
  REQUIRE(reader->CanReadParts(16));
  const imageio::Raster part = reader->Read({24, 17, 19, 20});
  Planes expected(3);
  for (size_t c = 0; c < 3; ++c) {
    for (size_t i = 0; i < size_t{19} * 20; ++i) expected[c].push_back(planes[c][(17 + i / 19) * 45 + 24 + i % 19]);
  }
  CHECK(imageio::ToPicture(reader->header().picture.channels, part.band()).planes == expected);
}

TEST_CASE("white-is-zero TIFF is inverted, but not its alpha", "[imageio]") {
  CHECK(Load(Written({{{1, 0, 0}}, 3, 1, PHOTOMETRIC_MINISWHITE, COMPRESSION_CCITTFAX4})).planes == Planes{{0, 1, 1}});
  static constexpr uint16_t kAlpha[] = {EXTRASAMPLE_UNASSALPHA};
  const Loaded loaded = Load(Written({.planes = {{0, 4000}, {1, 2}},
                                      .depth = 12,
                                      .photometric = PHOTOMETRIC_MINISWHITE,
                                      .separate = GENERATE(false, true),
                                      .add_tags = Tag(TIFFTAG_EXTRASAMPLES, 1, kAlpha)}));
  CHECK(loaded.planes == Planes{{4095, 95}, {1, 2}});
  CHECK(loaded.Channels() == "12c 12a");
}

TEST_CASE("a TIFF's palette becomes RGB of the depth that it uses", "[imageio]") {
  const auto load = [](int factor) {
    std::vector<uint16_t> map = {1, 255, 2, 0, 3, 9};
    for (uint16_t& entry : map) entry *= factor;
    return Load(Written({.planes = {{1, 0}},
                         .depth = 1,
                         .photometric = PHOTOMETRIC_PALETTE,
                         .add_tags = Tag(TIFFTAG_COLORMAP, map.data(), &map[2], &map[4])}));
  };
  for (const int factor : {257, 256, 1}) {
    CHECK(load(factor).planes == Planes{{255, 1}, {0, 2}, {9, 3}});
    CHECK(load(factor).Channels() == "8c 8c 8c");
  }
  CHECK(load(100).planes == Planes{{25500, 100}, {0, 200}, {900, 300}});
  CHECK(load(100).Channels() == "16c 16c 16c");
}

TEST_CASE("YCbCr TIFF becomes RGB", "[imageio]") {
  const Loaded plain = Load(Written({.planes = {{76, 29}, {85, 255}, {255, 107}},
                                     .photometric = PHOTOMETRIC_YCBCR,
                                     .add_tags = Tag(TIFFTAG_YCBCRSUBSAMPLING, 1, 1)}));
  CHECK(PeakError(plain.planes, {{255, 0}, {0, 0}, {0, 255}}) <= 1);

  if (TIFFIsCODECConfigured(COMPRESSION_JPEG) == 0) J2K_SKIP("libtiff lacks JPEG");
  const Planes planes = {std::vector(21 * 19, 200), std::vector(21 * 19, 90), std::vector(21 * 19, 30)};
  const bool tiled = GENERATE(false, true);
  Tiff spec{planes, 21, 8, PHOTOMETRIC_YCBCR, COMPRESSION_JPEG, tiled};
  spec.add_tags = Tag(TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  const Loaded jpeg = Load(Written(spec));
  CHECK(jpeg.header.picture.color_space == ColorSpace::kSrgb);
  // The first 16 x 16 pixels are clear of a tile's black padding.
  for (size_t c = 0; c < 3; ++c) CHECK(std::abs(jpeg.planes.at(c).at(21 * 15 + 15) - planes[c][0]) <= 3);
  CHECK(jpeg.planes[0].size() == planes[0].size());
}

TEST_CASE("a TIFF's inks, extra samples, profile and resolution are kept, and what is not is told", "[imageio]") {
  static constexpr uint16_t kExtras[] = {EXTRASAMPLE_ASSOCALPHA, EXTRASAMPLE_UNSPECIFIED};
  const Loaded inks = Load(Written({.planes = Planes(6, {1}),
                                    .photometric = PHOTOMETRIC_SEPARATED,
                                    .add_tags = Tag(TIFFTAG_EXTRASAMPLES, 2, kExtras)}));
  CHECK(inks.header.picture.color_space == ColorSpace::kCmyk);
  CHECK(inks.Channels() == "8c 8c 8c 8c 8p 8u");
  CHECK_FALSE(inks.header.density.has_value());

  const auto with_profile = [](const std::vector<uint8_t>& profile) {
    return Load(Written(
        {.planes = {{1}}, .add_tags = Tag(TIFFTAG_ICCPROFILE, static_cast<uint32_t>(profile.size()), profile.data())}));
  };
  const std::vector<uint8_t> gray = LinearProfile(true);
  CHECK(with_profile(gray).header.icc_profile == gray);
  CHECK_THAT(with_profile(LinearProfile(false)).warnings, HasSubstring("does not suit"));

  const Loaded pages = Load(Written({.planes = {{1}}, .pages = 2, .add_tags = [](TIFF* tiff) {
                                       TIFFSetField(tiff, TIFFTAG_XRESOLUTION, 254.0);
                                       TIFFSetField(tiff, TIFFTAG_YRESOLUTION, 127.0);
                                       TIFFSetField(tiff, TIFFTAG_ORIENTATION, ORIENTATION_RIGHTTOP);
                                     }}));
  CHECK(std::lround(pages.header.density.value().x) == 10000);
  CHECK(std::lround(pages.header.density.value().y) == 5000);
  CHECK_THAT(pages.warnings, HasSubstring("further pages") && HasSubstring("turned"));
}

TEST_CASE("a cut, lying or unsupported TIFF is an error", "[imageio]") {
  const int compression = GENERATE(COMPRESSION_NONE, COMPRESSION_LZW, COMPRESSION_JPEG, COMPRESSION_CCITTFAX4);
  if (TIFFIsCODECConfigured(compression) == 0) J2K_SKIP("libtiff lacks a compression");
  CAPTURE(compression);
  const uint32_t depth = compression == COMPRESSION_CCITTFAX4 ? 1 : 8;
  const Tiff spec{Noise({{16, 16, depth}}).planes, 16, depth, PHOTOMETRIC_MINISBLACK, compression, true, false, "wl"};
  const std::string file = Written(spec);
  CHECK_THROWS_WITH(Load(file.substr(0, file.size() / 4)), HasSubstring("truncated"));
  CHECK_THROWS_WITH(Load(Patched(file, TIFFTAG_TILEOFFSETS, 100000)), HasSubstring("truncated"));
  if (compression != COMPRESSION_NONE) {  // There libtiff works the count out for itself.
    CHECK_THROWS_WITH(Load(Patched(file, TIFFTAG_TILEBYTECOUNTS, 40)), HasSubstring("truncated"));
  }
  CHECK_THROWS_WITH(Load(Patched(file, TIFFTAG_TILEWIDTH, 1U << 30)), HasSubstring("too short"));
  CHECK_THROWS_WITH(Load(Patched(file, TIFFTAG_COMPRESSION, 34712)), HasSubstring("compression 34712"));
  CHECK_THROWS_WITH(
      Load(Written({.planes = {{1}}, .depth = 32, .add_tags = Tag(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP)})),
      HasSubstring("floating-point"));
}

}  // namespace
}  // namespace j2k::test
