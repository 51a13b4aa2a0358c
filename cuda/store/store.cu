#include "cuda/common/device.cuh"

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

}  // namespace j2k::kernels
