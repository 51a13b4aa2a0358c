// Chooses the shapes of launches from a wave's tables and the card.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cuda/kernels.h"
#include "src/gpu/device.h"

namespace j2k::gpu {

// Gives the warps for each bundle, so that a multiprocessor has about so many in all.
inline uint32_t Spread(const Device& device, Extent bundles, uint32_t warps_per_multiprocessor) {
  const uint64_t room = uint64_t{warps_per_multiprocessor} * device.multiprocessors();
  uint32_t warps = 1;
  // With 4 lanes or fewer at work, halving them again spares so much waiting that it pays to crowd the card.
  while (warps < kWarpSize && uint64_t{2} * warps * bundles.count <= (warps >= 8 ? 4 * room : room)) warps *= 2;
  return warps;
}

struct ClassicShape {
  uint32_t warps_per_bundle;
  bool few;  // Whether the card has room for the decoder that looks ahead.
};

// `alone` says that no other wave is under way, so that this one may take more instructions to take less time.
inline ClassicShape ShapeOfClassic(const Device& device, Extent bundles, uint32_t widest, uint64_t bytes, bool alone) {
  using Policy = kernels::ClassicDecodePolicy;
  const uint64_t side = std::min(widest, 64U);
  const bool light = bytes <= Policy::kLightBytes * side * side * device.multiprocessors();
  const uint32_t warps = alone && light ? kWarpSize : Spread(device, bundles, Policy::kWarps);
  return {warps, uint64_t{warps} * bundles.count <= uint64_t{Policy::kFewWarps} * device.multiprocessors()};
}

// So many lanes of each warp parse packet headers, when there are `units` to parse side by side.
inline uint32_t ParsingLanes(const Device& device, uint32_t units) {
  const uint64_t lanes = CeilDiv(units, uint64_t{kernels::PacketPolicy::kWarps} * device.multiprocessors());
  return static_cast<uint32_t>(std::clamp<uint64_t>(lanes, 1, kWarpSize));
}

inline kernels::SliceParams ParamsOf(uint8_t* arena, const SlicedJobs& work, uint32_t components) {
  return {arena, work.jobs.offset, work.first_slices, work.jobs.count, work.slices, components};
}

}  // namespace j2k::gpu
