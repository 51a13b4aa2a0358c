// Which job a warp of a wavelet kernel has, and which cell each lane, as src/jobs/warps.h lays them out.
#pragma once

#include "cuda/common/device.cuh"
#include "src/coding/sample_math.h"

namespace j2k::kernels {

template <class T>
struct CellRows {
  T even[kCellWidth];
  T odd[kCellWidth];
};

// What a warp needs to know of its job. In shared memory it costs no registers.
template <class Component>
struct WarpJob {
  WaveletJob job;
  Component components[3];
};

struct CellPlace {
  int32_t x;    // Even, as is `top`.
  int32_t top;  // Of its segment.
  bool stores;  // False for a cell that only feeds its neighbour's filter.
};

// The columns of a cell that its job's window has.
struct StoredColumns {
  J2K_DEVICE StoredColumns(const WaveletJob& job, const CellPlace& cell)
      : top(cell.top),
        first(cell.x - static_cast<int32_t>(job.window_x0)),
        mask(cell.stores ? LowBits(min(job.window_x1 - cell.x, kCellWidth)) & (first < 0 ? ~1U : ~0U) : 0) {}

  int32_t top;    // As in CellPlace.
  int32_t first;  // The place of the cell's first column in the window, which may be -1.
  uint32_t mask;  // It has a bit for each.
};

template <class T>
J2K_DEVICE void CopyWords(const T* from, T* to, uint32_t count) {
  for (uint32_t i = Lane(); i < count * sizeof(T) / 4; i += kWarpSize) {
    reinterpret_cast<uint32_t*>(to)[i] = reinterpret_cast<const uint32_t*>(from)[i];
  }
}

// All lanes of a warp that has a slice take part.
template <class Component>
J2K_DEVICE CellPlace FindCell(const SliceParams& p, uint32_t components, WarpJob<Component>& shared) {
  const uint32_t* first_slices = At<uint32_t>(p.arena, p.first_slices);
  const uint32_t index = JobOfSlice(first_slices, p.count, Warp());
  const WaveletJob* own = At<WaveletJob>(p.arena, p.jobs) + index;
  CopyWords(own, &shared.job, 1);
  CopyWords(At<Component>(p.arena, p.components) + own->first_component, shared.components, components);
  __syncwarp();
  const WaveletJob& job = shared.job;
  const uint32_t place_in_line = (Warp() - first_slices[index]) * kCellsPerWarp + Lane();
  const uint32_t cell = place_in_line % CellsPerSegment(job);
  const uint32_t segment = place_in_line / CellsPerSegment(job);
  return {static_cast<int32_t>((job.window_x0 & ~1U) + (cell - 1) * kCellWidth),
          static_cast<int32_t>((job.window_y0 & ~1U) + 2 * segment * job.segment_pairs),
          Lane() - 1 < kCellsPerWarp && cell - 1 < CellsPerSegment(job) - 2};
}

}  // namespace j2k::kernels
