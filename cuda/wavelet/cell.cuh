// One lane's share of the inverse wavelet: 4 columns of one component, from the top of a segment down.
#pragma once

#include <type_traits>

#include "cuda/wavelet/cell_place.cuh"

namespace j2k::kernels {

// Reads a cell's coefficients, a pair of rows at a time. `T` is a TransformType.
// Without a wavelet, the LL band holds the samples themselves.
template <class T, bool kWavelet, bool kNarrow>
class CellLoader {
 public:
  // The bits as they were loaded. Nothing waits for the memory until they are scaled.
  using Bits = std::conditional_t<kIsWide<T>, int64_t, int32_t>;
  using Raw = CellRows<Bits>;

  J2K_DEVICE CellLoader(uint8_t* arena, const WaveletJob& job, int32_t x) : arena_(arena), job_(job) {
#pragma unroll
    for (int32_t i = 0; i < 4; ++i) columns_[i] = Index(x + i, job.x0, job.x1);
  }

  template <int N>
  J2K_DEVICE void Load(const SynthesisComponent* components, int32_t y, Raw (&raw)[N]) const {
    const uint32_t even = Index(y, job_.y0, job_.y1);
    const uint32_t odd = Index(y + 1, job_.y0, job_.y1);
#pragma unroll
    for (uint32_t n = 0; n < N * kCellWidth; ++n) {
      const uint32_t i = n % kCellWidth;
      raw[n / kCellWidth].even[i] = LoadOne(components[n / kCellWidth], BandOf(i, 0), columns_[i], even);
      raw[n / kCellWidth].odd[i] = LoadOne(components[n / kCellWidth], BandOf(i, 1), columns_[i], odd);
    }
  }

  static J2K_DEVICE CellRows<T> Scale(const SynthesisComponent& component, const Raw& raw) {
    const auto scale = [&](Bits bits, uint32_t band) {
      if constexpr (std::is_same_v<T, float>) {
        if (!IsNarrow(band)) return Scaled<T>(__int_as_float(bits), component.bands[band].scale);
      }
      return Scaled<T>(bits, component.bands[band].scale);
    };
    CellRows<T> rows;
#pragma unroll
    for (uint32_t i = 0; i < kCellWidth; ++i) {
      rows.even[i] = scale(raw.even[i], BandOf(i, 0));
      rows.odd[i] = scale(raw.odd[i], BandOf(i, 1));
    }
    return rows;
  }

 private:
  static constexpr uint32_t BandOf(uint32_t column, uint32_t row) { return kWavelet ? 2 * row + column % 2 : 0; }
  static constexpr bool IsNarrow(uint32_t band) { return kNarrow && band != 0; }

  static J2K_DEVICE uint32_t Index(int32_t position, uint32_t begin, uint32_t end) {
    if (kWavelet) return MirroredIndex(position, begin, end);
    return Clamp(position, static_cast<int32_t>(begin), static_cast<int32_t>(end) - 1) - begin;
  }

  [[nodiscard]] J2K_DEVICE Bits LoadOne(const SynthesisComponent& component, uint32_t band, uint32_t column,
                                        uint32_t row) const {
    const uint32_t start = component.bands[band].offset + row * component.bands[band].pitch;
    return IsNarrow(band) ? LoadFromRun(At<int16_t>(arena_, start) + column)
                          : LoadFromRun(At<Bits>(arena_, start) + column);
  }

  uint8_t* arena_;
  const WaveletJob& job_;
  uint32_t columns_[kCellWidth];
};

// Two lifting steps along a row that continues in the neighbouring lanes. All lanes of the warp take part.
template <int kStep, class T>
J2K_DEVICE void LiftAcross(T (&row)[kCellWidth]) {
  row[0] = Lift<kStep>(row[0], __shfl_up_sync(kAllLanes, row[3], 1), row[1]);
  row[2] = Lift<kStep>(row[2], row[1], row[3]);
  row[1] = Lift<kStep + 1>(row[1], row[0], row[2]);
  row[3] = Lift<kStep + 1>(row[3], row[2], __shfl_down_sync(kAllLanes, row[0], 1));
}

// Two lifting steps down the columns. It takes a pair of rows, and gives the pair before it.
template <int kStep, class T>
J2K_DEVICE void LiftDown(CellRows<T>& held, CellRows<T>& rows) {
#pragma unroll
  for (uint32_t i = 0; i < kCellWidth; ++i) {
    const T even = Lift<kStep>(rows.even[i], held.odd[i], rows.odd[i]);
    const T odd = rows.odd[i];
    rows.even[i] = held.even[i];
    rows.odd[i] = Lift<kStep + 1>(held.odd[i], held.even[i], even);
    held.even[i] = even;
    held.odd[i] = odd;
  }
}

template <class T>
class CellSynthesis {
 public:
  // By how many pairs of rows the output lags, and how many it must be given before the first that is wanted.
  static constexpr int32_t kDelay = kLiftingSteps<T> / 2;

  // Rows come first, as the 5/3 filter requires.
  J2K_DEVICE void Advance(CellRows<T>& rows) {
    LiftAcross<0>(rows.even);
    LiftAcross<0>(rows.odd);
    if constexpr (kDelay == 2) {
      LiftAcross<2>(rows.even);
      LiftAcross<2>(rows.odd);
    }
    LiftDown<0>(held_[0], rows);
    if constexpr (kDelay == 2) LiftDown<2>(held_[1], rows);
  }

 private:
  CellRows<T> held_[kDelay] = {};
};

}  // namespace j2k::kernels
