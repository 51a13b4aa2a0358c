#include "src/codestream/tile_index.h"

#include <algorithm>

#include "src/codestream/markers.h"

namespace j2k {
namespace {

constexpr uint64_t kPaddingWindow = 4096;

// The offset of the first byte that is not zero, from `offset` on.
Result<uint64_t> SkipZeros(SourceWindow& window, uint64_t offset) {
  while (offset < window.end()) {
    J2K_ASSIGN(const Bytes bytes, window.View(offset, kPaddingWindow));
    const auto found = std::ranges::find_if(bytes, [](uint8_t byte) { return byte != 0; });
    offset += found - bytes.begin();
    if (found != bytes.end()) break;
  }
  return offset;
}

Status WarnOfTrailer(SourceWindow& window, uint64_t eoc, Warnings& warnings) {
  J2K_ASSIGN(const Bytes after, window.View(eoc + 2, 2));
  if (ByteReader(after).U16() == marker::kEoc) {
    Warn(warnings, "the EOC marker is doubled");
  } else if (!after.empty()) {
    Warn(warnings, "padding follows the EOC marker");
  }
  return {};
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
  for (size_t i = 0, run = 0; index.from_tlm_ && header.grid.tile_count() > 1 && i < index.parts_.size(); ++i) {
    run = i > 0 && index.parts_[i - 1].tile == index.parts_[i].tile ? run + 1 : 1;
    index.most_parts_ = std::max(index.most_parts_, run);
  }
  return index;
}

bool TileIndex::HasPartsOf(const TileIndex& other) const {
  return std::ranges::equal(parts_, other.parts_, [](const TilePart& a, const TilePart& b) {
    return a.tile == b.tile && a.begin == b.begin && a.end == b.end;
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
  J2K_ASSIGN(const Bytes last, window.View(offset, 2));
  from_tlm_ = plausible && ByteReader(last).U16() == marker::kEoc;
  if (from_tlm_) return WarnOfTrailer(window, offset, warnings);
  Warn(warnings, kWrongTlmWarning);
  parts_.clear();
  return {};
}

Status TileIndex::Scan(SourceWindow& window, const MainHeader& header, Warnings& warnings) {
  for (uint64_t offset = header.first_tile_part;;) {
    J2K_ASSIGN(const Bytes bytes, window.View(offset, kSotSize));
    ByteReader in(bytes);
    const uint16_t code = in.U16();
    if (code == marker::kEoc) return WarnOfTrailer(window, offset, warnings);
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
    if (bytes.size() < kSotSize) {
      ending_ = MissingEoc(warnings);
      return {};
    }
    const std::optional<TilePartStart> sot = ReadSot(bytes);
    if (!sot || sot->tile >= header.grid.tile_count() || (sot->length != 0 && sot->length < kSotSize)) {
      Warn(warnings, "a tile-part is followed by neither another nor the EOC marker");
      ending_ = Malformed("expected a valid SOT or EOC marker at offset ", offset);
      return {};
    }
    const TilePart part{.tile = sot->tile, .begin = offset, .end = std::min(offset + sot->length, window.end())};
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

// A part with Psot = 0 runs up to the EOC marker, which padding may follow.
Status TileIndex::TakeLastPart(SourceWindow& window, TilePart part, Warnings& warnings) {
  Warn(warnings, "the last tile-part does not give its length (Psot = 0)");
  const uint64_t tail_begin = window.end() - std::min(kPaddingWindow, window.end() - part.begin - kSotSize);
  J2K_ASSIGN(const Bytes tail, window.View(tail_begin, kPaddingWindow));
  const auto eoc_ends_at = [&](size_t end) {
    return end >= 2 && ByteReader(tail.subspan(end - 2)).U16() == marker::kEoc;
  };
  size_t end = tail.size();
  while (end > 0 && tail[end - 1] == 0) --end;
  if (end > 0 && !eoc_ends_at(end)) --end;  // One pad byte may have any value.
  const bool has_eoc = eoc_ends_at(end);
  while (eoc_ends_at(end)) end -= 2;

  part.end = has_eoc ? tail_begin + end : window.end();
  parts_.push_back(part);
  if (has_eoc) return WarnOfTrailer(window, part.end, warnings);
  ending_ = MissingEoc(warnings);
  return {};
}

void TileIndex::SharePackedHeaders(const MainHeader& header) {
  ByteReader in(header.packed_headers);
  for (TilePart& part : parts_) {
    const size_t size = in.U32();
    part.packed_headers = in.Take(std::min(size, in.remaining()));
  }
}

}  // namespace j2k
