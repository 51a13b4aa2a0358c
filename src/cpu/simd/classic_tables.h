// The classic coder's contexts and MQ states, laid out for the fast coders.
//
// A block is worked on in groups of 8 columns by 4 rows. In a *mask*, the sample in column x and row y has bit
// 6 * x + y, so that bits rise in scan order. A *window* is a mask of the group and the samples around it, moved up by
// kCenter bits to make room for those. Shifted down by a sample's bit, it has that sample's neighbourhood at kNear.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "src/cpu/mq_decoder.h"
#include "src/tables/classic_contexts.h"

namespace j2k::cpu {

namespace group {
inline constexpr uint32_t kWidth = 8, kHeight = 4, kColumn = 6, kCenter = 7;
inline constexpr uint64_t kTopRow = 0x0410'4104'1041;
inline constexpr uint64_t kNear = 0x71C7;
inline constexpr uint64_t kSides = 0x2142;
inline constexpr uint64_t kLater = 0xE2;  // The neighbours that come after the first sample, as a mask.

// By a bit for each column, a mask of the top row.
inline constexpr auto kRows = [] {
  std::array<uint64_t, 1 << kWidth> masks{};
  for (size_t row = 1; row < masks.size(); ++row) masks[row] = masks[row / 2] << kColumn | (row & 1);
  return masks;
}();

// The samples that a group has, with so many columns and rows of the block from its corner on.
constexpr uint64_t Inside(size_t columns, size_t rows) {
  return kRows[(1U << std::min<size_t>(columns, kWidth)) - 1] * ((1U << std::min<size_t>(rows, kHeight)) - 1);
}

// Brings the bits of kNear together: the left column, the right one, the middle one.
constexpr uint64_t Fold(uint64_t near) { return (near | near >> 9) & 0x1FF; }

// The mask of the samples that are set in a window, or have a neighbour that is.
constexpr uint64_t Spread(uint64_t window) {
  const uint64_t columns = window | window >> 1 | window >> 2;
  return columns | columns >> kColumn | columns >> 2 * kColumn;
}
}  // namespace group

// By orientation, then by the folded significance.
inline constexpr auto kFoldedZeroContexts = [] {
  std::array<std::array<uint8_t, 512>, 4> table{};
  for (size_t orientation = 0; orientation < table.size(); ++orientation) {
    for (uint32_t near = 0; near < 512; ++near) {
      table[orientation][near] =
          static_cast<uint8_t>(ZeroCodingContext(static_cast<Orientation>(orientation), std::popcount(near & 0022),
                                                 std::popcount(near & 0500), std::popcount(near & 0055)));
    }
  }
  return table;
}();

// Twice the context, plus the flip. By the folded significance of the four sides, with each one's sign a bit lower.
inline constexpr auto kFoldedSignContexts = [] {
  std::array<uint8_t, 512> table{};
  for (uint32_t near = 0; near < table.size(); ++near) {
    const auto sign = [&](int bit) { return (near >> bit & 1) == 0 ? 0 : ((near >> (bit - 1) & 1) != 0 ? -1 : 1); };
    const SignContext found = SignCodingContext(sign(1) + sign(4), sign(6) + sign(8));
    table[near] = static_cast<uint8_t>(2 * found.context + found.flip);
  }
  return table;
}();

// A context as one word: Qe, and above that its index into kMqContexts, whose lowest bit is the MPS.
constexpr uint32_t MqWord(uint32_t index) { return kMqContexts[index].qe | index << 16; }

// By that index, the words after an MPS and after an LPS.
inline constexpr auto kMqSuccessors = [] {
  std::array<std::array<uint32_t, 2>, kMqContexts.size()> table{};
  for (size_t i = 0; i < table.size(); ++i)
    table[i] = {MqWord(kMqContexts[i].after_mps), MqWord(kMqContexts[i].after_lps)};
  return table;
}();

inline constexpr auto kInitialMqWords = [] {
  std::array<uint32_t, kClassicContexts> words{};
  for (int i = 0; i < kClassicContexts; ++i) words[i] = MqWord(2 * InitialMqState(i));
  return words;
}();

}  // namespace j2k::cpu
