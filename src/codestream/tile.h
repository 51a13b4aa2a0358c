// One tile: its headers, and as many of its packets as have been asked for.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "src/base/byte_writer.h"
#include "src/codestream/main_header.h"
#include "src/codestream/packets.h"
#include "src/codestream/progression.h"
#include "src/codestream/tile_bytes.h"
#include "src/codestream/tile_index.h"
#include "src/codestream/tile_layout.h"

namespace j2k {

// Fetching so many bytes takes less time than another request for some of them would.
inline constexpr uint64_t kLargestPrefetchedTile = 64 << 10;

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

  // Adds the ranges to prefetch for a remote tile that has these parts: all of a small one, and else their headers.
  static void ListFirstReads(std::span<const TilePart> parts, std::vector<FileRange>& ranges);

  // Parses the selected packets, unless an earlier call has. If some are missing or damaged, the rest stay usable.
  // The status and the warnings do not depend on earlier calls. Up to `most_held` bytes of a remote tile are fetched
  // whole and kept.
  Status Read(const PacketSelection& selection, uint64_t most_held = kLeastHeldTileBytes);

  // Whether Open failed because the index came from a TLM that is wrong, or may be.
  [[nodiscard]] bool doubts_tlm() const { return doubts_tlm_; }
  [[nodiscard]] const TileCoding& coding() const { return own_coding_ ? *own_coding_ : header_->coding; }
  [[nodiscard]] const TileLayout& layout() const { return layout_; }
  // Ends early if the tile's bytes cannot hold all of its packets.
  [[nodiscard]] std::span<const PacketId> order() const { return order_.packets(); }
  [[nodiscard]] const PacketReader& packets() const { return packets_; }
  // Gives the bytes of the packets' chunks.
  [[nodiscard]] TileBytes& bytes() { return bytes_; }
  // The whole COM segments of its tile-part headers, one after another.
  [[nodiscard]] Bytes comments() const { return comments_; }
  // Those of Open, and of the last Read.
  [[nodiscard]] const Warnings& warnings() const { return warnings_; }
  // Whether another codestream has been found after the last packet, in the tile's own bytes.
  [[nodiscard]] bool has_later_codestream() const { return sequence_.surplus == Surplus::kCodestream; }
  [[nodiscard]] size_t memory() const;

 private:
  class HeaderReader;

  // What lies in a tile-part after the packets that have been read. Zeros are padding, and count as nothing.
  enum class Surplus : uint8_t { kNone, kData, kCodestream };

  // How far reading in sequence has come.
  struct Sequence {
    size_t next_packet = 0;
    size_t next_body = 0;
    FileRange body{};          // The rest of the tile-part in hand.
    size_t packed_offset = 0;  // In the packed headers.
    bool exhausted = false;
    Status damage{};  // What stopped it, unless the encoder left the remaining packets out.
    Surplus surplus = Surplus::kNone;
  };

  // Where a selection lies in the order of the packets.
  struct Reach {
    size_t end;     // Past the last of its packets.
    bool complete;  // Progression changes may leave packets out.
  };

  [[nodiscard]] bool Selects(const PacketSelection& selection, PacketId packet) const;
  [[nodiscard]] Reach ReachOf(const PacketSelection& selection) const;
  void ForgetPackets();
  // These fail only if the source does. A flaw in the data goes to `sequence_`.
  Status ReadUpTo(const PacketSelection& selection, size_t end);
  Result<bool> ReadThroughPlt(const PacketSelection& selection, size_t end);
  Status ReadInSequence(size_t end);
  Status ReadFromBody(size_t end);
  Result<Surplus> FindSurplus();
  Status JudgeSequence(size_t end);

  const MainHeader* header_ = nullptr;
  const Limits* limits_ = nullptr;
  std::optional<TileCoding> own_coding_;  // With only its own volumes.
  TileLayout layout_;
  PacketOrder order_;
  PacketReader packets_;
  Warnings warnings_;
  size_t header_warnings_ = 0;  // How many of them come from Open.
  TileBytes bytes_;
  uint64_t most_held_ = 0;

  std::vector<FileRange> bodies_;         // The packets of each tile-part.
  std::vector<FileRange> packet_ranges_;  // From PLT; empty if the packets are to be read in sequence.
  bool has_packed_headers_ = false;
  std::vector<uint8_t> packed_headers_;
  WrittenBytes comments_;
  bool doubts_tlm_ = false;
  Status shortfall_;  // Why packets would be missing, if the headers give a reason.

  Sequence sequence_;
  bool plt_is_wrong_ = false;  // For the last Read.
  bool interrupted_ = false;   // The source or the heap failed in the last Read, perhaps in the middle of a packet.
};

}  // namespace j2k
