// The tables from which a device makes the jobs of a tile's code-blocks: a template, which all tiles with the same
// headers share, and the tile's own index, which its packet headers fill. This too is compiled for the device.
#pragma once

#include <cstdint>

#include "src/base/host_device.h"
#include "src/jobs/warps.h"

namespace j2k {

enum class BlockState : uint8_t {
  kAbsent,
  kOpen,  // Included, in a tile-component that allows HT, and with no bytes so far.
  kHt,
  kClassic,
};

// What the packet headers so far have said of a code-block. Zeros are a block of which they have said nothing.
struct alignas(8) BlockHeader {
  uint16_t passes = 0;
  uint16_t least_layer = 0;  // What its first layer is known to be at least.
  uint8_t zero_planes = 0;
  uint8_t length_bits = 0;
  BlockState state = BlockState::kAbsent;
  uint8_t unused = 0;
};

// A value of a tag tree that is being read. Zeros are one of which nothing is known.
struct alignas(4) Tag {
  uint16_t least;  // What the value is known to be at least.
  uint16_t exact;
};

// A node above the leaves of a band's two tag trees.
struct alignas(8) TagNode {
  Tag layer;
  Tag zero_planes;
};

// It takes the place of a TagNode in a tile with one layer, and serves each row of its level in turn. What it says
// holds until the row of blocks that it names.
struct alignas(8) RowNode {
  uint16_t absent_until;  // Only the leaves' parents have this and the next: an absent square of blocks begins here.
  uint16_t absent_side;
  uint16_t known_until;
  uint16_t zero_planes;
};
static_assert(sizeof(RowNode) == sizeof(TagNode));

// The bytes from `begin` up to `end`, counted from a tile's first.
struct alignas(8) TileRange {
  uint32_t begin;
  uint32_t end;
};

// The bytes that a packet has of a block, counted from the packet's body.
struct alignas(8) Contribution {
  uint32_t offset;
  uint32_t length;
};

struct PacketId {
  uint32_t precinct;
  uint32_t layer;
};

// A table that lies behind the head of a template.
template <class T>
struct TemplateTable {
  uint32_t offset = 0;  // From the head.
  uint32_t count = 0;

  [[nodiscard]] J2K_HOST_DEVICE const T* In(const void* head) const {
    return reinterpret_cast<const T*>(static_cast<const uint8_t*>(head) + offset);
  }
};

// The code-blocks that a precinct has in a subband, of which there is at least one.
struct TemplateBand {
  static constexpr uint32_t kNoView = UINT32_MAX;

  // What their jobs share. `out` is that of the first, in the tile's scratch memory, and the sides are a whole cell's.
  BlockJob shared;
  uint32_t first_block;  // In the tile.
  uint32_t first_node;
  uint32_t precinct;
  uint32_t subband;  // Its number in the tile, where each resolution takes three.
  // The first band of a subband has the offset of its BandView from the tile's first SynthesisComponent.
  uint32_t view;
  uint32_t slot;  // Transcoding: the offset of the first block's slot from the tile's first, and the size of each.
  uint32_t slot_size;
  uint32_t x0;  // Of its first coefficient, in the subband's coordinates.
  uint32_t y0;
  uint16_t component;
  uint16_t across;
  uint16_t down;
  uint16_t first_width;  // The first and last columns and rows may be smaller than a cell.
  uint16_t last_width;
  uint16_t first_height;
  uint16_t last_height;
  uint8_t planes;  // Of the subband, with its ROI shift.
  uint8_t resolution;
};

struct TemplatePrecinct {
  uint32_t first_band;
  uint8_t bands;
  uint8_t block_style;
};

struct TemplateComponent;
struct TemplateLevel;

// The classic blocks of a tile that has a template have one segment, and its HT blocks one layer.
struct alignas(16) TileTemplate {
  TemplateTable<PacketId> packets;  // All of them, in order.
  TemplateTable<TemplatePrecinct> precincts;
  TemplateTable<TemplateBand> bands;  // In the order of their blocks.
  uint32_t blocks = 0;
  uint32_t subbands = 0;
  uint32_t nodes = 0;
  uint32_t layers = 0;
  // So many Contributions a block has: one for each layer, or with HT one for the cleanup and one for the refinement.
  uint32_t contributions = 0;
  // Only a template for windows has these; see window_jobs.h.
  TemplateTable<TemplateComponent> components{};
  TemplateTable<TemplateLevel> levels{};
  TemplateTable<SynthesisComponent> level_components{};
};

// Finds the parts of a tile's index, which begins as zeros.
struct BlockIndex {
  // Gives the index's size without the tag trees, which only the parser needs.
  static constexpr uint64_t Bytes(const TileTemplate& t) {
    return 8 * (uint64_t{t.blocks} * (1 + t.contributions) + (t.packets.count + uint64_t{t.subbands} + 2) / 2);
  }

  J2K_HOST_DEVICE BlockIndex(const TileTemplate& t, void* memory)
      : blocks(static_cast<BlockHeader*>(memory)),
        contributions(reinterpret_cast<Contribution*>(blocks + t.blocks)),
        bodies(reinterpret_cast<uint32_t*>(contributions + size_t{t.blocks} * t.contributions)),
        has_data(bodies + t.packets.count),
        joined_bytes(has_data + t.subbands) {}

  BlockHeader* blocks;
  Contribution* contributions;  // By block.
  uint32_t* bodies;             // Where each packet's body begins, by precinct and then layer.
  uint32_t* has_data;           // Not 0 for a subband in which some block has a contribution.
  uint32_t* joined_bytes;       // How many of the tile's `joined` bytes have been given to blocks.
};

// What has been found in a tile. The host reads any tile with a flag again, to learn what to tell the caller.
struct alignas(16) TileResult {
  static constexpr uint32_t kIrregular = 1;             // Something calls for a warning, or may.
  static constexpr uint32_t kFailed = 2;                // Its request fails.
  static constexpr uint32_t kUnreadable = 4 | kFailed;  // Its index is of no use, so it gets no block jobs.
  static constexpr uint32_t kWrongPlt = 8;              // This is cleared when the packets are read in sequence.

  uint32_t flags = 0;
  uint32_t jobs = 0;            // Of blocks that have something to decode.
  unsigned long long work = 0;  // As for Limits::max_work. NOLINT(google-runtime-int): what CUDA adds to.
};

// One tile. All but `pattern` and the counts are offsets.
struct alignas(16) TileJob {
  uint64_t pattern;  // The address of its TileTemplate.
  uint32_t data;
  uint32_t parts;  // TileRange[part_count]: the packets of each tile-part, which are never empty.
  uint32_t part_count;
  // TileRange[packets], by precinct and then layer, if PLT gives them. Its precincts are then read side by side.
  uint32_t packets;
  uint32_t index;
  uint32_t nodes;  // TagNode[], zeros at first. It is 0 if the host has filled the index.
  uint32_t scratch;
  uint32_t joined;  // With several layers: room for all of the tile's bytes.
  uint32_t components;
  uint32_t slots;       // Transcoding only, as is the next.
  uint32_t first_band;  // The index of the BandCoding for blocks with no bit-planes.
  // These count over the wave. A slice is kWarpSize blocks.
  uint32_t first_block;
  uint32_t first_slice;
  uint32_t first_precinct;  // Only tiles with `packets` count.
};

// On the device, blocks share a bundle if they have the same coder and size of coefficients, and their sides round up
// to the same powers of two. Classic blocks have the lower classes, and larger blocks come first.
inline constexpr uint32_t kDecodeClasses = 3 * 9 * 9;
J2K_HOST_DEVICE uint32_t ClassOf(const BlockJob& job) {
  const uint32_t coder = (job.style & style::kHt) == 0 ? 0 : (IsNarrow(job.format) ? 2 : 1);
  return coder * 81 + SizeClass(job.width, job.height);
}

// The blocks of a class, and the bundles that they would fill if all had data.
struct DecodeClass {
  Bundle first;  // The others follow it in the order and in scratch memory.
  uint32_t first_bundle;
  uint32_t bundles;
  uint32_t number;
};

// The device sorts the blocks of each class into this many bins, by their passes and bytes or by their places.
inline constexpr uint32_t kPassBins = 64;
inline constexpr uint32_t kLengthBins = 128;
inline constexpr uint32_t kDecodeBins = kPassBins * kLengthBins;

}  // namespace j2k
