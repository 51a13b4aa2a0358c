// Files that are not in memory: what is fetched of them, what a context keeps, and what happens when they change.
#include <chrono>
#include <filesystem>
#include <iterator>

#include "tests/codec/harness.h"
#include "tests/support/counting_reader.h"

namespace j2k::test {
namespace {

namespace fs = std::filesystem;

Case Through(Case one, const Image& image) {
  one.image = image;
  one.bytes.clear();
  return one;
}

void VerifyOn(const Context& context, const Case& one) {
  CheckOutcome(one, DecodeBatchOf(context, {&one, 1}).outcomes[0]);
}

Context CpuContextWith(size_t host_budget) {
  return Must(Context::Create({.backend = Backend::kCpu, .threads = 1, .host_budget = host_budget}));
}

// The file is too large to be read whole when it is opened.
Subject NoiseOnDisk(uint64_t seed) {
  return Subject(
      {.width = 160, .height = 128, .coding = {.style = style::kHt}, .seed = seed, .texture = forge::Texture::kNoise});
}

TEST_CASE("a file is opened by its content, whatever its name") {
  const Subject subject({.width = 20, .height = 20});
  const TempDir folder;
  WriteFile(folder / "picture.png", forge::Wrap(subject.spec(), subject.bytes()));
  Verify(Through(subject.Ask(), Must(Image::OpenFile(folder / "picture.png"))));
  CHECK(Image::OpenFile(folder / "absent.jp2").status().code() == StatusCode::kIoError);
}

TEST_CASE("a file that shrinks or is rewritten fails alone, and one that is removed still decodes") {
  const Subject subject = NoiseOnDisk(1);
  const TempDir folder;
  std::vector<Case> cases;
  for (const char* name : {"shrunk", "rewritten", "removed"}) {
    WriteFile(folder / name, subject.bytes());
    // The clock of a file system may not tick between two writes.
    fs::last_write_time(folder / name, fs::last_write_time(folder / name) - std::chrono::hours(1));
    cases.push_back(Through(subject.Ask(), Must(Image::OpenFile(folder / name))));
  }
  fs::resize_file(folder / "shrunk", 100);
  Bytes other = subject.bytes();
  other[other.size() / 2] ^= 1;
  WriteFile(folder / "rewritten", other);
  fs::remove(folder / "removed");
  for (Case& one : std::span(cases).first(2)) {
    one.code = StatusCode::kIoError;
    one.message = "has changed";
  }
  Verify(cases);
}

TEST_CASE("open files share a bounded number of descriptors, and those without one know their file") {
  const Subject subject = NoiseOnDisk(1);
  const TempDir folder;
  WriteFile(folder / "a.j2c", subject.bytes());
  const auto descriptors = [] { return std::distance(fs::directory_iterator("/proc/self/fd"), {}); };
  const auto before = descriptors();
  std::vector<Image> images;
  while (images.size() < 1000) images.push_back(Must(Image::OpenFile(folder / "a.j2c")));
  CHECK(descriptors() <= before + 256);
  Case last = Through(subject.Ask(), images.back());
  Verify(last);

  WriteFile(folder / "b.j2c", NoiseOnDisk(2).bytes());
  fs::rename(folder / "b.j2c", folder / "a.j2c");
  last.code = StatusCode::kIoError;
  last.message = "has changed";
  Verify(last);
  images.clear();
  CHECK(descriptors() == before);
}

TEST_CASE("a tile that is too large to hold is read through a window, whatever its packets") {
  Spec spec = {.width = 384, .height = 320, .components = {{12}}, .texture = forge::Texture::kNoise};
  SECTION("one header that is longer than the window") {
    spec.coding = {.levels = 0, .block_width = 4, .block_height = 4, .style = style::kHt, .layers = 1};
    spec.height = 640;
  }
  SECTION("many short ones, in several parts") {
    spec.coding = {.style = style::kHt, .precincts = {{4, 4}}, .layers = 2, .sop = true, .eph = true};
    spec.framing = {.parts_per_tile = 3, .plt = GENERATE(false, true)};
  }
  const Subject subject(spec);
  const TempDir folder;
  WriteFile(folder / "a.j2c", subject.bytes());
  const Image image = Must(Image::OpenFile(folder / "a.j2c"));
  for (const DecodeOptions& options : {DecodeOptions{.region = Region{300, 200, 50, 70}}, {}})
    VerifyOn(TestContext(Backend::kCpu), Through(subject.Ask(options), image));
}

TEST_CASE("a remote tile is fetched whole only if the budget has room for it") {
  Spec spec = NoiseOnDisk(1).spec();
  spec.quirks.padding_in_tiles = 6 << 20;
  const Subject subject(spec);
  const auto decode = [&](size_t budget, uint64_t failing_read) {
    auto reader = std::make_shared<CountingReader>(subject.bytes());
    const Case one = Through(subject.Ask({.reduce = 1}), Must(Image::Open(reader)));
    const Context context = CpuContextWith(budget);
    reader->reads = reader->bytes_read = 0;
    reader->failing_read = failing_read;
    if (failing_read != 0) CHECK(context.Decode(one.request()).status().code() == StatusCode::kIoError);
    VerifyOn(context, one);
    return reader;
  };
  CHECK(decode(size_t{1} << 30, 0)->reads == 1);
  CHECK(decode(size_t{16} << 20, 0)->bytes_read < 2 << 20);
  decode(size_t{16} << 20, 1);
}

TEST_CASE("kept tiles take a share of the host budget, and go with their file or on Trim") {
  constexpr size_t kBudget = size_t{1} << 20;
  constexpr uint32_t kTiles = 100;
  // The comment puts the tiles past the first bytes, which the image itself keeps.
  const Subject subject({.width = 8 * kTiles,
                         .height = 8,
                         .coding = {.style = style::kHt},
                         .tile_width = 8,
                         .framing = {.comments = {{.bytes = std::string(4096, 'c')}}}});
  const auto reader = std::make_shared<CountingReader>(subject.bytes());
  std::optional<Image> image = Must(Image::Open(reader));
  const Context context = CpuContextWith(kBudget);
  const auto is_kept = [&](uint32_t tile) {
    reader->reads = 0;
    VerifyOn(context, Through(subject.Ask({.tile = tile}), *image));
    return reader->reads == 0;
  };
  for (uint32_t tile = 0; tile < kTiles; ++tile) {
    CHECK(!is_kept(tile));
    CHECK(is_kept(0));
  }
  CHECK(is_kept(kTiles - 1));
  CHECK(!is_kept(1));

  SECTION("the file goes") {
    const size_t with_tiles = context.memory_usage().host.current;
    image.reset();
    const size_t charged = with_tiles - context.memory_usage().host.current;
    CHECK(charged > kBudget / 16);
    CHECK(charged <= kBudget / 8);
  }
  SECTION("the context is trimmed") {
    context.Trim();
    CHECK(context.memory_usage().host.current == 0);
    CHECK(!is_kept(0));
  }
}

}  // namespace
}  // namespace j2k::test
