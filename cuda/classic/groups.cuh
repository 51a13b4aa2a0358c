// These are the decoder's views of the groups of jobs/classic_groups.h.
#pragma once

#include "cuda/common/device.cuh"
#include "src/coding/group_masks.h"

namespace j2k::kernels {

// GroupWords finds the masks of one group with no more than a pointer's arithmetic.
struct GroupWords {
  J2K_DEVICE GroupWords(const BundleGroups& groups, uint32_t group)
      : state(groups.StateOf(group)), first_plane(&groups.Plane(group, 0)), plane_pitch(groups.plane_pitch()) {}

  [[nodiscard]] J2K_DEVICE uint32_t& Plane(uint32_t index) const { return first_plane[index * plane_pitch]; }

  uint32_t* state;
  uint32_t* first_plane;
  uint32_t plane_pitch;
};

// These index a group's state.
inline constexpr int32_t kSignificant = BundleGroups::IndexOf(kSignificantWord);
inline constexpr int32_t kNegative = BundleGroups::IndexOf(kNegativeWord);
inline constexpr int32_t kVisited = BundleGroups::IndexOf(kVisitedWord);
inline constexpr int32_t kRefined = BundleGroups::IndexOf(kRefinedWord);
inline constexpr int32_t kNextGroup = BundleGroups::IndexOf(kGroupWords);

// Surroundings lays out a group's mask and those around it so that a shift by a sample's number gives its window.
class Surroundings {
 public:
  J2K_DEVICE Surroundings(const GroupColumn& left, const GroupColumn& middle, const GroupColumn& right)
      : low_(__funnelshift_l(left.own, middle.own, 5)),
        high_(__funnelshift_l(middle.own, right.own, 5)),
        edge_low_(
            Blend(kTopRow, __funnelshift_l(left.above, middle.above, 1), __funnelshift_l(left.below, middle.below, 9))),
        edge_high_(Blend(kTopRow, __funnelshift_l(middle.above, right.above, 1),
                         __funnelshift_l(middle.below, right.below, 9))) {}

  // The bits of a window that come from the stripe above or below.
  static J2K_DEVICE uint32_t EdgeOf(uint32_t sample) {
    return Permute(0x44000011, 0x04000001, (sample & 3) * 0x11 + 0x40);
  }

  // Bits other than the neighbours' are arbitrary.
  [[nodiscard]] J2K_DEVICE uint32_t Window(uint32_t sample, uint32_t edge) const {
    return Blend(edge, __funnelshift_r(edge_low_, edge_high_, sample), __funnelshift_r(low_, high_, sample));
  }

  [[nodiscard]] J2K_DEVICE uint32_t own() const { return __funnelshift_r(low_, high_, 5); }

  // `bit` is 0 or 1, and the sample's is still 0.
  J2K_DEVICE void Set(uint32_t sample, uint32_t bit) {
    const uint64_t both = (uint64_t{high_} << 32 | low_) + uint64_t{32 * bit} * (1U << sample);
    low_ = static_cast<uint32_t>(both);
    high_ = static_cast<uint32_t>(both >> 32);
  }

  // The samples that have a neighbour in the mask.
  [[nodiscard]] J2K_DEVICE uint32_t Neighboured() const {
    const auto edge = [&](uint32_t shift) { return __funnelshift_r(edge_low_, edge_high_, shift); };
    const uint32_t beside = __funnelshift_r(low_, high_, 1) | __funnelshift_r(low_, high_, 9);
    const uint32_t row = beside | own();
    return beside | Blend(kTopRow, edge(0) | edge(4) | edge(8), row << 1) |
           Blend(kBottomRow, edge(2) | edge(6) | edge(10), row >> 1);
  }

 private:
  // Sample n of the group is bit n + 5.
  uint32_t low_;
  uint32_t high_;
  // The rows above and below, each bit where the top or bottom sample of its column looks for it.
  uint32_t edge_low_;
  uint32_t edge_high_;
};

}  // namespace j2k::kernels
