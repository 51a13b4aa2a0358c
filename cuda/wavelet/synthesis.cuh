// A level of the inverse wavelet, with any store. NVRTC compiles it too, with only the little of the standard library
// that cuda/store/prelude.cuh has.
#pragma once

#include "cuda/wavelet/cell.cuh"

namespace j2k::kernels {

// Runs WaveletJobs of one kind: a level of the inverse wavelet (T.800 annex F), both directions in registers.
// Threads: a warp per slice, and a lane per cell, as src/jobs/warps.h lays them out. All lanes of a warp walk the same
//          number of rows, and reach every shuffle.
// Shared:  each warp's job.
// Bounds:  every load is mirrored into the job's rectangle, and every store clipped to its window.
// Stores:  make_store(job, components, columns) gives what takes a cell's pairs of rows. All lanes call both.
template <class T, bool kWavelet, bool kNarrow, int kComponents, class MakeStore>
J2K_DEVICE void Synthesize(const SliceParams& p, WarpJob<SynthesisComponent>& shared, MakeStore make_store) {
  constexpr int32_t kDelay = kWavelet ? CellSynthesis<T>::kDelay : 0;
  if (Warp() >= p.slices) return;
  const CellPlace cell = FindCell(p, kComponents, shared);
  const int32_t top = cell.top;
  const WaveletJob& job = shared.job;
  // A job that the device has made may need fewer slices than it has. Lane 0 has the slice's first segment.
  if (__shfl_sync(kAllLanes, top, 0) >= static_cast<int32_t>(job.window_y1)) return;
  const int32_t end = 2 * (job.segment_pairs + kDelay);

  using Loader = CellLoader<T, kWavelet, kNarrow>;
  const Loader loader(p.arena, job, cell.x);
  const auto store = make_store(job, shared.components, StoredColumns(job, cell));
  CellSynthesis<T> synthesis[kComponents];
  typename Loader::Raw raw[kComponents];
  loader.Load(shared.components, top - 2 * kDelay, raw);
  for (int32_t row = -2 * kDelay; row < end; row += 2) {
    CellRows<T> rows[kComponents];
#pragma unroll
    for (int c = 0; c < kComponents; ++c) rows[c] = Loader::Scale(shared.components[c], raw[c]);
    // The next rows travel while these are lifted and stored. If these were scaled later, they would have to be copied.
    if constexpr (std::is_same_v<T, float>) {
      for (CellRows<T>& own : rows) {
        for (uint32_t i = 0; i < kCellWidth; ++i) own.even[i] = Opaque(own.even[i]), own.odd[i] = Opaque(own.odd[i]);
      }
    }
    if (row + 2 < end) loader.Load(shared.components, top + row + 2, raw);
    T even[kComponents][kCellWidth];
    T odd[kComponents][kCellWidth];
#pragma unroll
    for (int c = 0; c < kComponents; ++c) {
      if (kWavelet) synthesis[c].Advance(rows[c]);
#pragma unroll
      for (uint32_t i = 0; i < kCellWidth; ++i) {
        even[c][i] = rows[c].even[i];
        odd[c][i] = rows[c].odd[i];
      }
    }
    if (row >= 2 * kDelay) store.Store(even, odd, top + row - 2 * kDelay);
  }
}

}  // namespace j2k::kernels
