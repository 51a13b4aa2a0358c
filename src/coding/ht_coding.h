// What the HT cleanup pass writes for a pair of quads (T.814 annex F). Both executors compile it.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "src/base/host_device.h"
#include "src/jobs/encode_jobs.h"
#include "src/tables/ht_codewords.h"

namespace j2k {

struct alignas(16) HtEncodeTable {
  // For the first row and the others, by context << 8 | rho << 4 | the samples that have the largest exponent (none if
  // u is 0). Bits 0-3: e_k. 4-6: the codeword's length. 8-14: the codeword.
  uint16_t quads[2][8 << 8];
};

constexpr HtEncodeTable MakeHtEncodeTable() {
  HtEncodeTable table{};
  const auto known = [](uint32_t e_k) { return (e_k & 1) + (e_k >> 1 & 1) + (e_k >> 2 & 1) + (e_k >> 3 & 1); };
  // Of the codewords that fit, the one that tells the most top bits is the shortest in all.
  const auto add = [&](const HtCodeword& code, uint16_t* entries) {
    for (uint32_t largest = 0; largest < 16; ++largest) {
      if ((largest != 0) != (code.u_off != 0) || (largest & code.e_k) != code.e_1) continue;
      uint16_t& entry = entries[code.context << 8 | code.rho << 4 | largest];
      if (entry == 0 || known(code.e_k) > known(entry))
        entry = static_cast<uint16_t>(code.e_k | code.length << 4 | code.bits << 8);
    }
  };
  for (const HtCodeword& code : kHtInitialCodewords) add(code, table.quads[0]);
  for (const HtCodeword& code : kHtOtherCodewords) add(code, table.quads[1]);
  return table;
}

// The magnitude of a coefficient, given by its bits, whose top one is the sign in either form.
J2K_HOST_DEVICE uint32_t Quantize(uint32_t bits, bool floats, float inverse_step) {
  if (!floats) return bits >> 31 != 0 ? 0 - bits : bits;
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return static_cast<uint32_t>(fminf(fabsf(value) * inverse_step, 0x1p31F));
}

// Wide coefficients are always integers.
J2K_HOST_DEVICE uint64_t Quantize(uint64_t bits, bool /*floats*/, float /*inverse_step*/) {
  return bits >> 63 != 0 ? 0 - bits : bits;
}

template <class Word>
J2K_HOST_DEVICE uint32_t SignOf(Word bits) {
  return static_cast<uint32_t>(bits >> kSignBit<Word>);
}

// Bits for a stream, the first lowest.
struct BitString {
  uint32_t bits = 0;
  uint32_t count = 0;

  J2K_HOST_DEVICE void Add(uint32_t more, uint32_t length) {
    bits |= more << count;
    count += length;
  }
};

// Each has a 1 above its last bit.
struct alignas(8) PairCode {
  uint32_t vlc;
  uint32_t mel;
};

// With wide coefficients, the upper half of PairCode::mel has the extensions of u, which follow `vlc` in its stream.
// This takes them out, and gives them with a 1 above their last bit.
J2K_HOST_DEVICE uint32_t TakeExtensions(uint32_t& mel) {
  const uint32_t extensions = mel >> 16;
  mel &= 0xFFFF;
  return extensions != 0 ? extensions : 1;
}

// The marks of the samples above a pair, ORed two by two: those of columns -1 and 0, 1 and 2, 3 and 4.
template <class Word>
struct MarksAbove {
  Word left, middle, right;
};

// Samples are numbered 2 * column + row.
template <class Word>
class QuadPair {
 public:
  // `bits` as for Quantize, and 0 outside the block. Gives the OR of the magnitudes, before they are cut to size.
  J2K_HOST_DEVICE Word Assign(const Word (&bits)[8], bool floats, BandCoding band, uint32_t plane) {
    Word all = 0;
    Word magnitudes[8];
    if (floats) {
      for (int n = 0; n < 8; ++n) magnitudes[n] = Quantize(bits[n], true, band.inverse_step);
    } else {
      for (int n = 0; n < 8; ++n) magnitudes[n] = Quantize(bits[n], false, 1);
    }
    for (int n = 0; n < 8; ++n) {
      all |= magnitudes[n];
      const Word magnitude = (magnitudes[n] & ((Word{1} << band.magnitude_bits) - 1)) >> plane;
      marks_[n] = magnitude != 0 ? 2 * magnitude - 1 : 0;
      codes_[n] = 2 * magnitude - 2 + SignOf(bits[n]);
    }
    return all;
  }

  // 2 * magnitude - 1, or 0: its number of bits is the sample's exponent.
  [[nodiscard]] J2K_HOST_DEVICE Word mark(int n) const { return marks_[n]; }

  [[nodiscard]] J2K_HOST_DEVICE uint32_t Rho(int quad) const {
    const Word* m = marks_ + 4 * quad;
    return static_cast<uint32_t>((m[0] & 1) + 2 * (m[1] & 1) + 4 * (m[2] & 1) + 8 * (m[3] & 1));
  }

  // `left_rho` is that of the quad before the pair. Without `whole`, the pair has no second quad.
  J2K_HOST_DEVICE PairCode Encode(const HtEncodeTable& table, bool initial, uint32_t left_rho, MarksAbove<Word> above,
                                  bool whole) {
    BitString vlc;
    BitString mel;
    uint32_t u_a = EncodeQuad(0, table, initial, left_rho, above.left, above.middle, true, vlc, mel);
    uint32_t u_b = EncodeQuad(1, table, initial, Rho(0), above.middle, above.right, whole, vlc, mel);
    bool short_b = false;
    if (initial && u_a != 0 && u_b != 0) {
      const bool large = u_a > 2 && u_b > 2;
      mel.Add(large ? 1 : 0, 1);
      short_b = !large && u_a > 2;
      u_a -= large ? 2 : 0;
      u_b -= large ? 2 : 0;
    }
    AddPrefix(u_a, vlc);
    short_b ? vlc.Add(u_b - 1, 1) : AddPrefix(u_b, vlc);
    BitString extensions;
    AddSuffix(u_a, vlc, extensions);
    AddSuffix(u_b, vlc, extensions);
    const uint32_t extended = kIsWide<Word> ? (extensions.bits | 1U << extensions.count) << 16 : 0;
    return {vlc.bits | 1U << vlc.count, mel.bits | 1U << mel.count | extended};
  }

  // After Encode: calls write(bits, length) with the MagSgn bits of a sample, at most 32 at a time.
  template <class Write>
  J2K_HOST_DEVICE void WriteCode(int n, Write write) const {
    if constexpr (kIsWide<Word>) {
      const uint32_t low = length(n) < 32 ? length(n) : 32;
      write(static_cast<uint32_t>(code(n)), low);
      if (low < length(n)) write(static_cast<uint32_t>(code(n) >> 32), length(n) - low);
    } else {
      write(code(n), length(n));
    }
  }

  // After Encode: the MagSgn bits of all samples, and of one.
  [[nodiscard]] J2K_HOST_DEVICE uint32_t total_length() const {
    return (lengths_[0] * 0x01010101 >> 24) + (lengths_[1] * 0x01010101 >> 24);
  }
  [[nodiscard]] J2K_HOST_DEVICE uint32_t length(int n) const { return lengths_[n / 4] >> n % 4 * 8 & 0xFF; }
  [[nodiscard]] J2K_HOST_DEVICE Word code(int n) const {
    return codes_[n] & static_cast<Word>((uint64_t{1} << length(n)) - 1);
  }

 private:
  // Gives u.
  J2K_HOST_DEVICE uint32_t EncodeQuad(int quad, const HtEncodeTable& table, bool initial, uint32_t left,
                                      Word above_left, Word above_right, bool exists, BitString& vlc, BitString& mel) {
    const Word* m = marks_ + 4 * quad;
    const uint32_t rho = Rho(quad);
    const auto context = static_cast<uint32_t>(
        initial ? (left >> 1 | (left & 1)) : (above_left & 1) + (left >= 4 ? 2 : 0) + 4 * (above_right & 1));
    const uint32_t kappa = TopBit(((rho & (rho - 1)) != 0 ? above_left | above_right : 0) | 2);
    const uint32_t top = TopBit(m[0] | m[1] | m[2] | m[3] | 1);
    const uint32_t u = top >= kappa ? top + 1 - kappa : 0;
    const auto largest =
        static_cast<uint32_t>(u != 0 ? (m[0] >> top) + 2 * (m[1] >> top) + 4 * (m[2] >> top) + 8 * (m[3] >> top) : 0);
    const uint32_t entry = exists ? table.quads[initial ? 0 : 1][context << 8 | rho << 4 | largest] : 0;
    if (exists && context == 0) mel.Add(rho != 0 ? 1 : 0, 1);
    vlc.Add(entry >> 8, entry >> 4 & 7);
    lengths_[quad] = SpreadNibble(rho) * (kappa + u) - SpreadNibble(entry);
    return u;
  }

  // 1, 01, 001 or 000.
  static J2K_HOST_DEVICE void AddPrefix(uint32_t u, BitString& vlc) {
    vlc.Add(u < 5 ? 0x44210 >> 4 * u & 7 : 0, u < 3 ? u : 3);
  }
  // With magnitudes of 31 bits, u never needs an extension.
  static J2K_HOST_DEVICE void AddSuffix(uint32_t u, BitString& vlc, BitString& extensions) {
    if (kIsWide<Word> && u >= 5 + kHtExtendedSuffix) {
      const uint32_t excess = u - (5 + kHtExtendedSuffix);
      extensions.Add(excess / 4, 4);
      u -= excess / 4 * 4;
    }
    if (u >= 3) u >= 5 ? vlc.Add(u - 5, 5) : vlc.Add(u - 3, 1);
  }

  Word marks_[8] = {};
  Word codes_[8] = {};
  uint32_t lengths_[2] = {};  // A byte for each sample.
};

}  // namespace j2k
