// The classic coder works on a block in groups of 8 columns by 4 rows, which are numbered row by row. A mask has a bit
// for each sample of a group in scan order: bit 4 * column + row. This header is compiled for the device too.
#pragma once

#include <cstdint>

#include "src/base/host_device.h"

namespace j2k {

inline constexpr uint32_t kTopRow = 0x11111111;
inline constexpr uint32_t kBottomRow = 0x88888888;

constexpr uint32_t GroupsAcross(uint32_t width) { return (width + 7) / 8; }
constexpr uint32_t Stripes(uint32_t height) { return (height + 3) / 4; }
constexpr uint32_t GroupCount(uint32_t width, uint32_t height) { return GroupsAcross(width) * Stripes(height); }

// A group has these masks of state, and one mask of magnitude bits for each bit-plane.
enum GroupWord : uint32_t {
  kSignificantWord,
  kNegativeWord,
  kVisitedWord,  // This bit-plane's significance pass has coded these samples.
  kRefinedWord,
  kGroupWords,
};

// A GroupStore finds a block's masks: first the state of each group, and then each bit-plane of all groups. A decoder
// numbers the planes from the highest down, and an encoder from the lowest up. The words of kLanes blocks are
// interleaved, so that lanes which walk their blocks in step touch one line of memory.
template <uint32_t kLanes>
struct GroupStore {
  // Gives the memory that the stores of all kLanes blocks take together.
  static constexpr uint32_t Bytes(uint32_t width, uint32_t height, uint32_t planes) {
    return 4 * kLanes * GroupCount(width, height) * (kGroupWords + planes);
  }
  // Gives the index of a word from StateOf(group). The next group's state begins at IndexOf(kGroupWords).
  static constexpr uint32_t IndexOf(GroupWord word) { return word * kLanes; }

  J2K_HOST_DEVICE GroupStore(void* memory, uint32_t offset, uint32_t width, uint32_t height)
      : base(static_cast<uint8_t*>(memory)),
        first(offset),
        across(GroupsAcross(width)),
        count(GroupCount(width, height)) {}

  [[nodiscard]] J2K_HOST_DEVICE uint32_t* StateOf(uint32_t group) const {
    return reinterpret_cast<uint32_t*>(base + (first + group * (4 * IndexOf(kGroupWords))));
  }
  [[nodiscard]] J2K_HOST_DEVICE uint32_t& State(uint32_t group, GroupWord word) const {
    return StateOf(group)[IndexOf(word)];
  }
  [[nodiscard]] J2K_HOST_DEVICE uint32_t& Plane(uint32_t group, uint32_t plane) const {
    return *reinterpret_cast<uint32_t*>(base + (first + ((kGroupWords + plane) * count + group) * (4 * kLanes)));
  }
  // Gives the words from one bit-plane of a group to the next.
  [[nodiscard]] J2K_HOST_DEVICE uint32_t plane_pitch() const { return count * kLanes; }

  uint8_t* base;
  uint32_t first;  // Offsets in 32 bits are cheaper on the device than pointers.
  uint32_t across;
  uint32_t count;
};

}  // namespace j2k
