// Writes the headers of a plan's packets and tile-parts, and puts them together with the blocks.
#pragma once

#include "src/codestream/main_header.h"
#include "src/codestream/packet_writer.h"
#include "src/encode/encode_item.h"
#include "src/encode/packet_plan.h"

namespace j2k {

// The optional markers around packets.
struct PacketMarkers {
  bool sop = false;
  bool eph = false;
  bool plt = false;
};

class TilePartWriter {
 public:
  // `plan` must outlive it.
  TilePartWriter(const PacketPlan& plan, PacketMarkers markers) : plan_(plan), markers_(markers) {}

  // Replaces what an earlier call wrote. What `blocks` points to must last until Assemble.
  Status Write(const LayeredBlocks& blocks);

  [[nodiscard]] std::span<const TilePartLength> lengths() const { return part_lengths_; }
  [[nodiscard]] uint64_t size() const { return size_; }

  // The tile-parts, between `start` and `end`.
  [[nodiscard]] Assembly Assemble(const EncodeTables& tables, Bytes start, Bytes end) const;

 private:
  [[nodiscard]] size_t IndexOf(PacketId packet) const {
    return size_t{packet.precinct} * blocks_.layers + packet.layer;
  }

  const PacketPlan& plan_;
  PacketMarkers markers_;
  LayeredBlocks blocks_;
  // By precinct and then layer. The starts have one more for the end.
  std::vector<uint8_t> packet_headers_;
  absl::InlinedVector<size_t, 32> packet_starts_;
  absl::InlinedVector<uint32_t, 32> packet_lengths_;
  std::vector<uint8_t> part_headers_;
  absl::InlinedVector<size_t, 8> part_starts_;
  absl::InlinedVector<TilePartLength, 8> part_lengths_;
  uint64_t size_ = 0;
};

// What the packets say of a job's block, if its subband has `planes` above the job's bit-plane 0.
// Inline, so that it is built in its place.
inline BlockCode CodeOf(const EncodeTables& tables, const CodedBlocks& coded, uint32_t job, uint32_t planes) {
  const EncodeJob& own = tables.blocks[job];
  const CodedBlock& block = coded.blocks[job];
  if (tables.classic) {
    return {.ends = own.listed ? coded.ListOf(own).ends : nullptr,
            .job = job,
            .size = block.front,
            .zero_planes = static_cast<uint8_t>(planes - block.planes),
            .passes = static_cast<uint8_t>(PassesOf(own, block.planes)),
            .style = own.style};
  }
  if (block.back == 0) return {};
  const bool refined = block.refinement != 0;
  return {.job = job,
          .size = uint32_t{block.front} + block.back + block.refinement,
          .cleanup = static_cast<uint16_t>(block.front + block.back),
          .zero_planes = static_cast<uint8_t>(planes - (refined ? 2 : 1)),
          .passes = static_cast<uint8_t>(refined ? std::min(own.last_passes + 1, 3) : 1),
          .style = style::kHt};
}

}  // namespace j2k
