// The block decoders, isolated: the pixels are the blocks' coefficients, or one reversible level away from them. Every
// executor, the plain one included, is held to what the writer sent.
#include <algorithm>

#include "tests/codec/harness.h"
#include "tests/forge/transforms.h"

namespace j2k::test {
namespace {

enum class Fill : uint8_t {
  kDense,     // Every magnitude uniform over all the planes.
  kSkewed,    // Every number of planes alike, so that exponents jump about.
  kSparse,    // Long runs of zeros.
  kClusters,  // Patches that spread from plane to plane.
  kAllOnes,   // Bits that make for FF bytes and stuffing.
};
constexpr uint32_t kFills = 5;

int32_t RandomCoefficient(Fill fill, uint32_t bits, bool in_cluster, Random& random) {
  const uint32_t top = 1U << (bits - 1);
  if (fill == Fill::kAllOnes) {
    // In HT the sign is followed by the magnitude less one, so both of these are runs of ones.
    return random.OneIn(50) ? 1 : -static_cast<int32_t>(in_cluster ? top : top - 1 + top);
  }
  if ((fill == Fill::kSparse && !random.OneIn(60)) || (fill == Fill::kClusters && !in_cluster)) return 0;
  const auto magnitude =
      static_cast<int32_t>(random.Below(uint64_t{1} << (fill == Fill::kDense ? bits : random.Between(0, bits))));
  return random.OneIn(2) ? -magnitude : magnitude;
}

struct Blocks {
  uint32_t width = 0;  // Of each subband.
  uint32_t height = 0;
  uint32_t block_width = 64;
  uint32_t block_height = 64;
  uint8_t style = 0;
  uint32_t bits = 8;  // Of the magnitudes: 1 to 31.
  Fill fill = Fill::kDense;
  uint32_t max_dropped = 0;
  bool reversible = true;
  uint32_t roi_shift = 0;
  uint64_t seed = 0;
  bool mosaic = false;  // Each block has its own fill, and up to `bits` bits.
  // Only high-pass subbands can have 16-bit coefficients. This adds them, for reversible blocks of up to 26 bits.
  bool high_pass = false;
};

forge::Grid RandomBand(const Blocks& blocks, Random& random) {
  forge::Grid band({0, 0, blocks.width, blocks.height});
  band.area().ForEach([&](int64_t x, int64_t y) {
    const auto place = static_cast<uint32_t>(x / blocks.block_width * 7 + y / blocks.block_height * 3 + blocks.seed);
    const Fill fill = blocks.mosaic ? static_cast<Fill>(place % kFills) : blocks.fill;
    const uint32_t bits = blocks.mosaic ? 1 + place * 13 / 3 % blocks.bits : blocks.bits;
    band.at(x, y) = RandomCoefficient(fill, bits, (x / 6 + y / 5) % 3 == 0, random);
  });
  return band;
}

// The picture whose subbands are random, and fill all of their Mb bits.
Case Ask(const Blocks& blocks) {
  const uint32_t levels = blocks.high_pass && blocks.reversible && blocks.bits <= 26 ? 1 : 0;
  Spec spec = {.width = blocks.width << levels,
               .height = blocks.height << levels,
               .components = {{blocks.bits + 1 + 3 * levels, true}},
               .coding = {levels, blocks.reversible, blocks.block_width, blocks.block_height, blocks.style},
               .quantization = {.guard_bits = 1, .exponent = blocks.bits},
               .seed = blocks.seed,
               .passes = {.max_dropped = blocks.max_dropped}};
  if (blocks.roi_shift > 0) spec.overrides.rgn[0] = blocks.roi_shift;
  Random random(blocks.seed);
  std::vector<forge::Grid> bands;
  while (bands.size() < forge::BandCount(levels)) bands.push_back(RandomBand(blocks, random));
  const forge::Grid samples = forge::InverseWavelet(bands, true);
  forge::Raster raster = {spec.width, spec.height, {}};
  samples.area().ForEach(
      [&](int64_t x, int64_t y) { raster.samples.push_back(static_cast<int32_t>(samples.at(x, y))); });
  Case one = Subject(spec, {raster}).Ask();
  one.name += ", fill " + std::to_string(static_cast<int>(blocks.fill));
  one.warning = "";
  return one;
}

// One block, of any shape.
Blocks RandomBlock(uint64_t seed, uint8_t block_style, uint32_t max_area) {
  Random random(seed);
  Blocks blocks = {.block_width = 4U << random.Below(9), .style = block_style, .seed = seed};
  blocks.block_height = 4096 / blocks.block_width;
  blocks.width = random.Between(1, std::min(blocks.block_width, max_area));
  blocks.height = random.Between(1, std::min(blocks.block_height, max_area / blocks.width));
  blocks.bits = random.Between(1, random.Pick({6, 17, 31}));
  blocks.fill = static_cast<Fill>(random.Below(kFills));
  blocks.max_dropped = random.Pick({0U, 2U, 3 * blocks.bits});
  blocks.reversible = blocks.bits > 18 || !random.OneIn(4);
  if (blocks.bits <= 20 && random.OneIn(8)) blocks.roi_shift = random.Between(1, 10);
  blocks.high_pass = random.OneIn(2);
  return blocks;
}

TEST_CASE("classic blocks of every style, shape and density, cut after any pass", "[kernels]") {
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(320); ++seed) cases.push_back(Ask(RandomBlock(seed, seed % 64, 1000)));
  Verify(cases);
}

TEST_CASE("classic blocks of the default style, of every shape and density", "[kernels]") {
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(100); ++seed) cases.push_back(Ask(RandomBlock(700'000 + seed, 0, 4096)));
  Verify(cases);
}

TEST_CASE("HT blocks of every shape and density, with one to three passes", "[kernels]") {
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(400); ++seed) {
    cases.push_back(Ask(RandomBlock(800'000 + seed, style::kHt | (seed % 3 == 0 ? style::kCausal : 0), 4096)));
  }
  Verify(cases);
}

TEST_CASE("blocks of 1 to 31 bits, of every density", "[kernels]") {
  const uint8_t block_style = GENERATE(uint8_t{0}, style::kBypass, style::kHt);
  std::vector<Case> cases;
  for (uint32_t bits = 1; bits <= 31; ++bits) {
    for (uint32_t fill = 0; fill < kFills; ++fill) {
      cases.push_back(Ask({.width = 10,
                           .height = 7,
                           .style = block_style,
                           .bits = bits,
                           .fill = static_cast<Fill>(fill),
                           .seed = bits,
                           .high_pass = true}));
    }
  }
  Verify(cases);
}

TEST_CASE("an ROI shift makes long codes of narrow coefficients", "[kernels]") {
  std::vector<Case> cases;
  for (uint32_t shift = 1; shift <= 20; ++shift) {
    for (const uint8_t coder : {uint8_t{0}, style::kHt}) {
      cases.push_back(Ask({.width = 21,
                           .height = 9,
                           .style = coder,
                           .bits = 10,
                           .fill = Fill::kSkewed,
                           .max_dropped = shift % 3,

                           .roi_shift = shift,
                           .seed = shift,
                           .high_pass = true}));
    }
  }
  Verify(cases);
}

TEST_CASE("a full block of each extreme shape, alone in its batch", "[kernels]") {
  const uint8_t block_style = GENERATE(uint8_t{0}, style::kHt);
  const uint32_t width = GENERATE(4, 32, 64, 128, 1024);
  const uint32_t height = 4096 / width;
  Verify(Ask({width, height, width, height, block_style, 31, Fill::kAllOnes}));
  Blocks refined = {width, height, width, height, block_style, 5, Fill::kSkewed, 2};
  refined.high_pass = true;
  for (refined.seed = 0; refined.seed < 3; ++refined.seed) Verify(Ask(refined));
}

TEST_CASE("blocks of one picture that differ in size, depth, density and passes", "[kernels]") {
  const uint8_t coder = GENERATE(uint8_t{0}, style::kHt, uint8_t{style::kHt | style::kMixed});
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(18); ++seed) {
    Blocks blocks = RandomBlock(900'000 + seed, coder, 1);
    Random random(seed);
    if (seed % 2 == 1)
      blocks.style |= random.Below(64) & (coder == 0 ? 0xFF : ~(style::kBypass | style::kTerminateAll));
    blocks.block_width = 4U << seed % 7;
    blocks.block_height = blocks.block_width > 32 ? 4 : random.Pick({4, 8});
    blocks.width = blocks.block_width * random.Between(2, 3) - random.Below(blocks.block_width / 2);
    blocks.height = 3000 / blocks.width + random.Between(1, 4);
    blocks.mosaic = true;
    cases.push_back(Ask(blocks));
  }
  Verify(cases);
}

TEST_CASE("thousands of unlike blocks in one batch", "[kernels]") {
  const uint8_t block_style = GENERATE(uint8_t{0}, uint8_t{0x2F}, style::kHt);
  std::vector<Case> cases;
  for (uint32_t fill = 0; fill < kFills; ++fill) {
    cases.push_back(Ask({101, 83, 4, 4, block_style, 6, static_cast<Fill>(fill), 8}));
  }
  for (const Batch& batch : Verify(cases)) CHECK(batch.report.blocks > 1500);
}

}  // namespace
}  // namespace j2k::test
