// The HT codes, laid out for the fast decoder. In each table the first row of quads comes first.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "src/coding/ht_coding.h"
#include "src/tables/ht_codewords.h"

namespace j2k::cpu {

// What MEL and VLC say of a quad, by context << 8 | the next 7 VLC bits << 1 | the next MEL symbol.
//    0-2   the codeword's length     6, 7  u_off, twice      8-10  its part of the next quad's context
//   16-19  rho     20-23  e_k     24-27  e_1     28  rho has several bits     31  it takes the MEL symbol
namespace quad {
inline constexpr int kContext = 0x700;
inline constexpr int kAbsent = 0x800;  // As a context, it gives an entry of 0.
inline constexpr int kRho = 16, kKnown = 20, kOnes = 24, kSeveral = 28;
}  // namespace quad

inline constexpr auto kQuadCodes = [] {
  std::array<std::array<uint32_t, 2 * size_t{quad::kAbsent}>, 2> tables{};
  const auto add = [&](const HtCodeword& word, bool initial) {
    const uint32_t rho = word.rho;
    const uint32_t next = initial ? rho >> 1 | (rho & 1) : (rho >= 4 ? 2 : 0);
    const uint32_t mel = word.context == 0 ? 1U << 31 : 0;
    const uint32_t entry = word.length | word.u_off * 0xC0U | next << 8 | rho << quad::kRho | word.e_k << quad::kKnown |
                           word.e_1 << quad::kOnes | (std::popcount(rho) > 1 ? 1 : 0) << quad::kSeveral | mel;
    for (uint32_t bits = word.bits; bits < 128; bits += 1U << word.length) {
      uint32_t* pair = &tables[initial ? 0 : 1][word.context << 8 | bits << 1];
      pair[0] = mel != 0 ? mel : entry;
      pair[1] = entry;
    }
  };
  for (const HtCodeword& word : kHtInitialCodewords) add(word, true);
  for (const HtCodeword& word : kHtOtherCodewords) add(word, false);
  return tables;
}();

// The U-VLC of a pair, by mode << 6 | the next 6 bits. The mode is the two u_off; in the first row, 3 is followed by 4
// and 5, for a MEL symbol of 0 and of 1. Each quad has a word, of these bytes:
//   0  the length of the whole code     1  where its suffix begins     2  the suffix's mask     3  u less the suffix
inline constexpr auto kResidualCodes = [] {
  std::array<uint64_t, size_t{6} * 64> table{};
  for (uint32_t index = 0; index < table.size(); ++index) {
    const uint32_t mode = index >> 6;
    uint32_t prefixes[2] = {};
    uint32_t length = 0;
    for (uint32_t q = 0; q < 2; ++q) {
      if (mode < 4 && (mode >> q & 1) == 0) continue;
      const uint32_t bits = (index & 63) >> length;
      const uint32_t zeros = std::countr_zero(bits | 8);
      const bool one_bit = mode == 4 && prefixes[0] > 2;
      prefixes[q] = one_bit ? 1 + (bits & 1) : (zeros == 3 ? 5 : zeros + 1);
      length += one_bit ? 1 : std::min(zeros + 1, 3U);
    }
    for (uint32_t q = 0; q < 2; ++q) {
      const uint32_t suffix = prefixes[q] < 3 ? 0 : (prefixes[q] == 3 ? 1 : 5);
      const uint64_t word = length << 8 | ((1U << suffix) - 1) << 16 | (prefixes[q] + (mode == 5 ? 2 : 0)) << 24;
      table[index] |= word << 32 * q;
      length += suffix;
    }
    table[index] |= length;
  }
  return table;
}();

// HtEncodeTable, in words that a vector can gather.
inline constexpr auto kQuadEncodings = [] {
  const HtEncodeTable narrow = MakeHtEncodeTable();
  std::array<std::array<int32_t, std::size(narrow.quads[0])>, 2> tables{};
  for (size_t row = 0; row < 2; ++row) std::ranges::copy(narrow.quads[row], tables[row].begin());
  return tables;
}();

}  // namespace j2k::cpu
