#include <bit>
#include <cstring>
#include <type_traits>

#include "cuda/wavelet/cell_place.cuh"
#include "src/coding/analysis_math.h"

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
  J2K_DEVICE void Advance(const WaveletJob& job, CellRows<T>& rows) {
    if (IsLoneOdd(job.y0, job.y1)) {
      for (T& value : rows.even) value = Negate(value);
    }
    if constexpr (kDelay == 2) first_.Advance(rows);
    last_.Advance(rows);
    Across(job, rows.even);
    Across(job, rows.odd);
  }

 private:
  static J2K_DEVICE void Across(const WaveletJob& job, T (&row)[kCellWidth]) {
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

template <class T>
struct alignas(2 * sizeof(T)) Two {
  T first, second;
};

// Gives what band `kBand` stores for its two columns of a cell's row.
template <bool kNarrow, uint32_t kBand, class T>
J2K_DEVICE auto StoredPair(const AnalysisComponent& component, const T (&row)[kCellWidth]) {
  const Two<T> two{Scaled<T>(row[kBand % 2], component.bands[kBand].scale),
                   Scaled<T>(row[kBand % 2 + 2], component.bands[kBand].scale)};
  if constexpr (!kNarrow || kBand == 0) {
    return two;
  } else if constexpr (std::is_same_v<T, float>) {
    const float inverse_step = component.inverse_steps[kBand];
    return std::bit_cast<Two<int16_t>>(
        PackSaturated(__float2int_rz(two.first * inverse_step), __float2int_rz(two.second * inverse_step)));
  } else {
    return std::bit_cast<Two<int16_t>>(PackSaturated(two.first, two.second));
  }
}

// Stores what a band has of the cell's rows `y` and `y + 1`. With `kInner`, they lie wholly inside a rectangle with an
// even left edge.
template <bool kNarrow, bool kInner, uint32_t kBand, class T>
J2K_DEVICE void StoreBand(uint8_t* arena, const WaveletJob& job, const AnalysisComponent& component, int32_t x,
                          uint32_t y, const CellRows<T>& rows) {
  constexpr uint32_t kRight = kBand % 2;
  constexpr uint32_t kBelow = kBand / 2;
  if (!kInner && (y + kBelow < job.y0 || y + kBelow >= job.y1)) return;
  auto two = StoredPair<kNarrow, kBand>(component, kBelow != 0 ? rows.odd : rows.even);
  using Stored = decltype(two.first);
  const BandView& band = component.bands[kBand];
  const uint32_t offset = band.offset + (y / 2 - (kBelow != 0 ? 0 : job.y0)) * band.pitch +
                          uint32_t{sizeof(Stored)} * (x / 2 - (kRight != 0 || kInner ? 0 : job.x0));
  const auto has = [&](uint32_t i) { return x + i >= job.x0 && x + i < job.x1; };
  if (kInner || (has(kRight) && has(kRight + 2) && offset % sizeof(two) == 0)) {
    StoreVector(reinterpret_cast<uint64_t>(arena + offset), std::bit_cast<Words<sizeof(two) / 4>>(two));
    return;
  }
  if (has(kRight)) *At<Stored>(arena, offset) = two.first;
  if (has(kRight + 2)) *At<Stored>(arena, offset + sizeof(Stored)) = two.second;
}

template <bool kNarrow, bool kInner, class T, int kComponents>
J2K_DEVICE void StoreBands(uint8_t* arena, const WarpJob<AnalysisComponent>& shared, int32_t x, uint32_t y,
                           const CellRows<T> (&rows)[kComponents]) {
#pragma unroll
  for (int c = 0; c < kComponents; ++c) {
    StoreBand<kNarrow, kInner, 0>(arena, shared.job, shared.components[c], x, y, rows[c]);
    StoreBand<kNarrow, kInner, 1>(arena, shared.job, shared.components[c], x, y, rows[c]);
    StoreBand<kNarrow, kInner, 2>(arena, shared.job, shared.components[c], x, y, rows[c]);
    StoreBand<kNarrow, kInner, 3>(arena, shared.job, shared.components[c], x, y, rows[c]);
  }
}

// Without a wavelet, a cell's row goes to LL as it is.
template <class T>
J2K_DEVICE void StoreRow(uint8_t* arena, const WaveletJob& job, const BandView& band, int32_t x, uint32_t y,
                         const T (&row)[kCellWidth]) {
  if (y < job.y0 || y >= job.y1) return;
  T* out = At<T>(arena, band.offset + (y - job.y0) * band.pitch);
#pragma unroll
  for (uint32_t i = 0; i < kCellWidth; ++i) {
    if (x + i >= job.x0 && x + i < job.x1) out[x + i - job.x0] = row[i];
  }
}

// Whether a cell's samples are one run in each row, aligned to four of them.
template <int kComponents>
J2K_DEVICE bool IsOneRun(const WaveletJob& job, const AnalysisComponent* components, int32_t x) {
  const SampleSource& first = components[0].source;
  bool run = job.x0 == 0 && x >= 0 && x + kCellWidth <= job.x1 && job.pixel_stride == kComponents * job.sample_bytes &&
             ((first.address | first.pitch) & (4 * job.sample_bytes - 1)) == 0;
  for (int c = 1; c < kComponents; ++c) {
    run = run && components[c].source.address == first.address + uint64_t{job.sample_bytes} * c &&
          components[c].source.pitch == first.pitch;
  }
  return run;
}

// Loads such a run, four samples at a time, or two that are wide.
template <class Sample, int N>
J2K_DEVICE void LoadRun(uint64_t address, Sample (&samples)[N]) {
  using Four = std::conditional_t<sizeof(Sample) == 1, uint32_t, std::conditional_t<sizeof(Sample) == 2, uint2, uint4>>;
  constexpr int kLoads = N * sizeof(Sample) / sizeof(Four);
  Four fours[kLoads];
#pragma unroll
  for (int i = 0; i < kLoads; ++i) fours[i] = __ldg(reinterpret_cast<const Four*>(address) + i);
  memcpy(samples, fours, sizeof samples);
}

// Runs analysis jobs of one kind: load, level shift and colour, and a level of the wavelet (T.800 annexes F and G).
// Threads: as Synthesize.
// Shared:  each warp's job.
// Bounds:  every load is mirrored into the job's rectangle, and every store clipped to it.
template <class T, bool kWavelet, bool kNarrow, int kLoads>
J2K_DEVICE void Analyze(const SliceParams& p, WarpJob<AnalysisComponent>& shared) {
  constexpr int kComponents = kLoads == 0 ? 1 : kLoads;
  constexpr int32_t kDelay = kWavelet ? CellAnalysis<T>::kDelay : 0;
  if (Warp() >= p.slices) return;
  const CellPlace cell = FindCell(p, kComponents, shared);
  const WaveletJob& job = shared.job;
  const auto index = [](int32_t position, uint32_t begin, uint32_t end) {
    return Mirror(position, static_cast<int32_t>(begin), static_cast<int32_t>(end)) - begin;
  };
  uint32_t columns[kCellWidth];
#pragma unroll
  for (int32_t i = 0; i < 4; ++i) columns[i] = index(cell.x + i, job.x0, job.x1) * job.pixel_stride;

  const bool runs = __all_sync(kAllLanes, IsOneRun<kComponents>(job, shared.components, cell.x));
  const bool inner = kWavelet && job.x0 == 0 && cell.x + kCellWidth <= job.x1;
  const auto address = [&](uint32_t component, uint32_t y, uint32_t i) {
    return shared.components[component].source.address + y * shared.components[component].source.pitch + columns[i];
  };
  CellAnalysis<T> analysis[kComponents];
  uint32_t strays = 0;
  for (int32_t row = -2 * kDelay; row < 2 * (job.segment_pairs + kDelay); row += 2) {
    const uint32_t even = index(cell.top + row, job.y0, job.y1);
    const uint32_t odd = index(cell.top + row + 1, job.y0, job.y1);
    CellRows<T> rows[kComponents];
    if (const uint32_t ahead = cell.top + row + 4 + Lane() % 2; ahead < job.y1 - job.y0 && row < 2 * job.segment_pairs)
      Prefetch(reinterpret_cast<const void*>(address(0, ahead, 0)));
    const auto load_all = [&](auto type) {
      using Sample = std::remove_cvref_t<decltype(*type)>;
      Sample samples[2][kComponents * kCellWidth];  // By row, pixel and component.
      const auto take = [&] {
#pragma unroll
        for (uint32_t n = 0; n < kComponents * kCellWidth; ++n) {
          const auto shifted = [&](Sample sample) {
            if (kLoads == 0) return static_cast<T>(sample);
            return static_cast<T>(LevelShift(sample, shared.components[n % kComponents].source, strays));
          };
          rows[n % kComponents].even[n / kComponents] = shifted(samples[0][n]);
          rows[n % kComponents].odd[n / kComponents] = shifted(samples[1][n]);
        }
      };
      if (runs) {
        LoadRun(address(0, even, 0), samples[0]);
        LoadRun(address(0, odd, 0), samples[1]);
        return take();
      }
#pragma unroll
      for (uint32_t n = 0; n < kComponents * kCellWidth; ++n) {
        samples[0][n] = __ldg(reinterpret_cast<const Sample*>(address(n % kComponents, even, n / kComponents)));
        samples[1][n] = __ldg(reinterpret_cast<const Sample*>(address(n % kComponents, odd, n / kComponents)));
      }
      take();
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
    if constexpr (!kWavelet) {
#pragma unroll
      for (int c = 0; c < kComponents; ++c) {
        StoreRow(p.arena, job, shared.components[c].bands[0], cell.x, y, rows[c].even);
        StoreRow(p.arena, job, shared.components[c].bands[0], cell.x, y + 1, rows[c].odd);
      }
    } else if (inner && y >= job.y0 && y + 1 < job.y1) {
      StoreBands<kNarrow, true>(p.arena, shared, cell.x, y, rows);
    } else {
      StoreBands<kNarrow, false>(p.arena, shared, cell.x, y, rows);
    }
  }
  if (strays != 0) p.arena[shared.components[0].source.fault] = 1;
}

}  // namespace

// Adds the samples of a launch's first levels to their SampleRanges.
// Threads: as Analyze. All 32 lanes reach every shuffle.
// Shared:  each warp's job.
// Bounds:  every load is clipped to the job's rectangle.
extern "C" __global__ void __launch_bounds__(kThreads) SurveySamples(const SliceParams p) {
  __shared__ WarpJob<AnalysisComponent> jobs[kWarpsPerBlock];
  if (Warp() >= p.slices) return;
  WarpJob<AnalysisComponent>& shared = jobs[threadIdx.x / kWarpSize];
  const CellPlace cell = FindCell(p, 1, shared);
  const WaveletJob& job = shared.job;
  const uint32_t x0 = max(static_cast<uint32_t>(cell.x), job.x0);
  const uint32_t x1 = cell.stores ? min(cell.x + kCellWidth, job.x1) : 0;
  const uint32_t y1 = min(cell.top + 2U * job.segment_pairs, job.y1);
  for (uint32_t c = 0; c < (job.mct ? 3 : 1); ++c) {
    const SampleSource source = At<AnalysisComponent>(p.arena, p.components)[job.first_component + c].source;
    if (source.range == 0) continue;
    const uint32_t bin_shift = BinShift(source);
    SampleRange own;
    WithSampleType(job, source, [&](auto type) {
      for (uint32_t y = max(static_cast<uint32_t>(cell.top), job.y0); y < y1; ++y) {
        const uint64_t line = source.address + (y - job.y0) * source.pitch;
        for (uint32_t x = x0; x < x1; ++x) {
          const auto* sample = reinterpret_cast<decltype(type)>(line + uint64_t{x - job.x0} * job.pixel_stride);
          AddToRange(__ldg(sample), source, bin_shift, own);
        }
      }
    });
    for (int distance = 1; distance < 32; distance *= 2) {
      own.highest = max(own.highest, __shfl_xor_sync(kAllLanes, own.highest, distance));
      own.lowest_inverted = max(own.lowest_inverted, __shfl_xor_sync(kAllLanes, own.lowest_inverted, distance));
      for (uint32_t& bins : own.bins) bins |= __shfl_xor_sync(kAllLanes, bins, distance);
    }
    if (Lane() != 0) continue;
    SampleRange* range = At<SampleRange>(p.arena, source.range);
    atomicMax(&range->highest, own.highest);
    atomicMax(&range->lowest_inverted, own.lowest_inverted);
    atomicOr(&range->bins[0], own.bins[0]);
    atomicOr(&range->bins[1], own.bins[1]);
  }
}

#define J2K_DEFINE_ANALYSIS(unused, name, wavelet, irreversible, narrow, loads, wide)                     \
  extern "C" __global__ void __launch_bounds__(kThreads, WaveletPolicy::AnalysisBlocks(loads, wide))      \
      name(const SliceParams p) {                                                                         \
    __shared__ WarpJob<AnalysisComponent> jobs[kWarpsPerBlock];                                           \
    Analyze<TransformType<irreversible, wide>, wavelet, narrow, loads>(p, jobs[threadIdx.x / kWarpSize]); \
  }
J2K_ANALYSIS_KERNELS(J2K_DEFINE_ANALYSIS, _)

}  // namespace j2k::kernels
