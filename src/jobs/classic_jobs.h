// The working memory and the results of a classic block that is encoded. This too is compiled for the device.
#pragma once

#include <algorithm>
#include <cstdint>

#include "src/base/host_device.h"
#include "src/jobs/encode_jobs.h"

namespace j2k {

// Room for this many passes is enough.
constexpr uint32_t MostPasses(const EncodeJob& job) { return 3U * job.most_bits; }
constexpr uint32_t PassesOf(const EncodeJob& job, uint32_t planes) {
  return planes == 0 ? 0 : std::max(3 * planes + job.last_passes, 6U) - 5;
}

// Distortion is measured with this many bit-planes below the step.
constexpr uint32_t FractionPlanes(const EncodeJob& job) {
  return job.listed && job.irreversible ? std::min(3, 31 - job.most_bits) : 0;
}

// What the coder notes at the end of a pass.
struct PassRecord {
  uint32_t bits;        // Of its segment so far: those of raw passes, or the MQ coder's shifts.
  uint16_t first_word;  // Of its segment.
  uint16_t top;         // The low bits of C + A.
  float gain;           // By how much it lowers the squared error.
};

// The parts of a block's slot. Its code is written as words, far enough on to be turned into stuffed bytes in place.
// Noise takes a bit for each bit-plane and the sign, and the MQ coder wastes less than an eighth of that.
struct ClassicSlot {
  constexpr explicit ClassicSlot(const EncodeJob& job)
      : word_count(uint32_t{job.width} * job.height * (job.most_bits + 2U) * 9 / 256 + 3 * MostPasses(job) + 4),
        words((word_count / 15 + 4) * 4),
        records(words + 4 * word_count),
        size(records + MostPasses(job) * static_cast<uint32_t>(sizeof(PassRecord))) {}

  uint32_t word_count;
  uint32_t words;  // Offsets from the slot.
  uint32_t records;
  uint32_t size;
};

// More than a block and its share of the packet headers can take with either coder, in bytes.
constexpr uint32_t MostCodedBytes(const EncodeJob& job) {
  return uint32_t{job.width} * job.height * (job.most_bits + 3U) * 9 / 64 + 4 * MostPasses(job) + 32;
}

// What a block that is `listed` leaves at EncodeJob::list.
struct PassList {
  static constexpr uint32_t Bytes(const EncodeJob& job) { return 4 + 4 * MostPasses(job); }
  constexpr PassList(const EncodeJob& job, void* start)
      : residual(static_cast<float*>(start)), ends(static_cast<uint16_t*>(start) + 2), slopes(ends + MostPasses(job)) {}

  float* residual;  // The squared error that is left after all passes.
  uint16_t* ends;   // For each pass, the bytes that decoding it needs, with those of earlier segments.
  // For each pass, gain over PassCost on the convex hull, as bits 15 to 30 of a float. They never rise, and a block is
  // best cut where they fall.
  uint16_t* slopes;
};

inline constexpr uint32_t kSlopeShift = 15;

// In bits: the passes from `first` up to `end`, with roughly what a packet header spends on them.
constexpr uint32_t PassCost(const uint16_t* ends, uint32_t first, uint32_t end) {
  return 8U * (ends[end - 1] - (first == 0 ? -2 : ends[first - 1])) + end - first;
}

// On the device, blocks share a bundle if their sides round up to the same powers of two, and their bit-planes to the
// same multiple of four, or to 32 or more. A lower class has larger blocks.
inline constexpr uint32_t kClassicClasses = 9 * 9 * 9;
constexpr uint32_t RoomForPlanes(const EncodeJob& job) { return (job.most_bits + FractionPlanes(job) + 3) / 4 * 4; }
J2K_HOST_DEVICE uint32_t ClassOf(const EncodeJob& job) {
  return SizeClass(job.width, job.height) * 9 + 8 - std::min(RoomForPlanes(job) / 4, 8U);
}

// The device sorts the blocks of each class by their bit-planes and then their work, into this many bins.
inline constexpr uint32_t kBinsPerPlane = 24;
inline constexpr uint32_t kWorkBins = 16 * kBinsPerPlane;

}  // namespace j2k
