#include <type_traits>

#include "cuda/wavelet/cell_place.cuh"
#include "src/plan/analysis_math.h"

namespace j2k::kernels {
namespace {

// Undoes steps kStep + 1 and kStep down the columns. It takes a pair of rows, and gives the pair before it.
template <int kStep, class T>
class ColumnStage {
 public:
  J2K_DEVICE void Advance(CellRows<T>& rows) {
#pragma unroll
    for (uint32_t i = 0; i < kCellWidth; ++i) {
      const T high = Unlift<kStep + 1>(held_.odd[i], held_.even[i], rows.even[i]);
      const T low = Unlift<kStep>(held_.even[i], high_[i], high);
      held_.even[i] = rows.even[i];
      held_.odd[i] = rows.odd[i];
      rows.even[i] = low;
      rows.odd[i] = high_[i] = high;
    }
  }

 private:
  CellRows<T> held_ = {};
  T high_[kCellWidth] = {};
};

// The same along a row that continues in the neighbouring lanes. All lanes of the warp take part.
template <int kStep, class T>
J2K_DEVICE void UnliftAcross(T (&row)[kCellWidth]) {
  row[1] = Unlift<kStep + 1>(row[1], row[0], row[2]);
  row[3] = Unlift<kStep + 1>(row[3], row[2], __shfl_down_sync(kAllLanes, row[0], 1));
  row[0] = Unlift<kStep>(row[0], __shfl_up_sync(kAllLanes, row[3], 1), row[1]);
  row[2] = Unlift<kStep>(row[2], row[1], row[3]);
}

template <class T>
class CellAnalysis {
 public:
  static constexpr int32_t kDelay = kLiftingSteps<T> / 2;

  // Columns come first, as the 5/3 filter requires.
  J2K_DEVICE void Advance(const SynthesisJob& job, CellRows<T>& rows) {
    if (IsLoneOdd(job.y0, job.y1)) {
      for (T& value : rows.even) value = Negate(value);
    }
    if constexpr (kDelay == 2) first_.Advance(rows);
    last_.Advance(rows);
    Across(job, rows.even);
    Across(job, rows.odd);
  }

 private:
  static J2K_DEVICE void Across(const SynthesisJob& job, T (&row)[kCellWidth]) {
    if (IsLoneOdd(job.x0, job.x1)) {
      row[0] = Negate(row[0]);
      row[2] = Negate(row[2]);
    }
    if constexpr (kDelay == 2) UnliftAcross<2>(row);
    UnliftAcross<0>(row);
  }

  ColumnStage<2, T> first_;
  ColumnStage<0, T> last_;
};

// Stores row `y` of a cell: its even columns to one band and its odd ones to the next, or all to LL without a wavelet.
template <bool kWavelet, class T>
J2K_DEVICE void StoreRow(uint8_t* arena, const SynthesisJob& job, const AnalysisComponent& component, int32_t x,
                         uint32_t y, const T (&row)[kCellWidth]) {
  if (y < job.y0 || y >= job.y1) return;
  const auto has = [&](uint32_t i) { return x + i >= job.x0 && x + i < job.x1; };
  if constexpr (!kWavelet) {
    T* out = At<T>(arena, component.bands[0].offset + (y - job.y0) * component.bands[0].pitch);
#pragma unroll
    for (uint32_t i = 0; i < kCellWidth; ++i) {
      if (has(i)) out[x + i - job.x0] = row[i];
    }
  }
#pragma unroll
  for (uint32_t high = 0; kWavelet && high < 2; ++high) {
    const BandView& band = component.bands[2 * (y & 1) + high];
    const uint32_t offset =
        band.offset + (y / 2 - ((y & 1) != 0 ? 0 : job.y0)) * band.pitch + 4 * (x / 2 - (high != 0 ? 0 : job.x0));
    struct alignas(8) Two {
      T first, second;
    };
    const Two two{Scaled<T>(row[high], band.scale), Scaled<T>(row[high + 2], band.scale)};
    if (has(high) && has(high + 2) && offset % 8 == 0) {
      *At<Two>(arena, offset) = two;
      continue;
    }
    if (has(high)) *At<T>(arena, offset) = two.first;
    if (has(high + 2)) *At<T>(arena, offset + 4) = two.second;
  }
}

// Runs analysis jobs of one kind: load, level shift and colour, and a level of the wavelet (T.800 annexes F and G).
// Threads: as Synthesize.
// Shared:  each warp's job.
// Bounds:  every load is mirrored into the job's rectangle, and every store clipped to it.
template <bool kWavelet, bool kIrreversible, int kLoads>
J2K_DEVICE void Analyze(const SliceParams& p, WarpJob<AnalysisComponent>& shared) {
  using T = std::conditional_t<kIrreversible, float, int32_t>;
  constexpr int kComponents = kLoads == 0 ? 1 : kLoads;
  constexpr int32_t kDelay = kWavelet ? CellAnalysis<T>::kDelay : 0;
  if (Warp() >= p.slices) return;
  const CellPlace cell = FindCell(p, kComponents, shared);
  const SynthesisJob& job = shared.job;
  const auto index = [](int32_t position, uint32_t begin, uint32_t end) {
    return Mirror(position, static_cast<int32_t>(begin), static_cast<int32_t>(end)) - begin;
  };
  uint32_t columns[kCellWidth];
#pragma unroll
  for (int32_t i = 0; i < 4; ++i) columns[i] = index(cell.x + i, job.x0, job.x1) * job.pixel_stride;

  CellAnalysis<T> analysis[kComponents];
  uint32_t strays = 0;
  for (int32_t row = -2 * kDelay; row < 2 * (job.segment_pairs + kDelay); row += 2) {
    const uint32_t even = index(cell.top + row, job.y0, job.y1);
    const uint32_t odd = index(cell.top + row + 1, job.y0, job.y1);
    CellRows<T> rows[kComponents];
    const auto load_all = [&](auto type) {
      const auto load = [&](const SampleSource& source, uint32_t y, uint32_t i) {
        const auto sample = __ldg(reinterpret_cast<decltype(type)>(source.address + y * source.pitch + columns[i]));
        return kLoads == 0 ? static_cast<T>(sample)
                           : static_cast<T>(LevelShift(static_cast<int32_t>(sample), source, strays));
      };
#pragma unroll
      for (uint32_t n = 0; n < kComponents * kCellWidth; ++n) {
        rows[n / 4].even[n % 4] = load(shared.components[n / 4].source, even, n % 4);
        rows[n / 4].odd[n % 4] = load(shared.components[n / 4].source, odd, n % 4);
      }
    };
    if constexpr (kLoads == 0) {
      load_all(static_cast<const T*>(nullptr));
    } else {
      WithSampleType(job, shared.components[0].source, load_all);
    }
    if constexpr (kLoads == 3) {
#pragma unroll
      for (uint32_t i = 0; i < kCellWidth; ++i) {
        ForwardMct(rows[0].even[i], rows[1].even[i], rows[2].even[i]);
        ForwardMct(rows[0].odd[i], rows[1].odd[i], rows[2].odd[i]);
      }
    }
#pragma unroll
    for (int c = 0; c < kComponents; ++c) {
      if (kWavelet) analysis[c].Advance(job, rows[c]);
    }
    if (!cell.stores || row < 2 * kDelay) continue;
    const uint32_t y = (cell.top + row - 2 * kDelay) & ~1U;
#pragma unroll
    for (int c = 0; c < kComponents; ++c) {
      StoreRow<kWavelet>(p.arena, job, shared.components[c], cell.x, y, rows[c].even);
      StoreRow<kWavelet>(p.arena, job, shared.components[c], cell.x, y + 1, rows[c].odd);
    }
  }
  if (strays != 0) p.arena[shared.components[0].source.fault] = 1;
}

}  // namespace

#define J2K_DEFINE_ANALYSIS(unused, name, wavelet, irreversible, narrow, loads)                            \
  extern "C" __global__ void __launch_bounds__(kThreads, (loads) == 3 ? 3 : 6) name(const SliceParams p) { \
    __shared__ WarpJob<AnalysisComponent> jobs[kWarpsPerBlock];                                            \
    Analyze<wavelet, irreversible, loads>(p, jobs[threadIdx.x / kWarpSize]);                               \
  }
J2K_ANALYSIS_KERNELS(J2K_DEFINE_ANALYSIS, _)

}  // namespace j2k::kernels
