#include "src/encode/tile_part_writer.h"

#include "src/codestream/marker_writer.h"
#include "src/codestream/markers.h"

namespace j2k {
namespace {

constexpr uint32_t kSopSize = 6;

}  // namespace

Status TilePartWriter::Write(const LayeredBlocks& blocks) {
  blocks_ = blocks;
  packet_headers_.clear();
  packet_headers_.reserve(4 * blocks.codes.size() + plan_.packets.size());
  packet_starts_.assign(1, 0);
  packet_lengths_.clear();
  PacketWriter writer(blocks_, packet_headers_);
  for (const PacketPlan::Precinct& precinct : plan_.precincts) {
    writer.StartPrecinct(precinct.first_block, precinct.bands);
    for (uint32_t layer = 0; layer < blocks.layers; ++layer) {
      const uint64_t body = writer.WriteLayer(layer);
      if (markers_.eph) ByteWriter(packet_headers_).U16(marker::kEph);
      packet_lengths_.push_back(
          static_cast<uint32_t>((markers_.sop ? kSopSize : 0) + packet_headers_.size() - packet_starts_.back() + body));
      packet_starts_.push_back(packet_headers_.size());
    }
  }

  part_headers_.clear();
  part_headers_.reserve(16 * plan_.parts.size());
  part_starts_.assign(1, 0);
  part_lengths_.clear();
  size_ = 0;
  std::vector<uint32_t> listed;
  const PacketId* packet = plan_.packets.data();
  for (const PacketPlan::Part& part : plan_.parts) {
    if (markers_.plt && part.packets > kMostPltEntries)
      return InvalidArgument("PLT can list at most ", kMostPltEntries, " packets of a tile-part");
    uint64_t body = 0;
    listed.clear();
    for (const PacketId* end = packet + part.packets; packet != end; ++packet) {
      body += packet_lengths_[IndexOf(*packet)];
      if (markers_.plt) listed.push_back(packet_lengths_[IndexOf(*packet)]);
    }
    const uint64_t length =
        WriteTilePartHeader(part.tile, part.index, part.count, part.segments, body, listed, part_headers_);
    part_starts_.push_back(part_headers_.size());
    part_lengths_.push_back({part.tile, static_cast<uint32_t>(length)});
    size_ += length;
  }
  return {};
}

Assembly TilePartWriter::Assemble(const EncodeTables& tables, Bytes start, Bytes end) const {
  Assembly assembly;
  assembly.Reserve(start.size() + part_headers_.size() + packet_headers_.size() + end.size(),
                   tables.blocks.size() + plan_.packets.size() + 2);
  assembly.AddBytes(start);
  const auto add = [&](const std::vector<uint8_t>& bytes, std::span<const size_t> starts, size_t index) {
    assembly.AddBytes(std::span(bytes).subspan(starts[index], starts[index + 1] - starts[index]));
  };
  const PacketId* packet = plan_.packets.data();
  uint32_t sequence = 0;
  for (size_t part = 0; part < plan_.parts.size(); ++part) {
    add(part_headers_, part_starts_, part);
    if (plan_.parts[part].index == 0) sequence = 0;
    for (const PacketId* last = packet + plan_.parts[part].packets; packet != last; ++packet, ++sequence) {
      if (markers_.sop) {
        assembly.AddBytes(std::array<uint8_t, kSopSize>{
            0xFF, marker::kSop & 0xFF, 0, 4, static_cast<uint8_t>(sequence >> 8), static_cast<uint8_t>(sequence)});
      }
      add(packet_headers_, packet_starts_, IndexOf(*packet));
      const PacketPlan::Precinct& precinct = plan_.precincts[packet->precinct];
      for (uint32_t block = precinct.first_block; block < precinct.end_block; ++block) {
        const BlockCode& code = blocks_.codes[block];
        if (code.passes == 0) continue;
        if (tables.classic) {
          assembly.AddPiece(tables.blocks[code.job], code.SizeAfter(blocks_.PassesBefore(block, packet->layer)),
                            code.SizeAfter(blocks_.PassesBy(block, packet->layer)));
        } else {
          assembly.AddBlock(code.job, code.size);
        }
      }
    }
  }
  assembly.AddBytes(end);
  return assembly;
}

}  // namespace j2k
