// From decoded magnitudes to stored coefficients, as CoefficientFormat describes them.
#pragma once

#include "cuda/common/device.cuh"

namespace j2k::kernels {

// Stored values have this many bits below the point.
J2K_DEVICE uint32_t FractionBits(CoefficientFormat format) { return IsReversible(format) ? 0 : 1; }

// `magnitude` holds the bits from `plane` up, counted with the ROI shift; the rest are unknown.
J2K_DEVICE uint32_t Reconstruct(uint32_t magnitude, uint32_t plane, uint32_t roi_shift, CoefficientFormat format) {
  if (magnitude == 0) return 0;
  if (HighestBit(magnitude) + plane >= roi_shift) {
    magnitude >>= roi_shift - min(plane, roi_shift);
    plane -= min(plane, roi_shift);
  }
  const uint32_t shift = min(plane + FractionBits(format), 31U);
  return (magnitude << shift) + (1U << shift >> 1);
}

// Stores the first `count` of N neighbouring coefficients. Bit 0 of a sign says that the value is negative.
template <bool kNarrow, int N>
J2K_DEVICE void StoreCoefficients(uint8_t* out, const uint32_t (&magnitudes)[N], const uint32_t (&signs)[N],
                                  bool reversible, uint32_t count) {
  uint32_t words[N];
  if (kNarrow || reversible) {
#pragma unroll
    for (int i = 0; i < N; ++i) words[i] = (signs[i] & 1) != 0 ? 0 - magnitudes[i] : magnitudes[i];
  } else {
#pragma unroll
    for (int i = 0; i < N; ++i) words[i] = __float_as_uint(static_cast<float>(magnitudes[i])) | signs[i] << 31;
  }
  constexpr uint32_t kVectorBytes = kNarrow ? 2 * N : 16;
  if (count >= N && reinterpret_cast<uintptr_t>(out) % kVectorBytes == 0) {
    const auto pair = [&](int i) { return __byte_perm(words[2 * i], words[2 * i + 1], 0x5410); };
    if constexpr (!kNarrow) {
#pragma unroll
      for (int i = 0; i < N; i += 4) {
        reinterpret_cast<uint4*>(out)[i / 4] = make_uint4(words[i], words[i + 1], words[i + 2], words[i + 3]);
      }
    } else if constexpr (N == 8) {
      *reinterpret_cast<uint4*>(out) = make_uint4(pair(0), pair(1), pair(2), pair(3));
    } else {
      *reinterpret_cast<uint2*>(out) = make_uint2(pair(0), pair(1));
    }
    return;
  }
#pragma unroll
  for (uint32_t i = 0; i < N; ++i) {
    if (i < count && kNarrow) reinterpret_cast<uint16_t*>(out)[i] = static_cast<uint16_t>(words[i]);
    if (i < count && !kNarrow) reinterpret_cast<uint32_t*>(out)[i] = words[i];
  }
}

}  // namespace j2k::kernels
