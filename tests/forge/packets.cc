#include "tests/forge/packets.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <utility>

#include "src/tables/classic_contexts.h"
#include "tests/forge/bit_writers.h"
#include "tests/forge/byte_writer.h"
#include "tests/forge/classic_encoder.h"
#include "tests/forge/ht_encoder.h"
#include "tests/forge/transforms.h"

namespace j2k::forge {
namespace {

int BitWidth(uint64_t value) { return static_cast<int>(std::bit_width(value)); }

// B.10.2.
class TagTree {
 public:
  TagTree(size_t across, const std::vector<int>& values) : across_(across) {
    if (values.empty()) return;
    levels_.resize(BitWidth(std::max(across, values.size() / across) - 1) + 1, std::vector<Node>(values.size()));
    for (size_t leaf = 0; leaf < values.size(); ++leaf) {
      for (size_t level = 0; level < levels_.size(); ++level) {
        Ancestor(leaf, level).value = std::min(Ancestor(leaf, level).value, values[leaf]);
      }
    }
  }

  // Tells the leaf's value if it is below `threshold`, and else only that it is not.
  void Encode(HighBitFirstWriter& out, size_t leaf, int threshold) {
    int floor = 0;
    for (size_t level = levels_.size(); level-- > 0;) {
      Node& node = Ancestor(leaf, level);
      node.floor = std::max(node.floor, floor);
      while (node.floor < threshold && !node.told) {
        node.told = node.floor == node.value;
        out.Put(node.told ? 1 : 0);
        if (!node.told) ++node.floor;
      }
      floor = node.floor;
    }
  }

 private:
  struct Node {
    int value = std::numeric_limits<int>::max();
    int floor = 0;  // What the decoder knows the value to be at least.
    bool told = false;
  };

  Node& Ancestor(size_t leaf, size_t level) {
    return levels_[level][(leaf / across_ >> level) * across_ + (leaf % across_ >> level)];
  }

  size_t across_;
  std::vector<std::vector<Node>> levels_;  // From the leaves up.
};

// Table B.4.
void PutPassCount(HighBitFirstWriter& out, uint32_t count) {
  Require(count <= 164, "too many passes for one packet");
  if (count == 1) return out.Put(0);
  if (count == 2) return out.Put(0b10, 2);
  if (count <= 5) return out.Put(0b1100 | (count - 3), 4);
  if (count <= 36) return out.Put(0xFU << 5 | (count - 6), 9);
  out.Put(0x1FFU << 7 | (count - 37), 16);
}

CodedPasses EncodeHtSets(const Block& block, bool causal) {
  CodedPasses coded;
  for (uint32_t pass = 0; pass < block.schedule.passes(); ++pass) {
    const int plane = block.schedule.first_plane - static_cast<int>(pass + 2) / 3;
    if (!block.schedule.coded_sets.contains(pass / 3)) {
      coded.Append({});
    } else if (pass % 3 == 0) {
      coded.Append(EncodeHtCleanup(block.samples, plane));
    } else {
      coded.Append(pass % 3 == 1 ? EncodeHtSigProp(block.samples, plane, causal)
                                 : EncodeHtMagRef(block.samples, plane));
    }
  }
  return coded;
}

// One block's part of the packets, layer after layer.
class BlockWriter {
 public:
  BlockWriter(const Block& block, Orientation orientation, uint8_t block_style)
      : schedule_(block.schedule), style_(block_style) {
    coded_ = schedule_.ht ? EncodeHtSets(block, (style_ & style::kCausal) != 0)
                          : EncodeClassicBlock(block.samples, orientation, style_, schedule_.passes());
  }

  [[nodiscard]] bool started() const { return sent_ > 0; }
  [[nodiscard]] bool contributes(uint32_t layer) const { return schedule_.layer_ends[layer] > sent_; }

  // B.10.6 and B.10.7.
  void Contribute(uint32_t layer, HighBitFirstWriter& header, Bytes& body) {
    const uint32_t end = schedule_.layer_ends[layer];
    PutPassCount(header, end - sent_);
    const std::vector<LengthField> fields = Fields(end);
    for (const LengthField& field : fields) {
      for (; lblock_ < field.least_lblock; ++lblock_) header.Put(1);
    }
    header.Put(0);
    for (const LengthField& field : fields) header.Put(field.length, lblock_ + field.extra_bits);
    Append(body, std::span(coded_.data).first(coded_.start(end)).subspan(coded_.start(sent_)));
    sent_ = end;
  }

 private:
  struct LengthField {
    size_t length;
    int extra_bits;
    int least_lblock;
  };

  [[nodiscard]] uint32_t first_ht_cleanup() const { return 3 * *schedule_.coded_sets.begin(); }

  // Placeholder passes share the field of the first cleanup that has bytes.
  [[nodiscard]] bool StartsField(uint32_t pass) const {
    return schedule_.ht ? pass > first_ht_cleanup() && pass % 3 != 2 : StartsSegment(style_, pass);
  }

  [[nodiscard]] LengthField Field(uint32_t first, uint32_t end) const {
    const size_t length = coded_.start(end) - coded_.start(first);
    const int extra_bits = BitWidth(end - first) - 1;
    const int least_lblock = BitWidth(length) - extra_bits;
    // Among mixed blocks, an HT one is known by a first length that is given more bits than it needs.
    const bool marks_ht = schedule_.ht && (style_ & style::kMixed) != 0 && end == first_ht_cleanup() + 1;
    return {length, extra_bits, marks_ht ? std::max(least_lblock + 1, 4) : least_lblock};
  }

  [[nodiscard]] std::vector<LengthField> Fields(uint32_t end) const {
    std::vector<LengthField> fields;
    uint32_t first = sent_;
    for (uint32_t pass = first + 1; pass <= end; ++pass) {
      if (pass == end || StartsField(pass)) fields.push_back(Field(std::exchange(first, pass), pass));
    }
    return fields;
  }

  const Schedule& schedule_;
  uint8_t style_;
  CodedPasses coded_;
  uint32_t sent_ = 0;
  int lblock_ = 3;
};

// One subband's part of a precinct's packets.
class GroupWriter {
 public:
  GroupWriter(const BlockGroup& group, const Parameters& parameters)
      : first_layers_(MakeTree(group,
                               [](const Schedule& schedule) {
                                 return std::count(schedule.layer_ends.begin(), schedule.layer_ends.end(), 0U);
                               })),
        zero_planes_(MakeTree(group, [planes = parameters.planes(group.band)](const Schedule& schedule) {
          return planes - 1 - schedule.first_plane;
        })) {
    for (const Block& block : group.blocks) {
      blocks_.emplace_back(block, BandOrientation(group.band), parameters.coding.style);
    }
  }

  [[nodiscard]] bool contributes(uint32_t layer) const {
    return std::any_of(blocks_.begin(), blocks_.end(), [&](const BlockWriter& one) { return one.contributes(layer); });
  }

  // B.10.4 and B.10.5.
  void Contribute(uint32_t layer, HighBitFirstWriter& header, Bytes& body) {
    for (size_t i = 0; i < blocks_.size(); ++i) {
      BlockWriter& block = blocks_[i];
      if (block.started()) {
        header.Put(block.contributes(layer) ? 1 : 0);
      } else {
        first_layers_.Encode(header, i, static_cast<int>(layer) + 1);
      }
      if (!block.contributes(layer)) continue;
      if (!block.started()) zero_planes_.Encode(header, i, std::numeric_limits<int>::max());
      block.Contribute(layer, header, body);
    }
  }

 private:
  template <class ValueOf>
  static TagTree MakeTree(const BlockGroup& group, const ValueOf& value_of) {
    std::vector<int> values;
    for (const Block& block : group.blocks) values.push_back(static_cast<int>(value_of(block.schedule)));
    return {group.across, values};
  }

  TagTree first_layers_;
  TagTree zero_planes_;
  std::vector<BlockWriter> blocks_;
};

Packet WritePacket(std::span<GroupWriter> groups, uint32_t layer, Census& census) {
  Packet packet;
  HighBitFirstWriter header;
  const bool any =
      std::any_of(groups.begin(), groups.end(), [&](const GroupWriter& group) { return group.contributes(layer); });
  header.Put(any ? 1 : 0);
  if (any) {
    for (GroupWriter& group : groups) group.Contribute(layer, header, packet.body);
  }
  if (header.ends_in_ff()) {
    header.Put(0);
    ++census.headers_ending_in_ff;
  }
  packet.header = header.bytes();
  return packet;
}

struct PacketId {
  std::array<int64_t, 5> order;
  size_t precinct;
  uint32_t layer;
  size_t volume;
};

// B.12.1. Within a resolution of a component, raster order is the order of the positions.
std::array<int64_t, 5> OrderKey(Progression progression, const Precinct& p, uint32_t layer) {
  switch (progression) {
    case Progression::kLrcp:
      return {layer, p.resolution, p.component, p.y, p.x};
    case Progression::kRlcp:
      return {p.resolution, layer, p.component, p.y, p.x};
    case Progression::kRpcl:
      return {p.resolution, p.y, p.x, p.component, layer};
    case Progression::kPcrl:
      return {p.y, p.x, p.component, p.resolution, layer};
    case Progression::kCprl:
      break;
  }
  return {p.component, p.y, p.x, p.resolution, layer};
}

bool Covers(const ProgressionVolume& volume, const Precinct& precinct) {
  return precinct.resolution >= volume.first_resolution && precinct.resolution < volume.resolution_end &&
         precinct.component >= volume.first_component && precinct.component < volume.component_end;
}

std::vector<PacketId> Sequence(const Tile& tile, std::span<const ProgressionVolume> volumes) {
  std::vector<PacketId> sequence;
  std::vector<uint32_t> next_layer(tile.precincts.size());
  for (size_t v = 0; v < volumes.size(); ++v) {
    const auto start = static_cast<ptrdiff_t>(sequence.size());
    for (size_t p = 0; p < tile.precincts.size(); ++p) {
      if (!Covers(volumes[v], tile.precincts[p])) continue;
      for (uint32_t& layer = next_layer[p]; layer < std::min(volumes[v].layer_end, tile.coding.layers); ++layer) {
        sequence.push_back({OrderKey(volumes[v].progression, tile.precincts[p], layer), p, layer, v});
      }
    }
    std::sort(sequence.begin() + start, sequence.end(),
              [](const PacketId& a, const PacketId& b) { return a.order < b.order; });
  }
  Require(sequence.size() == tile.precincts.size() * tile.coding.layers, "the progression volumes leave packets out");
  return sequence;
}

void Count(const Schedule& schedule, Census& census) {
  if (schedule.passes() == 0) return;
  ++(schedule.ht ? census.ht_blocks : census.classic_blocks);
  if (!schedule.ht) return;
  if (schedule.passes() % 3 != 1) ++census.refined_ht_blocks;
  if (!schedule.coded_sets.contains(0)) ++census.ht_blocks_with_placeholders;
  if (schedule.coded_sets.size() > 1) ++census.ht_blocks_with_several_sets;
}

}  // namespace

std::vector<Packet> WritePackets(const Tile& tile, std::span<const ProgressionVolume> volumes, Census& census) {
  std::vector<std::vector<GroupWriter>> writers;
  for (const Precinct& precinct : tile.precincts) {
    std::vector<GroupWriter>& groups = writers.emplace_back();
    for (const BlockGroup& group : precinct.groups) {
      groups.emplace_back(group, tile.components[precinct.component].parameters);
      for (const Block& block : group.blocks) Count(block.schedule, census);
    }
  }

  const std::array<ProgressionVolume, 1> everything = {{{.progression = tile.coding.progression}}};
  std::vector<Packet> packets;
  for (const PacketId& id : Sequence(tile, volumes.empty() ? std::span(everything) : volumes)) {
    Packet packet = WritePacket(writers[id.precinct], id.layer, census);
    if (tile.coding.sop) packet.sop = Join(U16(0xFF91), U16(4), U16(packets.size()));
    if (tile.coding.eph) Append(packet.header, U16(0xFF92));
    packet.volume = id.volume;
    packets.push_back(std::move(packet));
  }
  return packets;
}

}  // namespace j2k::forge
