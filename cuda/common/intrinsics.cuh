// The few instructions that the compiler does not find by itself. Each has a twin for when a kernel is compiled as C++.
#pragma once

#include <cstdint>

#include "src/base/host_device.h"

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

// It needs a value that is not 0.
J2K_DEVICE uint32_t LowestBit(uint32_t value) { return LeadingZeros(__brev(value)); }

// Gives 1 << number, or 0 if that is too large. A shift would need a register for the 1.
J2K_DEVICE uint32_t Bit(uint32_t number) {
#ifdef __CUDA_ARCH__
  uint32_t result;
  asm("bmsk.clamp.b32 %0, %1, 1;" : "=r"(result) : "r"(number));
  return result;
#else
  return number < 32 ? 1U << number : 0;
#endif
}

// Gives UINT32_MAX for 0.
J2K_DEVICE uint32_t TopBitOrNone(uint32_t value) {
#ifndef __CUDA_ARCH__
  if (value == 0) return UINT32_MAX;
#endif
  return TopBit(value);
}

// Gives byte `index % 4` of `word` four times.
J2K_DEVICE uint32_t RepeatByte(uint32_t word, uint32_t index) {
#ifdef __CUDA_ARCH__
  uint32_t result;
  asm("prmt.b32.rc8 %0, %1, %1, %2;" : "=r"(result) : "r"(word), "r"(index));
  return result;
#else
  return (word >> index % 4 * 8 & 0xFF) * 0x01010101;
#endif
}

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

// Gives two values as 16 bits each, the first lowest. They saturate.
J2K_DEVICE uint32_t PackSaturated(int32_t first, int32_t second) {
#ifdef __CUDA_ARCH__
  uint32_t result;
  asm("cvt.pack.sat.s16.s32 %0, %1, %2;" : "=r"(result) : "r"(second), "r"(first));
  return result;
#else
  const auto saturated = [](int32_t value) { return min(max(value, INT16_MIN), INT16_MAX); };
  return Permute(saturated(first), saturated(second), 0x5410);
#endif
}

// The same for four values, as 8 bits each.
J2K_DEVICE uint32_t PackSaturated(int32_t first, int32_t second, int32_t third, int32_t fourth) {
#ifdef __CUDA_ARCH__
  uint32_t result;
  asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, 0;" : "=r"(result) : "r"(fourth), "r"(third));
  asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, %0;" : "+r"(result) : "r"(second), "r"(first));
  return result;
#else
  const auto saturated = [](int32_t value) { return min(max(value, INT8_MIN), INT8_MAX) & 0xFFU; };
  return saturated(first) | saturated(second) << 8 | saturated(third) << 16 | saturated(fourth) << 24;
#endif
}

template <int N>
struct alignas(4 * N) Words {
  uint32_t of[N];
};

// Stores 1, 2 or 4 words as one vector in global memory. The compiler splits such a store where another branch has the
// same words one by one, and takes an address that was a number for one that may be in shared memory.
template <int N>
J2K_DEVICE void StoreVector(uint64_t address, const Words<N>& vector) {
#ifdef __CUDA_ARCH__
  const uint32_t (&words)[N] = vector.of;
  if constexpr (N == 1) asm volatile("st.global.b32 [%0], %1;" ::"l"(address), "r"(words[0]));
  if constexpr (N == 2) asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(address), "r"(words[0]), "r"(words[1]));
  if constexpr (N == 4) {
    asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(words[0]), "r"(words[1]), "r"(words[2]),
                 "r"(words[3]));
  }
#else
  *reinterpret_cast<Words<N>*>(address) = vector;
#endif
}

// As __ldg, for data that is read in long runs. The L2 cache then fetches 256 bytes at a time.
template <class T>
J2K_DEVICE auto LoadFromRun(const T* address) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (sizeof(T) <= 4) {
    int32_t value;
    if constexpr (sizeof(T) == 2) asm("ld.global.nc.L2::256B.s16 %0, [%1];" : "=r"(value) : "l"(address));
    if constexpr (sizeof(T) == 4) asm("ld.global.nc.L2::256B.s32 %0, [%1];" : "=r"(value) : "l"(address));
    return value;
  } else
#endif
    return +__ldg(address);
}

// Asks for a line of global memory to be brought to the L2 cache.
J2K_DEVICE void Prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

// Gives the same word. The compiler would otherwise spare a register, and work it out again at every use, inner loops
// included. All lanes of the warp take part.
J2K_DEVICE uint32_t HeldInRegister(uint32_t word) {
#ifdef __CUDA_ARCH__
  return __shfl_sync(kAllLanes, word, static_cast<int>(threadIdx.x));
#else
  return word;
#endif
}

// The same for a pointer to shared memory.
template <class T>
J2K_DEVICE T* HeldInRegister(T* shared) {
#ifdef __CUDA_ARCH__
  const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(shared));
  return static_cast<T*>(__cvta_shared_to_generic(HeldInRegister(address)));
#else
  return shared;
#endif
}

}  // namespace j2k::kernels
