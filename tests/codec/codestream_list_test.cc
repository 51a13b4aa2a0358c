// Files and streams that hold several codestreams.
#include "tests/codec/mosaic_maker.h"

namespace j2k::test {
namespace {

std::vector<ListedCodestream> ListOf(std::span<const uint8_t> bytes) {
  return Must(ListCodestreams(Must(OpenBytesReader(bytes))));
}

Case FrameOf(const Bytes& bytes, const ListedCodestream& listed, Picture expected) {
  const Mosaic mosaic{.first_extents = {0, listed.extents.size()}, .extents = listed.extents};
  return {.name = "frame",
          .image = Must(Image::Open(Must(OpenBytesReader(bytes)), mosaic)),
          .expected = std::move(expected)};
}

TEST_CASE("files that follow each other are listed, and each is whole once its last byte has come") {
  const int kind = GENERATE(0, 1, 2, 3);
  CAPTURE(kind);
  Bytes bytes;
  std::vector<Picture> pictures;
  std::vector<size_t> ends;
  for (uint32_t i = 0; i < 3; ++i) {
    const Spec spec = {.width = 8 + i, .height = 6, .seed = i, .tile_width = 6, .quirks = {.psot_zero = kind == 1}};
    const forge::FileSpec file = {.codestream_length = kind == 3 ? forge::BoxLength::kZero : forge::BoxLength::kPlain};
    const forge::Stream made = kind < 2 ? forge::Make(spec) : forge::MakeFile(spec, file);
    bytes.insert(bytes.end(), made.bytes.begin(), made.bytes.end());
    pictures.push_back(made.picture);
    ends.push_back(bytes.size());
  }
  const std::vector<ListedCodestream> listed = ListOf(bytes);
  REQUIRE(listed.size() == 3);
  for (size_t i = 0; i < 3; ++i) {
    Verify(FrameOf(bytes, listed[i], pictures[i]));
    CHECK(listed[i].file_offset == (i == 0 ? 0 : ends[i - 1]));
  }
  // Where a codestream does not give its length, its end may show only when the next has begun.
  for (size_t size = 0; size <= bytes.size(); ++size) {
    CAPTURE(size);
    const auto whole = std::ranges::count(ListOf(std::span(bytes).first(size)), true, &ListedCodestream::is_whole);
    const auto ended = std::ranges::upper_bound(ends, size) - ends.begin();
    if (whole != ended && !(kind == 1 && whole == ended - 1 && size < ends[whole] + 42)) FAIL(whole << " are whole");
  }
  CHECK(ListCodestreams(Must(OpenBytesReader(bytes)), 2).status().code() == StatusCode::kLimitExceeded);
}

TEST_CASE("the header boxes of a file apply to each of its codestreams") {
  const forge::FileSpec file = {.format = FileFormat::kJpx, .palette = {{.entries = {9, 8, 7, 6}}}};
  Bytes bytes;
  std::vector<Picture> pictures;
  for (uint64_t seed = 0; seed < 3; ++seed) {
    const Spec spec = {.width = 8, .height = 8, .components = {{.depth = 2}}, .seed = seed};
    const forge::Stream made = forge::Make(spec);
    const Bytes wrapped = forge::Wrap(spec, made.bytes, file);
    bytes.insert(bytes.end(), seed == 0 ? wrapped.begin() : wrapped.end() - std::ssize(made.bytes) - 8, wrapped.end());
    for (int32_t& sample : pictures.emplace_back(made.picture)[0].samples) sample = 9 - sample;
  }
  const std::vector<ListedCodestream> listed = Must(ListCodestreams(std::make_shared<CountingReader>(bytes)));
  REQUIRE(listed.size() == 3);
  for (size_t i = 0; i < 3; ++i) Verify(FrameOf(bytes, listed[i], pictures[i]));
  CHECK(ListCodestreams(Must(OpenBytesReader(Bytes(20, 1)))).status().code() == StatusCode::kMalformed);
}

}  // namespace
}  // namespace j2k::test
