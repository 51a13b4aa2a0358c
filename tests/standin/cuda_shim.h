// The part of CUDA C++ that the kernels use, for a host compiler. Included ahead of each kernel source.
#pragma once

#include <bit>
#include <climits>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "tests/standin/lanes.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, bugprone-macro-parentheses): CUDA's names.

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __shared__ static
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

static constexpr const j2k::standin::Index& threadIdx = j2k::standin::position.thread;
static constexpr const j2k::standin::Index& blockIdx = j2k::standin::position.block;
static constexpr const j2k::standin::Index& blockDim = j2k::standin::position.block_size;
static constexpr const j2k::standin::Index& gridDim = j2k::standin::position.grid_size;
inline constexpr int warpSize = j2k::standin::kWarpSize;

// Vectors. Their alignment is CUDA's, so UBSan finds the accesses that would fault on a card.

#define J2K_VECTORS(name, T)                                 \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };         \
  struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; };   \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
J2K_VECTORS(uchar, uint8_t)
J2K_VECTORS(short, int16_t)
J2K_VECTORS(ushort, uint16_t)
J2K_VECTORS(int, int32_t)
J2K_VECTORS(uint, uint32_t)
J2K_VECTORS(float, float)
#undef J2K_VECTORS

// Collectives. All 32 lanes must reach the same one.

#define J2K_COLLECTIVE __attribute__((always_inline)) inline

namespace j2k::standin {

inline void RequireFullMask(unsigned mask) {
  if (mask != UINT_MAX) KernelFault("a collective's mask does not name the whole warp");
}

// The lane that a shuffle reads, as PTX's shfl.sync finds it: from five bits of the operand, and its own if that one
// is out of range.
template <Collective kKind>
uint32_t SourceLane(uint32_t operand, uint32_t width) {
  const uint32_t lane = threadIdx.x % kWarpSize;
  const uint32_t first = lane & ~(width - 1);
  operand %= kWarpSize;
  if constexpr (kKind == Collective::kShuffleUp) return lane >= first + operand ? lane - operand : lane;
  if constexpr (kKind == Collective::kShuffleDown) return lane + operand < first + width ? lane + operand : lane;
  if constexpr (kKind == Collective::kShuffleXor) return (lane ^ operand) < first + width ? lane ^ operand : lane;
  return first | (operand & (width - 1));
}

template <Collective kKind, class T>
J2K_COLLECTIVE auto Shuffle(unsigned mask, T value, uint32_t operand, uint32_t width, int line) {
  RequireFullMask(mask);
  const uint32_t source = SourceLane<kKind>(operand, width);
  if constexpr (sizeof(T) == sizeof(uint64_t)) {
    const auto bits = std::bit_cast<uint64_t>(value);
    const uint64_t low = Meet(kKind, line, static_cast<uint32_t>(bits))[source];
    const uint64_t high = Meet(kKind, line, static_cast<uint32_t>(bits >> 32))[source];
    return std::bit_cast<T>(high << 32 | low);
  } else {
    return std::bit_cast<decltype(+value)>(Meet(kKind, line, std::bit_cast<uint32_t>(+value))[source]);
  }
}

}  // namespace j2k::standin

#define J2K_SHUFFLE(name, kind)                                                                                     \
  template <class T>                                                                                                \
  J2K_COLLECTIVE auto name(unsigned mask, T value, unsigned operand, int width = 32, int line = __builtin_LINE()) { \
    return j2k::standin::Shuffle<j2k::standin::Collective::kind>(mask, value, operand, width, line);                \
  }
J2K_SHUFFLE(__shfl_sync, kShuffle)
J2K_SHUFFLE(__shfl_up_sync, kShuffleUp)
J2K_SHUFFLE(__shfl_down_sync, kShuffleDown)
J2K_SHUFFLE(__shfl_xor_sync, kShuffleXor)
#undef J2K_SHUFFLE

J2K_COLLECTIVE void __syncthreads(int line = __builtin_LINE()) {
  j2k::standin::Meet(j2k::standin::Collective::kBarrier, line);
}

J2K_COLLECTIVE void __syncwarp(unsigned mask = UINT_MAX, int line = __builtin_LINE()) {
  j2k::standin::RequireFullMask(mask);
  j2k::standin::Meet(j2k::standin::Collective::kSyncWarp, line);
}

J2K_COLLECTIVE unsigned __ballot_sync(unsigned mask, bool predicate, int line = __builtin_LINE()) {
  j2k::standin::RequireFullMask(mask);
  const uint32_t own = (predicate ? 1U : 0U) << (threadIdx.x % warpSize);
  return j2k::standin::Union(j2k::standin::Meet(j2k::standin::Collective::kVote, line, own));
}

J2K_COLLECTIVE int __any_sync(unsigned mask, bool predicate, int line = __builtin_LINE()) {
  return __ballot_sync(mask, predicate, line) != 0 ? 1 : 0;
}

J2K_COLLECTIVE int __all_sync(unsigned mask, bool predicate, int line = __builtin_LINE()) {
  return __ballot_sync(mask, predicate, line) == UINT_MAX ? 1 : 0;
}

#undef J2K_COLLECTIVE

// Arithmetic.

// As in CUDA, a signed and an unsigned operand compare as unsigned.
template <class A, class B, class T = decltype(A{} + B{})>
constexpr T min(A a, B b) {
  return static_cast<T>(b) < static_cast<T>(a) ? static_cast<T>(b) : static_cast<T>(a);
}
template <class A, class B, class T = decltype(A{} + B{})>
constexpr T max(A a, B b) {
  return static_cast<T>(a) < static_cast<T>(b) ? static_cast<T>(b) : static_cast<T>(a);
}

inline int __clz(unsigned x) { return std::countl_zero(x); }
inline int __clzll(uint64_t x) { return std::countl_zero(x); }
inline int __ffs(unsigned x) { return x == 0 ? 0 : std::countr_zero(x) + 1; }
inline int __ffsll(uint64_t x) { return x == 0 ? 0 : std::countr_zero(x) + 1; }
inline int __popc(unsigned x) { return std::popcount(x); }
inline int __popcll(uint64_t x) { return std::popcount(x); }
inline int __hadd(int a, int b) { return static_cast<int>((int64_t{a} + b) >> 1); }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t{a} * b >> 32; }

inline unsigned __brev(unsigned x) {
  x = (x & 0x55555555U) << 1 | (x >> 1 & 0x55555555U);
  x = (x & 0x33333333U) << 2 | (x >> 2 & 0x33333333U);
  return __builtin_bswap32((x & 0x0F0F0F0FU) << 4 | (x >> 4 & 0x0F0F0F0FU));
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> (8 * (selector >> (4 * i) & 7)) & 0xFF) << (8 * i);
  return result;
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t{high} << 32 | low) << min(shift, 32) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t{high} << 32 | low) >> min(shift, 32);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift % 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift % 32);
}

inline float __fmaf_rn(float a, float b, float c) { return std::fma(a, b, c); }
inline int __float_as_int(float x) { return std::bit_cast<int>(x); }
inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }
inline float __int_as_float(int x) { return std::bit_cast<float>(x); }
inline float __uint_as_float(unsigned x) { return std::bit_cast<float>(x); }

inline int __float2int_rn(float x) {
  if (std::isnan(x)) return 0;
  if (x >= 0x1p31F) return INT_MAX;
  return x <= -0x1p31F ? INT_MIN : static_cast<int>(std::lrint(x));
}

inline int __float2int_rz(float x) { return __float2int_rn(std::trunc(x)); }

// Memory. One lane runs at a time, so plain accesses are atomic.

template <class T>
T __ldg(const T* address) {
  return *address;
}

#define J2K_ATOMIC(name, updated)                     \
  template <class T>                                  \
  T name(T* address, std::type_identity_t<T> value) { \
    const T old = *address;                           \
    *address = (updated);                             \
    return old;                                       \
  }
J2K_ATOMIC(atomicOr, old | value)
J2K_ATOMIC(atomicAnd, old& value)
J2K_ATOMIC(atomicAdd, old + value)
J2K_ATOMIC(atomicMin, min(old, value))
J2K_ATOMIC(atomicMax, max(old, value))
#undef J2K_ATOMIC

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, bugprone-macro-parentheses)
