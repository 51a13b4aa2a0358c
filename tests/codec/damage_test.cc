// Damaged streams: each may fail or give any pixels, but only its own.
#include <algorithm>

#include "tests/codec/harness.h"
#include "tests/forge/byte_writer.h"
#include "tests/forge/markers.h"
#include "tests/forge/mutate.h"

namespace j2k::test {
namespace {

// Keeps a damaged header from costing much time.
constexpr Limits kSmall = {.max_samples = 1 << 15,
                           .max_tile_components = 256,
                           .max_blocks = 1 << 12,
                           .max_precincts = 1 << 12,
                           .max_packets = 1 << 14};

// Most of a stream is block data, so the headers get damage of their own.
Bytes Damage(const Subject& subject, Random& random) {
  Bytes bytes = subject.bytes();
  if (random.OneIn(4)) {
    const forge::PaletteColumn column = {8, false, {5, 6, 7}};
    bytes = forge::Wrap(subject.spec(), bytes,
                        {.enumerated_space = random.Pick({16, 18}),
                         .palette = std::vector(random.Pick({0, 3}), column),
                         .channel_definitions = {{0, 0, 1}},
                         .associated_xml = {"<a/>"}});
  }
  const size_t headers = bytes.size() - subject.bytes().size() + subject.census().main_header_bytes + 14;
  if (random.OneIn(2)) {
    Mutate(bytes, headers, random);
    return bytes;
  }
  Bytes start(bytes.begin(), bytes.begin() + static_cast<ptrdiff_t>(headers));
  Mutate(start, 0, random);
  start.insert(start.end(), bytes.begin() + static_cast<ptrdiff_t>(headers), bytes.end());
  return start;
}

void CheckDamagedOutcome(const Case& one, const DecodedImage& image) {
  INFO(one.name << ": " << image.status.message());
  CHECK(image.status.code() != StatusCode::kInternal);
  CHECK(image.status.code() != StatusCode::kDeviceError);
  CHECK(image.status.ok() == image.status.message().empty());
}

TEST_CASE("damaged streams never crash, and leave their neighbours exact") {
  constexpr size_t kGroup = 9;  // A good stream, then its damaged copies.
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(80); ++seed) {
    const Subject subject(forge::RandomSpec(600'000 + seed, {.max_size = 24}));
    Random random(seed);
    cases.push_back(subject.Ask());
    while (cases.size() % kGroup != 0) {
      Case& one = cases.emplace_back(Case{
          forge::Summary(subject.spec()) + ", copy " + std::to_string(cases.size() % kGroup), Damage(subject, random)});
      one.options = {.reduce = random.Pick({0U, 0U, 1U}), .allow_truncated = random.OneIn(2)};
      if (random.OneIn(4)) one.options.region = subject.RandomRegion(random);
      if (random.OneIn(2)) one.output.layout = Layout::kInterleaved;
    }
  }
  std::vector<Batch> batches;
  for (const Backend backend : TestBackends()) {
    const Batch& batch =
        batches.emplace_back(DecodeBatchOf(Must(Context::Create({.backend = backend, .limits = kSmall})), cases));
    for (size_t i = 0; i < cases.size(); ++i) {
      const DecodedImage& image = batch.outcomes[i].image;
      if (i % kGroup == 0) {
        CheckOutcome(cases[i], batch.outcomes[i]);
      } else {
        CheckDamagedOutcome(cases[i], image);
      }
      if (batches.size() == 1) continue;
      INFO(cases[i].name << ": " << image.status.message() << " / " << batches[0].outcomes[i].image.status.message());
      CHECK(image.status.ok() == batches[0].outcomes[i].image.status.ok());
    }
  }
}

TEST_CASE("a block that shows its damage fails its own image") {
  const Spec spec = {.width = 16, .height = 16, .coding = {.levels = 0}, .texture = forge::Texture::kNoise};
  const auto damaged = [&](const char* name, uint8_t block_style, size_t from_end, const Bytes& replacement) {
    Spec styled = spec;
    styled.coding.style = block_style;
    Bytes bytes = Subject(styled).bytes();
    std::ranges::copy(replacement, &bytes[bytes.size() - 2 - from_end]);
    return Refusal(name, bytes, StatusCode::kMalformed, "block");
  };
  Verify(std::vector{Whole(spec), damaged("segmentation symbols", style::kSegmentationSymbols, 200, Bytes(8, 0x55)),
                     damaged("Scup too long", style::kHt, 1, {0x80}), damaged("Scup of 0", style::kHt, 2, {0, 0}),
                     damaged("exponents too large", style::kHt, 40, Bytes(37, 0x18)), Whole(spec)});
}

TEST_CASE("background coefficients that outgrow their subband under an ROI shift saturate on both executors") {
  std::vector<Case> cases;
  for (const uint8_t coder : {uint8_t{0}, uint8_t{style::kHt}}) {
    // Written with no shift and 19 bit-planes, and read with a shift of 18 over a subband of one.
    const Spec spec = {.width = 8,
                       .height = 8,
                       .components = {{16}},
                       .coding = {.levels = 1, .style = coder},
                       .quantization = {.guard_bits = 1, .exponent = 19},
                       .texture = forge::Texture::kExtremes,
                       .quirks = {.extra_main_header = forge::Join(forge::Segment(forge::kQcd, {0x20, 8, 8, 8, 8}),
                                                                   forge::Segment(forge::kRgn, {0, 0, 18}))}};
    Case& one = cases.emplace_back(Subject(spec).Ask());
    const Outcome plain = DecodeBatchOf(TestContext(Backend::kCpu), {&one, 1}).outcomes[0];
    REQUIRE(plain.picture != one.expected);
    one.expected = plain.picture;
  }
  Verify(cases);
}

TEST_CASE("a block that is cut just before a segmentation symbol decodes, unless it claims to be complete") {
  Spec spec = {.width = 8, .height = 8, .coding = {.levels = 0}, .texture = forge::Texture::kNoise};
  spec.coding.style = style::kSegmentationSymbols | style::kTerminateAll;
  std::vector<Case> cases;
  for (const uint32_t dropped : {0, 3}) {
    // By the last two planes every sample is significant, so the last segment holds the symbol alone.
    const Picture loud = {{8, 8, std::vector<int32_t>(64, 250)}};
    spec.passes = {.min_dropped = dropped, .max_dropped = dropped};
    Case& one = cases.emplace_back(Subject(spec, loud).Ask());
    one.bytes[one.bytes.size() - 3] ^= 0x60;
    if (dropped == 0) one = Refusal("complete", one.bytes, StatusCode::kMalformed, "segmentation symbol");
  }
  Verify(cases);
}

}  // namespace
}  // namespace j2k::test
