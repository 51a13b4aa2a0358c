#include <tiffio.h>
#include <zlib.h>

#include <algorithm>
#include <functional>
#include <map>

#include "tests/support/catch.h"
#include "tests/tools/pictures.h"
#include "tests/tools/profiles.h"
#include "tools/imageio/reader.h"
#include "tools/imageio/tiff_metadata.h"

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

// A page of 8-bit grey, with its strips as they are stored.
struct Page {
  uint32_t width = 1;
  uint32_t height = 1;
  std::vector<std::string> strips{};
  std::map<uint32_t, uint32_t> numbers{};
  std::map<uint32_t, std::string> texts{};
};

// An empty strip is not written, which leaves it an offset and a length of 0.
std::string Assembled(const std::vector<Page>& pages) {
  const TempDir folder;
  TIFF* tiff = TIFFOpen((folder / "a").c_str(), "wl");
  for (Page page : pages) {
    std::string name = "NoData";
    const TIFFFieldInfo no_data{TIFFTAG_GDAL_NODATA, -1, -1, TIFF_ASCII, FIELD_CUSTOM, 1, 0, name.data()};
    TIFFMergeFieldInfo(tiff, &no_data, 1);
    page.numbers.insert({{TIFFTAG_IMAGEWIDTH, page.width},
                         {TIFFTAG_IMAGELENGTH, page.height},
                         {TIFFTAG_BITSPERSAMPLE, 8},
                         {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK}});
    for (const auto& [tag, value] : page.numbers) TIFFSetField(tiff, tag, value);
    for (const auto& [tag, text] : page.texts) TIFFSetField(tiff, tag, text.c_str());
    for (uint32_t i = 0; i < page.strips.size(); ++i) {
      if (!page.strips[i].empty()) TIFFWriteRawStrip(tiff, i, page.strips[i].data(), std::ssize(page.strips[i]));
    }
    TIFFWriteDirectory(tiff);
  }
  TIFFClose(tiff);
  return ReadText(folder / "a");
}

std::string Deflated(std::string_view bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  REQUIRE(compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
                   bytes.size()) == Z_OK);
  return packed.substr(0, size);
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
  const int compression = GENERATE(COMPRESSION_NONE, COMPRESSION_LZW);
  CheckParts(Written({planes, 45, 3, PHOTOMETRIC_RGB, compression, tiled, separate}), planes);
}

TEST_CASE("a large compressed strip is read row by row", "[imageio]") {
  constexpr uint32_t kWidth = 1 << 15;
  constexpr uint32_t kHeight = 33;
  Planes planes(1, std::vector<int32_t>(size_t{kWidth} * kHeight));
  for (size_t i = 0; i < planes[0].size(); i += 999) planes[0][i] = static_cast<int32_t>(i);
  const std::string_view samples(reinterpret_cast<const char*>(planes[0].data()), 4 * planes[0].size());
  const std::string file =
      Assembled({{kWidth,
                  kHeight,
                  {Deflated(samples)},
                  {{TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE}, {TIFFTAG_BITSPERSAMPLE, 32}}}});
  const imageio::ByteSource source({reinterpret_cast<const uint8_t*>(file.data()), file.size()});
  CHECK(imageio::OpenPicture(source)->working_bytes() < samples.size() / 10);
  CheckParts(file, planes);
}

TEST_CASE("a TIFF strip with too many rows is cut, and one with too few is an error", "[imageio]") {
  const int compression = GENERATE(COMPRESSION_NONE, COMPRESSION_LZW, COMPRESSION_ADOBE_DEFLATE, COMPRESSION_PACKBITS,
                                   COMPRESSION_JPEG, COMPRESSION_CCITTFAX4, COMPRESSION_CCITTFAX3, COMPRESSION_ZSTD);
  if (TIFFIsCODECConfigured(compression) == 0) J2K_SKIP("libtiff lacks a compression");
  CAPTURE(compression);
  const uint32_t depth = compression == COMPRESSION_CCITTFAX4 || compression == COMPRESSION_CCITTFAX3 ? 1 : 8;
  const auto with_rows = [&](uint32_t rows) {
    Planes planes = Noise({{64, rows, depth}}).planes;
    std::fill(planes[0].end() - 8 * 64, planes[0].end(), 0);  // A match or a run then crosses the cut.
    return Written({planes, 64, depth, PHOTOMETRIC_MINISBLACK, compression, false, false, "wl"});
  };
  Planes expected = Load(with_rows(32)).planes;
  expected[0].resize(size_t{64} * 27);
  CHECK(PeakError(Load(Patched(with_rows(32), TIFFTAG_IMAGELENGTH, 27)).planes, expected) == 0);
  CHECK_THROWS_WITH(Load(Patched(with_rows(24), TIFFTAG_IMAGELENGTH, 32)), HasSubstring("truncated"));
  CHECK_THROWS_WITH(Load(Patched(with_rows(32), TIFFTAG_IMAGELENGTH, 48)), HasSubstring("truncated"));
  if (compression == COMPRESSION_JPEG) {
    CHECK_THROWS_WITH(Load(Patched(with_rows(32), TIFFTAG_IMAGEWIDTH, 72)), HasSubstring("fewer pixels"));
  }
}

TEST_CASE("the blank strips of a sparse TIFF are zeros, or its value for no data", "[imageio]") {
  Page page{2, 3, {"", "ab", ""}, {{TIFFTAG_ROWSPERSTRIP, 1}}};
  CHECK(Load(Assembled({page})).planes == Planes{{0, 0, 'a', 'b', 0, 0}});
  for (const auto& [text, blank] :
       std::map<std::string, int32_t>{{"255", 255}, {"7.0", 7}, {"2e+02", 200}, {"-9999", 0}, {"nan", 0}}) {
    page.texts[TIFFTAG_GDAL_NODATA] = text;
    CHECK(Load(Assembled({page})).planes == Planes{{blank, blank, 'a', 'b', blank, blank}});
  }
}

TEST_CASE("a TIFF's picture is found among its pages, and the rest are named", "[imageio]") {
  const Page picture{2, 1, {"ab"}};
  const Page thumbnail{1, 1, {"t"}, {{TIFFTAG_SUBFILETYPE, FILETYPE_REDUCEDIMAGE}}, {{TIFFTAG_ARTIST, "Someone"}}};
  const Loaded second = Load(Assembled({thumbnail, picture}));
  CHECK(second.planes == Planes{{'a', 'b'}});
  CHECK_THAT(second.warnings, HasSubstring("reduced copies") && !HasSubstring("further pages"));
  CHECK(imageio::ParseTiff(second.header.metadata.exif).Text(TIFFTAG_ARTIST) == "Someone");
  CHECK_THAT(Load(Assembled({thumbnail})).warnings, HasSubstring("lacks the full picture"));
  CHECK_THAT(Load(Assembled({picture, {2, 1, {"mm"}, {{TIFFTAG_SUBFILETYPE, FILETYPE_MASK}}}})).warnings,
             HasSubstring("mask"));
  const auto described = [&](const std::string& text) {
    return Load(Assembled({{2, 1, {"ab"}, {}, {{TIFFTAG_IMAGEDESCRIPTION, text}}}})).warnings;
  };
  CHECK_THAT(described("ImageJ=1.54\nimages=12\n"), HasSubstring("further frames"));
  CHECK_THAT(described(R"({"shape": [3, 1, 2], "truncated": true})"), HasSubstring("further frames"));
  CHECK(described("ImageJ=1.54\nimages=1\n").empty());
}

TEST_CASE("CIELab TIFF gets unsigned samples, and the encoding that goes with them", "[imageio]") {
  const uint32_t depth = GENERATE(8, 16);
  const int32_t half = 1 << (depth - 1);
  const Loaded loaded = Load(Written({{{9}, {-3}, {5}}, 1, depth, PHOTOMETRIC_CIELAB}));
  CHECK(loaded.planes == Planes{{9}, {half - 3}, {half + 5}});
  CHECK(loaded.header.picture.lab.value().offset[1] == static_cast<uint32_t>(half));
  CHECK(loaded.header.picture.lab.value().range[1] == (depth == 8 ? 255 : 256));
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
  CHECK_THAT(pages.warnings, HasSubstring("further pages"));
  CHECK(imageio::AsksToTurn(pages.header.metadata.exif));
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
      Load(Written({.planes = {{1}}, .depth = 24, .add_tags = Tag(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP)})),
      HasSubstring("floating-point"));
}

}  // namespace
}  // namespace j2k::test
