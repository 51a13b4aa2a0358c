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

}  // namespace j2k
