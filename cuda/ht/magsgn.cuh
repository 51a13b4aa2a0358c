// The parallel half of the HT cleanup pass (T.814 7.3.7 and 7.3.8), with the reconstruction of the coefficients.
// A team of lanes takes a block row by row, and each lane a pair of quads.
#pragma once

#include <type_traits>

#include "cuda/ht/magsgn_codes.cuh"

namespace j2k::kernels {

// `kGeneral` adds refinement, the ROI shift, and rows that take the warp several steps.
template <class Word, bool kNarrow, bool kGeneral>
class MagSgnDecoder {
 public:
  // A team with no block has a job of no width.
  J2K_DEVICE MagSgnDecoder(uint8_t* arena, const uint8_t* home, const BlockJob& job, const Bundle& bundle,
                           const PairTable& pairs, uint32_t stream_size, Team team, uint32_t* rings)
      : arena_(arena),
        job_(job),
        bundle_(bundle),
        pairs_(pairs),
        team_(team),
        scale_(job, Codes::kCopies),
        stream_(home, job.data, stream_size, team, rings) {}

  // The fault is this lane's alone.
  J2K_DEVICE BlockFault Run() {
    const uint32_t steps = kGeneral ? (bundle_.width + kWidestPlainHt - 1) / kWidestPlainHt : 1;
    LowerRow<Word> rows[kGeneral ? 1024 / kWidestPlainHt : 1] = {};
    for (uint32_t y = 2; y < kRowsAhead; y += 2) {
      if (Inside(4 * team_.rank, y)) PrefetchNear(pairs_.Find(4 * team_.rank, y));
    }
    uint32_t next = LoadPair(4 * team_.rank, 0, 0);
    for (uint32_t y = 0; y < bundle_.height; y += 2) {
      Word before = 0;
      for (uint32_t step = 0; step < steps; ++step) {
        const uint32_t x = step * kWidestPlainHt + 4 * team_.rank;
        const uint32_t pair = next;
        next = step + 1 < steps ? LoadPair(x + kWidestPlainHt, y, 0) : LoadPair(4 * team_.rank, y + 2, 0);
        if (Inside(x, y + kRowsAhead)) PrefetchNear(pairs_.Find(x, y + kRowsAhead));
        const LowerRow<Word> above = rows[step];
        if (__any_sync(kAllLanes, pair != 0)) {
          const Word after = step + 1 < steps ? rows[step + 1].first : 0;
          const Word left = team_.FromLeft(above.last, before);
          const Word right = team_.FromRight(above.first, after);
          const uint32_t exponents[2] = {Exponent(pair, 0, left | above.first | above.middle),
                                         Exponent(pair, 1, above.middle | above.last | right)};
          Codes codes;
          codes.Read(pair, exponents, stream_);
          Store(codes, x, y);
          rows[step] = codes.lower_row();
        } else {
          Store(Codes(), x, y);
          rows[step] = {};
        }
        before = above.last;
      }
    }
    if (largest_ > job_.magnitude_bits + job_.roi_shift + 1U - job_.plane) return BlockFault::kHtExponent;
    return largest_ > Codes::kLargestExponent ? BlockFault::kHtTooDeep : BlockFault::kNone;
  }

 private:
  static constexpr uint32_t kRowsAhead = HtDecodePolicy::kRowsAhead;

  using Codes = std::conditional_t<kNarrow && !kGeneral, ShortCodes, LongCodes<Word, kNarrow, kGeneral>>;

  [[nodiscard]] J2K_DEVICE bool Inside(uint32_t x, uint32_t y) const { return x < job_.width && y < job_.height; }

  [[nodiscard]] J2K_DEVICE uint32_t LoadPair(uint32_t x, uint32_t y, uint32_t table) const {
    return Inside(x, y) ? __ldg(pairs_.Find(x, y, table)) : 0;
  }

  // U, from the codes above the quad.
  J2K_DEVICE uint32_t Exponent(uint32_t pair, uint32_t quad, Word above) {
    const uint32_t rho = RhoOf(pair) >> 16 * quad & 15;
    const uint32_t exponent = TopBit(((rho & (rho - 1)) != 0 ? above : 0) | 2) + Byte(pair, 2 * quad + 1);
    largest_ = max(largest_, exponent);
    return min(exponent, Codes::kLargestExponent);
  }

  J2K_DEVICE void Store(const Codes& codes, uint32_t x, uint32_t y) const {
    if (!Inside(x, y)) return;
    const uint32_t refinement = kGeneral && job_.passes > 1 ? LoadPair(x, y, 1) : 0;
    uint8_t* out = arena_ + (job_.out + y * job_.pitch + x * kCoefficientBytes<Word, kNarrow>);
    codes.StoreRow(0, job_, scale_, refinement, out, RowRoom(job_, x));
    if (y + 1 < job_.height) codes.StoreRow(1, job_, scale_, refinement, out + job_.pitch, RowRoom(job_, x));
  }

  uint8_t* arena_;
  const BlockJob& job_;
  const Bundle& bundle_;
  const PairTable& pairs_;
  Team team_;
  MagnitudeScale scale_;
  MagSgnStream stream_;
  uint32_t largest_ = 0;
};

}  // namespace j2k::kernels
