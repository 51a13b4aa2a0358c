// The look-up tables of the HT cleanup pass, made at compile time, and the word that it leaves for each pair of quads.
//
// A pair word has 16 bits for each quad, the left one lowest:
//     bits 0-3   the samples that are significant and not in e_k, or that are in e_1
//     bits 4-7   e_k
//     bits 8-15  u
#pragma once

#include <algorithm>
#include <cstdint>

#include "src/tables/ht_codewords.h"

namespace j2k::kernels {

// These take a pair word, and give a pattern for each quad, in bits 0-3 and 16-19.
constexpr uint32_t RhoOf(uint32_t pair) { return (pair | pair >> 4) & 0x000F000F; }
constexpr uint32_t KnownOf(uint32_t pair) { return pair >> 4 & 0x000F000F; }
constexpr uint32_t KnownOnesOf(uint32_t pair) { return pair & pair >> 4 & 0x000F000F; }

// The fields of an entry for a quad. Its length is in bits 0-4, and its byte of the pair word in bits 16-23.
inline constexpr uint32_t kHasOffset = 0x40;         // u_off.
inline constexpr uint32_t kNextContext = 7 << 7;     // What it adds to the next quad's index.
inline constexpr uint32_t kBottomSamplesShift = 30;  // Whether its two lower samples are significant.

// A quad beyond its row has this in its index, where all entries are 0. It then takes no bits, and is empty.
inline constexpr uint32_t kAbsent = 8 << 7;

// Rows of `residuals`: 0 to 3 by the u_off of the two quads, and two more for the first row when both are set.
inline constexpr uint32_t kInitialPairSmall = 4;
inline constexpr uint32_t kInitialPairLarge = 5;

// An entry for MEL takes as many runs as its index has whole. Bits 0-4 are their length. Those of kMelStateMask are the
// offset of the next state's entries, and the next six count the symbols. The last symbols fill the rest, and all
// earlier ones are zeros.
inline constexpr uint32_t kMelBits = 6;
inline constexpr uint32_t kMelStateMask = 0xF00;
inline constexpr uint32_t kMelCountShift = 12;
inline constexpr uint32_t kMelSymbolsMask = ~0U << 18;

struct alignas(16) HtTables {
  // For the first row and for the others, by 128 * context + the next 7 bits.
  uint32_t quads[2][2 * kAbsent];
  // U-VLC, by the next 6 bits. Bits 0-4: length of both prefixes. 8-10 and 24-26: the bases of u, as in a pair word.
  // 16-20 and 27-31: the lengths of the suffixes. 11-15: the whole length.
  uint32_t residuals[6 * 64];
  // By the state and the next kMelBits, the first lowest.
  uint32_t mel_runs[kMelExponents.size() << kMelBits];
};

constexpr uint32_t QuadEntry(const HtCodeword& code, bool initial) {
  const auto sample = [&](int n) { return uint32_t{code.rho} >> n & 1; };
  const uint32_t context =
      initial ? (sample(0) | sample(1)) + 2 * sample(2) + 4 * sample(3) : 2 * (sample(2) | sample(3));
  const uint32_t patterns = (code.rho & ~code.e_k) | code.e_1 | code.e_k << 4;
  return code.length | code.u_off * kHasOffset | context << 7 | patterns << 16 |
         (sample(1) + 2 * sample(3)) << kBottomSamplesShift;
}

struct Prefix {
  uint32_t length = 0;
  uint32_t base = 0;
  uint32_t suffix = 0;
};

constexpr Prefix ReadPrefix(uint32_t bits) {
  if ((bits & 1) != 0) return {1, 1, 0};
  if ((bits & 2) != 0) return {2, 2, 0};
  return (bits & 4) != 0 ? Prefix{3, 3, 1} : Prefix{3, 5, 5};
}

// An extension is not in the table. It makes u at least 33, which only a wide block can have.
constexpr uint32_t ResidualEntry(uint32_t row, uint32_t bits) {
  const bool initial_pair = row >= kInitialPairSmall;
  const Prefix a = initial_pair || (row & 1) != 0 ? ReadPrefix(bits) : Prefix();
  Prefix b = initial_pair || (row & 2) != 0 ? ReadPrefix(bits >> a.length) : Prefix();
  if (row == kInitialPairSmall && a.base >= 3) b = {1, 1 + (bits >> a.length & 1), 0};
  const uint32_t more = row == kInitialPairLarge ? 2 : 0;
  return (a.length + b.length) | (a.base + more) << 8 | (a.length + b.length + a.suffix + b.suffix) << 11 |
         a.suffix << 16 | (b.base + more) << 24 | b.suffix << 27;
}

constexpr uint32_t MelEntry(uint32_t state, uint32_t bits) {
  uint32_t used = 0;
  uint32_t count = 0;
  uint64_t symbols = 0;  // The last is the highest.
  for (;;) {
    const uint32_t exponent = kMelExponents[state];
    const bool whole_run = (bits >> used & 1) != 0;
    uint32_t zeros = 0;
    for (uint32_t i = 1; i <= exponent; ++i) zeros = 2 * zeros + (bits >> (used + i) & 1);
    const uint32_t length = whole_run ? 1 : 1 + exponent;
    const uint32_t added = whole_run ? 1U << exponent : zeros + 1;
    const uint64_t all = symbols >> added | (whole_run ? 0 : uint64_t{1} << 63);
    if (used + length > kMelBits || count + added > 32 || (all & ~(uint64_t{kMelSymbolsMask} << 32)) != 0) break;
    used += length;
    count += added;
    symbols = all;
    state = whole_run ? std::min<uint32_t>(state + 1, kMelExponents.size() - 1) : std::max(state, 1U) - 1;
  }
  return used | state << (kMelBits + 2) | count << kMelCountShift | static_cast<uint32_t>(symbols >> 32);
}

constexpr HtTables MakeHtTables() {
  HtTables tables{};
  const auto add = [&](const HtCodeword& code, bool initial) {
    for (uint32_t bits = code.bits; bits < 128; bits += 1U << code.length) {
      tables.quads[initial ? 0 : 1][128 * code.context + bits] = QuadEntry(code, initial);
    }
  };
  for (const HtCodeword& code : kHtInitialCodewords) add(code, true);
  for (const HtCodeword& code : kHtOtherCodewords) add(code, false);
  for (uint32_t i = 0; i < 6 * 64; ++i) tables.residuals[i] = ResidualEntry(i / 64, i % 64);
  for (uint32_t i = 0; i < kMelExponents.size() << kMelBits; ++i)
    tables.mel_runs[i] = MelEntry(i >> kMelBits, i % (1U << kMelBits));
  return tables;
}

}  // namespace j2k::kernels
