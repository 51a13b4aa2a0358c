#include "src/codestream/tile.h"

#include <algorithm>

#include "src/codestream/expansion.h"
#include "src/codestream/markers.h"

namespace j2k {
namespace {

constexpr uint64_t kReadAhead = 512;
constexpr size_t kPrefetched = 2048;

}  // namespace

// Reads the headers of a tile's parts, one after another.
class Tile::HeaderReader {
 public:
  HeaderReader(Tile& tile, bool from_tlm, bool use_plt) : tile_(tile), from_tlm_(from_tlm), use_plt_(use_plt) {}

  Status ReadAll(std::span<const TilePart> parts) {
    for (const TilePart& part : parts) {
      const Status status = ReadPart(part);
      if (status.code() != StatusCode::kTruncated) {
        J2K_TRY(status);
        continue;
      }
      tile_.shortfall_ = status;
      break;
    }
    if (declared_parts_ != 0 && declared_parts_ != parts.size()) {
      Warn(tile_.warnings_, "TNsot does not match the number of a tile's parts");
      if (declared_parts_ > parts.size() && tile_.shortfall_.ok()) {
        tile_.shortfall_ = Truncated("only ", parts.size(), " of the tile's ", declared_parts_, " parts are present");
      }
    }
    if (!use_plt_ || tile_.has_packed_headers_) tile_.packet_ranges_.clear();
    // The segments of a first header that is cut need not fit each other.
    if (!coding_.empty() && !tile_.bodies_.empty()) {
      const TileCoding& main = tile_.header_->coding;
      coding_.ApplyTo(tile_.own_coding_.emplace(TileCoding{main.style, main.components, {}}));
    }
    return {};
  }

  [[nodiscard]] size_t declared_parts() const { return declared_parts_; }

 private:
  Status ReadPart(const TilePart& part) {
    SourceWindow window(*tile_.source_, part.end, kReadAhead);
    J2K_ASSIGN(const Bytes start, window.View(part.begin, kSotSize));
    const std::optional<TilePartStart> sot = ReadSot(start);
    if (!sot || sot->tile != part.tile ||
        (from_tlm_ &&
         ((sot->length != 0 && sot->length != part.end - part.begin) || sot->index != tile_.bodies_.size() % 256))) {
      tile_.doubts_tlm_ = true;
      return Malformed("there is no such tile-part at offset ", part.begin);
    }
    if (sot->count != 0) declared_parts_ = sot->count;

    IndexedSegments ppt;
    std::vector<uint8_t> plt;
    uint64_t offset = part.begin + kSotSize;
    // Some encoders end an empty part without its SOD marker.
    for (bool in_header = offset != part.end || sot->length > kSotSize; in_header;) {
      J2K_ASSIGN(const Segment segment, ReadSegment(window, offset));
      in_header = segment.marker != marker::kSod;
      if (segment.marker == marker::kPpt) ppt.Add(segment.payload);
      if (segment.marker == marker::kPlt && use_plt_ && !segment.payload.empty()) {
        plt.insert(plt.end(), segment.payload.begin() + 1, segment.payload.end());
      }
      if (segment.marker == marker::kSot)
        return Malformed("the tile-part at offset ", part.begin, " has no SOD marker");
      J2K_TRY(coding_.Add(segment, tile_.header_->grid.components.size()));
    }

    tile_.bodies_.push_back({offset, part.end});
    tile_.has_packed_headers_ = tile_.has_packed_headers_ || !ppt.empty();
    tile_.packed_headers_.insert(tile_.packed_headers_.end(), part.packed_headers.begin(), part.packed_headers.end());
    ppt.AppendTo(tile_.packed_headers_);
    if (offset == part.end && part.packed_headers.empty()) Warn(tile_.warnings_, "a tile-part is empty");
    use_plt_ = use_plt_ && AddPacketRanges(plt, tile_.bodies_.back());
    return {};
  }

  // False unless the lengths cover the body exactly.
  bool AddPacketRanges(Bytes plt, Body body) {
    uint64_t length = 0;
    for (const uint8_t byte : plt) {
      length = length << 7 | (byte & 0x7FU);
      if (length > body.end - body.begin) return false;
      if ((byte & 0x80) != 0) continue;
      tile_.packet_ranges_.push_back({body.begin, body.begin + length});
      body.begin += std::exchange(length, 0);
    }
    return body.begin == body.end;
  }

  Tile& tile_;
  bool from_tlm_;
  bool use_plt_;
  size_t declared_parts_ = 0;
  CodingSegments coding_;
};

Status Tile::Open(const Source& source, const MainHeader& header, const TileIndex& index, uint32_t number,
                  const Limits& limits, bool use_plt) {
  source_ = &source;
  header_ = &header;
  limits_ = &limits;
  own_coding_.reset();
  warnings_.clear();
  fetched_.clear();
  bodies_.clear();
  packet_ranges_.clear();
  has_packed_headers_ = header.has_packed_headers;
  packed_headers_.clear();
  next_packet_ = next_body_ = 0;
  body_ = {};
  exhausted_ = false;
  damage_ = {};
  shortfall_ = index.ending();

  const std::span<const TilePart> parts = index.PartsOf(number);
  doubts_tlm_ = parts.empty() && index.from_tlm();
  if (doubts_tlm_) return Malformed("TLM does not list the tile");
  if (parts.empty() && shortfall_.ok()) shortfall_ = Truncated("the file has no data for the tile");
  HeaderReader reader(*this, index.from_tlm(), use_plt);
  J2K_TRY(reader.ReadAll(parts));
  if (index.may_hide_parts() && reader.declared_parts() != parts.size()) {
    // Asking a reader for every tile-part is slow, so that needs a reason. Without one, only whole tiles are believed.
    doubts_tlm_ = source.in_memory() || reader.declared_parts() != 0 || parts.size() < index.most_parts();
    shortfall_ = Malformed("the tile lacks packets, and TLM may hide the tile-part that has them");
    if (doubts_tlm_) return shortfall_;
  }
  if (own_coding_) J2K_TRY(Allowance(source.size(), limits).CheckTile(header.grid, *own_coding_, number));
  packed_rest_ = packed_headers_;

  // Every packet takes at least one byte, so one more than that is enough to run into the end of the data.
  uint64_t most_packets = packed_headers_.size() + 1;
  for (const Body& body : bodies_) most_packets += body.end - body.begin;
  J2K_TRY(layout_.Assign(header.grid, coding(), number, most_packets, limits));
  const auto& volumes = coding().volumes.empty() ? header.coding.volumes : coding().volumes;
  J2K_TRY(order_.Assign(header.grid, coding().style, volumes, layout_, most_packets, limits));
  if (packet_ranges_.size() != order_.packets().size()) packet_ranges_.clear();
  packets_.Reset(layout_, limits);
  return {};
}

size_t Tile::memory() const {
  size_t total = sizeof(Tile) + packets_.memory() + layout_.resolutions.size() * sizeof(Resolution) +
                 layout_.precincts.size() * sizeof(Precinct) + order_.packets().size_bytes() +
                 packet_ranges_.size() * sizeof(PacketRange) + packed_headers_.size();
  if (own_coding_) total += own_coding_->components.size() * sizeof(ComponentCoding);
  for (const std::vector<uint8_t>& bytes : fetched_) total += bytes.size();
  return total;
}

Status Tile::Read(const PacketSelection& selection) {
  if (next_packet_ == layout_.precincts.size() * coding().style.layers) return {};
  const auto [end, complete] = ReachOf(selection);
  J2K_TRY(ReadUpTo(selection, end));
  // The POC segments for the other packets may have been in tile-parts that are lost.
  return complete ? Status() : shortfall_;
}

Status Tile::ReadUpTo(const PacketSelection& selection, size_t end) {
  if (!packet_ranges_.empty()) {
    J2K_ASSIGN(const bool consistent, ReadThroughPlt(selection, end));
    if (consistent) return {};
    Warn(warnings_, "PLT does not match the packets, and is ignored");
    packet_ranges_.clear();
    packets_.Reset(layout_, *limits_);
  }
  return ReadInSequence(end);
}

bool Tile::Selects(const PacketSelection& selection, PacketId packet) const {
  const Precinct& precinct = layout_.precincts[packet.precinct];
  return packet.layer < selection.layers && selection.precincts[precinct.resolution].Contains(precinct.x, precinct.y);
}

Tile::Reach Tile::ReachOf(const PacketSelection& selection) const {
  uint64_t wanted = 0;
  for (const Rect& precincts : selection.precincts) wanted += precincts.area() * selection.layers;
  const std::span<const PacketId> packets = order_.packets();
  size_t end = 0;
  for (; end < packets.size() && wanted > 0; ++end) wanted -= Selects(selection, packets[end]) ? 1 : 0;
  return {end, wanted == 0};
}

// False if a packet is not as long as PLT says.
Result<bool> Tile::ReadThroughPlt(const PacketSelection& selection, size_t end) {
  const std::span<const PacketId> packets = order_.packets();
  const auto wanted = [&](size_t i) {
    return Selects(selection, packets[i]) && packets[i].layer >= packets_.layers_read(packets[i].precinct);
  };
  for (size_t first = 0; first < end; ++first) {
    if (!wanted(first)) continue;
    size_t last = first;  // Neighbours in the file are fetched together.
    while (last + 1 < end && wanted(last + 1) && packet_ranges_[last + 1].begin == packet_ranges_[last].end) ++last;
    const uint64_t begin = packet_ranges_[first].begin;
    J2K_ASSIGN(const Bytes run, source_->Fetch(begin, packet_ranges_[last].end - begin, fetched_));
    for (size_t i = first; i <= last; ++i) {
      Bytes bytes = run.subspan(packet_ranges_[i].begin - begin, packet_ranges_[i].end - packet_ranges_[i].begin);
      if (!packets_.Read(packets[i], bytes, nullptr).ok() || !bytes.empty()) return false;
    }
    first = last;
  }
  return true;
}

Status Tile::ReadInSequence(size_t end) {
  while (next_packet_ < end && !exhausted_) J2K_TRY(ReadNextPacket());
  return next_packet_ < end ? damage_ : Status();
}

// Fails only if the source does, which a later call may try again. A flaw in the data goes to `damage_`.
Status Tile::ReadNextPacket() {
  while (body_.empty() && next_body_ < bodies_.size()) {
    const Body& body = bodies_[next_body_];
    J2K_ASSIGN(body_, source_->Fetch(body.begin, body.end - body.begin, fetched_));
    ++next_body_;
    // The first packets are short, and each header would wait for memory only once the last has been parsed.
    for (size_t i = 0; i < std::min(body_.size(), kPrefetched); i += 64) __builtin_prefetch(&body_[i]);
  }
  if (has_packed_headers_ ? packed_rest_.empty() : body_.empty()) {
    exhausted_ = true;
    damage_ = ExplainMissingPackets();
    return {};
  }
  // Should memory run out inside the packet, the tile is left as one that cannot be read further.
  exhausted_ = true;
  damage_ = Status(StatusCode::kOutOfMemory, "out of memory");
  damage_ = packets_.Read(order_.packets()[next_packet_], body_, has_packed_headers_ ? &packed_rest_ : nullptr);
  exhausted_ = !damage_.ok();
  if (damage_.ok()) {
    if (++next_packet_ == order_.packets().size() && HasUnreadData()) {
      Warn(warnings_, "a tile has data after its last packet, and may be damaged");
    }
  } else if (damage_.code() == StatusCode::kTruncated && next_body_ < bodies_.size()) {
    damage_ = Malformed("packet ", next_packet_, " runs past the end of its tile-part");
  }
  return {};
}

// An encoder may end a tile after any packet. That is believed only of a codestream that is otherwise whole.
Status Tile::ExplainMissingPackets() {
  if (shortfall_.ok() && HasUnreadData()) return Malformed("the packed packet headers end before the packets do");
  if (shortfall_.ok()) Warn(warnings_, "a tile ends before its last packets, which are taken as empty");
  return shortfall_;
}

// In the tile-part in hand; zeros are padding.
bool Tile::HasUnreadData() const {
  return std::ranges::any_of(body_, [](uint8_t byte) { return byte != 0; });
}

}  // namespace j2k
