// The serial half of the HT cleanup pass: MEL, CxtVLC and U-VLC (T.814 7.3.3 to 7.3.6), for one lane's block.
#pragma once

#include "cuda/ht/readers.cuh"

namespace j2k::kernels {

// A row is decoded in spans of 32 columns, and those in two chunks. A chunk has four pairs of quads, and one store.
inline constexpr uint32_t kMostSpans = 1024 / 32;

// `kWide` reads the extensions of u.
template <bool kWide>
class VlcDecoder {
 public:
  // `ring` is as for BackwardReader.
  J2K_DEVICE VlcDecoder(const uint8_t* home, const BlockJob& job, uint32_t suffix, const HtTables& tables,
                        uint32_t* ring)
      : tables_(tables),
        mel_(home, job.data + job.length, suffix, tables),
        vlc_(home, job.data + job.length - 1, suffix - 1, 0x0F, ring) {
    vlc_.Skip(4);
  }

  // `lower_rows` has, for each span, the significance of the row above; it is updated for the next.
  template <bool kInitial>
  J2K_DEVICE void DecodeRow(uint32_t width, uint32_t y, uint32_t* lower_rows, const PairTable& out) {
    left_quad_ = 0;
    uint32_t before = 0;
    uint32_t above = first_lower_row_;
    for (int32_t quads = static_cast<int32_t>(width + 1) / 2, span = 0; quads > 0; quads -= 16, ++span) {
      const uint32_t after = kInitial || quads <= 16 ? 0 : lower_rows[span + 1];
      constexpr uint32_t kMostSymbols = kInitial ? 24 : 16;
      mel_.Need(kMostSymbols);
      symbols_ = __brev(mel_.Peek()) | 1;
      lower_row_ = 0;
      // In what a chunk gets, bit j is its column j - 1.
      out.Chunk(32 * span, y) = DecodeChunk<kInitial>(__funnelshift_l(before, above, 1), quads, 0);
      if (quads > 8)
        out.Chunk(32 * span + 16, y) = DecodeChunk<kInitial>(__funnelshift_r(above, after, 15), quads - 8, 16);
      mel_.Skip(LowestBit(symbols_));
      if (span == 0) {
        first_lower_row_ = lower_row_;
      } else {
        lower_rows[span] = lower_row_;
      }
      before = above;
      above = after;
    }
  }

 private:
  template <bool kInitial>
  J2K_DEVICE uint4 DecodeChunk(uint32_t columns, int32_t quads, uint32_t column) {
    constexpr uint32_t kMostBits = 4 * (kWide ? 38 : 30);
    static_assert(kMostBits <= BackwardReader::kMostNeeded);
    vlc_.Need(kMostBits, /*eager=*/column == 0);
    // Each quad looks at two overlapping pairs of columns. The odd bits mark the quads that are beyond the row.
    const uint32_t absent = ~LowBits(2 * quads + 2);
    const uint32_t contexts = Blend(0x55555555, kInitial ? 0 : columns | columns >> 1, absent) << 7;
    uint32_t pairs[4];
#pragma unroll
    for (int32_t i = 0; i < 4; ++i) pairs[i] = DecodePair<kInitial>(contexts >> 4 * i, column + 4 * i);
    return make_uint4(pairs[0], pairs[1], pairs[2], pairs[3]);
  }

  // Takes a MEL symbol only if `wanted`; else gives 1.
  J2K_DEVICE bool Symbol(bool wanted) {
    const bool symbol = !wanted || static_cast<int32_t>(symbols_) < 0;
    symbols_ = wanted ? 2 * symbols_ : symbols_;
    return symbol;
  }

  template <bool kInitial>
  J2K_DEVICE uint32_t DecodeQuad(uint32_t contexts, uint32_t bits) {
    const uint32_t context = (left_quad_ & kNextContext) | (contexts & (kAbsent | 5 << 7));
    const uint32_t entry = tables_.quads[kInitial ? 0 : 1][context | (bits & 127)];
    left_quad_ = Symbol(context == 0) ? entry : 0;
    return left_quad_;
  }

  J2K_DEVICE uint32_t Extension(uint32_t suffix) {
    if (suffix < kHtExtendedSuffix) return 0;
    const uint32_t extension = vlc_.Peek() & 15;
    vlc_.Skip(4);
    return 4 * extension;
  }

  template <bool kInitial>
  J2K_DEVICE uint32_t DecodePair(uint32_t contexts, uint32_t column) {
    uint32_t bits = vlc_.Peek();
    const uint32_t a = DecodeQuad<kInitial>(contexts, bits);
    bits = __funnelshift_r(bits, 0U, a);
    const uint32_t b = DecodeQuad<kInitial>(contexts >> 2, bits);
    bits = __funnelshift_r(bits, 0U, b);
    lower_row_ |= (a >> kBottomSamplesShift | b >> kBottomSamplesShift << 2) << column;

    uint32_t row = (a & kHasOffset) + 2 * (b & kHasOffset);
    if (kInitial && row == 3 * 64) row = (Symbol(true) ? kInitialPairLarge : kInitialPairSmall) * 64;
    const uint32_t entry = tables_.residuals[row | (bits & 63)];
    bits = __funnelshift_r(bits, 0U, entry);
    uint32_t suffix_a = bits & __funnelshift_l(~0U, 0U, entry >> 16);
    uint32_t suffix_b = __funnelshift_r(bits, 0U, entry >> 16) & __funnelshift_l(~0U, 0U, entry >> 27);
    vlc_.Skip((a + b + (entry >> 11)) & 31);
    if constexpr (kWide) {
      suffix_a += Extension(suffix_a);
      suffix_b += Extension(suffix_b);
    }
    return Blend(0x00FF00FF, Permute(a, b, 0x0602), (entry & 0x07000700) + (suffix_a << 8) + (suffix_b << 24));
  }

  const HtTables& tables_;
  MelReader mel_;
  BackwardReader vlc_;
  uint32_t left_quad_ = 0;
  uint32_t symbols_ = 0;          // The span's, the next highest, above a 1 that counts those that are taken.
  uint32_t first_lower_row_ = 0;  // It is needed as soon as a row begins, and so stays in a register.
  uint32_t lower_row_ = 0;
};

}  // namespace j2k::kernels
