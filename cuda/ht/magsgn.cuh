// The parallel half of the HT cleanup pass (T.814 7.3.7 and 7.3.8), with the reconstruction of the coefficients.
// A team of lanes takes a block row by row, and each lane a pair of quads: samples n = 2 * column + row.
#pragma once

#include "cuda/common/coefficients.cuh"
#include "cuda/ht/magsgn_stream.cuh"
#include "cuda/ht/refinement.cuh"

namespace j2k::kernels {

// `kGeneral` adds refinement, the ROI shift, and rows that take the warp several steps.
template <bool kNarrow, bool kGeneral>
class MagSgnDecoder {
 public:
  // A team with no block has a job of no size.
  J2K_DEVICE MagSgnDecoder(uint8_t* arena, const BlockJob& job, const Bundle& bundle, const uint32_t* pairs,
                           uint32_t stream_size, Team team, uint32_t* rings)
      : arena_(arena),
        job_(job),
        bundle_(bundle),
        pairs_(pairs),
        team_(team),
        stream_(arena, job.data, stream_size, team, rings),
        bound_(job.magnitude_bits + job.roi_shift - job.plane + 1),
        step_(1U << min(job.plane + FractionBits(job.format), 31U)) {}

  // The fault is this lane's alone.
  J2K_DEVICE BlockFault Run() {
    const uint32_t steps = kGeneral ? (bundle_.width + kWidestPlainHt - 1) / kWidestPlainHt : 1;
    LowerRow rows[kGeneral ? 1024 / kWidestPlainHt : 1] = {};
    uint32_t next = LoadPair(4 * team_.rank, 0);
    for (uint32_t y = 0; y < bundle_.height; y += 2) {
      uint32_t before = 0;
      for (uint32_t step = 0; step < steps; ++step) {
        const uint32_t x = step * kWidestPlainHt + 4 * team_.rank;
        const uint32_t pair = next;
        next = step + 1 < steps ? LoadPair(x + kWidestPlainHt, y) : LoadPair(4 * team_.rank, y + 2);
        const LowerRow above = rows[step];
        uint32_t codes[8] = {};
        if (__any_sync(kAllLanes, pair != 0)) {
          const uint32_t after = step + 1 < steps ? rows[step + 1].first : 0;
          const uint32_t left = team_.From(team_.rank - 1, team_.rank == team_.size - 1 ? before : above.last);
          const uint32_t right = team_.From(team_.rank + 1, team_.rank == 0 ? after : above.first);
          ReadCodes(pair, left | above.first | above.middle, above.middle | above.last | right, codes);
          Store(pair, codes, x, y);
        } else {
          Store(0, codes, x, y);
        }
        rows[step] = {codes[1], codes[3] | codes[5], codes[7]};
        before = above.last;
      }
    }
    if (largest_ > bound_) return BlockFault::kHtExponent;
    return largest_ > 32 ? BlockFault::kHtTooDeep : BlockFault::kNone;
  }

 private:
  // At most 16 bits. Narrow coefficients alone do not promise that, since an ROI shift lengthens their codes.
  static constexpr bool kShortCodes = kNarrow && !kGeneral;

  // The codes of a pair's lower samples. The largest exponent of several is that of their OR.
  struct LowerRow {
    uint32_t first, middle, last;
  };

  [[nodiscard]] J2K_DEVICE bool Inside(uint32_t x, uint32_t y) const { return x < job_.width && y < job_.height; }
  [[nodiscard]] J2K_DEVICE uint32_t PairIndex(uint32_t x, uint32_t y) const {
    return y / 2 * PairPitch(bundle_.width) + x / 4;
  }
  [[nodiscard]] J2K_DEVICE uint32_t LoadPair(uint32_t x, uint32_t y) const {
    return Inside(x, y) ? __ldg(pairs_ + PairIndex(x, y)) : 0;
  }

  // A byte for each bit of a nibble.
  static J2K_DEVICE uint32_t Spread(uint32_t pattern) { return (pattern & 15) * 0x00204081 & 0x01010101; }
  static J2K_DEVICE uint32_t Byte(uint32_t word, uint32_t n) { return __byte_perm(word, 0, 0x4440 + n); }

  // A code is 2 * (magnitude - 1) + sign, or 0 for a sample that is not significant.
  J2K_DEVICE void ReadCodes(uint32_t pair, uint32_t above_left_quad, uint32_t above_right_quad, uint32_t (&codes)[8]) {
    uint32_t lengths[2];  // A byte per sample.
    uint32_t ends[2];
#pragma unroll
    for (uint32_t quad = 0; quad < 2; ++quad) {
      const uint32_t rho = RhoOf(pair) >> 16 * quad & 15;
      const uint32_t above = quad == 0 ? above_left_quad : above_right_quad;
      const uint32_t kappa = (rho & (rho - 1)) != 0 ? HighestBit(above | 2) : 1;
      const uint32_t exponent = kappa + Byte(pair, 2 * quad + 1);
      largest_ = max(largest_, exponent);
      lengths[quad] = Spread(rho) * min(exponent, kShortCodes ? 16U : 32U) - Spread(KnownOf(pair) >> 16 * quad);
      ends[quad] = lengths[quad] * 0x01010101;
    }
    uint32_t position = stream_.Take((ends[0] >> 24) + (ends[1] >> 24));
#pragma unroll
    for (uint32_t quad = 0; quad < 2; ++quad) {
      uint32_t bits = 0;
#pragma unroll
      for (uint32_t n = 0; n < 4; ++n) {
        // Two short codes fit one look at the stream.
        if (!kShortCodes || n % 2 == 0) bits = stream_.Peek(n == 0 ? position : position + Byte(ends[quad], n - 1));
        const uint32_t length = Byte(lengths[quad], n);
        const uint32_t mask = LowBits(length);
        codes[4 * quad + n] = bits & mask;
        if ((KnownOnesOf(pair) >> (16 * quad + n) & 1) != 0) codes[4 * quad + n] += mask + 1;
        if (kShortCodes) bits >>= length;
      }
      position += ends[quad] >> 24;
    }
  }

  J2K_DEVICE void Store(uint32_t pair, const uint32_t (&codes)[8], uint32_t x, uint32_t y) const {
    if (!Inside(x, y)) return;
    const uint32_t refinement =
        kGeneral && job_.passes > 1 ? __ldg(pairs_ + PairTableWords(bundle_) + PairIndex(x, y)) : 0;
#pragma unroll
    for (uint32_t row = 0; row < 2; ++row) {
      uint32_t values[4];
      uint32_t signs[4];
#pragma unroll
      for (uint32_t column = 0; column < 4; ++column) {
        const uint32_t code = codes[2 * column + row];
        const bool significant = (RhoOf(pair) >> (column / 2 * 16 + column % 2 * 2 + row) & 1) != 0;
        signs[column] = code;
        if constexpr (kGeneral) {
          const uint32_t more = refinement >> (4 * column + row);
          const uint32_t magnitude = (significant ? code / 2 + 1 : 0) << (more & 1) | (more >> kRefinementBitShift & 1);
          values[column] = Reconstruct(magnitude, job_.plane - (more & 1), job_.roi_shift, job_.format);
          signs[column] |= more >> kRefinementSignShift;
        } else {
          values[column] = significant ? code / 2 * step_ + (step_ + step_ / 2) : 0;
        }
      }
      if (y + row < job_.height) {
        StoreCoefficients<kNarrow>(arena_ + (job_.out + (y + row) * job_.pitch + x * (kNarrow ? 2 : 4)), values, signs,
                                   IsReversible(job_.format), job_.width - x);
      }
    }
  }

  uint8_t* arena_;
  const BlockJob& job_;
  const Bundle& bundle_;
  const uint32_t* pairs_;
  Team team_;
  MagSgnStream stream_;
  uint32_t bound_;  // S_blk + 2.
  uint32_t step_;   // One unit of magnitude, as it is stored.
  uint32_t largest_ = 0;
};

}  // namespace j2k::kernels
