// Writes the headers of a plan's packets and tile-parts, and puts them together with the blocks.
#pragma once

#include "src/base/byte_writer.h"
#include "src/codestream/main_header.h"
#include "src/codestream/markers.h"
#include "src/coding/packet_writer.h"
#include "src/encode/packet_plan.h"
#include "src/wave/coded_blocks.h"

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

  // Replaces what an earlier call wrote. What `blocks` points to must last until Emit.
  Status Write(const LayeredBlocks& blocks);
  // In place of that, takes the sizes of packets that a device has written.
  Status Take(std::span<const uint32_t> packets);

  [[nodiscard]] std::span<const TilePartLength> lengths() const { return part_lengths_; }
  [[nodiscard]] uint64_t size() const { return size_; }

  [[nodiscard]] size_t header_bytes() const { return part_headers_.size() + packet_headers_.size(); }
  [[nodiscard]] size_t packets() const { return plan_.packets.size(); }

  // Goes through the tile-parts in order. It calls add_bytes(bytes) for headers, and add_block(job, begin, end) for
  // those bytes of a block.
  void Emit(auto add_bytes, auto add_block) const;
  // After Take, it calls add_packet(size) for each packet.
  void EmitTaken(auto add_bytes, auto add_packet) const;

 private:
  static constexpr uint32_t kSopSize = 6;

  Status WritePartHeaders();
  [[nodiscard]] size_t IndexOf(PacketId packet) const {
    return size_t{packet.precinct} * blocks_.layers + packet.layer;
  }

  const PacketPlan& plan_;
  PacketMarkers markers_;
  LayeredBlocks blocks_;
  // By precinct and then layer. The starts have one more for the end.
  std::vector<uint8_t> packet_headers_;
  absl::InlinedVector<size_t, 32> packet_starts_;
  absl::InlinedVector<uint64_t, 32> packet_lengths_;
  WrittenBytes part_headers_;
  absl::InlinedVector<size_t, 8> part_starts_;
  absl::InlinedVector<TilePartLength, 8> part_lengths_;
  uint64_t size_ = 0;
};

void TilePartWriter::Emit(auto add_bytes, auto add_block) const {
  const auto add = [&](Bytes bytes, std::span<const size_t> starts, size_t index) {
    add_bytes(bytes.subspan(starts[index], starts[index + 1] - starts[index]));
  };
  const PacketId* packet = plan_.packets.data();
  uint32_t sequence = 0;
  for (size_t part = 0; part < plan_.parts.size(); ++part) {
    add(part_headers_, part_starts_, part);
    if (plan_.parts[part].index == 0) sequence = 0;
    for (const PacketId* last = packet + plan_.parts[part].packets; packet != last; ++packet, ++sequence) {
      if (markers_.sop) {
        add_bytes(std::array<uint8_t, kSopSize>{0xFF, marker::kSop & 0xFF, 0, 4, static_cast<uint8_t>(sequence >> 8),
                                                static_cast<uint8_t>(sequence)});
      }
      add(packet_headers_, packet_starts_, IndexOf(*packet));
      const PacketPlan::Precinct& precinct = plan_.precincts[packet->precinct];
      for (uint32_t block = precinct.first_block; block < precinct.end_block; ++block) {
        const BlockCode& code = blocks_.codes[block];
        if (code.passes == 0) continue;
        add_block(code.job, code.SizeAfter(blocks_.PassesBefore(block, packet->layer)),
                  code.SizeAfter(blocks_.PassesBy(block, packet->layer)));
      }
    }
  }
}

void TilePartWriter::EmitTaken(auto add_bytes, auto add_packet) const {
  const uint64_t* length = packet_lengths_.data();
  for (size_t part = 0; part < plan_.parts.size(); ++part) {
    add_bytes(std::span(part_headers_).subspan(part_starts_[part], part_starts_[part + 1] - part_starts_[part]));
    for (const uint64_t* end = length + plan_.parts[part].packets; length != end; ++length)
      add_packet(static_cast<uint32_t>(*length));
  }
}

// What the packets say of a job's block, if its subband has `planes` above the job's bit-plane 0.
// It is inline so that the code is built in its place.
inline BlockCode CodeOf(const CodedBlocks& coded, uint32_t job, uint32_t planes) {
  const EncodeJob& own = coded.jobs[job];
  BlockCode code = CodeOf(own, coded.blocks[job], job, planes, coded.classic);
  if (coded.classic && own.listed) code.ends = coded.ListOf(own).ends;
  return code;
}

}  // namespace j2k
