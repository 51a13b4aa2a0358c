#include "src/batch/region_tiles.h"

namespace j2k {
namespace {

// A run ends with one check that its file has not changed. Short ones let the threads finish together, and leave the
// cells in the cache while their headers are read.
constexpr uint64_t kRunBytes = 256 << 10;
constexpr size_t kRunTiles = 128;

}  // namespace

bool RegionTiles::ContinuesRun(const ParsedFile& file, const PieceOutputs& outputs) const {
  if (runs_.empty()) return false;
  const Run& run = runs_.back();
  return run.file == &file && run.outputs == &outputs && room_bytes_ - run.first_byte < kRunBytes &&
         tiles_.size() - run.first_tile < kRunTiles;
}

size_t RegionTiles::Add(const ParsedFile& file, const Rect& tiles, const PieceOutputs& outputs,
                        const std::string& key) {
  const size_t first_use = uses_.size();
  const bool reads = !TileLookup::IsResident(file, engine_);
  for (uint32_t y = tiles.y0; y < tiles.y1; ++y) {
    // Neighbours in a row mostly take one read, so a run does not end between them.
    if (!ContinuesRun(file, outputs)) runs_.push_back({&file, &outputs, &key, tiles_.size(), room_bytes_});
    for (uint32_t x = tiles.x0; x < tiles.x1; ++x) {
      const uint32_t number = y * file.grid().tiles_across + x;
      const auto next = static_cast<uint32_t>(tiles_.size());
      uses_.push_back(reads ? cells_.try_emplace({&file, &outputs, number}, next).first->second : next);
      if (uses_.back() != next) continue;
      tiles_.emplace_back().number = number;
      if (reads) room_bytes_ += TileLookup::RoomFor(file, {x, y, x + 1, y + 1}, engine_).value_or(0);
    }
  }
  return first_use;
}

void RegionTiles::Find(size_t run, TileLookup::Room room, Opening& opening) {
  const Run& own = runs_[run];
  const size_t end = run + 1 < runs_.size() ? runs_[run + 1].first_tile : tiles_.size();
  room.data += own.first_byte;
  TileLookup(*own.outputs, *own.key, engine_, shapes_, opening)
      .Find(*own.file, room, std::span(tiles_).subspan(own.first_tile, end - own.first_tile));
}

}  // namespace j2k
