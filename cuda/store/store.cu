#include "cuda/common/device.cuh"
#include "src/coding/sample_math.h"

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

// Makes the channels that need a palette, upsampling or the sYCC matrix, from decoded components.
// Threads: a thread block per slice.
// Bounds:  sample positions and palette indices are clamped.
extern "C" __global__ void __launch_bounds__(kThreads) Compose(const SliceParams p) {
  const uint32_t* first_slices = At<uint32_t>(p.arena, p.first_slices);
  const uint32_t index = JobOfSlice(first_slices, p.count, blockIdx.x);
  const ComposeJob job = At<ComposeJob>(p.arena, p.jobs)[index];
  const uint32_t first = (blockIdx.x - first_slices[index]) * kComposeSlice;
  const uint32_t end = min(first + kComposeSlice, job.width * job.height);
  for (uint32_t pixel = first + threadIdx.x; pixel < end; pixel += kThreads) ComposePixel(job, p.arena, pixel);
}

}  // namespace j2k::kernels
