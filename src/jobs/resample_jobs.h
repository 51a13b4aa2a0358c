// A job that resamples a picture along one axis. This too is compiled for the device.
#pragma once

#include <cstdint>

#include "src/jobs/convert_jobs.h"

namespace j2k {

// Sample [line][i][k] of the input lies at from + line * line_step + i * step + k * sample_bytes. The output has
// `to_count` values of i in place of `from_count`, and is packed floats. Each count is at least 1.
struct ResampleJob {
  uint64_t from;  // Both are addresses in the executor's space.
  uint64_t to;
  uint64_t line_step;
  uint64_t step;
  double ratio;  // from_count / to_count.
  uint32_t lines;
  uint32_t from_count;
  uint32_t to_count;
  uint32_t side_by_side;  // The values of k.
  SampleFormat format;
  uint8_t sample_bytes;
};

inline constexpr uint32_t kResampledPerSlice = 512;

// An arena holds the output, so its size has 32 bits.
constexpr uint32_t ResampledSamples(const ResampleJob& job) { return job.lines * job.to_count * job.side_by_side; }
constexpr uint32_t ResampleSlices(const ResampleJob& job) {
  return (ResampledSamples(job) - 1) / kResampledPerSlice + 1;
}

}  // namespace j2k
