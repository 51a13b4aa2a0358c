// Tile-parts, the segments that point into them, and the whole codestream.
#include <algorithm>
#include <bit>
#include <span>
#include <utility>
#include <vector>

#include "tests/forge/byte_writer.h"
#include "tests/forge/forge.h"
#include "tests/forge/markers.h"
#include "tests/forge/packets.h"
#include "tests/forge/random.h"
#include "tests/forge/tile.h"

namespace j2k::forge {
namespace {

constexpr size_t kSotAndSodBytes = 14;

struct TilePart {
  uint32_t tile = 0;
  uint32_t index = 0;
  uint32_t count = 0;  // Of the tile's parts.
  Bytes header;        // Between SOT and SOD.
  Bytes data;
  Bytes packed_headers;
  std::vector<size_t> packet_lengths;

  [[nodiscard]] size_t length() const { return kSotAndSodBytes + header.size() + data.size(); }
};

std::vector<size_t> Falsify(std::vector<size_t> lengths, Lie lie) {
  if (lie == Lie::kIncomplete) lengths.resize(lengths.size() / 2);
  for (size_t i = 0; i < lengths.size(); ++i) {
    if (lie == Lie::kTooLong) lengths[i] += 3;
    if (lie == Lie::kShifted && i % 2 == 1) {
      const size_t moved = lengths[i] / 2;
      lengths[i - 1] += moved;
      lengths[i] -= moved;
    }
  }
  return lengths;
}

// Writes a list over as many segments as it needs, each opening with its index. An entry is never split.
class ListWriter {
 public:
  ListWriter(Marker marker, const Framing& framing, Bytes preamble = {})
      : marker_(marker), limit_(framing.max_segment_bytes), preamble_(std::move(preamble)) {}

  Bytes Write(const std::vector<Bytes>& entries) {
    Bytes out;
    for (auto entry = entries.begin(); entry != entries.end();) {
      Require(index_ < 256, "a list needs too many segments");
      Bytes payload = Join(U8(index_++), preamble_, *entry++);
      while (entry != entries.end() && payload.size() + entry->size() <= limit_) Append(payload, *entry++);
      Append(out, Segment(marker_, payload));
    }
    return out;
  }

  // For bytes that may be split anywhere.
  Bytes WriteBytes(const Bytes& bytes) {
    std::vector<Bytes> entries;
    for (const uint8_t byte : bytes) entries.push_back({byte});
    return Write(entries);
  }

  void Restart() { index_ = 0; }

 private:
  Marker marker_;
  size_t limit_;
  Bytes preamble_;
  uint32_t index_ = 0;
};

// Seven bits to a byte, as PLT and PLM have them.
std::vector<Bytes> PacketLengthEntries(const std::vector<size_t>& lengths) {
  std::vector<Bytes> entries;
  for (size_t length : lengths) {
    Bytes entry = {static_cast<uint8_t>(length & 0x7F)};
    while ((length >>= 7) != 0) entry.insert(entry.begin(), static_cast<uint8_t>(length | 0x80));
    entries.push_back(std::move(entry));
  }
  return entries;
}

// The packet at which each of a tile's parts ends.
std::vector<size_t> ChooseCuts(const Framing& framing, size_t packets, Random& random) {
  std::vector<size_t> cuts = {packets};
  while (cuts.size() < std::min<size_t>(framing.parts_per_tile, packets)) {
    const size_t cut = random.Between(1, packets);
    if (std::find(cuts.begin(), cuts.end(), cut) == cuts.end()) cuts.push_back(cut);
  }
  if (framing.empty_parts) cuts.push_back(random.OneIn(3) ? 0 : cuts[random.Below(cuts.size())]);
  std::sort(cuts.begin(), cuts.end());
  return cuts;
}

void AddPacket(TilePart& part, const Packet& packet, bool pack_header) {
  const size_t start = part.data.size();
  Append(part.data, packet.sop);
  Append(pack_header ? part.packed_headers : part.data, packet.header);
  Append(part.data, packet.body);
  part.packet_lengths.push_back(part.data.size() - start);
}

// Each progression volume is announced in the last tile-part that can do so, but the first comes at once.
size_t VolumesNeeded(std::span<const Packet> packets, size_t end, size_t volumes) {
  if (end == packets.size()) return volumes;
  return std::min(volumes, end == 0 ? 1 : packets[end - 1].volume + 1);
}

std::vector<TilePart> CutIntoParts(const Spec& spec, uint32_t tile, std::span<const Packet> packets, Random& random) {
  const Framing& framing = spec.framing;
  const TileHeader& header = HeaderOf(spec, tile);
  const std::span<const ProgressionVolume> volumes = header.overrides.poc;
  const std::vector<size_t> cuts = ChooseCuts(framing, packets.size(), random);
  ListWriter ppt(kPpt, framing);
  std::vector<TilePart> parts(cuts.size());
  size_t next_packet = 0;
  size_t announced = 0;
  for (uint32_t i = 0; i < parts.size(); ++i) {
    TilePart& part = parts[i];
    part.tile = tile;
    part.index = i;
    part.count = static_cast<uint32_t>(parts.size());
    while (next_packet < cuts[i])
      AddPacket(part, packets[next_packet++], framing.packed_headers != PackedHeaders::kNone);

    const size_t needed = VolumesNeeded(packets, cuts[i], volumes.size());
    part.header = Join(Clutter(spec.quirks), i == 0 ? TileSegments(spec, header) : Bytes(),
                       PocSegment(spec, volumes.first(needed).subspan(std::exchange(announced, needed))));
    if (spec.quirks.ppt_index_restarts) ppt.Restart();
    if (framing.packed_headers == PackedHeaders::kPpt) Append(part.header, ppt.WriteBytes(part.packed_headers));
    if (framing.plt) {
      const std::vector<size_t> lengths = Falsify(part.packet_lengths, spec.quirks.plt);
      Append(part.header, ListWriter(kPlt, framing).Write(PacketLengthEntries(lengths)));
    }
  }
  parts.back().data.resize(parts.back().data.size() + spec.quirks.padding_in_tiles);
  return parts;
}

// Shuffles the tiles' parts together, keeping each tile's own in order.
std::vector<TilePart> Arrange(std::vector<std::vector<TilePart>> tiles, bool interleave, Random& random) {
  std::vector<size_t> owners;
  for (size_t tile = 0; tile < tiles.size(); ++tile) owners.insert(owners.end(), tiles[tile].size(), tile);
  for (size_t i = 1; interleave && i < owners.size(); ++i) std::swap(owners[i], owners[random.Below(i + 1)]);
  std::vector<size_t> taken(tiles.size());
  std::vector<TilePart> parts;
  parts.reserve(owners.size());
  for (const size_t tile : owners) parts.push_back(std::move(tiles[tile][taken[tile]++]));
  return parts;
}

// The seed picks among the field sizes that fit.
Bytes TlmSegments(const Spec& spec, const std::vector<TilePart>& parts, Random& random) {
  std::vector<size_t> lengths;
  bool in_order = true;
  for (const TilePart& part : parts) {
    in_order = in_order && part.tile == lengths.size();
    lengths.push_back(part.length());
  }
  const bool long_lengths = *std::max_element(lengths.begin(), lengths.end()) > 0x7FFF || random.OneIn(2);
  const uint32_t least_tile_bytes = parts.size() > 255 ? 2 : 1;
  const uint32_t tile_bytes = random.Between(in_order ? 0 : least_tile_bytes, 2);
  const int tile_size = static_cast<int>(tile_bytes == 0 ? 0 : std::max(tile_bytes, least_tile_bytes));
  std::vector<Bytes> entries;
  for (const size_t length : Falsify(lengths, spec.quirks.tlm)) {
    entries.push_back(Join(BigEndian{tile_size, parts[entries.size()].tile}, BigEndian{long_lengths ? 4 : 2, length}));
  }
  return ListWriter(kTlm, spec.framing, Join(U8(tile_size << 4 | (long_lengths ? 0x40 : 0)))).Write(entries);
}

Bytes PlmSegments(const Spec& spec, const std::vector<TilePart>& parts) {
  std::vector<Bytes> entries;
  for (const TilePart& part : parts) {
    Bytes lengths;
    for (const Bytes& entry : PacketLengthEntries(part.packet_lengths)) Append(lengths, entry);
    if (lengths.size() > 255) return {};
    entries.push_back(Join(U8(lengths.size()), lengths));
  }
  return ListWriter(kPlm, spec.framing).Write(entries);
}

Bytes PpmSegments(const Spec& spec, const std::vector<TilePart>& parts) {
  Bytes all;
  for (const TilePart& part : parts) Append(all, Join(U32(part.packed_headers.size()), part.packed_headers));
  return ListWriter(kPpm, spec.framing).WriteBytes(all);
}

uint32_t StatedPartCount(PartCount kind, uint32_t count) {
  if (kind == PartCount::kZero) return 0;
  return count + (kind == PartCount::kTooMany ? 1 : 0) - (kind == PartCount::kTooFew ? 1 : 0);
}

Bytes Assemble(const Spec& spec, std::vector<std::vector<TilePart>> tiles, Random& random, Census& census) {
  const Quirks& quirks = spec.quirks;
  const std::vector<TilePart> parts = Arrange(std::move(tiles), spec.framing.interleave_parts, random);
  Bytes out = MainHeader(spec);
  if (spec.framing.tlm) Append(out, TlmSegments(spec, parts, random));
  if (spec.framing.plm) Append(out, PlmSegments(spec, parts));
  if (spec.framing.packed_headers == PackedHeaders::kPpm) Append(out, PpmSegments(spec, parts));
  Append(out, quirks.extra_main_header);
  census.main_header_bytes = out.size();
  for (const TilePart& part : parts) {
    const size_t psot = quirks.psot_zero && &part == &parts.back() ? 0 : part.length();
    const Bytes sot = Join(U16(part.tile), U32(psot), U8(part.index), U8(StatedPartCount(quirks.tnsot, part.count)));
    Append(out, Join(Segment(kSot, sot), part.header, U16(kSod), part.data));
  }
  for (uint32_t i = 0; i < quirks.eoc_count; ++i) Append(out, U16(kEoc));
  out.resize(out.size() + quirks.padding_after_eoc);
  return out;
}

std::vector<Packet> CodeTile(const Spec& spec, const Picture& picture, uint32_t index, const Area& area,
                             Census& census) {
  const std::vector<ProgressionVolume>& own = HeaderOf(spec, index).overrides.poc;
  return WritePackets(AnalyzeTile(spec, picture, index, area), own.empty() ? spec.overrides.poc : own, census);
}

}  // namespace

Bytes WriteCodestream(const Spec& spec, const Picture& picture, Census* census) {
  Census unwanted;
  Census& counts = census != nullptr ? *census : unwanted;
  Random random(spec.seed);
  std::vector<std::vector<TilePart>> tiles;
  for (const Area& area : TileAreas(spec)) {
    const auto index = static_cast<uint32_t>(tiles.size());
    tiles.push_back(CutIntoParts(spec, index, CodeTile(spec, picture, index, area, counts), random));
  }
  return Assemble(spec, std::move(tiles), random, counts);
}

Bytes WriteRepeatedTile(const Spec& spec, const Picture& picture, uint32_t across, uint32_t down) {
  Require(spec.x0 == 0 && spec.y0 == 0 && std::has_single_bit(spec.width) && std::has_single_bit(spec.height) &&
              uint64_t{std::min(spec.width, spec.height)} >> spec.coding.levels != 0,
          "the tile would not be coded alike in every place");
  Census census;
  const std::vector<Packet> packets = CodeTile(spec, picture, 0, ImageArea(spec), census);
  Spec whole = spec;
  whole.tile_width = spec.width;
  whole.tile_height = spec.height;
  whole.width *= across;
  whole.height *= down;
  Random random(spec.seed);
  std::vector<std::vector<TilePart>> tiles;
  for (uint32_t index = 0; index < across * down; ++index) tiles.push_back(CutIntoParts(whole, index, packets, random));
  return Assemble(whole, std::move(tiles), random, census);
}

}  // namespace j2k::forge
