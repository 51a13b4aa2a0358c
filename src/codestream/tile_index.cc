#include "src/codestream/tile_index.h"

#include <algorithm>
#include <tuple>

#include "src/codestream/markers.h"
#include "src/codestream/part_order.h"
#include "src/codestream/stray_bytes.h"

namespace j2k {
namespace {

constexpr uint64_t kPaddingWindow = 4096;

// Nothing unless the bytes begin with an SOT segment that could be this codestream's.
std::optional<TilePartStart> ReadValidSot(Bytes bytes, uint32_t tiles) {
  const std::optional<TilePartStart> sot = ReadSot(bytes);
  if (!sot || sot->tile >= tiles || (sot->length != 0 && sot->length < kSotSize)) return std::nullopt;
  return sot;
}

// Gives the offset of a codestream that begins after the header of the tile-part at `part`, or the window's end.
Result<uint64_t> FindCodestreamAfter(SourceWindow& window, uint64_t part) {
  // A remote file would have to be fetched for this. Its tile notices the codestream, once it is read to its end.
  if (window.source().remote()) return window.end();
  for (uint64_t offset = part + kSotSize;;) {
    const Result<Segment> segment = ReadSegment(window, offset);
    if (!segment.ok() || segment->marker == marker::kSod) return FindMarker(window, offset, StartsCodestream);
  }
}

Status MissingEoc(Warnings& warnings) {
  Warn(warnings, "the codestream has no EOC marker");
  return Truncated("the file ends early");
}

}  // namespace

std::optional<TilePartStart> ReadSot(Bytes bytes) {
  ByteReader in(bytes);
  if (bytes.size() < kSotSize || in.U16() != marker::kSot || in.U16() != kSotSize - 2) return std::nullopt;
  return TilePartStart{in.U16(), in.U32(), in.U8(), in.U8()};
}

Result<TileIndex> TileIndex::Build(const Source& source, const MainHeader& header, bool trust_tlm, Warnings& warnings) {
  SourceWindow window(source, header.codestream_end, kSotSize);
  TileIndex index;
  if (trust_tlm && !header.tile_part_lengths.empty()) J2K_TRY(index.TakeFromTlm(window, header, warnings));
  if (!index.from_tlm_) J2K_TRY(index.Scan(window, header, warnings));
  if (header.has_packed_headers) index.SharePackedHeaders(header);
  const auto place = [](const TilePart& part) { return std::pair(part.tile, part.begin); };
  if (!std::ranges::is_sorted(index.parts_, {}, place)) std::ranges::sort(index.parts_, {}, place);
  if (!index.from_tlm_) index.OrderParts(warnings);
  for (size_t i = 0, run = 0; index.from_tlm_ && header.grid.tile_count() > 1 && i < index.parts_.size(); ++i) {
    run = i > 0 && index.parts_[i - 1].tile == index.parts_[i].tile ? run + 1 : 1;
    index.most_parts_ = std::max(index.most_parts_, run);
  }
  return index;
}

TileIndex TileIndex::OfFound(std::span<const TilePart> parts) {
  TileIndex index;
  index.parts_.assign(parts.begin(), parts.end());
  index.ending_ = Malformed("the tile lacks packets, and a later tile-part may have them");
  return index;
}

bool TileIndex::HasPartsOf(const TileIndex& other) const {
  const auto place = [](const TilePart& part) { return std::tuple(part.tile, part.begin, part.end); };
  return parts_.size() == other.parts_.size() && std::ranges::all_of(other.parts_, [&](const TilePart& part) {
           return std::ranges::binary_search(parts_, place(part), {}, place);
         });
}

std::span<const TilePart> TileIndex::PartsOf(uint32_t tile) const {
  const auto found = std::ranges::equal_range(parts_, tile, {}, &TilePart::tile);
  return {found.begin(), found.end()};
}

Status TileIndex::TakeFromTlm(SourceWindow& window, const MainHeader& header, Warnings& warnings) {
  uint64_t offset = header.first_tile_part;
  bool plausible = true;
  parts_.reserve(header.tile_part_lengths.size());
  for (const auto [tile, length] : header.tile_part_lengths) {
    plausible = plausible && tile < header.grid.tile_count() && length >= kSotSize;
    parts_.push_back({.tile = tile, .begin = offset, .end = offset + length});
    offset += length;
  }
  // Lengths that leave just the room for an EOC marker are not worth a request to see it.
  from_tlm_ = plausible && window.source().remote() && offset + 2 == window.end();
  if (plausible && !from_tlm_) {
    J2K_ASSIGN(const Bytes last, window.View(offset, 2));
    from_tlm_ = ByteReader(last).U16() == marker::kEoc;
  }
  if (from_tlm_) return ReadTrailer(window, offset, warnings);
  Warn(warnings, kWrongTlmWarning);
  parts_.clear();
  return {};
}

Status TileIndex::Scan(SourceWindow& window, const MainHeader& header, Warnings& warnings) {
  for (uint64_t offset = header.first_tile_part;;) {
    J2K_ASSIGN(const Bytes bytes, window.View(offset, kSotSize));
    ByteReader in(bytes);
    const uint16_t code = in.U16();
    if (code == marker::kEoc) return ReadTrailer(window, offset, warnings);
    if (code == marker::kCom) {
      Warn(warnings, "a comment lies between tile-parts");
      offset += 2 + in.U16();
      continue;
    }
    if (!bytes.empty() && bytes[0] == 0) {
      Warn(warnings, "padding follows a tile-part");
      J2K_ASSIGN(offset, SkipZeros(window, offset));
      continue;
    }
    const std::optional<TilePartStart> sot = ReadValidSot(bytes, header.grid.tile_count());
    if (!sot) {
      J2K_ASSIGN(offset, PassStrayBytes(window, offset, header.grid.tile_count(), warnings));
      if (offset == window.end()) return {};
      continue;
    }
    const TilePart part{.tile = sot->tile,
                        .index = static_cast<uint8_t>(sot->index),
                        .count = static_cast<uint8_t>(sot->count),
                        .begin = offset,
                        .end = std::min(offset + sot->length, window.end())};
    if (sot->length == 0) return TakeLastPart(window, part, warnings);
    parts_.push_back(part);
    offset += sot->length;
    // In Pleiades images, the Psot of an empty part leaves out its SOD marker.
    if (sot->length == kSotSize) {
      J2K_ASSIGN(const Bytes next, window.View(offset, 2));
      if (ByteReader(next).U16() == marker::kSod) offset += 2;
    }
  }
}

// Gives the offset of the next SOT or EOC marker, or the window's end if this codestream has none. The bytes that are
// passed may be what is left of a tile-part, so no tile that lacks packets is believed afterwards.
Result<uint64_t> TileIndex::PassStrayBytes(SourceWindow& window, uint64_t offset, uint32_t tiles, Warnings& warnings) {
  const auto resumes = [&](Bytes bytes) {
    return ReadValidSot(bytes, tiles) || ByteReader(bytes).U16() == marker::kEoc || StartsCodestream(bytes);
  };
  J2K_ASSIGN(const uint64_t next, FindMarker(window, offset, resumes));
  J2K_ASSIGN(const Bytes found, window.View(next, 2));
  const bool later_codestream = ByteReader(found).U16() == marker::kSoc;
  if (later_codestream) NoteLaterCodestream(next, warnings);
  if (later_codestream || (found.empty() && offset + kSotSize > window.end())) {
    ending_ = MissingEoc(warnings);
    return window.end();
  }
  Warn(warnings, found.empty() ? "a tile-part is followed by neither another nor the EOC marker"
                               : "stray bytes follow a tile-part");
  if (ending_.ok()) ending_ = Malformed("expected a valid SOT or EOC marker at offset ", offset);
  return next;
}

// A part with Psot = 0 runs up to the EOC marker, which padding or another codestream may follow.
Status TileIndex::TakeLastPart(SourceWindow& window, TilePart part, Warnings& warnings) {
  Warn(warnings, "the last tile-part does not give its length (Psot = 0)");
  J2K_ASSIGN(const uint64_t limit, FindCodestreamAfter(window, part.begin));
  const uint64_t tail_begin = limit - std::min(kPaddingWindow, limit - part.begin - kSotSize);
  J2K_ASSIGN(const Bytes tail, window.View(tail_begin, limit - tail_begin));
  const auto eoc_ends_at = [&](size_t end) {
    return end >= 2 && ByteReader(tail.subspan(end - 2)).U16() == marker::kEoc;
  };
  size_t end = tail.size();
  while (end > 0 && tail[end - 1] == 0) --end;
  if (end > 0 && !eoc_ends_at(end)) --end;  // One pad byte may have any value.
  const bool has_eoc = eoc_ends_at(end);
  while (eoc_ends_at(end)) end -= 2;

  part.end = has_eoc ? tail_begin + end : limit;
  parts_.push_back(part);
  if (limit != window.end()) NoteLaterCodestream(limit, warnings);
  if (has_eoc) return ReadTrailer(window, part.end, warnings);
  ending_ = MissingEoc(warnings);
  return {};
}

Status TileIndex::ReadTrailer(SourceWindow& window, uint64_t eoc, Warnings& warnings) {
  const uint64_t begin = eoc + 2;
  end_ = begin;
  if (EndsCodestream(begin, window.end())) return {};
  J2K_ASSIGN(const Bytes after, window.View(begin, 2));
  const bool doubled = ByteReader(after).U16() == marker::kEoc;
  J2K_ASSIGN(const uint64_t next, FindMarker(window, begin, StartsCodestream));
  if (next != window.end()) {
    NoteLaterCodestream(next, warnings);
  } else {
    Warn(warnings, doubled ? "the EOC marker is doubled" : "padding follows the EOC marker");
  }
  return {};
}

void TileIndex::NoteLaterCodestream(uint64_t offset, Warnings& warnings) {
  later_codestream_ = offset;
  Warn(warnings, kLaterCodestreamWarning);
}

// The parts that cannot be read are dropped, and their tile then finds that it has too few.
void TileIndex::OrderParts(Warnings& warnings) {
  size_t kept = 0;
  for (size_t first = 0, end = 0; first < parts_.size(); first = end) {
    while (end < parts_.size() && parts_[end].tile == parts_[first].tile) ++end;
    const size_t readable = OrderTileParts({&parts_[first], end - first}, !ending_.ok(), warnings);
    for (size_t i = first; i < first + readable; ++i) parts_[kept++] = parts_[i];
  }
  parts_.resize(kept);
}

void TileIndex::SharePackedHeaders(const MainHeader& header) {
  ByteReader in(header.packed_headers);
  for (TilePart& part : parts_) {
    const size_t size = in.U32();
    part.packed_headers = in.Take(std::min(size, in.remaining()));
  }
}

}  // namespace j2k
