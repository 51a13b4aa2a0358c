#include "cuda/common/clearing.cuh"
#include "src/coding/resampling.h"

namespace j2k::kernels {

// Clears coefficients, where no block decoder does.
// Threads: `per_warp` jobs to a warp.
extern "C" __global__ void __launch_bounds__(kThreads) ClearCoefficients(const FillParams p) {
  ClearShare(p.arena, p.fills);
}

// Runs ResampleJobs.
// Threads: a warp per slice, and a lane per output sample in turn. Lanes share nothing.
// Bounds:  every read is clipped to the job's input.
extern "C" __global__ void __launch_bounds__(kThreads) ResampleLines(const SliceParams p) {
  if (Warp() >= p.slices) return;
  const uint32_t* first_slices = At<uint32_t>(p.arena, p.first_slices);
  const uint32_t index = JobOfSlice(first_slices, p.count, Warp());
  const ResampleJob job = At<ResampleJob>(p.arena, p.jobs)[index];
  const uint32_t first = (Warp() - first_slices[index]) * kResampledPerSlice;
  const uint32_t end = min(first + kResampledPerSlice, ResampledSamples(job));
  for (uint32_t number = first + Lane(); number < end; number += kWarpSize) Resample(job, number);
}

}  // namespace j2k::kernels
