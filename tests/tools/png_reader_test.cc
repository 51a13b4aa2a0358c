#include <png.h>

#include <functional>

#include "tests/support/catch.h"
#include "tests/tools/pictures.h"
#include "tests/tools/profiles.h"
#include "tools/imageio/convert.h"

namespace j2k::test {
namespace {

struct Png {
  int type = PNG_COLOR_TYPE_GRAY;
  uint32_t depth = 8;
  uint32_t width = 1;
  Planes planes{};
  bool interlaced = false;
  std::function<void(png_structp, png_infop)> add_chunks = [](png_structp, png_infop) {};
};

// With no error handler, libpng aborts on a mistake, and so fails the test.
std::string Written(const Png& spec) {
  std::string file;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  const auto write = [](png_structp to, png_bytep data, size_t size) {
    static_cast<std::string*>(png_get_io_ptr(to))->append(data, data + size);
  };
  png_set_write_fn(png, &file, write, [](png_structp) {});
  png_set_check_for_invalid_index(png, 0);
  const auto height = static_cast<uint32_t>(spec.planes[0].size() / spec.width);
  png_set_IHDR(png, info, spec.width, height, static_cast<int>(spec.depth), spec.type, spec.interlaced ? 1 : 0, 0, 0);
  spec.add_chunks(png, info);
  png_write_info(png, info);
  for (int pass = png_set_interlace_handling(png); pass > 0; --pass) {
    for (uint32_t y = 0; y < height; ++y) {
      png_write_row(png, PackedRow(spec.planes, spec.width, spec.depth, y, 0, spec.width).data());
    }
  }
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
  return file;
}

// A chunk with its length and checksum.
std::string Chunk(const std::string& type_and_data) {
  uint32_t crc = ~0U;
  for (const char byte : type_and_data) {
    crc ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc % 2 * 0xEDB88320);
  }
  std::string chunk = "...." + type_and_data + "....";
  png_save_uint_32(reinterpret_cast<png_bytep>(chunk.data()), type_and_data.size() - 4);
  png_save_uint_32(reinterpret_cast<png_bytep>(&chunk[chunk.size() - 4]), ~crc);
  return chunk;
}

// Puts the chunks before the first chunk named `place`.
std::string With(std::string file, const std::string& chunks, const char* place = "IDAT") {
  return file.insert(file.find(place) - 4, chunks);
}

TEST_CASE("a part of a PNG is a crop of the whole", "[imageio]") {
  const uint32_t depth = GENERATE(2, 8);
  const Planes planes = Noise({{37, 29, depth}}).planes;
  CheckParts(Written({PNG_COLOR_TYPE_GRAY, depth, 37, planes, GENERATE(false, true)}), planes);
}

TEST_CASE("a tRNS that libpng would drop still gives alpha", "[imageio]") {
  const std::string file = Written({PNG_COLOR_TYPE_PALETTE, 8, 2, {{0, 1}}, false, [](png_structp png, png_infop info) {
                                      const png_color colors[] = {{1, 2, 3}, {4, 5, 6}};
                                      png_set_PLTE(png, info, colors, 2);
                                    }});
  CHECK(Load(With(file, Chunk("tRNS\1\2\3"))).planes.at(3) == std::vector{1, 2});
  CHECK(Load(With(file, Chunk("tRNS\1"), "IEND")).planes.at(3) == std::vector{1, 255});
  std::string damaged = Chunk("tRNS\1");
  damaged.back() ^= 1;
  CHECK(Load(With(file, damaged)).planes.at(3) == std::vector{1, 255});
  CHECK_THAT(Load(With(file, damaged)).warnings, HasSubstring("tRNS: CRC error"));
}

TEST_CASE("a PNG's gamma, primaries and code points are kept, in their order of rank", "[imageio]") {
  const std::string file = Written({.type = PNG_COLOR_TYPE_RGB, .planes = {{10}, {100}, {200}}});
  const auto numbers = [](std::string name, std::initializer_list<uint32_t> values) {
    for (const uint32_t value : values) {
      name += "....";
      png_save_uint_32(reinterpret_cast<png_bytep>(&name[name.size() - 4]), value);
    }
    return Chunk(name);
  };
  const auto shown = [&](const std::string& chunks) {
    const Loaded loaded = Load(With(file, chunks));
    const imageio::Picture picture{loaded.header.picture.channels, loaded.planes};
    return imageio::Converter(loaded.header, {.srgb = true}).Convert(imageio::BandOf(picture)).planes;
  };
  const std::string linear = numbers("gAMA", {100000});
  CHECK(PeakError(shown(linear), {WithSrgbCurve({10}, 8), WithSrgbCurve({100}, 8), WithSrgbCurve({200}, 8)}) <= 1);
  // These are sRGB's primaries in the order green, blue, red.
  CHECK(PeakError(shown(numbers("cHRM", {31270, 32900, 30000, 60000, 15000, 6000, 64000, 33000})),
                  {{200}, {10}, {100}}) <= 1);
  CHECK(Load(With(file, numbers("gAMA", {45455}))).header.picture.color_space == ColorSpace::kSrgb);
  CHECK(Load(With(file, linear + Chunk("sRGB\1"))).header.picture.color_space == ColorSpace::kSrgb);
  const PictureInfo hdr = Load(With(file, linear + Chunk(std::string("cICP\x09\x10\0\1", 8)))).header.picture;
  CHECK(hdr.color_space == ColorSpace::kCicp);
  CHECK(hdr.cicp == Cicp{.primaries = 9, .transfer = 16});
  CHECK_THAT(Load(With(file, numbers("cHRM", {0, 0, 0, 0, 0, 0, 0, 0}))).warnings, HasSubstring("impossible"));
}

TEST_CASE("a PNG's text and Exif are read on either side of the pixels", "[imageio]") {
  const std::string chunks = Chunk(std::string("tEXtAuthor\0Ren\xE9", 15)) + Chunk("eXIfMM..") + Chunk("prIv1");
  const imageio::Metadata metadata =
      Load(With(Written({.planes = {{7}}}), chunks, GENERATE("IDAT", "IEND"))).header.metadata;
  CHECK(metadata.texts == std::vector<imageio::KeyedText>{{"Author", "René"}});
  CHECK(metadata.exif == std::vector<uint8_t>{'M', 'M', '.', '.'});
  CHECK_THAT(metadata.others.at(0), HasSubstring("prIv"));
}

TEST_CASE("PNG of every type and depth keeps its samples", "[imageio]") {
  const std::tuple<int, uint32_t, std::string> kinds[] = {{0, 1, "1c"},
                                                          {0, 2, "2c"},
                                                          {0, 4, "4c"},
                                                          {0, 8, "8c"},
                                                          {0, 16, "16c"},
                                                          {4, 8, "8c 8a"},
                                                          {4, 16, "16c 16a"},
                                                          {2, 8, "8c 8c 8c"},
                                                          {2, 16, "16c 16c 16c"},
                                                          {6, 8, "8c 8c 8c 8a"},
                                                          {6, 16, "16c 16c 16c 16a"}};
  const bool interlaced = GENERATE(false, true);
  const uint32_t width = GENERATE(1, 11);
  for (const auto& [type, depth, channels] : kinds) {
    CAPTURE(interlaced, width, channels);
    const Planes planes = Noise(std::vector(1 + (type & 2) + type / 4, ChannelInfo{width, 9, depth})).planes;
    const Loaded loaded = Load(Written({type, depth, width, planes, interlaced}));
    CHECK(loaded.planes == planes);
    CHECK(loaded.Channels() == channels);
  }
}

TEST_CASE("a PNG's palette becomes RGB, with alpha if it has any", "[imageio]") {
  const uint32_t depth = GENERATE(2, 8);
  const auto load = [&](const std::vector<int32_t>& indices, bool with_alpha) {
    return Load(Written({PNG_COLOR_TYPE_PALETTE, depth, 3, {indices}, true, [&](png_structp png, png_infop info) {
                           const png_color colors[] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 255}};
                           const png_byte alphas[] = {0, 100};
                           png_set_PLTE(png, info, colors, 3);
                           if (with_alpha) png_set_tRNS(png, info, alphas, 2, nullptr);
                         }}));
  };
  CHECK(load({2, 0, 1}, false).planes == Planes{{7, 1, 4}, {8, 2, 5}, {255, 3, 6}});
  CHECK(load({2, 0, 1}, true).planes == Planes{{7, 1, 4}, {8, 2, 5}, {255, 3, 6}, {255, 0, 100}});
  CHECK(load({2, 0, 1}, true).Channels() == "8c 8c 8c 8a");
  CHECK_THROWS_WITH(load({0, 3, 1}, false), HasSubstring("palette lacks"));
}

TEST_CASE("a PNG's transparent colour becomes alpha of the same depth", "[imageio]") {
  const auto add_key = [](png_structp png, png_infop info) {
    png_color_16 key{.index = 0, .red = 1, .green = 2, .blue = 3, .gray = 2};
    png_set_tRNS(png, info, nullptr, 0, &key);
  };
  for (const uint32_t depth : {2, 4, 8, 16}) {
    const int32_t most = (1 << depth) - 1;
    CHECK(Load(Written({PNG_COLOR_TYPE_GRAY, depth, 2, {{2, 3}}, false, add_key})).planes == Planes{{2, 3}, {0, most}});
    if (depth < 8) continue;
    CHECK(Load(Written({PNG_COLOR_TYPE_RGB, depth, 2, {{1, 1}, {2, 2}, {4, 3}}, true, add_key})).planes ==
          Planes{{1, 1}, {2, 2}, {4, 3}, {most, 0}});
  }
}

TEST_CASE("a PNG's profile and resolution are kept, and what is not is told", "[imageio]") {
  const std::vector<uint8_t> profile = LinearProfile(true);
  const std::string gray = Written({.planes = {{7}}, .add_chunks = [&](png_structp png, png_infop info) {
                                      png_set_iCCP(png, info, "linear", 0, profile.data(), profile.size());
                                      png_set_pHYs(png, info, 11811, 5000, PNG_RESOLUTION_METER);
                                    }});
  const Loaded loaded = Load(gray);
  CHECK(loaded.header.icc_profile == profile);
  CHECK(loaded.header.density.value().x == 11811);
  CHECK(loaded.header.density.value().y == 5000);
  CHECK(loaded.warnings.empty());

  constexpr size_t kAfterHeader = 33;
  const std::string rgb = Written({.type = PNG_COLOR_TYPE_RGB, .planes = {{1}, {2}, {3}}});
  const auto with = [&](const std::string& chunks) { return Load(std::string(rgb).insert(kAfterHeader, chunks)); };
  const Loaded unsuited = with(gray.substr(kAfterHeader, gray.find("IDAT") - 4 - kAfterHeader));
  CHECK(unsuited.header.icc_profile.empty());
  CHECK_THAT(unsuited.warnings, HasSubstring("ICC profile is left out"));
  CHECK_THAT(with(Chunk("acTL" + std::string(8, '\1'))).warnings, HasSubstring("animated"));
}

TEST_CASE("a further picture after a PNG is told of", "[imageio]") {
  const std::string second = Written({.planes = {{9}}});
  const Loaded loaded = Load(Written({.planes = {{7}}}) + second);
  CHECK(loaded.planes == Planes{{7}});
  CHECK_THAT(loaded.warnings, HasSubstring("goes on for " + std::to_string(second.size()) + " bytes"));
}

TEST_CASE("a cut, damaged or lying PNG is an error", "[imageio]") {
  std::string file = Written({.width = 8, .planes = Noise({{8, 8, 8}}).planes});
  for (size_t size = 4; size < file.size(); ++size)
    CHECK_THROWS_WITH(Load(file.substr(0, size)), HasSubstring("truncated"));
  const std::string huge = "IHDR" + std::string(8, '\x7F') + file.substr(24, 5);
  CHECK_THROWS_WITH(Load(file.substr(0, 8) + Chunk(huge) + file.substr(33)), HasSubstring("too short"));
  file[60] ^= 1;
  CHECK_THROWS_WITH(Load(file), HasSubstring("damaged"));
}

}  // namespace
}  // namespace j2k::test
