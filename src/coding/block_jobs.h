// The rules by which a code-block's headers complete its job, wherever that is made.
#pragma once

#include <algorithm>
#include <cstdint>

#include "src/base/host_device.h"
#include "src/jobs/encode_jobs.h"

namespace j2k {

inline constexpr int kMostSubbandPlanes = 85;  // Their passes can be counted in a byte.

constexpr bool IsCleanupLength(uint32_t length) { return length >= 2 && length <= 65534; }
constexpr uint32_t PossiblePasses(const BlockJob& job) { return 3U * job.plane + 1; }

enum class PlaneFault : uint8_t { kNone, kSkipsTooMany, kTooDeep, kLongShift };

// Sets the plane of a job that has its band's fields. `planes` counts the subband's, with its ROI shift.
J2K_HOST_DEVICE PlaneFault SetPlane(int planes, int skipped_planes, BlockJob& job) {
  const int plane = planes - 1 - skipped_planes;
  // The planes below an ROI shift hold magnitudes of their own, which only the shift and the subband's header bound.
  const int background_bits = std::min<int>(planes - job.roi_shift, job.roi_shift);
  if (plane < 0) return PlaneFault::kSkipsTooMany;
  if (plane >= job.magnitude_bits + job.roi_shift || background_bits > job.magnitude_bits) return PlaneFault::kTooDeep;
  if (planes > kMostSubbandPlanes) return PlaneFault::kLongShift;
  job.plane = static_cast<uint8_t>(plane);
  return PlaneFault::kNone;
}

// Gives the style of a block after transcoding.
constexpr uint8_t RecodedStyle(uint8_t source_style, bool to_classic) {
  if (!to_classic) return style::kHt | (source_style & style::kCausal);
  return (source_style & style::kHt) != 0 ? source_style & style::kCausal : source_style;
}

// Changes a job for transcoding, and gives the job that codes its block again with that style. That one's `band` is the
// number of its bit-planes. If those are more than `most_planes`, neither job may be run.
//
// The block is decoded as if its last pass were in bit-plane 0, so that it gives its bits with no midpoint and no ROI
// shift. Either coder's significance pass reaches the same samples, so the same passes of that plane carry them all.
J2K_HOST_DEVICE EncodeJob Recode(BlockJob& job, uint32_t subband_planes, uint8_t style, uint32_t most_planes) {
  const bool from_ht = (job.style & style::kHt) != 0;
  const uint32_t refinements = (job.passes - 1U) % 3;
  const uint32_t lowest = job.plane + 1 - ClassicPlanes(job.passes);
  const uint32_t planes =
      from_ht ? std::min(job.magnitude_bits + job.roi_shift - lowest, most_planes) : ClassicPlanes(job.passes);
  // A last segmentation symbol must be right only in bit-plane 0, so there a shift does the same, more slowly.
  const bool shifts = !from_ht && (job.style & style::kSegmentationSymbols) != 0 && refinements == 0;
  job.roi_shift = static_cast<uint8_t>(shifts ? lowest : 0);
  job.plane = static_cast<uint8_t>(job.plane - lowest + job.roi_shift);
  job.magnitude_bits = static_cast<uint8_t>(planes);
  return {.in = job.out,
          .pitch = job.pitch,
          .slot = 0,
          .band = planes,
          .width = job.width,
          .height = job.height,
          .most_bits = job.magnitude_bits,
          .irreversible = false,
          .refine = refinements != 0,
          .causal = (style & style::kCausal) != 0,
          .last_passes = static_cast<uint8_t>(refinements != 0 ? refinements : 3),
          .style = style,
          .orientation = job.orientation,
          .listed = false,
          .planes_above = static_cast<uint8_t>(subband_planes - lowest - planes)};
}

}  // namespace j2k
