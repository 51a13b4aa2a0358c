// All that decoding makes of a header and a request's options, when the whole picture is wanted.
#pragma once

#include <vector>

#include "src/decode/block_template.h"
#include "src/decode/piece_outputs.h"
#include "src/runtime/shape_cache.h"

namespace j2k {

// Its maker opens `file`, resolves `result`, `request` and `piece` as for any request, and calls PlanTiles. Requests of
// the shape then begin as copies of those three.
class DecodeShape final : public Shape {
 public:
  DecodeShape(Source source, const Limits& limits, const Overrides& overrides)
      : file(std::move(source), limits, overrides) {}

  // Gives false if the picture cannot have templates within `most_bytes`. Afterwards the file's bytes are not needed.
  bool PlanTiles(size_t most_bytes);

  // Adds the jobs of a tile of a piece that has this shape.
  void AddTile(const PieceOutputs& outputs, uint32_t tile, const PlanOptions& options, JobTables& tables) const;
  // Plans these tiles of a file of this shape as if they had no templates, to find what is to be said of them. It stops
  // at the first that fails.
  [[nodiscard]] PlanNote Reread(Source source, std::span<const uint32_t> numbers) const;

  [[nodiscard]] const TileTemplates& tiles() const { return tiles_; }
  [[nodiscard]] size_t memory() const override;

  ParsedFile file;
  PixelFunction function;  // The key has its address, which must not become another's.
  std::vector<uint8_t> parameters;
  DecodedImage result;
  OpenRequest request;
  PicturePiece piece;

 private:
  // A level that finishes pixels: its place in the tile's list, its first component in the picture, and its window.
  struct LastLevel {
    uint32_t level;
    uint32_t first;
    Rect window;
  };

  // A tile's wavelet. Offsets count from the tile's scratch memory, and a last level has no targets.
  struct TileLevels {
    std::vector<JobTables::Level> levels;
    std::vector<JobTables::Component> components;
    std::vector<LastLevel> last_levels;
    uint32_t zero_row_bytes = 0;
  };

  TileTemplates tiles_;
  std::vector<TileLevels> levels_;
  size_t level_bytes_ = 0;
};

}  // namespace j2k
