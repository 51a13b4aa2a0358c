// The code-block API, against the plain block encoders of the tests' writer.
#include <bit>
#include <cmath>

#include "tests/encode/checks.h"
#include "tests/forge/classic_encoder.h"
#include "tests/forge/ht_encoder.h"

namespace j2k::test {
namespace {

using forge::CodeBlock;
using Words = std::vector<uint32_t>;

constexpr uint32_t kUntouched = 0xA5A5A5A5;
constexpr float kStep = 0.25F;

// In a dense block every magnitude is 2 or more, so that refinement passes lose nothing.
CodeBlock RandomBlock(Random& random, bool dense) {
  const int width = random.Pick({1, 4, 64, 64, 1024, static_cast<int>(random.Between(2, 130))});
  const uint32_t tallest = std::min(1024, 4096 / width);
  CodeBlock block = {
      width, static_cast<int>(random.OneIn(4) ? tallest : random.Between(1, std::min(tallest, 12U))), {}};
  const uint32_t bits = random.Pick({1U, 3U, 9U, random.Between(1, 20)});
  const uint32_t rarity = dense ? 1 : random.Pick({1, 2, 30});
  for (int i = 0; i < block.width * block.height; ++i) {
    const int64_t magnitude = (dense ? 2 : 1) + random.Below(uint64_t{1} << bits);
    block.values.push_back(i > 0 && !random.OneIn(rarity) ? 0 : random.OneIn(2) ? magnitude : -magnitude);
  }
  return block;
}

// The coefficients as they lie in memory, with a spare word after each row. A float is the middle of its bin.
Words LayOut(const CodeBlock& source, bool floats) {
  Words words;
  for (size_t i = 0; i < source.values.size(); ++i) {
    const auto value = static_cast<float>(source.values[i]);
    const float middle = value == 0 ? 0 : (value + std::copysign(0.5F, value)) * kStep;
    words.push_back(floats ? std::bit_cast<uint32_t>(middle) : static_cast<uint32_t>(source.values[i]));
    if ((i + 1) % source.width == 0) words.push_back(kUntouched);
  }
  return words;
}

// Blocks that each have a Buffer of their own.
class BlockSet {
 public:
  explicit BlockSet(Backend backend) : context_(TestContext(backend)) {}

  Block& Add(const CodeBlock& source, bool floats = false) {
    const Words& words = expected_.emplace_back(LayOut(source, floats));
    const Buffer& buffer = buffers_.emplace_back(Require(context_.Allocate(Memory::kAuto, 4 * words.size())));
    RequireOk(context_.Copy(buffer.data(), words.data(), 4 * words.size()));
    const auto width = static_cast<uint32_t>(source.width);
    return blocks.emplace_back(
        Block{.coefficients = {buffer.data(), 4 * (width + size_t{1}), width, static_cast<uint32_t>(source.height)},
              .step = floats ? std::optional(kStep) : std::nullopt,
              .magnitude_bits = static_cast<uint32_t>(std::min(31, source.planes() + 2))});
  }

  // Into buffers that it first wipes.
  [[nodiscard]] std::vector<Status> Decode(std::span<const uint8_t> payload) const {
    for (size_t i = 0; i < buffers_.size(); ++i) {
      const Words wiped(expected_[i].size(), kUntouched);
      RequireOk(context_.Copy(buffers_[i].data(), wiped.data(), 4 * wiped.size()));
    }
    std::vector<Status> statuses = Require(DecodeBlocks(context_, payload, blocks));
    REQUIRE(statuses.size() == blocks.size());
    return statuses;
  }

  // Checks the blocks from `first` on.
  void CheckRight(const std::vector<Status>& statuses, size_t first = 0) const {
    for (size_t i = first; i < blocks.size(); ++i) {
      const Block& block = blocks[i];
      CAPTURE(i, block.coefficients.width, block.coefficients.height, block.passes, block.step.has_value());
      RequireOk(statuses[i]);
      Words words(expected_[i].size());
      RequireOk(context_.Copy(words.data(), buffers_[i].data(), 4 * words.size()));
      CHECK((words == expected_[i]));
    }
  }

  // Gives the statuses and the payload.
  std::pair<std::vector<Status>, Bytes> Encode(Memory memory = Memory::kHost) {
    const EncodedBlocks encoded = Require(EncodeBlocks(context_, blocks, memory));
    REQUIRE(encoded.statuses.size() == blocks.size());
    Bytes payload(encoded.payload.size());
    if (!payload.empty()) RequireOk(context_.Copy(payload.data(), encoded.payload.data(), payload.size()));
    return {encoded.statuses, payload};
  }

  std::vector<Block> blocks;

 private:
  Context context_;
  std::vector<Words> expected_;
  std::vector<Buffer> buffers_;
};

void Append(Bytes& payload, const Bytes& bytes) { payload.insert(payload.end(), bytes.begin(), bytes.end()); }

void WriteHt(const CodeBlock& source, bool refined, Block& block, Bytes& payload) {
  const int plane = refined ? 1 : 0;
  block.zero_planes = block.magnitude_bits - 1 - plane;
  block.passes = refined ? 3 : 1;
  block.offset = payload.size();
  Append(payload, forge::EncodeHtCleanup(source, plane));
  block.segments = {static_cast<uint32_t>(payload.size() - block.offset)};
  if (!refined) return;
  Append(payload, forge::EncodeHtSigProp(source, 0, false));
  Append(payload, forge::EncodeHtMagRef(source, 0));
  block.segments.push_back(payload.size() - block.offset - block.segments[0]);
}

BlockStyle StyleOf(uint8_t bits) {
  const auto has = [&](uint8_t bit) { return (bits & bit) != 0; };
  return {has(style::kBypass), has(style::kReset),       has(style::kTerminateAll),
          has(style::kCausal), has(style::kPredictable), has(style::kSegmentationSymbols)};
}

void WriteClassic(const CodeBlock& source, Random& random, Block& block, Bytes& payload) {
  block.coder = Coder::kClassic;
  block.subband = static_cast<Subband>(random.Below(4));
  const uint8_t bits = random.Below(64) & ~style::kBypass;
  block.block_style = StyleOf(bits);
  block.zero_planes = block.magnitude_bits - source.planes();
  block.passes = 3 * source.planes() - 2;
  block.offset = payload.size();
  const forge::CodedPasses coded =
      forge::EncodeClassicBlock(source, static_cast<Orientation>(block.subband), bits, block.passes);
  Append(payload, coded.data);
  if (!block.block_style.terminate_all) {
    block.segments = {static_cast<uint32_t>(coded.data.size())};
    return;
  }
  for (size_t pass = 0; pass < block.passes; ++pass) block.segments.push_back(coded.ends[pass] - coded.start(pass));
}

TEST_CASE("classic and HT blocks decode from one payload, dequantised or not") {
  J2K_FOR_EACH_BACKEND();
  Random random(1);
  BlockSet set(backend);
  Bytes payload;
  for (uint32_t i = 0; i < Seeds(48); ++i) {
    const CodeBlock source = RandomBlock(random, i % 3 == 1);
    Block& block = set.Add(source, i % 2 == 0);
    if (i % 3 == 2) {
      WriteClassic(source, random, block, payload);
    } else {
      WriteHt(source, i % 3 == 1, block, payload);
    }
  }
  set.Add({5, 3, std::vector<int64_t>(15)});
  set.CheckRight(set.Decode(payload));
}

TEST_CASE("a block that cannot be decoded gets a status of its own") {
  J2K_FOR_EACH_BACKEND();
  Random random(2);
  BlockSet set(backend);
  Bytes payload;
  for (int i = 0; i < 11; ++i) {
    const CodeBlock source = RandomBlock(random, true);
    WriteHt(source, false, set.Add(source), payload);
  }
  std::vector<Block>& blocks = set.blocks;
  payload[blocks[0].segments[0] - 1] = 0xFF;  // A suffix that is longer than any may be.
  blocks[1].offset = payload.size() - 1;
  blocks[2].offset = UINT64_MAX;
  blocks[3].zero_planes = blocks[3].magnitude_bits + 1;
  blocks[4].passes = 4;
  blocks[5].segments.clear();
  blocks[6].magnitude_bits = 32;
  blocks[7].coefficients.width = 1025;
  blocks[8].coefficients.data = nullptr;
  const std::vector<Status> statuses = set.Decode(payload);
  CHECK(statuses[0].code() == StatusCode::kMalformed);
  for (size_t i = 0; i < 9; ++i) {
    CAPTURE(i);
    CHECK_FALSE((statuses[i].ok() || statuses[i].message().empty()));
  }
  set.CheckRight(statuses, 9);
}

TEST_CASE("blocks from several buffers encode into one payload, as compactly as with the plain encoder") {
  std::vector<Bytes> payloads;
  for (const Backend backend : TestBackends()) {
    Random random(3);
    BlockSet set(backend);
    std::vector<Block> plain;
    Bytes plain_payload;
    for (uint32_t i = 0; i < Seeds(48); ++i) {
      const bool refined = i % 3 == 1;
      const CodeBlock source = RandomBlock(random, refined);
      Block& block = set.Add(source, i % 2 == 0);
      block.passes = refined ? 3 : 0;
      WriteHt(source, refined, plain.emplace_back(block), plain_payload);
    }
    const auto [statuses, payload] = set.Encode(backend == Backend::kCuda ? Memory::kDevice : Memory::kHost);
    uint64_t end = 0;
    for (size_t i = 0; i < plain.size(); ++i) {
      CAPTURE(backend, i);
      RequireOk(statuses[i]);
      const Block& block = set.blocks[i];
      CHECK(block.passes == plain[i].passes);
      CHECK(block.zero_planes == plain[i].zero_planes);
      CHECK(block.offset == end);
      for (const uint32_t length : block.segments) end += length;
    }
    CHECK(end == payload.size());
    CHECK(payload.size() <= plain_payload.size() + 2 * plain.size());
    set.CheckRight(set.Decode(payload));
    payloads.push_back(payload);
    CHECK((payload == payloads[0]));
  }
}

TEST_CASE("a block of zeros has no pass, the deepest is exact, and one that refinement would spoil has one pass") {
  J2K_FOR_EACH_BACKEND();
  BlockSet set(backend);
  set.Add({3, 2, {0, 0, 0, 0, 0, 0}}).passes = 3;
  set.Add({6, 1, {9, 0, 0, 0, 0, -1}}).passes = 3;
  set.Add({6, 1, {9, 1, -1, 0, 0, 0}}).passes = 3;
  set.Add({3, 2, {INT32_MAX, -INT32_MAX, 0, 1, INT32_MAX, -5}});
  const auto [statuses, payload] = set.Encode();
  for (const Status& status : statuses) RequireOk(status);
  CHECK(Words{set.blocks[0].passes, set.blocks[1].passes, set.blocks[2].passes} == Words{0, 1, 3});
  set.CheckRight(set.Decode(payload));
}

TEST_CASE("classic blocks of every style come back, and are as small as the plain encoder's") {
  J2K_FOR_EACH_BACKEND();
  BlockSet set(backend);
  Random random(5);
  Bytes plain;
  for (uint32_t i = 0; i < Seeds(128); ++i) {
    const CodeBlock source = RandomBlock(random, false);
    Block& block = set.Add(source, random.OneIn(2));
    block.coder = Coder::kClassic;
    block.subband = static_cast<Subband>(random.Below(4));
    block.block_style = StyleOf(i % 64);
    Append(plain,
           forge::EncodeClassicBlock(source, static_cast<Orientation>(block.subband), i % 64, 3 * source.planes() - 2)
               .data);
  }
  const auto [statuses, payload] = set.Encode();
  for (const Status& status : statuses) RequireOk(status);
  set.CheckRight(set.Decode(payload));
  CHECK(payload.size() <= plain.size());
}

TEST_CASE("a block that cannot be encoded gets a status of its own") {
  J2K_FOR_EACH_BACKEND();
  BlockSet set(backend);
  const CodeBlock source = {3, 2, {100, -3, 0, 7, 1, 0}};
  set.Add(source).magnitude_bits = 6;
  set.Add(source).magnitude_bits = 0;
  set.Add(source).coder = Coder::kMixed;
  set.Add(source).coefficients.height = 2000;
  set.Add(source).coefficients.pitch = 5;
  set.Add(source, true).step = 0;
  set.Add(source, true).step = 1e-30F;
  set.Add({1, 1, {INT32_MIN}});
  set.Add(source).magnitude_bits = 7;
  const auto [statuses, payload] = set.Encode();
  for (size_t i = 0; i < 8; ++i) {
    CAPTURE(i);
    CHECK_FALSE((statuses[i].ok() || statuses[i].message().empty()));
  }
  RequireOk(statuses[8]);
  set.CheckRight(set.Decode(payload), 8);
}

TEST_CASE("both executors read damaged bypass segments alike") {
  Random random(3);
  Block block = {.magnitude_bits = 12,
                 .coder = Coder::kClassic,
                 .block_style = {.bypass = true, .terminate_all = true},
                 .passes = 34};
  block.segments.assign(block.passes, 6);
  std::vector<uint8_t> payload(size_t{6} * block.passes);
  for (int trial = 0; trial < 8; ++trial) {
    for (uint8_t& byte : payload) byte = static_cast<uint8_t>(random.Pick({0xFF, 0xFF, 0x85, 0x90, 0x7F, 0x12, 0x40}));
    std::vector<Words> decoded;
    for (const Backend backend : TestBackends()) {
      const Context context = TestContext(backend);
      Words& words = decoded.emplace_back(64);
      const Buffer buffer = Require(context.Allocate(Memory::kAuto, 4 * words.size()));
      block.coefficients = {buffer.data(), 0, 8, 8};
      RequireOk(Require(DecodeBlocks(context, payload, {&block, 1})).at(0));
      RequireOk(context.Copy(words.data(), buffer.data(), 4 * words.size()));
    }
    CHECK(decoded.front() == decoded.back());
  }
}

}  // namespace
}  // namespace j2k::test
