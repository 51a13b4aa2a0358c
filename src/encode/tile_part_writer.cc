#include "src/encode/tile_part_writer.h"

#include "absl/functional/function_ref.h"
#include "src/base/clones.h"
#include "src/codestream/marker_writer.h"
#include "src/codestream/markers.h"

namespace j2k {
namespace {

// The writer adds bytes in many places, and only this one grows the vector.
struct HeaderOutput {
  // NOLINTNEXTLINE(readability-identifier-naming): as a vector's.
  [[gnu::noinline]] void push_back(uint8_t byte) { bytes.push_back(byte); }

  std::vector<uint8_t>& bytes;
};

// Appends the headers of a precinct's packets, and gives the size of each one's body.
J2K_CLONED void WritePrecinct(const LayeredBlocks& blocks, const PacketPlan::Precinct& precinct,
                              PrecinctWriter::Node* nodes, HeaderOutput out,
                              absl::FunctionRef<void(uint64_t)> end_packet) {
  const auto write = [&](const LayeredBlocks& own) {
    const PrecinctWriter writer(own, precinct.first_block, precinct.bands, nodes);
    for (uint32_t layer = 0; layer < own.layers; ++layer) end_packet(writer.WriteLayer(layer, out));
  };
  // Most files have one layer with all passes, and for those the compiler folds the layers away.
  blocks.cuts == nullptr ? write({blocks.codes}) : write(blocks);
}

}  // namespace

Status TilePartWriter::Write(const LayeredBlocks& blocks) {
  blocks_ = blocks;
  packet_headers_.clear();
  packet_headers_.reserve(size_t{4} * plan_.block_count() + plan_.packets.size());
  packet_starts_.assign(1, 0);
  packet_lengths_.clear();
  absl::InlinedVector<PrecinctWriter::Node, 96> nodes;
  for (const PacketPlan::Precinct& precinct : plan_.precincts) {
    nodes.resize(std::max(nodes.size(), PrecinctWriter::MostNodes(precinct.end_block - precinct.first_block)));
    WritePrecinct(blocks_, precinct, nodes.data(), {packet_headers_}, [&](uint64_t body) {
      if (markers_.eph) packet_headers_.insert(packet_headers_.end(), {0xFF, marker::kEph & 0xFF});
      packet_lengths_.push_back((markers_.sop ? kSopSize : 0) + packet_headers_.size() - packet_starts_.back() + body);
      packet_starts_.push_back(packet_headers_.size());
    });
  }
  return WritePartHeaders();
}

// With one layer, a plan has its precincts in the order of their packets.
Status TilePartWriter::Take(std::span<const uint32_t> packets) {
  blocks_ = {};
  packet_lengths_.assign(packets.begin(), packets.end());
  return WritePartHeaders();
}

Status TilePartWriter::WritePartHeaders() {
  part_headers_.clear();
  part_headers_.reserve(16 * plan_.parts.size());
  part_starts_.assign(1, 0);
  part_lengths_.clear();
  size_ = 0;
  absl::InlinedVector<uint32_t, 32> listed;
  const PacketId* packet = plan_.packets.data();
  for (const PacketPlan::Part& part : plan_.parts) {
    if (markers_.plt && part.packets > kMostPltEntries)
      return InvalidArgument("PLT can list at most ", kMostPltEntries, " packets of a tile-part");
    uint64_t body = 0;
    listed.clear();
    for (const PacketId* end = packet + part.packets; packet != end; ++packet) {
      body += packet_lengths_[IndexOf(*packet)];
      if (markers_.plt) listed.push_back(static_cast<uint32_t>(packet_lengths_[IndexOf(*packet)]));
    }
    const uint64_t length =
        WriteTilePartHeader(part.tile, part.index, part.count, part.segments, body, listed, part_headers_);
    if (length > UINT32_MAX) return Unsupported("a tile-part of more than 4 GiB; such a picture needs tiles");
    part_starts_.push_back(part_headers_.size());
    part_lengths_.push_back({part.tile, static_cast<uint32_t>(length)});
    size_ += length;
  }
  return {};
}

}  // namespace j2k
