#include "src/batch/region_tiles.h"

namespace j2k {
namespace {

// A task checks once that each of its files has not changed. Short ones let the threads finish together, and leave the
// cells in the cache while their headers are read.
constexpr uint64_t kTaskBytes = 256 << 10;
constexpr size_t kTaskTiles = 64;

}  // namespace

bool RegionTiles::TaskHasRoom() const {
  if (first_runs_.empty()) return false;
  const Run& first = runs_[first_runs_.back()];
  return room_bytes_ - first.first_byte < kTaskBytes && tiles_.size() - first.first_tile < kTaskTiles;
}

size_t RegionTiles::Add(const ParsedFile& file, const Rect& tiles, const PieceOutputs& outputs,
                        const std::string& key) {
  const size_t first_use = uses_.size();
  const bool reads = !TileLookup::IsResident(file, engine_);
  for (uint32_t y = tiles.y0; y < tiles.y1; ++y) {
    // Neighbours in a row mostly take one read, so a task does not end between them.
    const bool same_task = TaskHasRoom();
    if (!same_task) first_runs_.push_back(runs_.size());
    if (!same_task || runs_.back().file != &file || runs_.back().outputs != &outputs)
      runs_.push_back({&file, &outputs, &key, tiles_.size(), room_bytes_});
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

void RegionTiles::Find(size_t task, TileLookup::Room room, Opening& opening) {
  const size_t end_run = task + 1 < first_runs_.size() ? first_runs_[task + 1] : runs_.size();
  for (size_t i = first_runs_[task]; i < end_run; ++i) {
    const Run& run = runs_[i];
    const size_t end = i + 1 < runs_.size() ? runs_[i + 1].first_tile : tiles_.size();
    TileLookup(*run.outputs, *run.key, engine_, shapes_, opening)
        .Find(*run.file, {room.data + run.first_byte, room.allocation},
              std::span(tiles_).subspan(run.first_tile, end - run.first_tile));
  }
}

}  // namespace j2k
