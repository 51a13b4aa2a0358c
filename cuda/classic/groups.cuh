// These are the decoder's views of the groups of jobs/classic_groups.h. Its masks are in the reverse order, with the
// first sample in bit 31, since the card finds a word's highest bit in one instruction and its lowest in two.
#pragma once

#include "cuda/common/device.cuh"
#include "src/coding/group_masks.h"

namespace j2k::kernels {

inline constexpr uint32_t kFirstRow = 0x88888888;
inline constexpr uint32_t kLastRow = 0x11111111;

constexpr uint32_t BitOfSample(uint32_t column, uint32_t row) { return 31 - 4 * column - row; }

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

// A group's mask, and the last row of the group above with the first row of the one below.
struct EdgedMask {
  uint32_t own;
  uint32_t edges;
};

// A mask of three groups that lie side by side.
struct Neighbourhood {
  // Gives the samples of the middle group that have a neighbour in the mask.
  [[nodiscard]] J2K_DEVICE uint32_t Neighboured() const {
    const uint32_t beside = __funnelshift_r(middle.own, left.own, 4) | __funnelshift_l(right.own, middle.own, 4);
    const uint32_t row = beside | middle.own;
    const uint32_t edges =
        __funnelshift_r(middle.edges, left.edges, 4) | middle.edges | __funnelshift_l(right.edges, middle.edges, 4);
    return beside | Blend(kLastRow, edges >> 3, row << 1) | Blend(kFirstRow, edges << 3, row >> 1);
  }

  EdgedMask left, middle, right;
};

// Windows lays out a Neighbourhood so that a shift by a sample's bit number gives its window (see tables.cuh). Without
// `kCorners`, the diagonal neighbours in other stripes are left out.
template <bool kCorners>
class Windows {
 public:
  J2K_DEVICE explicit Windows(const Neighbourhood& n)
      : low_(__funnelshift_l(n.right.own, n.middle.own, kCentre)),
        high_(__funnelshift_l(n.middle.own, n.left.own, kCentre)),
        edges_low_(Edges(kCorners ? n.right.edges : n.middle.edges, n.middle.edges)),
        edges_high_(kCorners ? Edges(n.middle.edges, n.left.edges) : edges_low_) {}

  // Bits other than the neighbours' are arbitrary.
  [[nodiscard]] J2K_DEVICE uint32_t Of(uint32_t sample) const {
    const uint32_t in_other_stripes = RepeatByte(0x44000011, sample);
    return Blend(in_other_stripes, __funnelshift_r(edges_low_, edges_high_, sample),
                 __funnelshift_r(low_, high_, sample));
  }

  [[nodiscard]] J2K_DEVICE uint32_t own() const { return __funnelshift_r(low_, high_, kCentre); }

  // `samples` are not yet in the mask.
  J2K_DEVICE void Add(uint32_t samples) {
    low_ += samples << kCentre;
    high_ += samples >> (32 - kCentre);
  }

 private:
  static constexpr uint32_t kCentre = 5;

  static J2K_DEVICE uint32_t Edges(uint32_t low, uint32_t high) {
    return Blend(kLastRow, __funnelshift_l(low, high, 1), __funnelshift_l(low, high, 9));
  }

  uint32_t low_;
  uint32_t high_;
  // The rows above and below have each bit where the first or last sample of its column looks for it.
  uint32_t edges_low_;
  uint32_t edges_high_;
};

}  // namespace j2k::kernels
