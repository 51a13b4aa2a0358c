// The tiles that a group of regions needs. A cell that several of them touch is read once.
#pragma once

#include <memory_resource>
#include <span>
#include <unordered_map>
#include <vector>

#include "src/batch/tile_lookup.h"

namespace j2k {

class RegionTiles {
 public:
  RegionTiles(const Engine& engine, BatchShapes& shapes) : engine_(engine), shapes_(shapes) {}

  // Adds the tiles of one region, for which TileLookup::RoomFor has given a size, and gives the first of its uses.
  // `outputs` and `key` are as for a TileLookup, and are borrowed.
  size_t Add(const ParsedFile& file, const Rect& tiles, const PieceOutputs& outputs, const std::string& key);
  // Each tile of each region is a use.
  [[nodiscard]] size_t uses() const { return uses_.size(); }
  [[nodiscard]] uint64_t room_bytes() const { return room_bytes_; }

  // The tiles are found in tasks, each on any thread. `room` has room_bytes(), and is the same for all.
  [[nodiscard]] size_t tasks() const { return first_runs_.size(); }
  void Find(size_t task, TileLookup::Room room, Opening& opening);

  [[nodiscard]] const FoundTile& operator[](size_t use) const { return tiles_[uses_[use]]; }

 private:
  // Tiles of one file and one kind of output, up to the next run's first.
  struct Run {
    const ParsedFile* file;
    const PieceOutputs* outputs;
    const std::string* key;
    size_t first_tile;
    uint64_t first_byte;  // In the room.
  };

  struct Cell {
    const ParsedFile* file;
    const PieceOutputs* outputs;
    uint32_t number;

    friend bool operator==(const Cell&, const Cell&) = default;
  };
  struct CellHash {
    size_t operator()(const Cell& cell) const {
      return reinterpret_cast<uintptr_t>(cell.file) + 31 * reinterpret_cast<uintptr_t>(cell.outputs) + cell.number;
    }
  };

  [[nodiscard]] bool TaskHasRoom() const;

  const Engine& engine_;
  BatchShapes& shapes_;
  // They and their bytes lie in the order of their first uses, so that a wave's are mostly one stretch to upload.
  std::vector<FoundTile> tiles_;
  std::vector<uint32_t> uses_;  // Indices into `tiles_`.
  std::vector<Run> runs_;
  std::vector<size_t> first_runs_;  // Of each task.
  uint64_t room_bytes_ = 0;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<Cell, uint32_t, CellHash> cells_{&memory_};
};

}  // namespace j2k
