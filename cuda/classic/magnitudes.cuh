// Turns a group's bit-planes into rows of coefficients.
#pragma once

#include "cuda/classic/groups.cuh"
#include "cuda/common/coefficients.cuh"

namespace j2k::kernels {

// Where a block's passes ended.
struct LastPlane {
  J2K_DEVICE explicit LastPlane(const BlockJob& job)
      : count(ClassicPlanes(job.passes)), plane(job.plane + 1 - count), unrefined(job.passes % 3 == 2) {}

  uint32_t count;  // Of bit-planes that have words.
  uint32_t plane;
  bool unrefined;  // It has had only its significance pass, so samples that were significant before have no bit in it.
};

// Magnitudes, by row and column, from a group's bit-planes before `end`; the last gives bit 0.
template <class Word>
J2K_DEVICE void GatherPlanes(const GroupWords& words, uint32_t end, Word (&magnitudes)[4][8]) {
#pragma unroll
  for (int n = 0; n < 32; ++n) magnitudes[n % 4][n / 4] = 0;
  // Four planes at a time are transposed into a nibble per sample.
  for (auto plane = static_cast<int32_t>(end - (end + 3) / 4 * 4); plane < static_cast<int32_t>(end); plane += 4) {
    uint32_t nibbles[4] = {};
#pragma unroll
    for (int32_t i = 0; i < 4; ++i) {
      const uint32_t bits = plane + i >= 0 ? words.Plane(plane + i) : 0;
#pragma unroll
      for (int row = 0; row < 4; ++row) nibbles[row] = 2 * nibbles[row] + (bits >> row & kLastRow);
    }
#pragma unroll
    for (int n = 0; n < 32; ++n) {
      Word& magnitude = magnitudes[3 - n % 4][7 - n / 4];
      if constexpr (kIsWide<Word>) {
        magnitude = magnitude << 4 | (nibbles[n % 4] >> n / 4 * 4 & 15);
      } else {
        magnitude = __funnelshift_l(nibbles[n % 4] << (28 - n / 4 * 4), magnitude, 4);
      }
    }
  }
}

template <class Word>
J2K_DEVICE void ReconstructGroup(const GroupWords& words, const BlockJob& job, Word (&values)[4][8]) {
  const LastPlane last(job);
  GatherPlanes(words, last.count, values);
  const uint32_t shift = last.plane + FractionBits<Word>(job.format);
  const Word half = Word{1} << shift >> 1;
  const Word older_half = last.unrefined ? Word{1} << shift : half;
#pragma unroll
  for (int n = 0; n < 32; ++n) {
    Word& value = values[n % 4][n / 4];
    value = value > 1 ? (value << shift) + older_half : value * ((Word{1} << shift) + half);
  }
}

// With an ROI shift the planes can be more than a word holds, but a sample needs fewer from its first 1 on.
template <class Word>
J2K_DEVICE Word ReconstructRoiSample(const GroupWords& words, const BlockJob& job, uint32_t sample) {
  const LastPlane last(job);
  Word magnitude = 0;
  uint32_t plane = 0;
  for (; plane < last.count && magnitude < Word{1} << (kSignBit<Word> - 1); ++plane) {
    if (last.unrefined && plane + 1 == last.count && magnitude != 0) break;
    magnitude = 2 * magnitude + (words.Plane(plane) >> sample & 1);
  }
  return Reconstruct(magnitude, job.plane + 1 - plane, /*sign=*/0, job);
}

// `x` and `y` are the group's place in the block.
template <class Word, bool kNarrow>
J2K_DEVICE void StoreGroup(uint8_t* arena, const BlockJob& job, const GroupWords& words, uint32_t x, uint32_t y) {
  uint8_t* out = arena + (job.out + y * job.pitch + x * kCoefficientBytes<Word, kNarrow>);
  const uint32_t negative = words.state[kNegative];
  if (job.roi_shift != 0) {
    for (uint32_t n = 0; n < 8 && y + n / 2 < job.height; ++n) {
      const uint32_t column = n % 2 * 4;
      Word values[4];
      uint32_t signs[4];
#pragma unroll
      for (uint32_t i = 0; i < 4; ++i) {
        values[i] = ReconstructRoiSample<Word>(words, job, BitOfSample(column + i, n / 2));
        signs[i] = negative >> BitOfSample(column + i, n / 2);
      }
      StoreCoefficients<kNarrow>(out + (n / 2 * job.pitch + column * kCoefficientBytes<Word, kNarrow>), values, signs,
                                 HoldsIntegers<Word>(job.format), RowRoom(job, x + column));
    }
    return;
  }
  Word values[4][8];
  ReconstructGroup(words, job, values);
#pragma unroll
  for (uint32_t row = 0; row < 4; ++row, out += job.pitch) {
    uint32_t signs[8];
#pragma unroll
    for (uint32_t column = 0; column < 8; ++column) signs[column] = negative >> BitOfSample(column, row);
    if (y + row < job.height)
      StoreCoefficients<kNarrow>(out, values[row], signs, HoldsIntegers<Word>(job.format), RowRoom(job, x));
  }
}

}  // namespace j2k::kernels
