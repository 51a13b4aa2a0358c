// Clears the coefficients of code-blocks that have no data. That takes only the memory's time, so the block decoders,
// which leave the memory idle, do it on the side where they have warps enough.
#pragma once

#include "cuda/common/device.cuh"

namespace j2k::kernels {

template <class Word>
J2K_DEVICE void ClearRows(uint8_t* arena, const FillJob& job, Word zero) {
  const uint32_t across = job.row_bytes / sizeof(Word);
  const uint32_t lanes_log2 = min(TopBit(2 * across - 1), 5U);  // Of the lanes that share a row.
#pragma unroll 1
  for (uint32_t x = Lane() & LowBits(lanes_log2); x < across; x += kWarpSize) {
#pragma unroll 1
    for (uint32_t y = Lane() >> lanes_log2; y < job.rows; y += kWarpSize >> lanes_log2)
      At<Word>(arena, job.out + y * job.pitch)[x] = zero;
  }
}

// Runs this warp's share of the jobs. All its lanes take part.
J2K_DEVICE void ClearShare(uint8_t* arena, const Fills& fills) {
  const uint32_t first = Warp() * fills.per_warp;
  const FillJob* jobs = At<FillJob>(arena, fills.jobs) + first;
  const bool has_rows = Lane() < fills.per_warp && first + Lane() < fills.count && jobs[Lane()].rows != 0;
  for (uint32_t waiting = __ballot_sync(kAllLanes, has_rows); waiting != 0; waiting &= waiting - 1) {
    const FillJob job = jobs[TrailingZeros(waiting)];
    if ((job.out | job.pitch | job.row_bytes) % sizeof(uint4) == 0) {
      ClearRows(arena, job, make_uint4(0, 0, 0, 0));
    } else {
      ClearRows(arena, job, uint16_t{0});
    }
  }
}

}  // namespace j2k::kernels
