// The serial half of the HT cleanup pass: MEL, CxtVLC and U-VLC (T.814 7.3.3 to 7.3.6), for one lane's block.
#pragma once

#include "cuda/ht/readers.cuh"

namespace j2k::kernels {

// A row is decoded in chunks of 16 columns: four pairs of quads, and one 16-byte store.
inline constexpr uint32_t kMostChunks = 1024 / 16;

// `kWide` reads the extensions of u.
template <bool kWide>
class VlcDecoder {
 public:
  J2K_DEVICE VlcDecoder(uint8_t* arena, const BlockJob& job, uint32_t suffix, const HtTables& tables)
      : tables_(tables),
        mel_(arena + (job.data + job.length), suffix),
        vlc_(arena, job.data + job.length - 1, suffix - 1, 0x0F) {
    vlc_.Skip(4);
  }

  // `lower_rows` has, for each chunk and one more, the significance of the row above; it is updated for the next.
  template <bool kInitial>
  J2K_DEVICE void DecodeRow(uint32_t width, uint32_t* lower_rows, uint4* out) {
    left_quad_ = 0;
    uint32_t before = 0;
    uint32_t above = kInitial ? 0 : lower_rows[0];
    for (auto quads = static_cast<int32_t>(width + 1) / 2; quads > 0; quads -= 8, ++lower_rows) {
      const uint32_t after = kInitial || quads <= 8 ? 0 : lower_rows[1];
      // Bit j is column j - 1. Each quad looks at two overlapping pairs of columns.
      const uint32_t columns = before >> 15 | above << 1 | after << 17;
      const uint32_t contexts = (columns | columns >> 1) << 7;
      mel_.Need(kInitial ? 12 : 8);
      symbols_used_ = 0;
      lower_row_ = 0;
      uint32_t pairs[4] = {};
#pragma unroll
      for (int32_t i = 0; i < 4; ++i) {
        if (2 * i < quads) pairs[i] = DecodePair<kInitial>(contexts >> 4 * i, 2 * i + 1 < quads, 4 * i);
      }
      mel_.Skip(symbols_used_);
      *out++ = make_uint4(pairs[0], pairs[1], pairs[2], pairs[3]);
      lower_rows[0] = lower_row_;
      before = above;
      above = after;
    }
  }

 private:
  // Takes a MEL symbol only if `wanted`; else gives 1.
  J2K_DEVICE bool Symbol(bool wanted) {
    const bool symbol = !wanted || (mel_.Peek() >> symbols_used_ & 1) != 0;
    symbols_used_ += wanted ? 1 : 0;
    return symbol;
  }

  template <bool kInitial>
  J2K_DEVICE uint32_t DecodeQuad(uint32_t contexts, uint32_t bits, bool exists) {
    const uint32_t context = (left_quad_ & kNextContext) | (kInitial ? 0 : contexts & 5 << 7);
    const uint32_t entry = tables_.quads[kInitial ? 0 : 1][context | (bits & 127)];
    left_quad_ = Symbol(exists && context == 0) && exists ? entry : 0;
    return left_quad_;
  }

  J2K_DEVICE uint32_t Extension(uint32_t suffix) {
    if (suffix < kHtExtendedSuffix) return 0;
    vlc_.Need(4);
    const uint32_t extension = vlc_.Peek() & 15;
    vlc_.Skip(4);
    return 4 * extension;
  }

  template <bool kInitial>
  J2K_DEVICE uint32_t DecodePair(uint32_t contexts, bool whole, uint32_t column) {
    vlc_.Need(30);
    uint32_t bits = vlc_.Peek();
    const uint32_t a = DecodeQuad<kInitial>(contexts, bits, true);
    bits = __funnelshift_r(bits, 0U, a);
    const uint32_t b = DecodeQuad<kInitial>(contexts >> 2, bits, whole);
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
  uint32_t symbols_used_ = 0;  // In this chunk.
  uint32_t lower_row_ = 0;
};

}  // namespace j2k::kernels
