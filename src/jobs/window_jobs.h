// The tables from which a device decodes a window of a tile that has a template. It then makes the wavelet's jobs too,
// and the host writes only a TileJob and a WindowJob for each tile. This too is compiled for the device.
#pragma once

#include <cstdint>

#include "src/jobs/convert_jobs.h"
#include "src/jobs/tile_jobs.h"

namespace j2k {

// The samples [x0, x1) x [y0, y1).
struct alignas(8) Window {
  uint32_t x0, y0, x1, y1;
};

struct TemplateComponent {
  Window bounds;       // Of the resolution that is delivered. They are empty if the component is not needed.
  uint32_t spacing_x;  // Of that resolution's samples, on the reference grid.
  uint32_t spacing_y;
  uint8_t levels;  // Of the wavelet, up to that resolution.
  uint8_t reach;   // Of its filter, in samples.
};

// A job of the wavelet as it is for the whole tile. Its `first_component` counts in the template's `level_components`,
// and the offsets of both count from the tile's scratch memory.
struct TemplateLevel {
  WaveletJob job;  // If it converts, its `conversion` is room for a PixelStore.
  uint16_t component;
  uint16_t delivery;  // Which of a window's Deliveries a last level has.
  uint8_t step;       // This and the kind are as in WaveletKey.
  WaveletKind kind;
  bool converts;
};

// Where a last level puts the first sample of the piece's window.
struct Delivery {
  Target targets[3];
  PixelStore store;
};

// Where the tiles that share a template have their jobs of one TemplateLevel, side by side.
struct LevelPlace {
  uint32_t jobs;          // Offset of the first tile's WaveletJob.
  uint32_t first_slices;  // Offset of its entry in that table.
  uint32_t first_slice;
  uint32_t slices;  // Each tile has as many as its whole level takes. Those that its window leaves idle end at once.
  uint32_t segment_pairs;
};

// What a wave of windows has beside each TileJob.
struct alignas(16) WindowJob {
  // The address of the tile's bytes if they are resident, or else 0.
  uint64_t stored;
  uint64_t stored_index;  // The address of its StoredBlocks, or 0 if its packet headers are to be read.
  uint64_t displacement;  // It is added to the addresses of the Deliveries.
  uint32_t origin_x;      // Where the tile's reference grid begins on the picture's, a multiple of each spacing.
  uint32_t origin_y;
  uint32_t windows;     // Offset of a Window for each component, in the picture's coordinates.
  uint32_t deliveries;  // Offset.
  uint32_t places;      // Offset of a LevelPlace for each TemplateLevel.
  uint32_t rank;        // Among the tiles that have those places.
};

// Resident bytes are read in aligned vectors of this size. Each picture of a store ends with kDataPadding.
inline constexpr uint32_t kStoredAlignment = 16;

// What the packet headers of a resident tile with one layer say of a block, in a third of the memory of a BlockIndex.
// The tile's are followed by a byte for each subband, which is not 0 if that has data. From the lowest bit on:
//   28  the offset of the block's bytes from the tile's
//   16  the length of its first contribution
//    7  its zero bit-planes, with those that an HT block's placeholder passes stand for
//   13  classic: its passes. HT: 2 bits for the passes of its last set, and 11 for the length of its refinement.
// Zeros are a block with no data.
struct StoredBlock {
  static constexpr uint64_t IndexBytes(const TileTemplate& t) {
    return (8 * uint64_t{t.blocks} + t.subbands + kStoredAlignment - 1) / kStoredAlignment * kStoredAlignment;
  }

  // Gives false if the numbers do not fit.
  constexpr bool Pack(BlockHeader header, uint32_t data, uint32_t first_length, uint32_t refinement_length) {
    bits = 0;
    if (header.state != BlockState::kClassic && header.state != BlockState::kHt) return true;
    const bool ht = header.state == BlockState::kHt;
    const uint32_t earlier_sets = ht ? (header.passes - 1U) / 3 : 0;
    const uint64_t skipped = header.zero_planes + earlier_sets;
    const uint64_t rest = (header.passes - 3 * earlier_sets) | uint64_t{refinement_length} << 2;
    bits = data | uint64_t{first_length} << 28 | skipped << 44 | rest << 51;
    return (data >> 28 | first_length >> 16 | skipped >> 7 | rest >> 13) == 0;
  }

  [[nodiscard]] constexpr uint32_t offset() const { return static_cast<uint32_t>(bits & 0xFFFFFFF); }
  [[nodiscard]] constexpr uint32_t length(bool refinement) const {
    return static_cast<uint32_t>(refinement ? bits >> 53 : bits >> 28 & 0xFFFF);
  }
  [[nodiscard]] constexpr BlockHeader header(bool ht) const {
    const BlockState state = ht ? BlockState::kHt : BlockState::kClassic;
    return {.passes = static_cast<uint16_t>(ht ? bits >> 51 & 3 : bits >> 51),
            .zero_planes = static_cast<uint8_t>(bits >> 44 & 0x7F),
            .state = bits != 0 ? state : BlockState::kAbsent};
  }

  uint64_t bits;
};

}  // namespace j2k
