// The kind of piece that decoding has: a rectangle of one request's picture.
#pragma once

#include <cstdint>
#include <memory>

#include "src/decode/block_template.h"
#include "src/decode/picture.h"
#include "src/wave/piece.h"

namespace j2k {

class DecodeShape;
class WindowShape;

// A tile of a picture, from which the device can decode a window.
struct FoundTile {
  const WindowShape* shape = nullptr;
  uint32_t own_number = 0;  // Among the shape's tiles.
  uint32_t number = 0;      // Among the picture's.
  uint32_t origin_x = 0;    // As in WindowJob.
  uint32_t origin_y = 0;
  TilePackets packets;
};

// A request to decode, as the planner sees it.
struct OpenRequest : RequestState {
  // Takes all that the other has made of its file's header and its options.
  void CopyPlanOf(const OpenRequest& other) {
    staged = other.staged;
    surface = other.surface;
    if (output_plan != other.output_plan) output_plan = other.output_plan;
    picture = other.picture;
  }

  bool staged = false;       // Whether the executor cannot write the surface, so that the pixels go to the arena first.
  bool share_tiles = false;  // Whether its tiles are parsed once and kept, as others will want them too.
  TileCache* tile_cache = nullptr;

  // This tells apart the pinned allocations that files lie in. It is 0 if this one lies in none.
  uintptr_t pinned_allocation = 0;
  const Surface* surface = nullptr;                      // With nothing left automatic.
  std::shared_ptr<const struct OutputPlan> output_plan;  // Null unless the surface converts.
  Picture picture;
  OwnedPieces padding;  // These write what a padded region has outside the image.

  // While the request has a shape, its picture's file is the shape's, and its own bytes are `input`.
  const DecodeShape* shape = nullptr;
  PlainInput input;
  // If the device decodes it by windows, these are the tiles with the indices `found_area`, row by row.
  std::vector<FoundTile> found;
  Rect found_area;
  std::shared_ptr<uint8_t[]> found_bytes;  // What has been read of them.
  Source source = Source(Bytes());
  std::optional<ParsedFile> own_file;  // For a request that is given as bytes, and has no shape.
};

// Its parts are its tiles, row by row. If the picture is composed, the windows lie in its `shared_bytes`.
class PicturePiece final : public Piece {
 public:
  PicturePiece() = default;
  PicturePiece(OpenRequest& open, const Rect& own_area);

  // A piece that has a shape first gives that up, since it is decoded whole. Any other is cut between tiles if it has
  // several. It is cut inside a tile only for want of memory, since the code-blocks along that cut are decoded twice.
  bool Split(SplitReason reason, OwnedPieces& smaller) override;
  Status Plan(uint32_t first, uint32_t end, const PlanOptions& options, JobTables& tables) override;

  // Makes this a piece of windows. Its request has found all of its tiles.
  void UseWindows();

  // Makes this piece a copy of the other, for that request.
  void Copy(const PicturePiece& other, OpenRequest& open) {
    *this = other;
    request = image = &open;
  }

  OpenRequest* image = nullptr;
  Rect tiles;                  // The indices of the tiles that hold the windows.
  Rect area;                   // On the reference grid.
  PerComponent<Rect> windows;  // The samples that are needed of each component.

 private:
  [[nodiscard]] const FoundTile& FoundAt(uint32_t part) const;
};

// The area whose pixels it writes: its own, with the edges moved so that none cuts the pixels of a chroma sample apart.
Rect DeliveredArea(const PicturePiece& piece);

// The points of the reference grid from a window's first sample to its last.
Rect Footprint(const Rect& window, Spacing spacing);

size_t PlaneCount(const PicturePiece& piece);
// The samples of one plane of the surface that the piece writes.
Rect RectOfPlane(const PicturePiece& piece, size_t plane);
// Where such samples lie. Before the surface has its planes, `data` and `pitch` are 0.
PlanePart PartOfPlane(const OpenRequest& image, size_t plane, const Rect& part);
PlanePart PartOfPlane(const PicturePiece& piece, size_t plane);

}  // namespace j2k
