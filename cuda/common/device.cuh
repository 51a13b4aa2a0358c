// What all kernels share: finding their work, and moving bits.
#pragma once

#include <cstdint>

#include "cuda/common/intrinsics.cuh"
#include "cuda/kernels.h"

namespace j2k::kernels {

J2K_DEVICE uint32_t Lane() { return threadIdx.x % kWarpSize; }
// Counted over the whole launch.
J2K_DEVICE uint32_t Warp() { return blockIdx.x * kWarpsPerBlock + threadIdx.x / kWarpSize; }

J2K_DEVICE Bundle LoadBundle(const BundleParams& p, uint32_t index) { return At<Bundle>(p.arena, p.bundles)[index]; }
J2K_DEVICE uint32_t BlockNumber(const BundleParams& p, const Bundle& bundle, uint32_t slot) {
  return At<uint32_t>(p.arena, p.order)[bundle.first + slot];
}
J2K_DEVICE BlockJob LoadBlock(const BundleParams& p, uint32_t number) {
  return At<BlockJob>(p.arena, p.blocks)[number];
}
// Gives the address that a block's `data` counts from, which is aligned to kStoredAlignment.
J2K_DEVICE const uint8_t* HomeOf(const BundleParams& p, uint32_t number) {
  return p.homes != 0 ? At<const uint8_t*>(p.arena, p.homes)[number] : p.arena;
}
J2K_DEVICE void Report(const BundleParams& p, uint32_t number, BlockFault fault) {
  At<BlockFault>(p.arena, p.results)[number] = fault;
}

// For kernels with a block per lane: which bundle, and which of its blocks, this lane has. The more warps a bundle is
// spread over, the fewer lanes of each work, and the less they wait for each other. False for an idle lane.
J2K_DEVICE bool FindOwnBlock(const BundleParams& p, Bundle& bundle, uint32_t& slot) {
  const uint32_t lanes = kWarpSize / p.warps_per_bundle;
  const uint32_t index = Warp() / p.warps_per_bundle;
  if (index >= p.count || Lane() >= lanes) return false;
  bundle = LoadBundle(p, index);
  slot = Warp() % p.warps_per_bundle * lanes + Lane();
  return slot < bundle.count;
}

// All threads of the block take part.
template <class Table>
J2K_DEVICE const Table& CopyToShared(const Table& from, Table& to) {
  static_assert(alignof(Table) == sizeof(uint4));
  for (uint32_t i = threadIdx.x; i < sizeof(Table) / sizeof(uint4); i += kThreads) {
    reinterpret_cast<uint4*>(&to)[i] = reinterpret_cast<const uint4*>(&from)[i];
  }
  __syncthreads();
  return *HeldInRegister(&to);
}

// Lanes `0` to `lanes - 1` share the work, and this one is `rank`.
J2K_DEVICE void PrefetchRange(const void* begin, uint32_t size, uint32_t rank, uint32_t lanes) {
#pragma unroll 1
  for (uint32_t i = 64 * rank; i < size; i += 64 * lanes) Prefetch(static_cast<const uint8_t*>(begin) + i);
}

// All lanes of the warp take part.
J2K_DEVICE void CopyWithWarp(uint8_t* to, const uint8_t* from, uint32_t size) {
#pragma unroll 4
  for (uint32_t i = Lane(); i < size; i += kWarpSize) to[i] = __ldg(from + i);
}

// `count` may be 0 to 32, or more.
J2K_DEVICE uint32_t LowBits(uint32_t count) { return __funnelshift_lc(~0U, 0U, count); }
J2K_DEVICE uint32_t Byte(uint32_t word, uint32_t n) { return Permute(word, 0, 0x4440 + n); }

// The top bit of each byte that is FF.
J2K_DEVICE uint32_t FullBytes(uint32_t word) { return ((word & 0x7F7F7F7F) + 0x01010101) & word & 0x80808080; }

// In VLC and MagRef, a byte that ends in seven ones, after one above 8F, has a stuffed top bit.
J2K_DEVICE uint32_t BackwardStuffing(uint32_t before, uint32_t word) {
  return before & ((before & 0x70707070) + 0x70707070) & ((word & 0x7F7F7F7F) + 0x01010101) & 0x80808080;
}

// Closes up the bits of `value` that `holes` marks; zeros come in at the top.
J2K_DEVICE uint32_t RemoveBits(uint32_t value, uint32_t holes) {
  while (holes != 0) {
    const uint32_t below = LowBits(TopBit(holes));
    value = Blend(below, value, value >> 1);
    holes &= below;
  }
  return value;
}

// Gives the mask of a group that has so many columns and rows. Both are at least 1, and may exceed what a mask has.
J2K_DEVICE uint32_t StripeMask(uint32_t columns, uint32_t rows) {
  return LowBits(4 * columns) & (LowBits(min(rows, 4U)) * kTopRow);
}

// The neighbours of a sample that come after it in the scan.
J2K_DEVICE uint32_t LaterNeighbours(uint32_t sample) {
  return Permute(0xC0E87432, 0, (sample & 3) | 0x4440) << (sample & ~3U);
}

}  // namespace j2k::kernels
