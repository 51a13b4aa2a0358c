#pragma once

#include <cstdint>

// Marks a function that both the host and the kernels compile.
#ifdef __CUDACC__
#define J2K_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define J2K_HOST_DEVICE __attribute__((always_inline)) inline
#endif

namespace j2k {

// Of a value that is not 0.
J2K_HOST_DEVICE uint32_t TopBit(uint32_t value) {
#ifdef __CUDA_ARCH__
  return 31 - __clz(static_cast<int>(value));
#else
  return 31 - __builtin_clz(value);
#endif
}

J2K_HOST_DEVICE uint32_t TopBit(uint64_t value) {
#ifdef __CUDA_ARCH__
  return 63 - __clzll(static_cast<int64_t>(value));
#else
  return 63 - __builtin_clzll(value);
#endif
}

// The block coders hold a coefficient or its magnitude in a Word: uint32_t, or uint64_t for wide coefficients.
template <class Word>
inline constexpr bool kIsWide = sizeof(Word) == 8;
template <class Word>
inline constexpr uint32_t kSignBit = 8 * sizeof(Word) - 1;

// Gives the last of `count` indices whose key is at most `value`. Keys never fall, and the first is at most that.
template <class KeyOf>
J2K_HOST_DEVICE uint32_t LastAtMost(uint32_t count, uint32_t value, KeyOf key_of) {
  uint32_t first = 0;
  while (count > 1) {
    const uint32_t half = count / 2;
    if (key_of(first + half) <= value) first += half;
    count -= half;
  }
  return first;
}

}  // namespace j2k
