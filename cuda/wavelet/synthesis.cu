#include <type_traits>

#include "cuda/wavelet/cell.cuh"
#include "cuda/wavelet/cell_store.cuh"

namespace j2k::kernels {
namespace {

// What a warp needs to know of its job. In shared memory it costs no registers.
struct WarpJob {
  SynthesisJob job;
  SynthesisComponent components[3];
};

template <class T>
J2K_DEVICE void CopyWords(const T* from, T* to, uint32_t count) {
  for (uint32_t i = Lane(); i < count * sizeof(T) / 4; i += kWarpSize) {
    reinterpret_cast<uint32_t*>(to)[i] = reinterpret_cast<const uint32_t*>(from)[i];
  }
}

// Without a wavelet, the LL band holds the samples themselves.
template <class T>
J2K_DEVICE CellRows<T> LoadPlainCell(uint8_t* arena, const SynthesisJob& job, const BandView& band, int32_t x,
                                     int32_t y) {
  const auto index = [](int32_t position, uint32_t begin, uint32_t end) {
    return Clamp(position, static_cast<int32_t>(begin), static_cast<int32_t>(end) - 1) - begin;
  };
  CellRows<T> rows;
#pragma unroll
  for (int32_t i = 0; i < 4; ++i) {
    rows.even[i] = LoadCoefficient<T, false>(arena, band, index(x + i, job.x0, job.x1), index(y, job.y0, job.y1));
    rows.odd[i] = LoadCoefficient<T, false>(arena, band, index(x + i, job.x0, job.x1), index(y + 1, job.y0, job.y1));
  }
  return rows;
}

// Runs SynthesisJobs of one kind: a level of the inverse wavelet (T.800 annex F), both directions in registers.
// Threads: a warp per slice, and a lane per cell, as src/plan/warps.h lays them out. All lanes of a warp walk the same
//          number of rows, and reach every shuffle.
// Shared:  each warp's job.
// Bounds:  every load is mirrored into the job's rectangle, and every store clipped to its window.
template <bool kWavelet, bool kIrreversible, bool kNarrow, int kStores>
J2K_DEVICE void Synthesize(const SliceParams& p, WarpJob& shared) {
  using T = std::conditional_t<kIrreversible, float, int32_t>;
  constexpr int kComponents = CellStore<T, kStores>::kComponents;
  constexpr int32_t kDelay = kWavelet ? CellSynthesis<T>::kDelay : 0;
  if (Warp() >= p.slices) return;
  const uint32_t* first_slices = At<uint32_t>(p.arena, p.first_slices);
  const uint32_t index = JobOfSlice(first_slices, p.count, Warp());
  const SynthesisJob* own = At<SynthesisJob>(p.arena, p.jobs) + index;
  CopyWords(own, &shared.job, 1);
  CopyWords(At<SynthesisComponent>(p.arena, p.components) + own->first_component, shared.components, kComponents);
  __syncwarp();
  const SynthesisJob& job = shared.job;

  const uint32_t place_in_line = (Warp() - first_slices[index]) * kCellsPerWarp + Lane();
  const uint32_t cell = place_in_line % CellsPerSegment(job);
  const uint32_t segment = place_in_line / CellsPerSegment(job);
  const bool stores = Lane() - 1 < kCellsPerWarp && cell - 1 < CellsPerSegment(job) - 2;
  const auto x = static_cast<int32_t>((job.window_x0 & ~1U) + (cell - 1) * kCellWidth);
  const auto top = static_cast<int32_t>((job.window_y0 & ~1U) + 2 * segment * job.segment_pairs);
  const int32_t end = 2 * (job.segment_pairs + kDelay);

  BandPlace place{};
#pragma unroll
  for (int32_t i = 0; i < 4; ++i) place.columns[i] = MirroredIndex(x + i, job.x0, job.x1);
  const CellStore<T, kStores> store(job, shared.components, x);
  CellSynthesis<T> synthesis[kComponents];
  for (int32_t row = -2 * kDelay; row < end; row += 2) {
    place.low_row = MirroredIndex(top + row, job.y0, job.y1);
    place.high_row = MirroredIndex(top + row + 1, job.y0, job.y1);
    CellRows<T> rows[kComponents];
#pragma unroll
    for (int c = 0; c < kComponents; ++c) {
      const BandView(&bands)[4] = shared.components[c].bands;
      rows[c] = kWavelet ? LoadCell<T, kNarrow>(p.arena, bands, place)
                         : LoadPlainCell<T>(p.arena, job, bands[0], x, top + row);
    }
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
    if (stores && row >= 2 * kDelay) {
      store.Store(even, top + row - 2 * kDelay);
      store.Store(odd, top + row - 2 * kDelay + 1);
    }
  }
}

}  // namespace

#define J2K_DEFINE_SYNTHESIS(unused, name, wavelet, irreversible, narrow, stores)                           \
  extern "C" __global__ void __launch_bounds__(kThreads, (stores) == 3 ? 4 : 8) name(const SliceParams p) { \
    __shared__ WarpJob jobs[kWarpsPerBlock];                                                                \
    Synthesize<wavelet, irreversible, narrow, stores>(p, jobs[threadIdx.x / kWarpSize]);                    \
  }
J2K_SYNTHESIS_KERNELS(J2K_DEFINE_SYNTHESIS, _)

}  // namespace j2k::kernels
