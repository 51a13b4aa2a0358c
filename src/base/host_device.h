#pragma once

#include <cstdint>

// Marks a function that both the host and the kernels compile.
#ifdef __CUDACC__
#define J2K_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define J2K_HOST_DEVICE __attribute__((always_inline)) inline
#endif

namespace j2k {

// These five need a value that is not 0.
J2K_HOST_DEVICE uint32_t LeadingZeros(uint32_t value) {
#ifdef __CUDA_ARCH__
  uint32_t result;
  asm("bfind.shiftamt.u32 %0, %1;" : "=r"(result) : "r"(value));
  return result;
#else
  return __builtin_clz(value);
#endif
}

J2K_HOST_DEVICE uint32_t TopBit(uint32_t value) {
#ifdef __CUDA_ARCH__
  uint32_t result;
  asm("bfind.u32 %0, %1;" : "=r"(result) : "r"(value));
  return result;
#else
  return 31 - __builtin_clz(value);
#endif
}

J2K_HOST_DEVICE uint32_t LeadingZeros(uint64_t value) {
#ifdef __CUDA_ARCH__
  return __clzll(static_cast<int64_t>(value));
#else
  return __builtin_clzll(value);
#endif
}

J2K_HOST_DEVICE uint32_t TopBit(uint64_t value) { return 63 - LeadingZeros(value); }

J2K_HOST_DEVICE uint32_t TrailingZeros(uint32_t value) {
#ifdef __CUDA_ARCH__
  return LeadingZeros(__brev(value));
#else
  return __builtin_ctz(value);
#endif
}

// Adds `value` to `sum` if `word` has a bit of `mask`, with no branch.
J2K_HOST_DEVICE void AddIfAny(uint32_t word, uint32_t mask, uint32_t value, uint32_t& sum) {
#ifdef __CUDA_ARCH__
  asm("{ .reg .u32 both; .reg .pred any;\n"
      "  and.b32 both, %1, %2;\n"
      "  setp.ne.u32 any, both, 0;\n"
      "  @any add.u32 %0, %0, %3; }"
      : "+r"(sum)
      : "r"(word), "r"(mask), "r"(value));
#else
  sum += static_cast<uint32_t>((word & mask) != 0) * value;
#endif
}

// Gives the same word, but hides it from the device's compiler, which then neither rewrites what follows from it nor
// keeps that in registers through a loop.
template <class T>
J2K_HOST_DEVICE T Opaque(T word) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+r"(word));
#endif
  return word;
}

J2K_HOST_DEVICE float Opaque(float value) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+f"(value));
#endif
  return value;
}

// On a device, asks for a line of global memory to be brought to the multiprocessor.
J2K_HOST_DEVICE void PrefetchNear([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
#endif
}

// Gives what lies `offset` bytes from `start`.
template <class T>
J2K_HOST_DEVICE T* At(void* start, uint32_t offset) {
  return reinterpret_cast<T*>(static_cast<uint8_t*>(start) + offset);
}
template <class T>
J2K_HOST_DEVICE T* At(const void* start, uint32_t offset) {
  return reinterpret_cast<T*>(static_cast<const uint8_t*>(start) + offset);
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
