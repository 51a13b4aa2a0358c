#pragma once

#include <cstdint>

// Marks a function that both the host and the kernels compile.
#ifdef __CUDACC__
#define J2K_HOST_DEVICE __host__ __device__ __forceinline__
#define J2K_DEVICE_INLINE J2K_HOST_DEVICE
#define J2K_UNROLL _Pragma("unroll")
#define J2K_NO_UNROLL _Pragma("unroll 1")
#else
#define J2K_HOST_DEVICE __attribute__((always_inline)) inline
#define J2K_DEVICE_INLINE inline  // For one that is too long to copy into each caller on the host.
#define J2K_UNROLL
#define J2K_NO_UNROLL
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

}  // namespace j2k
