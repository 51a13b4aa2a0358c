// These functions work on the masks of jobs/classic_groups.h. Both executors compile them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "src/base/host_device.h"
#include "src/jobs/classic_groups.h"
#include "src/jobs/encode_jobs.h"

namespace j2k {

// The samples of a group that has so many of its block's columns and rows from its corner on.
J2K_HOST_DEVICE uint32_t InsideMask(uint32_t columns, uint32_t rows) {
  return (15U >> (4 - std::min(rows, 4U))) * kTopRow >> 4 * (8 - std::min(columns, 8U));
}

// Gives the bits of a block's coefficient. A narrow one is widened.
template <class Word>
J2K_HOST_DEVICE Word LoadCoefficient(const uint8_t* arena, const EncodeJob& job, uint32_t x, uint32_t y) {
  const uint32_t row = job.in + y * job.pitch;
  if (!kIsWide<Word> && job.narrow) return static_cast<Word>(int32_t{At<const int16_t>(arena, row)[x]});
  return At<const Word>(arena, row)[x];
}

// The same for the group at (x, y), by row and column. They are zeros outside the block.
template <class Word>
J2K_HOST_DEVICE void LoadGroup(const uint8_t* arena, const EncodeJob& job, uint32_t x, uint32_t y,
                               Word (&values)[4][8]) {
  const auto load_vectors = [&](auto stored) {
    constexpr uint32_t kCount = 16 / sizeof(stored);
    struct alignas(16) Vector {
      decltype(stored) values[kCount];
    };
    const uint32_t offset = job.in + y * job.pitch + uint32_t{sizeof(stored)} * x;
    if (x + 8 > job.width || y + 4 > job.height || (offset | job.pitch) % 16 != 0) return false;
    for (uint32_t n = 0; n < 32; n += kCount) {
      const Vector vector = At<const Vector>(arena, offset + n / 8 * job.pitch)[n % 8 / kCount];
      for (uint32_t i = 0; i < kCount; ++i) values[n / 8][n % 8 + i] = static_cast<Word>(vector.values[i]);
    }
    return true;
  };
  if (!kIsWide<Word> && job.narrow ? load_vectors(int16_t{}) : load_vectors(Word{})) return;
  for (uint32_t row = 0; row < 4; ++row) {
    for (uint32_t i = 0; i < 8; ++i)
      values[row][i] =
          x + i < job.width && y + row < job.height ? LoadCoefficient<Word>(arena, job, x + i, y + row) : 0;
  }
}

// A group's mask, and what each of its samples sees of the mask above and below itself.
struct MaskRows {
  MaskRows() = default;
  J2K_HOST_DEVICE MaskRows(uint32_t above, uint32_t mask, uint32_t below)
      : own(mask),
        north((above >> 3 & kTopRow) | (mask << 1 & ~kTopRow)),
        south((below << 3 & kBottomRow) | (mask >> 1 & ~kBottomRow)) {}

  [[nodiscard]] J2K_HOST_DEVICE uint32_t any() const { return own | north | south; }

  uint32_t own = 0;
  uint32_t north = 0;
  uint32_t south = 0;
};

// What each sample sees of a mask beside itself.
J2K_HOST_DEVICE uint32_t West(uint32_t own, uint32_t left) { return own << 4 | left >> 28; }
J2K_HOST_DEVICE uint32_t East(uint32_t own, uint32_t right) { return own >> 4 | right << 28; }

// A GroupColumn holds a group's mask, with those of the groups above and below.
struct GroupColumn {
  uint32_t above, own, below;

  [[nodiscard]] J2K_HOST_DEVICE MaskRows With(uint32_t mask) const { return {above, mask, below}; }
};

// The significance in and around a group, when a pass comes to it.
struct GroupScene {
  MaskRows left;
  GroupColumn before;
  MaskRows right;

  // The samples that have a significant neighbour when their column's turn comes, if the group ends up as `after`.
  [[nodiscard]] J2K_HOST_DEVICE uint32_t Neighboured(uint32_t after) const {
    const MaskRows old = before.With(before.own);
    return West(before.With(after).any(), left.any()) | old.north | old.south | East(old.any(), right.any());
  }

  // What a significance pass codes. Each member that has a 1 in `bits` brings in the neighbours that come after it.
  [[nodiscard]] J2K_HOST_DEVICE uint32_t Members(uint32_t inside, uint32_t bits) const {
    const uint32_t open = inside & ~before.own;
    uint32_t members = open & Neighboured(before.own);
    for (uint32_t fresh = 0; fresh != (members & bits);) {
      fresh = members & bits;
      const MaskRows spread(0, fresh, 0);
      members |= open & (spread.north | spread.any() << 4);
    }
    return members;
  }
};

}  // namespace j2k
