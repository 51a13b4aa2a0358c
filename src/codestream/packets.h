// Reads packets (T.800 B.9 and B.10, T.814 annex B), and keeps what they say about each code-block.
#pragma once

#include <cstdint>
#include <vector>

#include "src/base/byte_reader.h"
#include "src/codestream/progression.h"
#include "src/codestream/tile_bytes.h"
#include "src/codestream/tile_layout.h"

namespace j2k {

inline constexpr uint32_t kNoIndex = UINT32_MAX;

// The bytes that one packet adds to one codeword segment.
struct Chunk {
  uint64_t offset;  // In the file.
  uint32_t length;
  uint32_t next;  // The block's next chunk, or kNoIndex.
  uint16_t layer;
  uint16_t first_pass;
  uint16_t passes;
};

struct CodeBlock : BlockHeader {
  uint32_t first_chunk = kNoIndex;  // HT placeholder passes have none.
  uint32_t last_chunk = kNoIndex;
};

class PacketReader {
 public:
  // Forgets all packets, and keeps the memory. `layout` must outlive the reading.
  void Reset(const TileLayout& layout, uint32_t layers, const Limits& limits);

  // Reads a precinct's next packet from the start of `body`, and its header from `packed_headers` if that is not null,
  // and moves both past it. If it is cut, the chunks that are whole are kept. After a failure, read no further packet.
  Status Read(PacketId packet, ByteCursor& body, ByteCursor* packed_headers);

  [[nodiscard]] uint32_t layers_read(uint32_t precinct) const { return precincts_[precinct].layers; }
  // The precinct's blocks, subband by subband and row by row; null if all its packets were empty.
  [[nodiscard]] const CodeBlock* BlocksOf(uint32_t precinct) const {
    const uint32_t first = precincts_[precinct].first_block;
    return first == kNoIndex ? nullptr : blocks_.data() + first;
  }
  // How many of them belong to earlier subbands.
  [[nodiscard]] uint32_t BlocksBefore(uint32_t precinct, Orientation band) const {
    return band <= Orientation::kHL ? 0 : precincts_[precinct].band_ends[static_cast<size_t>(band) - 2];
  }
  [[nodiscard]] size_t block_count() const { return blocks_.size(); }
  [[nodiscard]] const Chunk& chunk(uint32_t index) const { return chunks_[index]; }
  [[nodiscard]] size_t memory() const {
    return blocks_.size() * sizeof(CodeBlock) + chunks_.size() * sizeof(Chunk) + nodes_.size() * sizeof(TagNode) +
           precincts_.size() * sizeof(PrecinctState);
  }

 private:
  struct CursorBits;

  struct PrecinctState {
    uint32_t first_block = kNoIndex;
    uint32_t first_node = 0;
    uint32_t layers = 0;
    std::array<uint32_t, 2> band_ends{};  // Of HL and LH.
  };

  Status ReadHeader(PacketId packet, CursorBits& bits);
  Status AttachBodies(size_t first_chunk, ByteCursor& body);

  const TileLayout* layout_ = nullptr;
  uint64_t max_blocks_ = 0;
  bool only_layer_ = false;
  std::vector<PrecinctState> precincts_;
  std::vector<CodeBlock> blocks_;
  std::vector<TagNode> nodes_;
  std::vector<RowNode> row_nodes_;  // With one layer, these of the band in hand take their place.
  std::vector<Chunk> chunks_;
};

}  // namespace j2k
