#include "cuda/common/device.cuh"
#include "src/coding/resampling.h"

namespace j2k::kernels {
namespace {

template <class Word>
J2K_DEVICE void ClearRows(uint8_t* arena, const FillJob& job, Word zero) {
  const uint32_t across = job.row_bytes / sizeof(Word);
  for (uint32_t i = Lane(); i < across * job.rows; i += kWarpSize)
    At<Word>(arena, job.out + i / across * job.pitch)[i % across] = zero;
}

}  // namespace

// Clears the coefficients of code-blocks that have no data.
// Threads: a warp per job.
extern "C" __global__ void __launch_bounds__(kThreads) ClearCoefficients(const FillParams p) {
  if (Warp() >= p.count) return;
  const FillJob job = At<FillJob>(p.arena, p.jobs)[Warp()];
  if ((job.out | job.pitch | job.row_bytes) % sizeof(uint4) == 0) {
    ClearRows(p.arena, job, make_uint4(0, 0, 0, 0));
  } else {
    ClearRows(p.arena, job, uint16_t{0});
  }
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
