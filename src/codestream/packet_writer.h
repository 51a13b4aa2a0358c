// Writes packet headers (T.800 B.10, T.814 annex B).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "j2k/encode.hpp"
#include "src/tables/classic_contexts.h"

namespace j2k {

// A coded block, as packets see it. An HT block has one set, which is never cut.
struct BlockCode {
  const uint16_t* ends = nullptr;  // Its size after each pass. Null if it is never cut, and is HT or one segment.
  uint32_t job = 0;                // For the caller to find its bytes by.
  uint32_t size = 0;
  uint16_t cleanup = 0;  // HT: the size of its first segment.
  uint8_t zero_planes = 0;
  uint8_t passes = 0;
  uint8_t style = 0;

  [[nodiscard]] uint32_t SizeAfter(uint32_t count) const {
    if (count == 0) return 0;
    if (ends != nullptr) return ends[count - 1];
    return count == passes ? size : cleanup;
  }
  // Where the segment that has pass `first` ends, or `end` if that comes sooner.
  [[nodiscard]] uint32_t SegmentEnd(uint32_t first, uint32_t end) const {
    if ((style & style::kHt) != 0) return first == 0 ? 1 : end;
    uint32_t next = HasSeveralSegments(style) ? first + 1 : end;
    while (next < end && !StartsSegment(style, next)) ++next;
    return next;
  }
};

// Blocks, with the passes that each has by the end of each layer.
struct LayeredBlocks {
  std::span<const BlockCode> codes;
  const uint8_t* cuts = nullptr;  // By block and then layer. Null for one layer with all passes.
  uint32_t layers = 1;

  [[nodiscard]] uint32_t PassesBy(size_t block, uint32_t layer) const {
    return cuts != nullptr ? cuts[block * layers + layer] : codes[block].passes;
  }
  [[nodiscard]] uint32_t PassesBefore(size_t block, uint32_t layer) const {
    return layer != 0 ? PassesBy(block, layer - 1) : 0;
  }
};

class PacketWriter {
 public:
  // Both must outlive it.
  PacketWriter(const LayeredBlocks& blocks, std::vector<uint8_t>& out) : blocks_(blocks), out_(out) {}

  // The precinct has so many blocks across and down each subband. They begin at `first`, and go row by row.
  void StartPrecinct(size_t first, std::span<const Size> bands);
  // Writes the header of the precinct's next layer, and gives the size of its body.
  uint64_t WriteLayer(uint32_t layer);

 private:
  class LayerWriter;

  // Of the inclusion tree, or the zero bit-plane tree. No field is a uint8_t, since a store to one might change
  // anything that is held in a register.
  struct Tag {
    uint16_t value = UINT8_MAX;
    uint16_t least = 0;  // What a reader knows it to be at least.
    bool exact = false;
  };

  struct Node {
    Tag layer;
    Tag zero_planes;
    uint32_t length_bits = 3;  // Of a leaf: its block's Lblock.
  };

  const LayeredBlocks& blocks_;
  std::vector<uint8_t>& out_;
  size_t first_ = 0;
  size_t end_ = 0;
  std::span<const Size> bands_;
  absl::InlinedVector<Node, 64> nodes_;  // It never shrinks.
};

}  // namespace j2k
