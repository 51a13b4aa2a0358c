// The few instructions that the compiler does not find by itself. Each has a twin for when a kernel is compiled as C++.
#pragma once

#include <cstdint>

#define J2K_DEVICE __device__ __forceinline__

namespace j2k::kernels {

inline constexpr uint32_t kAllLanes = 0xFFFFFFFF;

// The bits of `ones` where `mask` is set, and those of `zeros` elsewhere.
J2K_DEVICE uint32_t Blend(uint32_t mask, uint32_t ones, uint32_t zeros) {
#ifdef __CUDA_ARCH__
  uint32_t result;
  asm("lop3.b32 %0, %1, %2, %3, 0xE4;" : "=r"(result) : "r"(ones), "r"(zeros), "r"(mask));
  return result;
#else
  return (ones & mask) | (zeros & ~mask);
#endif
}

// These three need a value that is not 0.
J2K_DEVICE uint32_t LeadingZeros(uint32_t value) {
#ifdef __CUDA_ARCH__
  uint32_t result;
  asm("bfind.shiftamt.u32 %0, %1;" : "=r"(result) : "r"(value));
  return result;
#else
  return __builtin_clz(value);
#endif
}

J2K_DEVICE uint32_t HighestBit(uint32_t value) {
#ifdef __CUDA_ARCH__
  uint32_t result;
  asm("bfind.u32 %0, %1;" : "=r"(result) : "r"(value));
  return result;
#else
  return 31 - __builtin_clz(value);
#endif
}

J2K_DEVICE uint32_t LowestBit(uint32_t value) { return LeadingZeros(__brev(value)); }

// These two are the same for wide magnitudes.
J2K_DEVICE uint32_t LeadingZeros(uint64_t value) { return __clzll(static_cast<int64_t>(value)); }
J2K_DEVICE uint32_t HighestBit(uint64_t value) { return 63 - LeadingZeros(value); }

// Each nibble of `selector` picks a byte of high:low; with its bit 3 set, that byte's top bit eight times.
J2K_DEVICE uint32_t Permute(uint32_t low, uint32_t high, uint32_t selector) {
  uint32_t result;
#ifdef __CUDA_ARCH__
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(selector));
#else
  result = __byte_perm(low, high, selector & 0x7777);
  for (uint32_t i = 0; i < 4; ++i) {
    const uint32_t byte = 0xFFU << 8 * i;
    if ((selector >> 4 * i & 8) != 0) result = (result >> 8 * i & 0x80) != 0 ? result | byte : result & ~byte;
  }
#endif
  return result;
}

// Adds the value of the lane `distance` below, if that is in the same aligned run of `width` lanes.
J2K_DEVICE uint32_t AddFromBelow(uint32_t value, uint32_t distance, uint32_t width) {
#ifdef __CUDA_ARCH__
  asm volatile(
      "{ .reg .u32 other; .reg .pred inside;\n"
      "  shfl.sync.up.b32 other|inside, %0, %1, %2, 0xFFFFFFFF;\n"
      "  @inside add.u32 %0, %0, other; }"
      : "+r"(value)
      : "r"(distance), "r"((32 - width) << 8));
  return value;
#else
  if (distance >= width) return value;
  const uint32_t other = __shfl_up_sync(kAllLanes, value, distance);
  return threadIdx.x % width >= distance ? value + other : value;
#endif
}

// Asks for a line of global memory to be brought to the L2 cache.
J2K_DEVICE void Prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

// The same pointer to shared memory. The compiler would otherwise work it out from a special register at every use,
// inner loops included. All lanes of the warp take part.
template <class T>
J2K_DEVICE T* HeldInRegister(T* shared) {
#ifdef __CUDA_ARCH__
  const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(shared));
  return static_cast<T*>(__cvta_shared_to_generic(__shfl_sync(kAllLanes, address, static_cast<int>(threadIdx.x))));
#else
  return shared;
#endif
}

}  // namespace j2k::kernels
