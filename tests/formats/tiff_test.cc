// Reading TIFF files.
#include <algorithm>
#include <cmath>

#include "j2k/inspect.hpp"
#include "src/formats/tiff_file.h"
#include "tests/forge/random.h"
#include "tests/formats/tiff_builder.h"
#include "tests/support/catch.h"
#include "tests/support/counting_reader.h"

namespace j2k::test::tiff {
namespace {

constexpr const char* kOmeXml =
    R"(<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"><Image ID="Image:0">)"
    R"(<Pixels SizeC="2" PhysicalSizeX="250" PhysicalSizeXUnit="nm" PhysicalSizeY="0.5"/></Image></OME>)";

forge::Picture RgbOfYcbcr(forge::Picture picture) {
  const auto rounded = [](double value) { return static_cast<int32_t>(std::lround(std::clamp(value, 0.0, 255.0))); };
  for (size_t i = 0; i < picture[0].samples.size(); ++i) {
    const double y = picture[0].samples[i];
    const double cb = picture[1].samples[i] - 128;
    const double cr = picture[2].samples[i] - 128;
    picture[0].samples[i] = rounded(y + 1.402 * cr);
    picture[1].samples[i] = rounded(y - 0.344136 * cb - 0.714136 * cr);
    picture[2].samples[i] = rounded(y + 1.772 * cb);
  }
  return picture;
}

bool Mentions(const Status& status, const char* words) { return status.message().find(words) != std::string::npos; }

TEST_CASE("any region of a TIFF equals the crop of its picture", "[tiff]") {
  const std::vector<Shape> shapes{
      {.mct = true}, {.samples = 1, .depth = 16}, {.depth = 16, .planar = true}, {.jp2 = true}, {.tile_width = 0}};
  forge::Random random(19);
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Page page = MakePage(shapes[i]);
    const Bytes file = Build({page}, {.big_endian = i % 2 == 1, .big_tiff = i / 2 == 1});
    const Container container = Opened(file);
    CHECK(container.info().format == ContainerFormat::kTiff);
    const int32_t fill = shapes[i].samples == 3 ? (1 << shapes[i].depth) - 1 : 0;
    for (const Backend backend : TestBackends()) {
      CAPTURE(i, backend);
      CHECK(forge::Difference(Pixels(container, {}, backend), page.picture).empty());
      for (int round = 0; round < (backend == Backend::kCpu ? 12 : 2); ++round) {
        const SignedRegion region{int64_t{random.Below(90)} - 15, int64_t{random.Below(60)} - 15, random.Below(50) + 1,
                                  random.Below(40) + 1};
        CAPTURE(region.x, region.y, region.width, region.height);
        CHECK(forge::Difference(Pixels(container, {.region = region}, backend), Crop(page.picture, region, fill)) ==
              "");
      }
    }
  }
}

TEST_CASE("an Aperio slide's levels are its tiled pages", "[tiff]") {
  Page main = MakePage({.width = 75, .height = 43, .compression = 33005});
  main.tags[TIFFTAG_IMAGEDESCRIPTION] = Text("Aperio Image Library\r\n75x43 J2K/KDU Q=70|AppMag = 20|MPP = 0.499");
  main.tags[TIFFTAG_ICCPROFILE] = Text("a profile of an RGB ..", TIFF_UNDEFINED);
  main.tiles[1].clear();
  const Page small = MakePage({.width = 18, .height = 10, .compression = 33005, .seed = 2});
  const Bytes file = Build({main, ForeignPage(37, 21), small, ForeignPage(30, 30, COMPRESSION_LZW)});
  const Container slide = Opened(file);

  const ContainerInfo& info = slide.info();
  REQUIRE(info.levels.size() == 2);
  CHECK(info.levels[1].width == 18);
  CHECK(info.levels[1].tile_height == 16);
  CHECK(info.levels[1].factor == 4);
  CHECK(info.frames == 1);
  CHECK(info.microns_per_pixel.value_or(PixelDensity()).y == 0.499);
  CHECK(info.properties.at("aperio.AppMag") == "20");
  CHECK(info.icc_profile.size() == 22);
  CHECK(info.warnings.empty());
  CHECK(slide.ImageOf(1)->info().icc_profile == info.icc_profile);
  CHECK(slide.ImageOf(1)->info().color_space == ColorSpace::kIcc);

  CHECK(Pixels(slide, {.level = 1, .region = {{9, -3, 80, 21}}}) == Crop(small.picture, {2, -1, 20, 5}, 255));
  CHECK(Pixels(slide, {.level = 1, .options = {.region = {{8, 4, 16, 12}}}}) == Crop(small.picture, {2, 1, 4, 3}));
  // A missing tile is white.
  CHECK(Pixels(slide, {.region = {{30, 0, 20, 16}}}) == Crop(Crop(main.picture, {0, 0, 32, 16}), {30, 0, 20, 16}, 255));
}

TEST_CASE("an OME-TIFF's pages are frames, with their levels in SubIFDs", "[tiff]") {
  std::vector<Page> pages;
  for (uint64_t seed = 1; seed <= 3; ++seed) {
    pages.push_back(MakePage({.samples = 1, .seed = seed}));
    if (seed != 3) pages.back().sub_pages = {MakePage({.width = 35, .height = 20, .samples = 1, .seed = seed + 5})};
  }
  pages[0].tags[TIFFTAG_IMAGEDESCRIPTION] = Text(kOmeXml);
  pages.push_back(MakePage({.width = 14, .height = 8, .samples = 1}));
  const Bytes file = Build(pages, {.big_tiff = true});
  const Container container = Opened(file);

  const ContainerInfo& info = container.info();
  CHECK(info.frames == 3);
  CHECK(info.levels.size() == 2);
  CHECK(info.microns_per_pixel.value_or(PixelDensity()).x == 0.25);
  CHECK(info.microns_per_pixel.value_or(PixelDensity()).y == 0.5);
  CHECK(info.properties.at("ome.SizeC") == "2");
  CHECK(info.warnings.size() == 1);
  CHECK(Pixels(container, {.frame = 2}) == pages[2].picture);
  CHECK(Pixels(container, {.level = 1, .frame = 1}) == pages[1].sub_pages[0].picture);
  CHECK(container.ImageOf(1, 2).status().code() == StatusCode::kUnsupported);
}

TEST_CASE("a plain TIFF's levels are the smaller pages of its shape", "[tiff]") {
  Page main = MakePage();
  main.tags[TIFFTAG_XRESOLUTION] = main.tags[TIFFTAG_YRESOLUTION] = {TIFF_RATIONAL, {20000, 1}};
  main.tags[TIFFTAG_RESOLUTIONUNIT] = Short(RESUNIT_CENTIMETER);
  const Page half = MakePage({.width = 35, .height = 20, .seed = 2});
  const Bytes file = Build({main, MakePage({.width = 17, .height = 10}), MakePage({.width = 30, .height = 30}), half});
  const Container container = Opened(file);
  REQUIRE(container.info().levels.size() == 3);
  CHECK(container.info().levels[2].factor == 4);
  CHECK(container.info().microns_per_pixel.value_or(PixelDensity()).x == 0.5);
  CHECK(Pixels(container, {.level = 1}) == half.picture);

  main.tags[TIFFTAG_XRESOLUTION] = main.tags[TIFFTAG_YRESOLUTION] = {TIFF_RATIONAL, {1, 1}};
  main.tags[TIFFTAG_RESOLUTIONUNIT] = Short(RESUNIT_INCH);
  CHECK(!Opened(Build({main})).info().microns_per_pixel);
  main.tags[TIFFTAG_XRESOLUTION] = main.tags[TIFFTAG_YRESOLUTION] = {TIFF_RATIONAL, {4, 1}};
  main.tags[TIFFTAG_RESOLUTIONUNIT] = Short(5);  // This is no inch, but tifffile's micrometre.
  CHECK(!Opened(Build({main})).info().microns_per_pixel);
}

TEST_CASE("an OME-TIFF's metadata is that of the picture, and not of an overview before it", "[tiff]") {
  Page overview = ForeignPage(20, 40);
  overview.tags[TIFFTAG_IMAGEDESCRIPTION] =
      Text(R"(<OME><Image><Pixels SizeX="20" SizeY="40" PhysicalSizeX="20"/></Image>)"
           R"(<Image><Pixels SizeX="70" SizeY="40" PhysicalSizeX="0.25"/></Image></OME>)");
  CHECK(Opened(Build({overview, MakePage()})).info().microns_per_pixel.value_or(PixelDensity()).x == 0.25);
}

TEST_CASE("a TIFF's colours follow its writer", "[tiff]") {
  struct Case {
    uint16_t compression;
    bool mct;
    uint16_t tag;
    Tag value;
    bool holds_ycbcr;
  };
  const std::vector<Case> cases{
      {33005, false, TIFFTAG_IMAGEDESCRIPTION, Text("Aperio"), false},
      {33003, false, TIFFTAG_IMAGEDESCRIPTION, Text("Aperio"), true},
      {33003, false, TIFFTAG_IMAGEDESCRIPTION, Text(kOmeXml), false},
      {33004, false, TIFFTAG_IMAGEDESCRIPTION, Text(kOmeXml), false},
      {33004, true, TIFFTAG_ARTIST, Text("libvips names no software"), true},
      {33004, true, TIFFTAG_SOFTWARE, Text("tifffile.py"), false},
      {33003, false, TIFFTAG_SOFTWARE, Text("tifffile.py"), false},
      {34712, false, TIFFTAG_PHOTOMETRIC, Short(PHOTOMETRIC_RGB), false},
      {34712, false, TIFFTAG_PHOTOMETRIC, Short(PHOTOMETRIC_YCBCR), true},
      {34712, true, TIFFTAG_PHOTOMETRIC, Short(PHOTOMETRIC_YCBCR), false},
  };
  for (size_t i = 0; i < cases.size(); ++i) {
    CAPTURE(i);
    Page page = MakePage({.width = 40, .height = 16, .compression = cases[i].compression, .mct = cases[i].mct});
    page.tags[cases[i].tag] = cases[i].value;
    const Bytes file = Build({page});
    const Container container = Opened(file);
    const forge::Picture expected = cases[i].holds_ycbcr ? RgbOfYcbcr(page.picture) : page.picture;
    CHECK(forge::Difference(Pixels(container), expected, 1) == "");
    CHECK(Pixels(container, {.options = {.color_space = ColorSpace::kSrgb}}) == page.picture);
  }
}

TEST_CASE("the subsampled tiles of a doubtful writer hold YCbCr", "[tiff]") {
  const forge::Stream tile = forge::Make({.width = 32, .height = 16, .components = {{}, {.dx = 2}, {.dx = 2}}});
  const auto pixels_of = [&](uint16_t compression, const char* description) {
    Page page = MakePage({.width = 32, .height = 16, .compression = compression});
    page.tags[TIFFTAG_IMAGEDESCRIPTION] = Text(description);
    page.tiles = {tile.bytes};
    return Pixels(Opened(Build({page})), {.options = {.upsample = true}});
  };
  const forge::Picture aperio = pixels_of(33003, "Aperio");
  CHECK(pixels_of(33003, "another") == aperio);
  CHECK(pixels_of(33004, kOmeXml) == aperio);
  CHECK(pixels_of(33005, "Aperio") != aperio);
}

TEST_CASE("a TIFF's profile describes its colours, however they are coded", "[tiff]") {
  const auto space_of = [](const Shape& shape, const char* profile, const DecodeOptions& options = {}) {
    Page page = MakePage(shape);
    page.tags[TIFFTAG_ICCPROFILE] = Text(std::string(16, '.') + profile, TIFF_UNDEFINED);
    const Bytes file = Build({page});
    const Result<DecodedImage> image = Opened(file).Read(TestContext(Backend::kCpu), {.options = options});
    REQUIRE(image.ok());
    return image->picture.color_space;
  };
  CHECK(space_of({.compression = 33004}, "RGB ") == ColorSpace::kIcc);
  CHECK(space_of({.jp2 = true}, "RGB ") == ColorSpace::kIcc);
  CHECK(space_of({.samples = 1}, "GRAY") == ColorSpace::kIcc);
  CHECK(space_of({.samples = 1}, "RGB ") == ColorSpace::kGray);
  CHECK(space_of({.compression = 33004}, "GRAY") == ColorSpace::kSrgb);
  CHECK(space_of({.compression = 33004}, "RGB ", {.color_space = ColorSpace::kSycc}) == ColorSpace::kSrgb);
  CHECK(space_of({.compression = 33004}, "RGB ", {.raw_components = true}) == ColorSpace::kUnspecified);
}

TEST_CASE("a TIFF page that lacks all of its tiles is blank", "[tiff]") {
  const Shape shape = GENERATE(Shape{}, Shape{.samples = 1, .depth = 16}, Shape{.planar = true},
                               Shape{.compression = 33004}, Shape{.width = 32, .height = 16});
  const Page whole = MakePage(shape);
  Page empty = whole;
  for (Bytes& tile : empty.tiles) tile.clear();
  const Bytes file = Build({empty, whole});
  const Container container = Opened(file);
  const int32_t fill = shape.samples == 3 ? 255 : 0;
  CHECK(container.ImageOf(0, 0)->info().components[0].depth == shape.depth);
  CHECK(Mentions(InspectCodestream(*container.ImageOf(0, 0)).status(), "no codestream"));
  for (const Backend backend : TestBackends()) {
    CHECK(Pixels(container, {}, backend) == Crop(whole.picture, {-99, 0, shape.width, shape.height}, fill));
    CHECK(Pixels(container, {.region = {{-4, 8, 40, 20}}, .options = {.reduce = 1}}, backend) ==
          Crop(whole.picture, {-99, 0, 20, 10}, fill));
  }
}

TEST_CASE("damaged first tiles cost only the regions that touch them", "[tiff]") {
  Page page = MakePage();
  for (size_t i = 0; i < 3; ++i) std::ranges::fill(page.tiles[i], 0x55);
  const Bytes file = Build({page});
  CHECK(Pixels(Opened(file), {.region = {{0, 16, 70, 24}}}) == Crop(page.picture, {0, 16, 70, 24}));
  CHECK(ReadStatus(file).code() == StatusCode::kMalformed);
  CHECK(InspectCodestream(*Opened(file).ImageOf()).ok());
}

TEST_CASE("no byte of an early tile's main header costs the regions of other tiles", "[tiff]") {
  const Page good = MakePage();
  const ReadRequest read{.region = {{0, 16, 70, 24}}, .options = {.reduce = 1}};
  const auto expected = Pixels(Opened(Build({good})), read);
  const size_t damaged = GENERATE(0, 1);
  const Bytes start_of_tile{0xFF, 0x90};
  const Bytes& tile = good.tiles[damaged];
  const size_t header_size = std::ranges::search(tile, start_of_tile).begin() - tile.begin();
  for (size_t i = 0; i < header_size; ++i) {
    for (const int value : {0, 0xFF, tile[i] ^ 1}) {
      CAPTURE(damaged, i, value);
      Page page = good;
      page.tiles[damaged][i] = static_cast<uint8_t>(value);
      REQUIRE(Pixels(Opened(Build({page})), read) == expected);
    }
  }
}

TEST_CASE("a TIFF in another compression is refused by name", "[tiff]") {
  Page jpeg = MakePage();
  jpeg.tags[TIFFTAG_COMPRESSION] = Short(COMPRESSION_JPEG);
  const Status status = ReadStatus(Build({jpeg, MakePage({.width = 35, .height = 20})}));
  CHECK(status.code() == StatusCode::kUnsupported);
  CHECK(Mentions(status, "tiles are JPEG ("));
  CHECK(Mentions(ReadStatus(Build({ForeignPage(20, 20, COMPRESSION_LZW)})), "strips are LZW"));
}

TEST_CASE("a TIFF whose tables cannot be trusted fails", "[tiff]") {
  const Page good = MakePage();
  const auto status_with = [&](uint16_t tag, std::vector<uint64_t> numbers) {
    Page page = good;
    page.tags[tag] = {TIFF_LONG8, std::move(numbers)};
    return ReadStatus(Build({page}, {.big_tiff = true})).code();
  };
  const size_t count = good.tiles.size();
  CHECK(status_with(TIFFTAG_TILEOFFSETS, std::vector<uint64_t>(count, UINT64_MAX - 9)) == StatusCode::kTruncated);
  CHECK(status_with(TIFFTAG_TILEOFFSETS, std::vector<uint64_t>(count, 0)) == StatusCode::kMalformed);
  CHECK(status_with(TIFFTAG_TILEBYTECOUNTS, {good.tiles[0].size()}) == StatusCode::kMalformed);
  CHECK(status_with(TIFFTAG_TILEBYTECOUNTS, {}) == StatusCode::kMalformed);
  CHECK(status_with(TIFFTAG_SUBIFD, {1 << 30}) == StatusCode::kTruncated);
  CHECK(status_with(TIFFTAG_IMAGEWIDTH, {1 << 30}) == StatusCode::kLimitExceeded);

  // A tile that is cut short costs only the regions that touch it.
  Page cut = good;
  cut.tags[TIFFTAG_TILEBYTECOUNTS] = {TIFF_LONG, {}};
  for (const Bytes& tile : good.tiles) cut.tags[TIFFTAG_TILEBYTECOUNTS].numbers.push_back(tile.size());
  cut.tiles.back().resize(1);
  const Bytes cut_file = Build({cut});
  CHECK(!ReadStatus(cut_file).ok());
  CHECK(Pixels(Opened(cut_file), {.region = {{0, 0, 64, 40}}}) == Crop(good.picture, {0, 0, 64, 40}));

  Bytes loop = Build({good});
  std::copy_n(loop.begin() + 4, 4, loop.end() - 4);
  CHECK(ReadStatus(loop).code() == StatusCode::kMalformed);
  CHECK(ReadStatus(Build({good}), {.max_cells = count - 1}).code() == StatusCode::kLimitExceeded);
  CHECK(ReadStatus(Build({good, good}), {.max_frames = 1}).code() == StatusCode::kLimitExceeded);
}

TEST_CASE("a small TIFF cannot keep libtiff busy", "[tiff]") {
  Page page = MakePage();
  for (uint16_t tag = 60000; tag < 60400; ++tag) page.tags[tag] = Short(1);
  Page parent = MakePage();
  parent.sub_pages = {page};
  // The one SubIFD, with its unknown tags, is listed over and over.
  const Bytes once = Build({parent});
  const auto child = formats::TiffFile(*OpenBytesReader(once), {}).Pages()->at(0).sub_directories.at(0);
  parent.tags[TIFFTAG_SUBIFD] = {TIFF_LONG, std::vector<uint64_t>(500, child)};
  CHECK(Mentions(ReadStatus(Build({parent})), "too elaborate"));
}

TEST_CASE("a damaged TIFF gives a status", "[tiff]") {
  Page page = MakePage({.width = 40, .height = 16, .samples = 1});
  page.sub_pages = {MakePage({.width = 20, .height = 8, .samples = 1})};
  page.tags[TIFFTAG_IMAGEDESCRIPTION] = Text(kOmeXml);
  forge::Random random(7);
  for (const bool big_tiff : {false, true}) {
    const Bytes whole = Build({page, ForeignPage(8, 8)}, {.big_tiff = big_tiff});
    for (int round = 0; round < 150; ++round) {
      CAPTURE(big_tiff, round);
      Bytes file = whole;
      for (int i = 0; i < 2; ++i) file[file.size() - 1 - random.Below(300)] = random.Next();
      const Result<Container> container = Container::Open(file);
      const auto drop = [](uint64_t, std::span<const uint8_t>) { return Status(); };
      const Context& context = TestContext(Backend::kCpu);
      CHECK(container.status().code() != StatusCode::kInternal);
      if (!container.ok()) continue;
      CHECK(container->Read(context, {.region = {{0, 0, 40, 16}}}).status().code() != StatusCode::kInternal);
      CHECK(container->Transcode(context, Coder::kHt, drop).status().code() != StatusCode::kInternal);
    }
  }
}

TEST_CASE("one patch of a huge slide reads only its index and its tiles", "[tiff]") {
  // Each of the 391 columns has a tile of its own, which differs from the others by a comment.
  Page page = MakePage({.width = 256, .height = 256, .tile_width = 256, .tile_height = 256, .samples = 1});
  const Bytes tile = page.tiles[0];
  page.tiles.assign(391, tile);
  for (size_t i = 0; i < page.tiles.size(); ++i) {
    const Bytes comment{0xFF, 0x64, 0, 6, 0, 0, static_cast<uint8_t>(i >> 8), static_cast<uint8_t>(i)};
    constexpr int kEndOfSiz = 45;
    page.tiles[i].insert(page.tiles[i].begin() + kEndOfSiz, comment.begin(), comment.end());
  }
  page.repeats = 391;
  page.tags[TIFFTAG_IMAGEWIDTH] = page.tags[TIFFTAG_IMAGELENGTH] = {TIFF_LONG, {100000}};
  const auto reader = std::make_shared<CountingReader>(Build({page}));
  const Result<Container> slide = Container::Open(reader);
  REQUIRE(slide.ok());
  CHECK(reader->bytes_read <= 16384);

  // The headers of the first two tiles are read too, since they describe the level.
  const uint64_t index_bytes = 391 * 391 * 8 + 16384;
  CHECK(Pixels(*slide, {.region = {{256 * 300 + 9, 256 * 390 + 5, 99, 99}}}) == Crop(page.picture, {9, 5, 99, 99}));
  CHECK(reader->bytes_read <= index_bytes + 2 * page.tiles[0].size());
  CHECK(reader->reads <= 8);
  reader->bytes_read = 0;
  Pixels(*slide, {.region = {{50000, 256 * 200, 256, 256}}});
  CHECK(reader->bytes_read <= 2 * page.tiles[0].size());
}

TEST_CASE("a failed read of a TIFF is that request's error", "[tiff]") {
  Page page = MakePage();
  page.tags[TIFFTAG_ICCPROFILE] = Text(std::string(5000, 'p'), TIFF_UNDEFINED);
  const Bytes file = Build({page});
  for (uint64_t failing = 1;; ++failing) {
    CAPTURE(failing);
    const auto reader = std::make_shared<CountingReader>(file);
    reader->failing_read = failing;
    const Result<Container> container = Container::Open(reader);
    const Status status =
        container.ok() ? container->Read(TestContext(Backend::kCpu), {}).status() : container.status();
    if (reader->reads < failing) break;
    CHECK(status.code() == StatusCode::kIoError);
    if (container.ok()) CHECK(Pixels(*container) == page.picture);
  }
}

}  // namespace
}  // namespace j2k::test::tiff
