#include "src/codestream/tile.h"

#include <algorithm>

#include "src/base/byte_writer.h"
#include "src/codestream/expansion.h"
#include "src/codestream/markers.h"
#include "src/codestream/stray_bytes.h"

namespace j2k {
namespace {

constexpr uint64_t kPartReadAhead = 512;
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
    SourceWindow window(tile_.bytes_.source(), part.end, kPartReadAhead);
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
    J2K_ASSIGN(bool has_strays, SkipStrayBytes(window, offset));
    // Some encoders end an empty part without its SOD marker.
    for (bool in_header = offset != part.end || sot->length > kSotSize; in_header;) {
      J2K_ASSIGN(const Segment segment, ReadSegment(window, offset));
      in_header = segment.marker != marker::kSod;
      has_strays = has_strays || segment.strays_follow;
      if (segment.marker == marker::kPpt) ppt.Add(segment.payload);
      if (segment.marker == marker::kPlt && use_plt_ && !segment.payload.empty()) {
        plt.insert(plt.end(), segment.payload.begin() + 1, segment.payload.end());
      }
      if (segment.marker == marker::kCom)
        ByteWriter(tile_.comments_).U16(marker::kCom).U16(segment.payload.size() + 2).Append(segment.payload);
      if (segment.marker == marker::kSot)
        return Malformed("the tile-part at offset ", part.begin, " has no SOD marker");
      if (segment.marker == marker::kNlt)
        return Unsupported("a non-linear point transform (Part 2, NLT marker) in a tile-part header");
      J2K_TRY(coding_.Add(segment, tile_.header_->grid.components.size()));
    }

    if (has_strays) Warn(tile_.warnings_, kStrayHeaderBytesWarning);
    tile_.bodies_.push_back({offset, part.end});
    // The read that fetched the header of a small part has fetched its packets too.
    if (window.held().owner != nullptr && window.held().Covers({offset, part.end})) tile_.bytes_.Adopt(window.held());
    tile_.has_packed_headers_ = tile_.has_packed_headers_ || !ppt.empty();
    tile_.packed_headers_.insert(tile_.packed_headers_.end(), part.packed_headers.begin(), part.packed_headers.end());
    ppt.AppendTo(tile_.packed_headers_);
    if (offset == part.end && part.packed_headers.empty()) Warn(tile_.warnings_, "a tile-part is empty");
    use_plt_ = use_plt_ && ForEachListedPacket(plt, tile_.bodies_.back(),
                                               [&](FileRange packet) { tile_.packet_ranges_.push_back(packet); });
    return {};
  }

  Tile& tile_;
  bool from_tlm_;
  bool use_plt_;
  size_t declared_parts_ = 0;
  CodingSegments coding_;
};

Status Tile::Open(const Source& source, const MainHeader& header, const TileIndex& index, uint32_t number,
                  const Limits& limits, bool use_plt) {
  header_ = &header;
  limits_ = &limits;
  own_coding_.reset();
  warnings_.clear();
  bytes_.Reset(source);
  bodies_.clear();
  packet_ranges_.clear();
  has_packed_headers_ = header.has_packed_headers;
  packed_headers_.clear();
  comments_.clear();
  shortfall_ = index.ending();

  const std::span<const TilePart> parts = index.PartsOf(number);
  doubts_tlm_ = parts.empty() && index.from_tlm();
  if (doubts_tlm_) return Malformed("TLM does not list the tile");
  if (parts.empty() && shortfall_.ok()) shortfall_ = Truncated("the file has no data for the tile");
  HeaderReader reader(*this, index.from_tlm(), use_plt);
  J2K_TRY(reader.ReadAll(parts));
  if (index.may_hide_parts() && reader.declared_parts() != parts.size()) {
    // Asking a reader for every tile-part is slow, so that needs a reason. Without one, only whole tiles are believed.
    doubts_tlm_ = !source.remote() || reader.declared_parts() != 0 || parts.size() < index.most_parts();
    shortfall_ = Malformed("the tile lacks packets, and TLM may hide the tile-part that has them");
    if (doubts_tlm_) return shortfall_;
  }
  if (own_coding_) J2K_TRY(Allowance(source.size(), limits).CheckTile(header.grid, *own_coding_, number));

  // Every packet takes at least one byte, so one more than that is enough to run into the end of the data.
  uint64_t most_packets = packed_headers_.size() + 1;
  for (const FileRange& body : bodies_) most_packets += body.size();
  J2K_TRY(layout_.Assign(header.grid, coding(), number, most_packets, limits));
  const auto& volumes = coding().volumes.empty() ? header.coding.volumes : coding().volumes;
  J2K_TRY(order_.Assign(header.grid, coding().style, volumes, layout_, most_packets, limits));
  if (packet_ranges_.size() != order_.packets().size()) packet_ranges_.clear();
  header_warnings_ = warnings_.size();
  interrupted_ = false;
  ForgetPackets();
  return {};
}

void Tile::ListFirstReads(std::span<const TilePart> parts, std::vector<FileRange>& ranges) {
  uint64_t size = 0;
  for (const TilePart& part : parts) size += part.end - part.begin;
  const uint64_t most = size <= kLargestPrefetchedTile ? size : kPartReadAhead;
  for (const TilePart& part : parts) ranges.push_back({part.begin, std::min(part.end, part.begin + most)});
}

void Tile::ForgetPackets() {
  packets_.Reset(layout_, coding().style.layers, *limits_);
  sequence_ = {};
  plt_is_wrong_ = false;
}

size_t Tile::memory() const {
  size_t total = sizeof(Tile) + packets_.memory() + layout_.resolutions.size() * sizeof(Resolution) +
                 layout_.precincts.size() * sizeof(Precinct) + order_.packets().size_bytes() +
                 packet_ranges_.size() * sizeof(FileRange) + packed_headers_.size() + comments_.size() +
                 bytes_.memory();
  if (own_coding_) total += own_coding_->components.size() * sizeof(ComponentCoding);
  return total;
}

Status Tile::Read(const PacketSelection& selection, uint64_t most_held) {
  warnings_.resize(header_warnings_);
  most_held_ = most_held;
  // A PLT that was wrong for other packets may be right for these, and may reach them behind the damage.
  if (interrupted_ || plt_is_wrong_) ForgetPackets();
  const bool all_read = sequence_.next_packet == layout_.precincts.size() * coding().style.layers;
  if (all_read && sequence_.surplus == Surplus::kNone) return {};

  const auto [end, complete] = ReachOf(selection);
  interrupted_ = true;
  J2K_TRY(ReadUpTo(selection, end));
  interrupted_ = false;
  if (plt_is_wrong_) Warn(warnings_, "PLT does not match the packets, and is ignored");
  if (plt_is_wrong_ || packet_ranges_.empty()) J2K_TRY(JudgeSequence(end));
  // The POC segments for the other packets may have been in tile-parts that are lost.
  return complete ? Status() : shortfall_;
}

Status Tile::ReadUpTo(const PacketSelection& selection, size_t end) {
  if (!packet_ranges_.empty()) {
    J2K_ASSIGN(const bool consistent, ReadThroughPlt(selection, end));
    if (consistent) return {};
    ForgetPackets();
    plt_is_wrong_ = true;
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
  std::vector<FileRange> ranges;
  for (size_t i = 0; i < end && bytes_.source().remote(); ++i) {
    if (wanted(i)) ranges.push_back(packet_ranges_[i]);
  }
  J2K_ASSIGN(const Prefetched prefetched, bytes_.Prefetch(std::move(ranges), most_held_));
  for (size_t first = 0; first < end; ++first) {
    if (!wanted(first)) continue;
    size_t last = first;  // Neighbours in the file are held together.
    while (last + 1 < end && wanted(last + 1) && packet_ranges_[last + 1].begin == packet_ranges_[last].end) ++last;
    const FileRange run{packet_ranges_[first].begin, packet_ranges_[last].end};
    J2K_TRY(bytes_.Hold(run, most_held_));
    ByteCursor cursor(bytes_, run);
    for (size_t i = first; i <= last; ++i) {
      const bool sound = packets_.Read(packets[i], cursor, nullptr).ok();
      J2K_TRY(cursor.status());
      if (!sound || cursor.rest().begin != packet_ranges_[i].end) return false;
    }
    first = last;
  }
  return true;
}

Status Tile::ReadInSequence(size_t end) {
  Sequence& at = sequence_;
  while (at.next_packet < end && !at.exhausted) {
    while (at.body.empty() && at.next_body < bodies_.size()) at.body = bodies_[at.next_body++];
    if (has_packed_headers_ ? at.packed_offset < packed_headers_.size() : !at.body.empty()) {
      J2K_TRY(ReadFromBody(end));
      continue;
    }
    // An encoder may end a tile after any packet. That is believed only of a codestream that is otherwise whole.
    J2K_ASSIGN(const Surplus surplus, FindSurplus());
    at.exhausted = true;
    at.damage = shortfall_;
    if (shortfall_.ok() && surplus != Surplus::kNone)
      at.damage = Malformed("the packed packet headers end before the packets do");
  }
  return {};
}

// Reads at least one packet, and goes on while the tile-part in hand has more.
Status Tile::ReadFromBody(size_t end) {
  Sequence& at = sequence_;
  J2K_TRY(bytes_.Hold(at.body, most_held_));
  ByteCursor body(bytes_, at.body);
  ByteCursor packed(packed_headers_);
  packed.Skip(at.packed_offset);
  // The first packets are short, and each header would wait for memory only once the last has been parsed.
  const Bytes start = body.Peek(0);
  for (size_t i = 0; i < std::min(start.size(), kPrefetched); i += 64) __builtin_prefetch(&start[i]);
  do {
    at.damage = packets_.Read(order_.packets()[at.next_packet], body, has_packed_headers_ ? &packed : nullptr);
    J2K_TRY(body.status());
  } while (at.damage.ok() && ++at.next_packet < end && !body.rest().empty() &&
           !(has_packed_headers_ && packed.rest().empty()));
  at.body = body.rest();
  at.packed_offset = packed.rest().begin;
  at.exhausted = !at.damage.ok();
  if (at.damage.code() == StatusCode::kTruncated && at.next_body < bodies_.size())
    at.damage = Malformed("packet ", at.next_packet, " runs past the end of its tile-part");
  if (at.next_packet == order_.packets().size()) {
    J2K_ASSIGN(at.surplus, FindSurplus());
  }
  return {};
}

Result<Tile::Surplus> Tile::FindSurplus() {
  if (sequence_.body.empty()) return Surplus::kNone;
  ByteCursor cursor(bytes_, sequence_.body);
  for (Bytes bytes = cursor.Peek(1); std::ranges::all_of(bytes, [](uint8_t byte) { return byte == 0; });
       bytes = cursor.Peek(1)) {
    J2K_TRY(cursor.status());
    if (bytes.empty()) return Surplus::kNone;
    cursor.Skip(bytes.size());
  }
  SourceWindow window(bytes_.source(), sequence_.body.end, 0);
  J2K_ASSIGN(const uint64_t found, FindMarker(window, cursor.rest().begin, StartsCodestream));
  return found != window.end() ? Surplus::kCodestream : Surplus::kData;
}

// Reports what reading in sequence has met before packet `end`.
Status Tile::JudgeSequence(size_t end) {
  if (sequence_.next_packet < end) {
    if (sequence_.damage.ok()) Warn(warnings_, "a tile ends before its last packets, which are taken as empty");
    return sequence_.damage;
  }
  if (end == order_.packets().size() && sequence_.surplus != Surplus::kNone) {
    Warn(warnings_, has_later_codestream() ? kLaterCodestreamWarning
                                           : "a tile has data after its last packet, and may be damaged");
  }
  return {};
}

}  // namespace j2k
