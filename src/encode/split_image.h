// Cuts a picture that is too large for one wave into parts.
//
// Tiles that fit are taken whole. Within a larger tile, a block of a coarse level depends on too many pixels to hold at
// once. So the wavelet runs in stages of a few levels, each of which leaves its low band on the host for the next.
// If the components are many, a part may also have only some of them.
#pragma once

#include "src/encode/image_planner.h"
#include "src/encode/whole_image.h"

namespace j2k {

class SplitImage final : public SplitFile {
 public:
  // The arguments must outlive it.
  SplitImage(const Piece& whole, ImageToEncode& image, Warnings& warnings, SplitHost& host);

  Status Open();

 private:
  // The low band that some levels leave of a row of tiles.
  struct LowBand {
    SharedAllocation memory;
    Surface planes;
  };

  // The parts of a stage are cells of a grid, taken row by row.
  struct PartGrid {
    uint64_t x0 = 0;
    uint64_t y0 = 0;
    uint64_t width = 0;
    uint64_t height = 0;
  };

  FileCoder& coder() override { return coder_; }
  void Rewind() override;
  Result<bool> CutPiece() override;
  Status PlanPiece(const PlanOptions& options, JobTables& tables, std::vector<uint32_t>& numbers) override;

  // These two choose the parts of the next stage, if it has room for whole tiles, and if it has not.
  bool StartWithTiles();
  Status StartInsideTiles();
  Status ChooseParts();
  Status StartStage();
  // Joins as many of the grid's cells, across and then down, as fit a piece.
  void WidenParts();
  Status FetchInput();

  [[nodiscard]] uint32_t components() const { return static_cast<uint32_t>(settings_.picture.channels.size()); }
  // Whether a cell of blocks fits a piece, if the stage ends with level `last`.
  [[nodiscard]] bool BlocksFit(uint32_t last) const;
  [[nodiscard]] PartGrid BlockGrid(uint32_t last) const;
  // What the costliest cell of a grid takes, if the stage ends with level `last`.
  [[nodiscard]] PieceCost CostOfCell(const PartGrid& grid, uint32_t last) const;
  [[nodiscard]] PieceCost CostOf(const Rect& input_area) const;
  // How many rows of pixels a caller's source should be asked for at once.
  [[nodiscard]] uint64_t MostSourceRows() const;

  ImageToEncode& image_;
  const EncodeSettings& settings_;
  uint32_t levels_;
  ImageCoder coder_;
  BlockNumbers numbers_;

  Rect stripe_;  // The rows of tiles that the stages are working on.
  PartGrid grid_;
  uint32_t group_ = 0;  // How many components a part of the stage has.
  ImagePart part_;
  LowBand from_;  // What the stage before has left.
  LowBand to_;
  Rect input_area_;
  Surface input_;
};

}  // namespace j2k
