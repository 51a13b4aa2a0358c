// The kind of piece that decoding has: a rectangle of one request's picture.
#pragma once

#include <cstdint>
#include <memory>

#include "src/decode/picture.h"
#include "src/wave/piece.h"

namespace j2k {

// A request to decode, as the planner sees it.
struct OpenRequest : RequestState {
  bool staged = false;       // Whether the executor cannot write the surface, so that the pixels go to the arena first.
  bool share_tiles = false;  // Whether its tiles are parsed once and kept, as others will want them too.
  TileCache* tile_cache = nullptr;

  // This tells apart the pinned allocations that files lie in. It is 0 if this one lies in none.
  uintptr_t pinned_allocation = 0;
  const Surface* surface = nullptr;                      // With nothing left automatic.
  std::shared_ptr<const struct OutputPlan> output_plan;  // Null unless the surface converts.
  Picture picture;
};

// Its parts are its tiles, row by row. If the picture is composed, the windows lie in its `shared_bytes`.
class PicturePiece final : public Piece {
 public:
  PicturePiece() = default;
  PicturePiece(OpenRequest& open, const Rect& own_area);

  // A piece is cut between tiles if it has several. It is cut inside a tile only for want of memory, since the
  // code-blocks along that cut are decoded twice.
  bool Split(SplitReason reason, OwnedPieces& smaller) override;
  Status Plan(uint32_t first, uint32_t end, const PlanOptions& options, JobTables& tables) override;

  OpenRequest* image = nullptr;
  Rect tiles;                  // The indices of the tiles that hold the windows.
  Rect area;                   // On the reference grid.
  PerComponent<Rect> windows;  // The samples that are needed of each component.
};

// The area whose pixels it writes: its own, with the edges moved so that none cuts the pixels of a chroma sample apart.
Rect DeliveredArea(const PicturePiece& piece);

size_t PlaneCount(const PicturePiece& piece);
// The part of one plane of the surface that the piece writes. Before the surface has its planes, `data` and `pitch` are
// 0.
PlanePart PartOfPlane(const PicturePiece& piece, size_t plane);

}  // namespace j2k
