// The state of a classic block, kept as stripe masks over groups of 8 columns by 4 rows.
#pragma once

#include "cuda/common/device.cuh"

namespace j2k::kernels {

// A group's words. They are interleaved with those of the bundle's other blocks, so that lanes which walk their blocks
// in step touch one line of memory.
inline constexpr uint32_t kSignificant = 0 * kWarpSize;
inline constexpr uint32_t kNegative = 1 * kWarpSize;
inline constexpr uint32_t kVisited = 2 * kWarpSize;  // By this bit-plane's significance pass.
inline constexpr uint32_t kRefined = 3 * kWarpSize;
// The magnitude bits of the block's first bit-plane are those of plane 0.
J2K_DEVICE uint32_t PlaneWord(uint32_t plane) { return (kClassicStateWords + plane) * kWarpSize; }

struct BlockGroups {
  J2K_DEVICE BlockGroups(uint8_t* arena, const Bundle& bundle, uint32_t slot)
      : first(At<uint32_t>(arena, bundle.scratch) + slot),
        across(static_cast<int32_t>(PlaneWord(bundle.planes))),
        down(across * static_cast<int32_t>(GroupsAcross(bundle.width))) {}

  uint32_t* first;
  int32_t across;  // Words from a group to the next.
  int32_t down;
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
    return __byte_perm(0x44000011, 0x04000001, (sample & 3) * 0x11 + 0x40);
  }

  // Bits other than the neighbours' are arbitrary.
  [[nodiscard]] J2K_DEVICE uint32_t Window(uint32_t sample, uint32_t edge) const {
    return Blend(edge, __funnelshift_r(edge_low_, edge_high_, sample), __funnelshift_r(low_, high_, sample));
  }

  [[nodiscard]] J2K_DEVICE uint32_t own() const { return __funnelshift_r(low_, high_, 5); }

  // `bit` is 0 or 1.
  J2K_DEVICE void Set(uint32_t sample, uint32_t bit) {
    low_ |= bit << 5 << sample;
    high_ |= __funnelshift_l(bit << 5, 0U, sample);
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
