// The probability states of the MQ coder (T.800 table C.2).
#pragma once

#include <array>
#include <cstdint>

namespace j2k {

struct MqState {
  uint16_t qe;
  uint8_t next_mps;
  uint8_t next_lps;
  bool switches;  // An LPS exchanges the sense of the MPS.
};

// clang-format off
inline constexpr std::array<MqState, 47> kMqStates = {{
    {0x5601, 1, 1, true}, {0x3401, 2, 6, false}, {0x1801, 3, 9, false}, {0x0AC1, 4, 12, false},
    {0x0521, 5, 29, false}, {0x0221, 38, 33, false}, {0x5601, 7, 6, true}, {0x5401, 8, 14, false},
    {0x4801, 9, 14, false}, {0x3801, 10, 14, false}, {0x3001, 11, 17, false}, {0x2401, 12, 18, false},
    {0x1C01, 13, 20, false}, {0x1601, 29, 21, false}, {0x5601, 15, 14, true}, {0x5401, 16, 14, false},
    {0x5101, 17, 15, false}, {0x4801, 18, 16, false}, {0x3801, 19, 17, false}, {0x3401, 20, 18, false},
    {0x3001, 21, 19, false}, {0x2801, 22, 19, false}, {0x2401, 23, 20, false}, {0x2201, 24, 21, false},
    {0x1C01, 25, 22, false}, {0x1801, 26, 23, false}, {0x1601, 27, 24, false}, {0x1401, 28, 25, false},
    {0x1201, 29, 26, false}, {0x1101, 30, 27, false}, {0x0AC1, 31, 28, false}, {0x09C1, 32, 29, false},
    {0x08A1, 33, 30, false}, {0x0521, 34, 31, false}, {0x0441, 35, 32, false}, {0x02A1, 36, 33, false},
    {0x0221, 37, 34, false}, {0x0141, 38, 35, false}, {0x0111, 39, 36, false}, {0x0085, 40, 37, false},
    {0x0049, 41, 38, false}, {0x0025, 42, 39, false}, {0x0015, 43, 40, false}, {0x0009, 44, 41, false},
    {0x0005, 45, 42, false}, {0x0001, 45, 43, false}, {0x5601, 46, 46, false},
}};
// clang-format on

// A decision is a word that has this bit set for a 1. Its other bits mean nothing.
inline constexpr uint32_t kDecisionBit = 4;

// A context is a word with Qe in its upper half, and is itself the decision of its MPS. Its lower half is the offset in
// MqTable of what it becomes after an MPS. The word after that follows an LPS, and its offset is that decision.
constexpr uint32_t ContextWord(uint32_t state, uint32_t mps) {
  return uint32_t{kMqStates[state].qe} << 16 | kDecisionBit * (2 * state + mps * (2 * kMqStates.size() + 1));
}

struct alignas(16) MqTable {
  uint32_t successors[4 * kMqStates.size() + 1];
};

constexpr MqTable MakeMqTable() {
  MqTable table{};
  for (uint32_t index = 0; index < 2 * kMqStates.size(); ++index) {
    const MqState state = kMqStates[index / 2];
    const uint32_t mps = index & 1;
    const uint32_t first = (ContextWord(index / 2, mps) & 0xFFFF) / sizeof(uint32_t);
    table.successors[first] = ContextWord(state.next_mps, mps);
    table.successors[first + 1] = ContextWord(state.next_lps, mps ^ (state.switches ? 1 : 0));
  }
  return table;
}

}  // namespace j2k
