// Chooses the shapes of launches from a wave's tables and the card.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cuda/kernels.h"
#include "src/gpu/device.h"

namespace j2k::gpu {

// Lanes that share a warp wait for each other. So while a multiprocessor would have fewer warps than this, which it can
// issue for without delay, a bundle is spread over more of them.
inline constexpr uint32_t kClassicWarps = 16;
inline constexpr uint32_t kHtWarps = 4;
inline constexpr uint32_t kParsingWarps = 8;
inline constexpr uint32_t kDequantizeWarps = 256;

// The warps to give each bundle.
inline uint32_t Spread(const Device& device, Extent bundles, uint32_t warps_per_multiprocessor) {
  const uint64_t room = uint64_t{warps_per_multiprocessor} * device.multiprocessors();
  uint32_t warps = 1;
  // With 4 lanes or fewer at work, halving them again spares so much waiting that it pays to crowd the card.
  while (warps < kWarpSize && uint64_t{2} * warps * bundles.count <= (warps >= 8 ? 4 * room : room)) warps *= 2;
  return warps;
}

// So many lanes of each warp parse packet headers, when there are `units` to parse side by side.
inline uint32_t ParsingLanes(const Device& device, uint32_t units) {
  const uint64_t lanes = CeilDiv(units, uint64_t{kParsingWarps} * device.multiprocessors());
  return static_cast<uint32_t>(std::clamp<uint64_t>(lanes, 1, kWarpSize));
}

inline kernels::SliceParams ParamsOf(uint8_t* arena, const SlicedJobs& work, uint32_t components) {
  return {arena, work.jobs.offset, work.first_slices, work.jobs.count, work.slices, components};
}

}  // namespace j2k::gpu
