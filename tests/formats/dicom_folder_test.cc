// DICOM slides and series.
#include <filesystem>

#include "tests/formats/dicom_writer.h"
#include "tests/formats/frames_fixture.h"
#include "tests/support/counting_reader.h"

namespace j2k::test::walkers {
namespace {

// Tiles of 8 x 8, row by row. A number of -1 leaves its tile at `fill`.
forge::Picture Tiled(uint32_t width, uint32_t height, const Streams& tiles, const std::vector<int>& numbers,
                     int fill = 0) {
  forge::Picture picture(tiles[0].picture.size(), forge::Raster{width, height});
  for (size_t c = 0; c < picture.size(); ++c) {
    for (uint32_t i = 0; i < width * height; ++i) {
      const uint32_t x = i % width;
      const uint32_t y = i / width;
      const int number = numbers[y / 8 * ((width + 7) / 8) + x / 8];
      picture[c].samples.push_back(number < 0 ? fill : tiles[number].picture[c].at(x % 8, y % 8));
    }
  }
  return picture;
}

dcm::Elements With(dcm::Elements base, dcm::Elements more) {
  more.merge(base);
  return more;
}

Bytes SliceOf(const Bytes& frame, const std::string& position, const dcm::Elements& more = {}) {
  // The rows run along y and the columns down z, so the normal is -x.
  const dcm::Elements own = {dcm::Text(0x00200032, "DS", position), dcm::Text(0x00200037, "DS", "0\\1\\0\\0\\0\\-1")};
  return dcm::Write({.frames = {frame}, .elements = With(own, more)});
}

TEST_CASE("a full DICOM slide has its tiles in order, and its planes as frames") {
  const Streams tiles = MakeStreams(12);
  const dcm::Table table = GENERATE(dcm::Table::kNone, dcm::Table::kBasic, dcm::Table::kExtended);
  const size_t fragment_size = GENERATE(40, 1000);
  CAPTURE(table, fragment_size);
  const Bytes file = dcm::Write(
      {.frames = BytesOf(tiles), .table = table, .fragment_size = fragment_size, .elements = dcm::Slide(20, 13)});
  const Container slide = Must(Container::Open(std::make_shared<CountingReader>(file)));
  REQUIRE(slide.info().frames == 2);
  CHECK(PixelsOf(slide, 0) == Tiled(20, 13, tiles, {0, 1, 2, 3, 4, 5}));
  CHECK(PixelsOf(Must(Container::Open(file)), 1) == Tiled(20, 13, tiles, {6, 7, 8, 9, 10, 11}));
  CheckRefused(Container::Open(file, {.max_cells = 11}), StatusCode::kLimitExceeded, "max_cells");
  CheckRefused(Container::Open(dcm::Write({.frames = BytesOf(tiles), .elements = dcm::Slide(40, 8)})),
               StatusCode::kMalformed, "do not fill");
  const Bytes short_of_planes =
      dcm::Write({.frames = BytesOf(tiles), .elements = With(dcm::Slide(20, 13), {dcm::Number(0x00480303, "UL", 3)})});
  CHECK_THAT(WarningsOf(Must(Container::Open(short_of_planes))), HasSubstring("fewer planes"));
}

TEST_CASE("a DICOM slide's profile names its colours, and a damaged first tile costs only itself") {
  const Streams streams = MakeStreams(2, {.width = 8, .height = 8, .components = {{}, {}, {}}});
  dcm::Spec spec = {.frames = BytesOf(streams),
                    .photometric = GENERATE("RGB", "YBR_FULL"),
                    .table = dcm::Table::kBasic,
                    .elements = dcm::Slide(16, 8)};
  spec.elements.insert(dcm::Sequence(0x00480105, {{dcm::Text(0x00282000, "OB", std::string(16, '.') + "RGB ")}}));
  const Bytes sound = dcm::Write(spec);
  std::ranges::fill(spec.frames[0], 0);
  const Bytes damaged = dcm::Write(spec);
  const Context& context = TestContext(Backend::kCpu);
  const ReadRequest second = {.region = {{8, 0, 8, 8}}, .output = kPlanes};
  const DecodedImage tile = Must(Must(Container::Open(damaged)).Read(context, second));
  CHECK(tile.picture.color_space == ColorSpace::kIcc);
  CHECK(PictureIn(tile) == PictureIn(Must(Must(Container::Open(sound)).Read(context, second))));
  CHECK(TryRead(Must(Container::Open(damaged))).status().code() == StatusCode::kMalformed);
}

TEST_CASE("a patch of a DICOM slide reads only the table and its tiles") {
  const Streams tile = MakeStreams(1);
  const auto reader = std::make_shared<CountingReader>(dcm::Write(
      {.frames = std::vector(10'000, tile[0].bytes), .table = dcm::Table::kBasic, .elements = dcm::Slide(800, 800)}));
  const ReadRequest read = {.region = SignedRegion{400, 400, 16, 16}, .output = kPlanes};
  CHECK(PictureIn(Must(Must(Container::Open(reader)).Read(TestContext(Backend::kCpu), read))) ==
        Tiled(16, 16, tile, {0, 0, 0, 0}));
  CHECK(reader->reads < 12);
  CHECK(reader->bytes_read < reader->Size() / 10);
}

TEST_CASE("a sparse DICOM slide has its tiles where they say") {
  const Streams tiles = MakeStreams(3, {.width = 8, .height = 8, .components = {{}, {}, {}}});
  Bytes file;
  const auto open = [&](const std::vector<dcm::Elements>& places, uint32_t size = 16) {
    file = dcm::Write({.frames = BytesOf(tiles),
                       .photometric = "RGB",
                       .elements = With(dcm::Slide(size, size, false), {dcm::Sequence(0x52009230, places)})});
    return Container::Open(file);
  };
  // Each tile has a focus of its own.
  CHECK(PixelsOf(Must(open({dcm::TileAt(8, 8, "1"), dcm::TileAt(0, 8, "2"), dcm::TileAt(8, 0, "3")}))) ==
        Tiled(16, 16, tiles, {-1, 2, 1, 0}, 255));
  const Container planes =
      Must(open({dcm::TileAt(0, 0, "1", "b"), dcm::TileAt(0, 0, "-1", "b"), dcm::TileAt(8, 0, "0", "a")}));
  REQUIRE(planes.info().frames == 3);
  CHECK(PixelsOf(planes, 0) == Tiled(16, 16, tiles, {1, -1, -1, -1}, 255));
  CHECK(PixelsOf(planes, 2) == Tiled(16, 16, tiles, {-1, 2, -1, -1}, 255));
  const dcm::Elements first = dcm::TileAt(0, 0);
  const dcm::Elements second = dcm::TileAt(8, 0);
  CheckRefused(open({first, second, dcm::TileAt(3, 8)}), StatusCode::kUnsupported, "grid");
  CheckRefused(open({first, second, second}), StatusCode::kUnsupported, "overlap");
  CheckRefused(open({first, second}), StatusCode::kMalformed, "no position");
  CheckRefused(open({first, second, dcm::TileAt(8, 8)}, UINT32_MAX), StatusCode::kLimitExceeded, "max_cells");
}

TEST_CASE("the levels of a DICOM slide are the VOLUME files of its series") {
  const Streams tiles = MakeStreams(6);
  const std::vector<Bytes> each = BytesOf(tiles);
  const auto part = [&](int number, const std::vector<Bytes>& frames) {
    return dcm::Write({.frames = frames,
                       .table = dcm::Table::kBasic,
                       .elements = With(dcm::Slide(16, 16),
                                        {dcm::Text(0x00209161, "UI", "1.9"), dcm::Number(0x00209162, "US", number)})});
  };
  const TempDir folder;
  WriteFile(folder / "a", dcm::Write({.frames = {each[4]},
                                      .elements = With(dcm::Slide(8, 8), {dcm::Text(0x00080018, "UI", "1.7")})}));
  WriteFile(folder / "copy of a", ReadFile(folder / "a"));
  WriteFile(folder / "b", part(2, {each[3]}));
  WriteFile(folder / "c", part(1, {each[0], each[1], each[2]}));
  WriteFile(folder / "label", dcm::Write({.frames = {each[5]}, .elements = dcm::Slide(7, 7, true, "LABEL")}));
  WriteFile(folder / "overview", dcm::Write({.frames = {each[5]},
                                             .syntax = "1.2.840.10008.1.2.4.50",
                                             .elements = dcm::Slide(8, 8, true, "OVERVIEW")}));
  WriteFile(folder / "notes", "not DICOM");
  for (const char* name : {"", "a", "b"}) {
    CAPTURE(name);
    const Container slide = Must(Container::OpenFile(folder / name));
    REQUIRE(slide.info().levels.size() == 2);
    CHECK(WarningsOf(slide) == "");
    CHECK(PixelsOf(slide, 0, 0) == Tiled(16, 16, tiles, {0, 1, 2, 3}));
    CHECK(PixelsOf(slide, 0, 1) == tiles[4].picture);
  }
  CHECK(PixelsOf(Must(Container::OpenFile(folder / "label"))) == Tiled(7, 7, tiles, {5}));
  CheckRefused(Container::Open(ReadFile(folder / "b")), StatusCode::kUnsupported, "concatenation");

  WriteFile(folder / "other", dcm::Write({.frames = {each[5]},
                                          .elements = With(dcm::Slide(4, 4), {dcm::Text(0x0020000E, "UI", "4.5")})}));
  CHECK(Must(Container::OpenFile(folder / "a")).info().levels.size() == 2);
  CheckRefused(Container::OpenFile(folder.path()), StatusCode::kUnsupported, "several DICOM series");

  WriteFile(folder / "other", dcm::Write({.frames = {each[5]}, .elements = dcm::Slide(8, 8)}));
  CheckRefused(Container::OpenFile(folder.path()), StatusCode::kUnsupported, "a and other have the same size");
  const Container alone = Must(Container::OpenFile(folder / "other"));
  CHECK_THAT(WarningsOf(alone), HasSubstring("other levels are left out"));
  CHECK(PixelsOf(alone) == tiles[5].picture);
}

TEST_CASE("a DICOM series is a volume, in the order of its slices along their normal") {
  const Streams slices = MakeStreams(3);
  const TempDir folder;
  const auto rescaled = [](const char* slope, const char* number) -> dcm::Elements {
    return {dcm::Text(0x00200013, "IS", number), dcm::Text(0x00281052, "DS", "-1024"),
            dcm::Text(0x00281053, "DS", slope)};
  };
  WriteFile(folder / "c", SliceOf(slices[0].bytes, "10\\0\\9", rescaled("1", "3")));
  WriteFile(folder / "a", SliceOf(slices[1].bytes, "+7.5\\0\\1", rescaled("2", "1")));
  WriteFile(folder / "b", SliceOf(slices[2].bytes, " 5e0\\0\\5", rescaled("2", "2")));
  WriteFile(folder / "report",
            dcm::Write({.elements = {dcm::Text(0x0020000E, "UI", "9"), {0x00280010, {}}, {0x7FE00010, {}}}}));
  const Container volume = Must(Container::OpenFile(folder.path()));
  CheckFrames(volume, slices);
  const auto& properties = volume.info().properties;
  CHECK(properties.at("dicom.slice_spacing") == "2.5");
  CHECK(properties.at("dicom.rescale_intercept") == "-1024");
  CHECK(properties.at("dicom.frame.0.rescale_slope") == "1");
  CHECK(properties.at("dicom.frame.2.rescale_slope") == "2");
  CHECK(properties.at("dicom.frame.0.file") == "c");
  CheckFrames(Must(Container::OpenFile(folder / "a")), {slices[1]});
  CheckRefused(Container::OpenFile(folder.path(), {.max_files = 3}), StatusCode::kLimitExceeded, "max_files");

  const auto open_with = [&](const Bytes& file) {
    WriteFile(folder / "d", file);
    return Container::OpenFile(folder.path());
  };
  const auto check = [&](const char* position, const dcm::Elements& more, const char* words) {
    CheckRefused(open_with(SliceOf(slices[0].bytes, position, more)), StatusCode::kUnsupported, words);
  };
  CHECK_THAT(WarningsOf(Must(open_with(SliceOf(slices[0].bytes, "0\\0\\0")))), HasSubstring("not evenly spaced"));
  check("5\\1\\1", {}, "b and d have the same position");
  check("", {}, "only one has a position");
  check("0\\0\\0", {dcm::Number(0x00280010, "US", 9)}, "different sizes, 8x8 and 8x9");
  check("0\\0\\0", {dcm::Text(0x00200037, "DS", "1\\0\\0\\0\\1\\0")}, "different orientations");
  check("0\\0\\0", {dcm::Text(0x0020000E, "UI", "7")}, "several DICOM series");
  CheckRefused(open_with(dcm::Write({.frames = {{1, 2}}, .syntax = "1.2.840.10008.1.2.5"})), StatusCode::kUnsupported,
               "RLE");
}

TEST_CASE("slices with no position go by their Instance Numbers") {
  const Streams slices = MakeStreams(2);
  const TempDir folder;
  CheckRefused(Container::OpenFile(folder.path()), StatusCode::kUnsupported, "no DICOM picture");
  WriteFile(folder / "a", dcm::Write({.frames = {slices[1].bytes}, .elements = {dcm::Text(0x00200013, "IS", "10")}}));
  WriteFile(folder / "b", dcm::Write({.frames = {slices[0].bytes}, .elements = {dcm::Text(0x00200013, "IS", "9")}}));
  CheckFrames(Must(Container::OpenFile(folder.path())), slices);
  WriteFile(folder / "c", dcm::Write({.frames = {slices[0].bytes}}));
  CheckRefused(Container::OpenFile(folder.path()), StatusCode::kUnsupported, "ambiguous");
}

TEST_CASE("a long DICOM series does not keep a descriptor for each file") {
  const Streams slice = MakeStreams(1);
  const TempDir folder;
  // A small file would be read whole.
  const dcm::Elements bulk = {{0xFFFCFFFC, dcm::Element(0xFFFCFFFC, "OB", Bytes(20'000))}};
  for (int i = 0; i < 512; ++i) {
    WriteFile(folder / std::to_string(i), SliceOf(slice[0].bytes, std::to_string(i) + "\\0\\0", bulk));
  }
  const auto descriptors = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); };
  const auto before = descriptors();
  const Container volume = Must(Container::OpenFile(folder.path()));
  CHECK(descriptors() - before <= 256);
  CHECK(PixelsOf(volume, 0) == slice[0].picture);
  CHECK(PixelsOf(volume, 511) == slice[0].picture);
}

}  // namespace
}  // namespace j2k::test::walkers
