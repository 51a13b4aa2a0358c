// One tile: its headers, and as many of its packets as have been asked for.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "src/codestream/main_header.h"
#include "src/codestream/packets.h"
#include "src/codestream/progression.h"
#include "src/codestream/tile_index.h"
#include "src/codestream/tile_layout.h"

namespace j2k {

// The packets that a request needs.
struct PacketSelection {
  std::span<const Rect> precincts;  // Their indices, for each of TileLayout::resolutions.
  uint32_t layers = 0;              // At most the tile's.
};

class Tile {
 public:
  Tile() = default;
  Tile(const Tile&) = delete;
  Tile& operator=(const Tile&) = delete;
  ~Tile() = default;

  // Reads the headers of the tile's parts, replacing whatever tile this was. The arguments but for `index` must outlive
  // the reading. With `use_plt`, packets are later reached through PLT where the tile has it.
  Status Open(const Source& source, const MainHeader& header, const TileIndex& index, uint32_t number,
              const Limits& limits, bool use_plt);

  // Parses the selected packets, unless an earlier call has. If some are missing or damaged, the rest stay usable.
  Status Read(const PacketSelection& selection);

  // Whether Open failed because the index came from a TLM that is wrong, or may be.
  [[nodiscard]] bool doubts_tlm() const { return doubts_tlm_; }
  [[nodiscard]] const TileCoding& coding() const { return own_coding_ ? *own_coding_ : header_->coding; }
  [[nodiscard]] const TileLayout& layout() const { return layout_; }
  // Ends early if the tile's bytes cannot hold all of its packets.
  [[nodiscard]] std::span<const PacketId> order() const { return order_.packets(); }
  // Its chunks point into the source, or into this tile, where they stay until the next Open.
  [[nodiscard]] const PacketReader& packets() const { return packets_; }
  [[nodiscard]] const Warnings& warnings() const { return warnings_; }
  [[nodiscard]] size_t memory() const;

 private:
  class HeaderReader;

  // The packets of one tile-part.
  struct Body {
    uint64_t begin;
    uint64_t end;
  };

  struct PacketRange {
    uint64_t begin;
    uint64_t end;
  };

  // Where a selection lies in the order of the packets.
  struct Reach {
    size_t end;     // Past the last of its packets.
    bool complete;  // Progression changes may leave packets out.
  };

  [[nodiscard]] bool Selects(const PacketSelection& selection, PacketId packet) const;
  [[nodiscard]] Reach ReachOf(const PacketSelection& selection) const;
  Status ReadUpTo(const PacketSelection& selection, size_t end);
  Result<bool> ReadThroughPlt(const PacketSelection& selection, size_t end);
  Status ReadInSequence(size_t end);
  Status ReadNextPacket();
  Status ExplainMissingPackets();
  [[nodiscard]] bool HasUnreadData() const;

  const Source* source_ = nullptr;
  const MainHeader* header_ = nullptr;
  const Limits* limits_ = nullptr;
  std::optional<TileCoding> own_coding_;  // With only its own volumes.
  TileLayout layout_;
  PacketOrder order_;
  PacketReader packets_;
  Warnings warnings_;
  FetchedBytes fetched_;

  std::vector<Body> bodies_;
  std::vector<PacketRange> packet_ranges_;  // From PLT; empty if the packets are to be read in sequence.
  bool has_packed_headers_ = false;
  std::vector<uint8_t> packed_headers_;
  bool doubts_tlm_ = false;
  Status shortfall_;  // Why packets would be missing, if the headers give a reason.

  // How far reading in sequence has come.
  size_t next_packet_ = 0;
  size_t next_body_ = 0;
  Bytes body_;
  Bytes packed_rest_;
  bool exhausted_ = false;
  Status damage_;  // What stopped it, unless the encoder left the remaining packets out.
};

}  // namespace j2k
