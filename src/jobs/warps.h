// How jobs are dealt to warps, and the scratch memory that this takes. The planner and the kernels share it.
#pragma once

#include <cstdint>

#include "src/jobs/classic_groups.h"
#include "src/jobs/jobs.h"

namespace j2k {

inline constexpr uint32_t kWarpSize = 32;

enum class BundleKind : uint8_t {
  kClassic,
  kHtPlain,
  kHtGeneral,  // Has refinement passes or an ROI shift, or is wider than kWidestPlainHt.
  kHtWide,     // These two have wide coefficients, and only blocks to decode are of them.
  kClassicWide,
};
inline constexpr uint32_t kBundleKinds = 5;
inline constexpr uint32_t kWidestPlainHt = 4 * kWarpSize;

// The device sorts no wide blocks.
constexpr BundleKind KindUnlessWide(const BlockJob& job) {
  if ((job.style & style::kHt) == 0) return BundleKind::kClassic;
  const bool plain = job.passes == 1 && !MaySaturate(job) && job.width <= kWidestPlainHt;
  return plain ? BundleKind::kHtPlain : BundleKind::kHtGeneral;
}

constexpr BundleKind KindOf(const BlockJob& job) {
  if (!IsWide(job.format)) return KindUnlessWide(job);
  return (job.style & style::kHt) != 0 ? BundleKind::kHtWide : BundleKind::kClassicWide;
}
constexpr bool IsClassic(BundleKind kind) { return kind == BundleKind::kClassic || kind == BundleKind::kClassicWide; }

// Up to 32 code-blocks of one kind, and of like size and cost, that the lanes of a warp decode side by side.
// The blocks of an HT bundle also have coefficients of one size.
struct alignas(16) Bundle {
  uint32_t first;    // Index into the wave's table of block numbers.
  uint32_t scratch;  // Offset.
  uint16_t width;    // The largest of its blocks'.
  uint16_t height;
  uint8_t count;
  uint8_t planes;  // Classic: the most bit-planes that one of its blocks has passes in.
  BundleKind kind;
  uint8_t cost;  // A logarithm of the work, so that the longest bundles can start first.
};

// Blocks whose sides round up to the same powers of two may share a bundle. Of the 81 classes, the lower have the
// larger blocks.
J2K_HOST_DEVICE uint32_t SizeClass(uint32_t width, uint32_t height) {
  const auto halvings = [](uint32_t side) { return 9 - TopBit((side - 1) | 3); };
  return halvings(width) * 9 + halvings(height);
}

// A classic block with so many passes has this many bit-planes in its GroupStore.
constexpr uint32_t ClassicPlanes(uint32_t passes) { return (passes + 4) / 3; }

// The classic blocks of a bundle interleave their groups in its scratch memory, each at its `slot`.
using BundleGroups = GroupStore<kWarpSize>;
J2K_HOST_DEVICE BundleGroups GroupsOf(uint8_t* arena, const Bundle& bundle, uint32_t slot) {
  return {arena, bundle.scratch + 4 * slot, bundle.width, bundle.height};
}

// An HT block has a word for each pair of quads, 4 columns by 2 rows, in rows of whole 16-byte vectors. A general or
// wide one has a second such table. PairTable says how they lie in a bundle's scratch memory.
constexpr uint32_t PairPitch(uint32_t width) { return (width + 15) / 16 * 4; }
constexpr uint32_t PairTableWords(const Bundle& b) { return PairPitch(b.width) * ((b.height + 1U) / 2); }
constexpr uint32_t PairTables(const Bundle& b) { return b.kind >= BundleKind::kHtGeneral ? 2 : 1; }

// The MagSgn kernel gives each pair of quads in a row a lane, up to a whole warp. A bundle then takes as many warps as
// a block takes lanes.
constexpr uint32_t LanesPerHtBlock(uint32_t width) {
  uint32_t lanes = 1;
  while (lanes < kWarpSize && 4 * lanes < width) lanes *= 2;
  return lanes;
}

constexpr uint32_t ScratchBytes(const Bundle& b) {
  if (!IsClassic(b.kind)) return 4 * b.count * PairTables(b) * PairTableWords(b);
  return BundleGroups::Bytes(b.width, b.height, b.planes);
}

// A lane of the wavelet takes a cell: 4 columns of one segment. Each segment has a spare cell at either end, to feed
// the filter; the cells of all segments are lined up, and consecutive warps overlap by two of them.
inline constexpr uint32_t kCellWidth = 4;
inline constexpr uint32_t kCellsPerWarp = kWarpSize - 2;

constexpr uint32_t CellsPerSegment(const WaveletJob& job) {
  return (job.window_x1 - (job.window_x0 & ~1U) + kCellWidth - 1) / kCellWidth + 2;
}
constexpr uint32_t RowPairs(const WaveletJob& job) { return (job.window_y1 + 1) / 2 - job.window_y0 / 2; }
constexpr uint32_t Segments(const WaveletJob& job) {
  return (RowPairs(job) + job.segment_pairs - 1) / job.segment_pairs;
}
constexpr uint32_t WaveletWarps(const WaveletJob& job) {
  return (Segments(job) * CellsPerSegment(job) - 2 + kCellsPerWarp - 1) / kCellsPerWarp;
}

}  // namespace j2k
