#include "src/codestream/plain_stream.h"

#include <algorithm>

#include "src/codestream/markers.h"
#include "src/codestream/tile_index.h"

namespace j2k {
namespace {

// A source that is not in memory is read this far beyond what is needed, which takes in most headers.
constexpr uint64_t kPlainHeaderBytes = 256;
constexpr uint64_t kPlainPartBytes = 16;
constexpr size_t kMostCodingBytes = 16 << 10;
constexpr uint32_t kMostPlainParts = 255;  // Of a tile.

bool IsNext(SourceWindow& window, uint64_t offset, uint16_t code) {
  const Result<Bytes> next = window.View(offset, 2);
  return next.ok() && ByteReader(*next).U16() == code;
}

}  // namespace

bool PlainStream::ReadHeader(const Source& source, FileRange range, std::string& coding) {
  if (range.size() > INT32_MAX) return false;
  SourceWindow window(source, range.end, kPlainHeaderBytes);
  listed_.clear();
  uint32_t tlm_segments = 0;
  if (!IsNext(window, range.begin, marker::kSoc) || !IsNext(window, range.begin + 2, marker::kSiz)) return false;
  for (rest_ = {range.begin + 2, range.end}; !IsNext(window, rest_.begin, marker::kSot);) {
    const Result<Segment> segment = ReadSegment(window, rest_.begin);
    if (!segment.ok() || segment->strays_follow || segment->payload.empty() || segment->marker == marker::kPpm)
      return false;
    const Bytes payload = segment->payload;
    if (segment->marker == marker::kTlm) {
      if (payload[0] != tlm_segments++) return false;
      AddTlmEntries(payload.subspan(1), listed_);
    } else if (segment->marker != marker::kCom) {
      const std::array start = {segment->marker, static_cast<uint16_t>(payload.size())};
      coding.append(reinterpret_cast<const char*>(start.data()), sizeof(start));
      coding.append(reinterpret_cast<const char*>(payload.data()), payload.size());
      if (coding.size() > kMostCodingBytes) return false;
    }
  }
  has_tlm_ = tlm_segments != 0;
  return true;
}

bool PlainStream::ReadPart(SourceWindow& window, uint64_t begin) {
  const Result<Bytes> start = window.View(begin, kSotSize);
  const std::optional<TilePartStart> sot = start.ok() ? ReadSot(*start) : std::nullopt;
  if (!sot || begin + sot->length > window.end()) return false;
  const auto plt_begin = static_cast<uint32_t>(plt_.size());
  FileRange body{begin + kSotSize, begin + sot->length};
  while (body.begin < body.end && !IsNext(window, body.begin, marker::kSod)) {
    const Result<Segment> plt = ReadSegment(window, body.begin);
    if (!plt.ok() || plt->marker != marker::kPlt || plt->strays_follow || plt->payload.empty()) return false;
    plt_.insert(plt_.end(), plt->payload.begin() + 1, plt->payload.end());
  }
  body.begin += 2;
  parts_.push_back({.tile = sot->tile,
                    .index = static_cast<uint8_t>(sot->index),
                    .count = static_cast<uint8_t>(sot->count),
                    .begin = begin,
                    .body = body,
                    .plt_begin = plt_begin,
                    .plt_end = static_cast<uint32_t>(plt_.size())});
  return body.begin < body.end;
}

bool PlainStream::ReadParts(const Source& source, uint32_t tile_count) {
  SourceWindow window(source, rest_.end, kPlainPartBytes);
  parts_.resize(0);  // Unlike clear(), this keeps the memory.
  plt_.clear();
  uint64_t offset = rest_.begin;
  for (; !IsNext(window, offset, marker::kEoc); offset = parts_.back().body.end) {
    if (parts_.size() == uint64_t{tile_count} * kMostPlainParts || !ReadPart(window, offset)) return false;
  }
  const auto is_listed = [](const PlainPart& part, const TilePartLength& entry) {
    return entry.tile == part.tile && entry.length == part.body.end - part.begin;
  };
  return EndsCodestream(offset + 2, rest_.end) && (!has_tlm_ || std::ranges::equal(parts_, listed_, is_listed)) &&
         SortParts(tile_count);
}

// Every tile must have its parts in their order, and as many as any of them says.
bool PlainStream::SortParts(uint32_t tile_count) {
  if (!std::ranges::is_sorted(parts_, {}, &PlainPart::tile)) std::ranges::stable_sort(parts_, {}, &PlainPart::tile);
  in_order_ = true;
  size_t end = 0;
  for (uint32_t tile = 0; tile < tile_count; ++tile) {
    const size_t first = end;
    while (end < parts_.size() && parts_[end].tile == tile) ++end;
    if (end == first) return false;
    for (size_t i = first; i < end; ++i) {
      if (parts_[i].index != i - first || (parts_[i].count != 0 && parts_[i].count != end - first)) return false;
      in_order_ = in_order_ && (i == first || parts_[i].begin == parts_[i - 1].body.end);
    }
  }
  return end == parts_.size();
}

std::span<const PlainPart> PlainStream::PartsOf(uint32_t tile) const {
  const auto found = std::ranges::equal_range(parts_, tile, {}, &PlainPart::tile);
  return {found.begin(), found.end()};
}

}  // namespace j2k
