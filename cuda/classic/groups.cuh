// The state of a classic block, kept as stripe masks over groups of 8 columns by 4 rows.
#pragma once

#include "cuda/common/device.cuh"

namespace j2k::kernels {

// The words of a bundle's blocks are interleaved, so that lanes which walk their blocks in step touch one line of
// memory. First come the four state words of each group, and then each bit-plane's word of magnitude bits for each.
inline constexpr int32_t kSignificant = 0 * kWarpSize;
inline constexpr int32_t kNegative = 1 * kWarpSize;
inline constexpr int32_t kVisited = 2 * kWarpSize;  // By this bit-plane's significance pass.
inline constexpr int32_t kRefined = 3 * kWarpSize;
inline constexpr int32_t kNextGroup = kClassicStateWords * kWarpSize;

struct GroupWords {
  uint32_t* state;
  uint32_t* first_plane;  // The block's highest.
  uint32_t plane_pitch;

  [[nodiscard]] J2K_DEVICE uint32_t& Plane(uint32_t index) const { return first_plane[index * plane_pitch]; }
};

class BlockGroups {
 public:
  J2K_DEVICE BlockGroups(uint8_t* arena, const Bundle& bundle, uint32_t slot)
      : arena_(arena),
        first_(bundle.scratch + 4 * slot),
        across_(GroupsAcross(bundle.width)),
        count_(across_ * Stripes(bundle.height)) {}

  // Groups are numbered row by row, with this many to a stripe.
  [[nodiscard]] J2K_DEVICE uint32_t across() const { return across_; }

  [[nodiscard]] J2K_DEVICE uint32_t* State(uint32_t group) const {
    return kernels::At<uint32_t>(arena_, first_ + group * (4 * kNextGroup));
  }
  [[nodiscard]] J2K_DEVICE uint32_t* Plane(uint32_t plane, uint32_t group) const {
    return kernels::At<uint32_t>(arena_, first_ + ((kClassicStateWords + plane) * count_ + group) * (4 * kWarpSize));
  }
  [[nodiscard]] J2K_DEVICE GroupWords At(uint32_t group) const {
    return {State(group), Plane(0, group), count_ * kWarpSize};
  }

 private:
  uint8_t* arena_;
  uint32_t first_;
  uint32_t across_;
  uint32_t count_;
};

// A group's mask with those above and below it.
struct MaskColumn {
  uint32_t above = 0;
  uint32_t own = 0;
  uint32_t below = 0;
};

// A group's mask, and its surroundings, laid out so that a shift by a sample's number gives that sample's window.
class Surroundings {
 public:
  J2K_DEVICE Surroundings(const MaskColumn& left, const MaskColumn& middle, const MaskColumn& right)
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
