// All that follows from a header when the device decodes windows of its tiles, and how such windows join a wave.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "src/decode/block_template.h"
#include "src/decode/piece_outputs.h"
#include "src/runtime/shape_cache.h"

namespace j2k {

// It serves every picture that has tiles with this header, and whose outputs have the same key.
class WindowShape final : public Shape {
 public:
  // Gives all that a shape depends on of a piece's outputs, or nothing if they cannot have one.
  static std::string KeyOf(const PieceOutputs& outputs);

  // `header` has the components of the outputs' picture. This gives null if it cannot have templates in `most_bytes`.
  static std::unique_ptr<WindowShape> Make(std::shared_ptr<const ParsedFile> header, const PieceOutputs& outputs,
                                           size_t most_bytes);

  [[nodiscard]] const ParsedFile& header() const { return *header_; }
  [[nodiscard]] const TileTemplates& tiles() const { return tiles_; }
  [[nodiscard]] size_t memory() const override { return sizeof(WindowShape) + header_->memory() + tiles_.memory(); }

 private:
  friend class WindowAdder;

  // The components that one Delivery is for.
  struct Stored {
    uint32_t first;
    uint32_t count;

    friend bool operator==(const Stored&, const Stored&) = default;
  };

  bool PlanTile(const PieceOutputs& outputs, const TileLayout& layout, BlockTemplate::Builder& builder,
                JobTables& tables);

  std::shared_ptr<const ParsedFile> header_;
  TileTemplates tiles_;
  std::vector<Stored> deliveries_;
  uint32_t zero_row_bytes_ = 0;
};

// A window takes the scratch memory of its whole tile.
void AddCostOfWindow(const FoundTile& tile, PieceCost& cost);

// Adds the tiles of one piece to a wave of windows.
class WindowAdder {
 public:
  // `windows` are the samples that are needed of each component. Their first go where `outputs` put the first of their
  // own piece's, but `displacement` bytes further on.
  WindowAdder(const PieceOutputs& outputs, std::span<const Rect> windows, uint64_t displacement, uint32_t request,
              const PlanOptions& options, JobTables& tables);

  void Add(const FoundTile& tile);

 private:
  [[nodiscard]] float ShareOf(const FoundTile& tile) const;
  uint32_t DeliveriesFor(const WindowShape& shape);
  uint32_t UseOf(const JobTemplate& source);

  const PieceOutputs& outputs_;
  const PlanOptions& options_;
  JobTables& tables_;
  uint64_t displacement_;
  uint32_t request_;
  uint32_t windows_;  // Their offset in the tables' `tile_words`.
  uint16_t program_;
  Rect largest_;  // Of the windows, and the component that has it.
  uint32_t component_ = 0;
};

}  // namespace j2k
