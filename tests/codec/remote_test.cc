// How many requests a remote file takes, and that saving them costs no pixel.
#include "tests/codec/mosaic_maker.h"

namespace j2k::test {
namespace {

// It counts the calls that may each wait for a network once.
class RoundTrips final : public CountingReader {
 public:
  using CountingReader::CountingReader;

  Status ReadRanges(std::span<const RangeRead> ranges) override {
    together += ranges.size() - 1;
    return CountingReader::ReadRanges(ranges);
  }
  [[nodiscard]] uint64_t trips() const { return reads - together; }

  std::atomic<uint64_t> together = 0;
};

std::shared_ptr<RoundTrips> DecodeRemotely(Case one) {
  const auto reader = std::make_shared<RoundTrips>(std::exchange(one.bytes, {}));
  one.image = Must(Image::Open(reader));
  CheckOutcome(one, DecodeBatchOf(TestContext(Backend::kCpu), {&one, 1}).outcomes[0]);
  return reader;
}

TEST_CASE("a window of a tiled remote file takes few requests, with or without TLM") {
  const bool has_tlm = GENERATE(false, true);
  const Spec spec = {.width = 128,
                     .height = 128,
                     .coding = {.style = style::kHt},
                     .texture = forge::Texture::kNoise,
                     .framing = {.tlm = has_tlm, .plt = has_tlm}};
  const Picture tile = forge::MakePicture(spec);
  Case one = {.name = "window",
              .bytes = forge::WriteRepeatedTile(spec, tile, 10, 10),
              .options = {.region = Region{576, 576, 128, 128}},
              .expected = tile,
              .warning = ""};
  forge::ImageArea(spec).ForEach(
      [&](int64_t x, int64_t y) { one.expected[0].at(x, y) = tile[0].at((x + 64) % 128, (y + 64) % 128); });
  const std::shared_ptr<RoundTrips> reader = DecodeRemotely(one);
  // The window's last tile is the 56th. With TLM, one trip is for the headers and one for both rows of tiles.
  CHECK(reader->reads <= (has_tlm ? 3 : 40));
  CHECK(reader->trips() <= (has_tlm ? 2 : 40));
  CHECK(reader->bytes_read < reader->Size() / 100 * (has_tlm ? 5 : 45));
}

TEST_CASE("a large remote cell is read only as far as a request needs it") {
  const Spec spec = {.width = 128,
                     .height = 128,
                     .coding = {.style = style::kHt},
                     .texture = forge::Texture::kNoise,
                     .framing = {.tlm = GENERATE(false, true)}};
  const Picture tile = forge::MakePicture(spec);
  const Bytes cell = forge::WriteRepeatedTile(spec, tile, 5, 5);
  MosaicFile file{{.width = 640, .height = 1280, .cell_width = 640, .cell_height = 640}};
  file.Add(cell);
  file.Add(cell, 7);
  const auto reader = std::make_shared<CountingReader>(file.bytes);
  const Case one = {.name = "large cell",
                    .image = Must(Image::Open(reader, file.mosaic)),
                    .options = {.region = Region{384, 640, 128, 128}},
                    .expected = tile};
  CheckOutcome(one, DecodeBatchOf(TestContext(Backend::kCpu), {&one, 1}).outcomes[0]);
  CHECK(reader->bytes_read < cell.size() / 4);
}

TEST_CASE("the packets that PLT points to are fetched together") {
  const Subject subject({.width = 384,
                         .height = 384,
                         .coding = {.style = style::kHt, .precincts = {{5, 5}}},
                         .texture = forge::Texture::kNoise,
                         .framing = {.plt = true}});
  const std::shared_ptr<RoundTrips> reader = DecodeRemotely(subject.Ask({.region = Region{200, 250, 40, 70}}));
  CHECK(reader->together > 0);
  CHECK(reader->trips() <= 5);
}

TEST_CASE("tiles that are found as they are wanted give what a scan of the whole file gives") {
  Spec spec = {.width = 96,
               .height = 64,
               .coding = {.layers = 2},
               .texture = forge::Texture::kNoise,
               .tile_width = 32,
               .tile_height = 32};
  spec.framing = {.parts_per_tile = 3, .interleave_parts = GENERATE(false, true)};
  spec.quirks.tnsot = GENERATE(forge::PartCount::kRight, forge::PartCount::kZero, forge::PartCount::kTooFew);
  spec.quirks.psot_zero = GENERATE(false, true);
  const Subject subject(spec);
  for (const DecodeOptions& options : {DecodeOptions{.tile = 0}, {.tile = 5}, {}}) DecodeRemotely(subject.Ask(options));

  Case cut = subject.Ask();
  cut.bytes.resize(cut.bytes.size() * 3 / 4);
  cut.code = StatusCode::kTruncated;
  DecodeRemotely(cut);
}

TEST_CASE("whichever read of a remote file fails, its request fails, and the next succeeds") {
  const Subject subject({.width = 512,
                         .height = 256,
                         .coding = {.style = style::kHt},
                         .texture = forge::Texture::kNoise,
                         .tile_width = 128,
                         .tile_height = 128,
                         .framing = {.tlm = GENERATE(false, true)}});
  const Context& context = TestContext(Backend::kCpu);
  Case one = subject.Ask({.region = Region{370, 110, 30, 30}});
  const uint64_t reads = DecodeRemotely(one)->reads;
  one.bytes.clear();
  REQUIRE(reads > 2);
  for (uint64_t failing = 2; failing <= reads; ++failing) {
    const auto reader = std::make_shared<CountingReader>(subject.bytes());
    reader->failing_read = failing;
    one.image = Must(Image::Open(reader));
    CHECK(context.Decode(one.request()).status().code() == StatusCode::kIoError);
    CheckOutcome(one, DecodeBatchOf(context, {&one, 1}).outcomes[0]);
  }
}

}  // namespace
}  // namespace j2k::test
