// The unit that waves are made of: a rectangle of one image's picture.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "src/decode/picture.h"

namespace j2k {

// One image of a batch, as the planner sees it.
struct OpenRequest {
  uint32_t index = 0;        // In the batch.
  bool staged = false;       // The executor cannot write the surface, so the pixels go to the arena first.
  bool share_tiles = false;  // Its tiles are parsed once and kept, as others will want them too.
  bool failed = false;
  TileCache* tile_cache = nullptr;           // The context's.
  mutable std::atomic<uint64_t> blocks = 0;  // Planned so far, for the limits.
  mutable std::atomic<uint64_t> work = 0;

  // Tells apart the pinned allocations that files lie in; 0 if this one lies in none.
  uintptr_t pinned_allocation = 0;
  const Surface* surface = nullptr;                      // With nothing left automatic.
  std::shared_ptr<const struct OutputPlan> output_plan;  // Null unless the surface converts.
  Picture picture;
};

// What the submitting thread reads of each comes first, here and above, since other cores have written it.
struct Piece {
  OpenRequest* image = nullptr;
  float wave_share = 0;        // Of a full wave.
  Rect tiles;                  // The indices of the tiles that hold the windows.
  uint64_t samples = 0;        // Decoded or delivered, whichever is more; for tiny tiles, what their tables are worth.
  uint64_t compose_bytes = 0;  // For the windows, if the picture is composed.
  uint64_t staging_bytes = 0;  // For the planes, if the image is staged.
  uint64_t table_bytes = 0;    // About what parsing and planning it take of the host's memory.

  // Where the windows and the planes lie in the arena, once the piece is in a wave.
  uint32_t compose_offset = 0;
  uint32_t staging_offset = 0;

  Rect area;                   // On the reference grid.
  PerComponent<Rect> windows;  // The samples needed of each component.

  // About how much of an arena it takes.
  [[nodiscard]] uint64_t EstimateBytes() const;
};

Piece MakePiece(OpenRequest& image, const Rect& area);

// The area whose pixels it writes: its own, with the edges moved so that none cuts the pixels of a chroma sample apart.
Rect DeliveredArea(const Piece& piece);

// Cuts it in two: between tiles if it has several, or else only if `inside_tiles` is set, since the code-blocks along
// that cut are decoded twice. Nothing if it cannot be cut, or is too small to gain by it.
std::optional<std::pair<Piece, Piece>> Split(const Piece& piece, bool inside_tiles);

// The part of one plane of a surface that a piece writes.
struct PlanePart {
  uint8_t* data;
  size_t pitch;
  size_t row_bytes;
  uint32_t rows;
  uint32_t pixel_stride;

  [[nodiscard]] uint64_t staging_bytes() const { return RoundUp(row_bytes * rows, 16); }
};

size_t PlaneCount(const Piece& piece);
// Before the surface has its planes, `data` and `pitch` are 0.
PlanePart PartOfPlane(const Piece& piece, size_t plane);

}  // namespace j2k
