#pragma once

// Marks a function that both the host and the kernels compile.
#ifdef __CUDACC__
#define J2K_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define J2K_HOST_DEVICE __attribute__((always_inline)) inline
#endif
