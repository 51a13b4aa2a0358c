#include "src/codestream/tile_finder.h"

#include "src/codestream/tile.h"

namespace j2k {
namespace {

// A read that takes in a whole tile also finds the SOT marker after it, and so saves a request. Each request earns this
// many bytes for that, and smaller tiles are always taken in. On a Sentinel-2 band, whose tiles have up to 62 KiB, it
// keeps both requests and bytes below those of a reader that fetches blocks of 16 KiB.
constexpr uint64_t kCreditPerRequest = 8 << 10;
// This much more is read, which passes a few empty tiles.
constexpr uint64_t kStepMargin = 1 << 10;
constexpr uint64_t kLongestStep = 1 << 20;
constexpr uint64_t kMostKeptBytes = 8 << 20;

}  // namespace

std::span<const TilePart> TileFinder::PartsOf(uint32_t tile) const {
  const auto found = parts_.find(tile);
  if (found == parts_.end() || found->second.size() != found->second[0].count) return {};
  return found->second;
}

// A tile is like the nearest one above it, or else like the last that was found.
uint64_t TileFinder::LikelySize(uint32_t tile) const {
  const uint32_t across = header_.grid.tiles_across;
  const uint64_t back = RoundUp(tile - last_.tile, across);
  const std::span<const TilePart> above =
      back <= tile ? PartsOf(static_cast<uint32_t>(tile - back)) : PartsOf(last_.tile);
  const TilePart& like = above.empty() ? last_ : above[0];
  return like.end - like.begin + (like.end - like.begin) / 8;
}

TileFinder::Step TileFinder::NextStep(const Rect& tiles, bool may_keep) {
  const ImageGrid& grid = header_.grid;
  credit_ += kCreditPerRequest;
  // Where tiles have several parts, nothing tells which comes next.
  if (last_.count != 1) return {last_.end - last_.begin < kCreditPerRequest ? kCreditPerRequest : kStepMargin};
  Step step{kStepMargin};
  const uint32_t last_wanted = grid.TileAt(tiles, static_cast<uint32_t>(tiles.area() - 1));
  for (uint32_t tile = last_.tile + 1; tile <= last_wanted && step.size < kLongestStep; ++tile) {
    const uint64_t size = LikelySize(tile);
    const bool is_wanted = tiles.Contains(tile % grid.tiles_across, tile / grid.tiles_across);
    if (is_wanted && may_keep && size <= kLargestPrefetchedTile + kLargestPrefetchedTile / 8) {
      step.has_wanted = true;
    } else if (size > kCreditPerRequest) {
      if (size > credit_) break;
      credit_ -= size;
    }
    step.size += size;
    // The sizes in the first row are too rough a guess to add up.
    if (tile < grid.tiles_across && size > kCreditPerRequest) break;
  }
  return step;
}

bool TileFinder::TakePart(Bytes bytes) {
  const std::optional<TilePartStart> sot = ReadSot(bytes);
  const uint32_t tile_count = header_.grid.tile_count();
  if (!sot || sot->tile >= tile_count || sot->length <= kSotSize || offset_ + sot->length > header_.codestream_end)
    return false;
  const auto earlier = parts_.find(sot->tile);
  const bool is_first = earlier == parts_.end();
  if (sot->index >= sot->count || sot->index != (is_first ? 0 : earlier->second.size()) ||
      (!is_first && sot->count != earlier->second[0].count))
    return false;
  const bool ends_tile = sot->index + 1 == sot->count;
  // What follows the last tile, if it is more than the EOC marker, has to be looked at.
  if (ends_tile && whole_tiles_ + 1 == tile_count && !EndsCodestream(offset_ + sot->length + 2, header_.codestream_end))
    return false;
  last_ = {.tile = sot->tile,
           .index = static_cast<uint8_t>(sot->index),
           .count = static_cast<uint8_t>(sot->count),
           .begin = offset_,
           .end = offset_ + sot->length};
  parts_[sot->tile].push_back(last_);
  whole_tiles_ += ends_tile ? 1 : 0;
  offset_ = last_.end;
  return true;
}

Result<std::vector<Prefetched>> TileFinder::Find(const Rect& tiles) {
  std::vector<Prefetched> kept;
  uint64_t kept_bytes = 0;
  HeldBytes held = source_.start();
  for (uint32_t i = 0; i < tiles.area(); ++i) {
    while (!stopped_ && PartsOf(header_.grid.TileAt(tiles, i)).empty()) {
      const FileRange sot{offset_, std::min(offset_ + kSotSize, header_.codestream_end)};
      if (!held.Covers(sot)) {
        const Step step = NextStep(tiles, kept_bytes < kMostKeptBytes);
        const FileRange range{offset_, std::min(offset_ + step.size, header_.codestream_end)};
        if (step.has_wanted) {
          J2K_ASSIGN(kept.emplace_back(), source_.Prefetch({range}));
          kept_bytes += range.size();
        }
        J2K_ASSIGN(held, source_.Read(range));
      }
      stopped_ = !TakePart(held.Of(sot));
    }
  }
  return kept;
}

}  // namespace j2k
