// From a pair word and its MagSgn bits to coefficients. A code is 2 * (magnitude - 1) + sign, or 0 for a sample that is
// not significant. Both classes have the same members.
#pragma once

#include "cuda/common/coefficients.cuh"
#include "cuda/ht/magsgn_stream.cuh"
#include "cuda/ht/refinement.cuh"

namespace j2k::kernels {

// What the magnitudes of a plain block are worth as they are stored. All lanes of the warp take part.
struct MagnitudeScale {
  J2K_DEVICE MagnitudeScale(const BlockJob& job, uint32_t copies)
      : unit(HeldInRegister(1U << min(job.plane + FractionBits<uint32_t>(job.format), 31U))),
        least(HeldInRegister((unit + unit / 2) * copies)) {}

  uint32_t unit;
  uint32_t least;  // A magnitude of 1, in each of the word's places that `copies` has a bit for.
};

// For plain blocks with narrow coefficients. A word holds sample n of both quads, so each instruction does two.
class ShortCodes {
 public:
  static constexpr uint32_t kLargestExponent = 15;
  static constexpr uint32_t kBoth = 0x00010001;
  static constexpr uint32_t kCopies = kBoth;

  J2K_DEVICE void Read(uint32_t pair, const uint32_t (&exponents)[2], MagSgnStream& stream) {
    const uint32_t exponent = exponents[0] + (exponents[1] << 16);
    const uint32_t top_bit = (1U << exponents[0] >> 1) + (0x8000U << exponents[1]);
    uint32_t lengths[4];
    uint32_t masks[4];
#pragma unroll
    for (uint32_t n = 0; n < 4; ++n) {
      const uint32_t low = Permute(pair << (7 - n), 0, 0xAA88);
      const uint32_t known = Permute(pair << (3 - n), 0, 0xAA88);
      significant_[n] = low | known;
      lengths[n] = Blend(known, exponent - kBoth, exponent & low);
      masks[n] = Blend(known, top_bit - kBoth, (2 * top_bit - kBoth) & low);
      codes_[n] = top_bit & low & known;
    }
    const uint32_t left_column = lengths[0] + lengths[1];
    const uint32_t total = left_column + lengths[2] + lengths[3];
    const uint32_t position = stream.Take(total * kBoth >> 16);
    const uint2 a = stream.Peek64(position);
    const uint2 b = stream.Peek64(position + (total & 0xFFFF));
    const uint32_t a_right = __funnelshift_r(a.x, a.y, left_column);
    const uint32_t b_right = __funnelshift_r(b.x, b.y, left_column >> 16);
    const auto lower = [](uint32_t a_bits, uint32_t b_bits, uint32_t skipped) {
      return Permute(__funnelshift_r(a_bits, 0U, skipped), b_bits >> (skipped >> 16), 0x5410);
    };
    codes_[0] |= Permute(a.x, b.x, 0x5410) & masks[0];
    codes_[1] |= lower(a.x, b.x, lengths[0]) & masks[1];
    codes_[2] |= Permute(a_right, b_right, 0x5410) & masks[2];
    codes_[3] |= lower(a_right, b_right, lengths[2]) & masks[3];
  }

  [[nodiscard]] J2K_DEVICE LowerRow<uint32_t> lower_row() const {
    return {codes_[1] & 0xFFFF, (codes_[3] & 0xFFFF) | codes_[1] >> 16, codes_[3] >> 16};
  }

  J2K_DEVICE void StoreRow(uint32_t row, const BlockJob& /*job*/, MagnitudeScale scale, uint32_t /*refinement*/,
                           uint8_t* out, RowRoom room) const {
    const auto value = [&](uint32_t n) {
      const uint32_t negative = codes_[n] & kBoth;
      const uint32_t magnitude = (codes_[n] - negative) / 2 * scale.unit + (scale.least & significant_[n]);
      return (magnitude ^ negative * 0xFFFF) + negative;
    };
    const uint32_t left = value(row);
    const uint32_t right = value(row + 2);
    const uint32_t words[2] = {Permute(left, right, 0x5410), Permute(left, right, 0x7632)};
    StoreWords<uint16_t>(out, words, room);
  }

 private:
  uint32_t codes_[4] = {};
  uint32_t significant_[4] = {};
};

// For any block. `kGeneral` adds refinement, saturation and the ROI shift, which makes codes longer than coefficients.
template <class Word, bool kNarrow, bool kGeneral>
class LongCodes {
 public:
  static_assert(kGeneral || !kIsWide<Word>);
  static constexpr uint32_t kLargestExponent = (kIsWide<Word> ? kMostWideBits : kMostMagnitudeBits) + 1;
  static constexpr uint32_t kCopies = 1;

  J2K_DEVICE void Read(uint32_t pair, const uint32_t (&exponents)[2], MagSgnStream& stream) {
    rho_ = RhoOf(pair);
    uint32_t lengths[2];  // A byte per sample.
    uint32_t ends[2];
#pragma unroll
    for (uint32_t quad = 0; quad < 2; ++quad) {
      lengths[quad] = SpreadNibble(rho_ >> 16 * quad) * exponents[quad] - SpreadNibble(KnownOf(pair) >> 16 * quad);
      ends[quad] = lengths[quad] * 0x01010101;
    }
    uint32_t position = stream.Take((ends[0] >> 24) + (ends[1] >> 24));
#pragma unroll
    for (uint32_t quad = 0; quad < 2; ++quad) {
      const uint32_t ones = SpreadNibble(KnownOnesOf(pair) >> 16 * quad);
#pragma unroll
      for (uint32_t n = 0; n < 4; ++n) {
        codes_[4 * quad + n] = ReadCode(stream, n == 0 ? position : position + Byte(ends[quad], n - 1),
                                        Byte(lengths[quad], n), Word{Byte(ones, n)} << (exponents[quad] - 1));
      }
      position += ends[quad] >> 24;
    }
  }

  [[nodiscard]] J2K_DEVICE LowerRow<Word> lower_row() const { return {codes_[1], codes_[3] | codes_[5], codes_[7]}; }

  J2K_DEVICE void StoreRow(uint32_t row, const BlockJob& job, MagnitudeScale scale, uint32_t refinement, uint8_t* out,
                           RowRoom room) const {
    Word values[4];
    uint32_t signs[4];
#pragma unroll
    for (uint32_t column = 0; column < 4; ++column) {
      const Word code = codes_[2 * column + row];
      const bool significant = (rho_ >> (column / 2 * 16 + column % 2 * 2 + row) & 1) != 0;
      signs[column] = static_cast<uint32_t>(code);
      if (kIsWide<Word> && job.passes == 1 && job.roi_shift == 0) {
        values[column] = significant ? ((code | 1) + 2) << job.plane >> 1 : 0;
      } else if constexpr (kGeneral) {
        const uint32_t more = refinement >> (4 * column + row);
        const Word cleanup = significant ? code / 2 + 1 : 0;
        // A magnitude of 2^31 has no room for a further bit, and needs none: it saturates, or the ROI shift drops it.
        const uint32_t refined = more & 1 & ~static_cast<uint32_t>(cleanup >> kSignBit<Word>);
        const Word magnitude = cleanup << refined | (more >> kRefinementBitShift & 1);
        signs[column] |= more >> kRefinementSignShift;
        values[column] = Reconstruct(magnitude, job.plane - refined, signs[column], job);
      } else {
        values[column] = significant ? code / 2 * scale.unit + scale.least : 0;
      }
    }
    StoreCoefficients<kNarrow>(out, values, signs, HoldsIntegers<Word>(job.format), room);
  }

 private:
  // Gives `length` bits of the stream, below those of `top`.
  static J2K_DEVICE Word ReadCode(const MagSgnStream& stream, uint32_t position, uint32_t length, Word top) {
    if constexpr (kIsWide<Word>) {
      const uint2 bits = stream.Peek64(position);
      return ((Word{bits.y} << 32 | bits.x) & ((Word{1} << length) - 1)) | top;
    } else {
      return Blend(LowBits(length), stream.Peek(position), top);
    }
  }

  uint32_t rho_ = 0;
  Word codes_[8] = {};  // By 2 * column + row.
};

}  // namespace j2k::kernels
