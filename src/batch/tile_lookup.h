// Finds the tiles of an Image for the device to decode windows of: in a resident store, or by reading a mosaic's cells.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "src/batch/course.h"
#include "src/decode/stored_picture.h"
#include "src/decode/window_shape.h"

namespace j2k {

// Whether a codestream with these headers is one tile that can stand for that cell of a mosaic.
bool SuitsCell(const ParsedFile& header, uint32_t cell, const ParsedFile& whole);

// It serves one thread.
class TileLookup {
 public:
  // Memory for the cells that have to be read.
  struct Room {
    uint8_t* data = nullptr;
    uintptr_t allocation = 0;  // As OpenRequest::pinned_allocation.
  };

  // Whether the file lies in a store that the engine's kernels can read.
  static bool IsResident(const ParsedFile& file, const Engine& engine);
  // Gives the bytes of room that the tiles with these indices take, or nothing if they cannot be found.
  static std::optional<uint64_t> RoomFor(const ParsedFile& file, const Rect& tiles, const Engine& engine);

  // `key` is WindowShape::KeyOf(outputs).
  TileLookup(const PieceOutputs& outputs, const std::string& key, const Engine& engine, BatchShapes& shapes,
             Opening& opening)
      : outputs_(outputs), key_(key), engine_(engine), shapes_(shapes), opening_(opening) {}

  // Finds the tiles that have those numbers. One that the host has to plan, which then tells what is wrong, is left
  // with no shape.
  void Find(const ParsedFile& file, Room room, std::span<FoundTile> found);

 private:
  void FindStored(const ParsedFile& file, std::span<FoundTile> found);
  void FindInCells(const ParsedFile& file, Room room, std::span<FoundTile> found);
  const WindowShape* ShapeOf(const StoredHeader& header);
  const WindowShape* ShapeOf(const Source& cell, const ParsedFile& whole);
  const WindowShape* ShapeOfKey(ShapeMaker make);

  const PieceOutputs& outputs_;
  const std::string& key_;
  const Engine& engine_;
  BatchShapes& shapes_;
  Opening& opening_;
};

// Sums the whole tiles of one request.
class FoundTotals {
 public:
  explicit FoundTotals(const ParsedFile& file) : file_(file) {}

  void Add(const FoundTile& tile);
  // Whether all have shapes and stay within the file's limits, so that no window of them needs to be counted.
  [[nodiscard]] bool SuitDevice() const;

 private:
  const ParsedFile& file_;
  bool all_shaped_ = true;
  uint64_t tiles_ = 0;
  uint64_t blocks_ = 0;
  uint64_t work_ = 0;
  uint64_t samples_ = 0;
  uint64_t resolutions_ = 0;
};

// Plans whole tiles of a file on the host, to find what is to be said of those that the device has flagged. It stops at
// the first that fails.
PlanNote RereadTiles(const ParsedFile& file, std::span<const uint32_t> tiles, const Engine& engine);

}  // namespace j2k
