// The plain block decoders, called directly: a known answer, and bytes that no encoder wrote.
#include <algorithm>
#include <cstring>
#include <set>

#include "src/cpu/blocks.h"
#include "src/cpu/fast_kernels.h"
#include "src/jobs/jobs.h"
#include "tests/forge/random.h"
#include "tests/support/catch.h"

namespace j2k::test {
namespace {

using forge::Random;
using Bytes = std::vector<uint8_t>;

struct Decoded {
  BlockFault fault;
  Bytes coefficients;
};

// The arena ends with the coefficients, so a sanitizer sees a write beyond them.
Decoded Decode(BlockJob job, Bytes arena, uint8_t background) {
  const bool narrow =
      job.format == CoefficientFormat::kReversible16 || job.format == CoefficientFormat::kIrreversible16;
  job.out = arena.size();
  job.pitch = job.width * (narrow ? 2 : 4);
  arena.resize(job.out + job.pitch * job.height, background);
  arena.shrink_to_fit();
  const BlockFault fault = cpu::DecodeBlock(job, arena.data(), arena.data() + job.out);
  return {fault, Bytes(arena.begin() + job.out, arena.end())};
}

TEST_CASE("a known HT block, after each of its passes", "[kernels]") {
  const Bytes data = {0x72, 0xC5, 0xD2, 0xFE, 0x70, 0x02, 0x66, 0x51, 0x7B, 0x37, 0x00, 0x05, 0x19, 0x00, 0x47};
  const std::vector<std::vector<int32_t>> expected = {
      {21, -7, 5, 0, 0, 0, 0, -9, 15, -3, 0, 0, 0, 0, 7, -13, 0, 0, 0, 0, -3},
      {21, -7, 5, 0, 0, 0, 0, -9, 15, -3, 1, 0, 0, 1, 7, -13, 1, 0, -1, 0, -3},
      {21, -6, 5, 0, 0, 0, 0, -9, 14, -2, 1, 0, 0, 1, 7, -12, 1, 0, -1, 0, -2}};
  BlockJob job{};
  job.length = 11;
  job.extra = 4;
  job.width = 7;
  job.height = 3;
  job.plane = 1;
  job.passes = GENERATE(1, 2, 3);
  job.magnitude_bits = 8;
  job.style = style::kHt;
  const Decoded decoded = Decode(job, data, 0);
  std::vector<int32_t> actual(21);
  std::memcpy(actual.data(), decoded.coefficients.data(), decoded.coefficients.size());
  CHECK(decoded.fault == BlockFault::kNone);
  CHECK(actual == expected[job.passes - 1]);
}

// Any job that BlockJob allows.
BlockJob RandomJob(bool ht, Random& random) {
  BlockJob job{};
  job.width = random.Pick({4U, 1024U, random.Between(1, 64), random.Between(1, 1024)});
  const uint32_t tallest = std::min(1024, 4096 / job.width);
  job.height = random.OneIn(8) ? tallest : random.Between(1, std::min(tallest, 8U));
  job.magnitude_bits = random.Between(1, 31);
  job.roi_shift = random.OneIn(3) ? random.Between(1, 54) : 0;
  job.plane = random.Below(job.magnitude_bits + job.roi_shift);
  job.passes = random.Between(1, std::min(3 * job.plane + 1, ht ? 3 : 255));
  job.style = random.Below(64) | (ht ? style::kHt : 0);
  job.orientation = static_cast<Orientation>(random.Below(4));
  job.format = static_cast<CoefficientFormat>(random.Below(4));
  job.length = random.Between(2, 300);
  job.extra = ht ? random.Between(1, 50) : job.length;
  return job;
}

Bytes RandomData(const BlockJob& job, Random& random) {
  Bytes data(job.length);
  for (uint8_t& byte : data) byte = random.OneIn(8) ? 0xFF : random.Next();
  if ((job.style & style::kHt) == 0) {
    // The segments' lengths.
    data.resize(job.length + sizeof(uint32_t) * job.passes);
    const uint32_t each = job.length / job.passes;
    for (size_t i = 0; i < job.passes; ++i) std::memcpy(&data[job.length + i * sizeof(each)], &each, sizeof(each));
    return data;
  }
  data.back() = random.Below(job.length / 16 + 1);  // So that Scup is mostly in range.
  while (data.size() < job.length + job.extra) data.push_back(random.Next());
  return data;
}

TEST_CASE("on any bytes, the plain decoders write every coefficient and can report every fault", "[kernels]") {
  std::set<BlockFault> faults;
  for (uint32_t seed = 0; seed < 1500; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const BlockJob job = RandomJob(seed % 5 != 0, random);
    const Bytes data = RandomData(job, random);
    const Decoded decoded = Decode(job, data, 0x00);
    CHECK((decoded.coefficients == Decode(job, data, 0xFF).coefficients));
    faults.insert(decoded.fault);
  }
  CHECK(faults == std::set{BlockFault::kNone, BlockFault::kSegmentationSymbol, BlockFault::kHtSuffixLength,
                           BlockFault::kHtExponent, BlockFault::kHtTooDeep});
}

TEST_CASE("on any bytes, the fast decoders give what the plain ones do", "[kernels]") {
  if (cpu::SupportedKernels().empty()) J2K_SKIP("no fast kernels were built for this processor");
  for (uint32_t seed = 0; seed < 1000; ++seed) {
    Random random(seed);
    BlockJob job = RandomJob(seed % 3 != 0, random);
    if (!random.OneIn(8)) {  // What the fast decoders do not hand on.
      job.roi_shift = 0;
      job.magnitude_bits = random.Between(12, IsNarrow(job.format) ? 14 : 28);
      job.plane = random.Below((job.style & style::kHt) != 0 ? 3 : job.magnitude_bits);
      job.passes =
          random.Between(1, (job.style & style::kHt) != 0 ? std::min(3 * job.plane + 1, 3) : 3 * job.plane + 1);
    }
    Bytes data = RandomData(job, random);
    const Decoded expected = Decode(job, data, 0);
    data.resize(data.size() + kOverread, 0xFF);
    job.pitch = job.width * CoefficientBytes(job.format);
    for (const cpu::FastKernels& kernels : cpu::SupportedKernels()) {
      CAPTURE(seed, std::string(kernels.name));
      Decoded actual{BlockFault::kHtTooDeep, Bytes(expected.coefficients.size(), 0xCD)};
      const cpu::BlockTask task{&job, actual.coefficients.data(), &actual.fault};
      kernels.decode_blocks({&task, 1}, data.data());
      CHECK(actual.fault == expected.fault);
      CHECK((actual.coefficients == expected.coefficients));
    }
  }
}

}  // namespace
}  // namespace j2k::test
