// Fills the index of a tile that has a template, from its packet headers. It reads no byte outside the tile-parts, and
// whatever they hold, the index points to none outside them unless the tile is flagged as unreadable.
#pragma once

#include <cstdint>

#include "src/coding/only_layer.h"
#include "src/coding/packet_parser.h"

namespace j2k {

class BlockIndexer {
 public:
  // `index` and `nodes` are zeros.
  J2K_HOST_DEVICE BlockIndexer(const TileTemplate& pattern, const uint8_t* data, const TileRange* parts,
                               uint32_t part_count, void* index, TagNode* nodes)
      : pattern_(pattern), data_(data), parts_(parts), part_count_(part_count), index_(pattern, index), nodes_(nodes) {}

  // Reads all packets in sequence, and gives the flags of a TileResult.
  J2K_HOST_DEVICE uint32_t ReadAll() {
    const PacketId* packets = pattern_.packets.In(&pattern_);
    uint32_t part = 0;
    TileRange rest = parts_[0];
    for (uint32_t i = 0, count = pattern_.packets.count; i < count; ++i) {
      if (rest.begin == rest.end) {
        if (++part == part_count_) return TileResult::kIrregular;
        rest = parts_[part];
      }
      if (!Read(packets[i], rest)) return TileResult::kUnreadable;
    }
    return rest.begin == rest.end ? 0 : TileResult::kIrregular;
  }

  // Reads a precinct's packets, which PLT says lie at `places`, and tells whether they do. Each is read up to the end
  // of its tile-part. So if all are where PLT says, the index is the one that ReadAll would have made.
  J2K_HOST_DEVICE bool ReadPrecinct(uint32_t precinct, const TileRange* places) {
    uint32_t part = 0;
    for (uint32_t layer = 0; layer < pattern_.layers; ++layer) {
      const TileRange place = places[precinct * pattern_.layers + layer];
      while (part + 1 < part_count_ && parts_[part].end <= place.begin) ++part;
      TileRange rest{place.begin, parts_[part].end};
      if (!Read({precinct, layer}, rest) || rest.begin != place.end) return false;
    }
    return true;
  }

  // Counts the contributions so far, and tells whether any is an HT refinement.
  [[nodiscard]] J2K_HOST_DEVICE uint32_t contributions() const { return contributions_; }
  [[nodiscard]] J2K_HOST_DEVICE bool refines() const { return refines_; }

 private:
  static constexpr uint32_t kSopSize = 6;

  // Notes a packet's contributions.
  struct Sink {
    J2K_HOST_DEVICE void Add(uint32_t number, uint32_t first_pass, uint32_t /*passes*/, uint32_t length) {
      const uint32_t refinement = ht && first_pass % 3 != 0 ? 1 : 0;
      first[number * stride + refinement] = {static_cast<uint32_t>(body), length};
      body += length;
      refinements |= refinement;
      ++count;
    }

    Contribution* first;
    uint32_t stride;
    bool ht;
    uint64_t body = 0;
    uint32_t count = 0;
    uint32_t refinements = 0;
  };

  // Passes the marker FF `code`, if it comes next and has all of its bytes.
  J2K_HOST_DEVICE void SkipMarker(TileRange& rest, uint8_t code, uint32_t size) const {
    if (rest.end - rest.begin >= size && data_[rest.begin] == 0xFF && data_[rest.begin + 1] == code) rest.begin += size;
  }

  // Reads the packet that `rest` begins with, and moves past it.
  J2K_HOST_DEVICE bool Read(PacketId packet, TileRange& rest) {
    const TemplatePrecinct precinct = pattern_.precincts.In(&pattern_)[packet.precinct];
    if (pattern_.layers > 1) return Read<false, 0>(packet, precinct, rest);
    return (precinct.block_style & style::kHt) != 0 ? Read<true, style::kHt>(packet, precinct, rest)
                                                    : Read<true, 0>(packet, precinct, rest);
  }

  // Of the styles that a template admits, only the coder changes a header, and HT has one layer.
  template <bool kOnlyLayer, uint8_t kStyle>
  J2K_HOST_DEVICE bool Read(PacketId packet, TemplatePrecinct precinct, TileRange& rest) {
    SkipMarker(rest, 0x91, kSopSize);
    HeaderBits bits({data_ + rest.begin, rest.end - rest.begin}, NoMoreBytes());
    bits.Fill();
    const uint32_t bands = bits.Bit() ? precinct.bands : 0;
    const Sink sink{.first = index_.contributions + packet.layer, .stride = pattern_.contributions, .ht = kStyle != 0};
    PacketParser parser(bits, sink, packet.layer, kStyle);
    for (uint32_t b = 0; b < bands; ++b) {
      const TemplateBand& band = pattern_.bands.In(&pattern_)[precinct.first_band + b];
      const uint32_t before = parser.sink().count;
      TagNode* nodes = nodes_ + band.first_node;
      if constexpr (kOnlyLayer) {
        OnlyLayer(parser, index_.blocks, reinterpret_cast<RowNode*>(nodes))
            .ReadBand(band.across, band.down, band.first_block);
      } else {
        WithShape(band.across, band.down, [&](uint32_t across, uint32_t down) {
          parser.ReadBand(across, down, index_.blocks, band.first_block, nodes);
        });
      }
      if (parser.sink().count != before) index_.has_data[band.subband] = 1;
    }
    if (!parser.may_go_on()) return false;
    rest.begin += parser.bits().Size();
    SkipMarker(rest, 0x92, 2);
    if (parser.sink().body > rest.end - rest.begin) return false;
    index_.bodies[packet.precinct * pattern_.layers + packet.layer] = rest.begin;
    rest.begin += static_cast<uint32_t>(parser.sink().body);
    contributions_ += parser.sink().count;
    refines_ = refines_ || parser.sink().refinements != 0;
    return true;
  }

  const TileTemplate& pattern_;
  const uint8_t* data_;
  const TileRange* parts_;
  uint32_t part_count_;
  BlockIndex index_;
  TagNode* nodes_;
  uint32_t contributions_ = 0;
  bool refines_ = false;
};

}  // namespace j2k
