// One lane's share of the inverse wavelet: 4 columns of one component, from the top of a segment down.
#pragma once

#include <type_traits>

#include "cuda/common/device.cuh"
#include "src/plan/sample_math.h"

namespace j2k::kernels {

template <class T>
struct CellRows {
  T even[kCellWidth];
  T odd[kCellWidth];
};

// Where a cell's columns and a pair of rows lie in the subbands, with the mirroring done.
struct BandPlace {
  uint32_t columns[kCellWidth];  // Even ones are in the low-pass bands.
  uint32_t low_row;
  uint32_t high_row;
};

// `T` is int32_t for the 5/3 filter and float for the 9/7.
template <class T, bool kNarrow>
J2K_DEVICE T LoadCoefficient(uint8_t* arena, const BandView& band, uint32_t column, uint32_t row) {
  using Stored = std::conditional_t<kNarrow, int16_t, T>;
  return Scaled<T>(__ldg(At<Stored>(arena, band.offset + row * band.pitch) + column), band.scale);
}

template <class T, bool kNarrow>
J2K_DEVICE CellRows<T> LoadCell(uint8_t* arena, const BandView (&bands)[4], const BandPlace& place) {
  CellRows<T> rows;
#pragma unroll
  for (uint32_t i = 0; i < kCellWidth; i += 2) {
    rows.even[i] = LoadCoefficient<T, false>(arena, bands[0], place.columns[i], place.low_row);
    rows.even[i + 1] = LoadCoefficient<T, kNarrow>(arena, bands[1], place.columns[i + 1], place.low_row);
    rows.odd[i] = LoadCoefficient<T, kNarrow>(arena, bands[2], place.columns[i], place.high_row);
    rows.odd[i + 1] = LoadCoefficient<T, kNarrow>(arena, bands[3], place.columns[i + 1], place.high_row);
  }
  return rows;
}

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
