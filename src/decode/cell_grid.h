// The cells of a Mosaic: where each lies in the file, and whether it fits the picture that the first ones describe.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "j2k/mosaic.hpp"
#include "src/decode/parsed_file.h"

namespace j2k {

using CellRanges = absl::InlinedVector<FileRange, 2>;

// A tile that is one band of zeros at this reduction, in the largest precincts.
TileCoding BlankCoding(size_t components, uint32_t reduce);

// The headers of a whole mosaic, whose tiles are its cells.
struct CellDescription {
  std::optional<uint32_t> cell;  // The one that they are made from, unless all are missing.
  Boxes boxes;
  MainHeader header;
  ImageInfo metadata;
};

// Any number of threads may use it at once.
class CellGrid {
 public:
  // Checks what can be checked without reading. Cells are numbered as in the mosaic.
  static Result<std::unique_ptr<CellGrid>> Make(Source file, Mosaic mosaic);
  CellGrid(Source file, Mosaic mosaic) : file_(std::move(file)), mosaic_(std::move(mosaic)) {}

  [[nodiscard]] const Source& file() const { return file_; }
  [[nodiscard]] const Mosaic& mosaic() const { return mosaic_; }
  [[nodiscard]] uint32_t count() const { return static_cast<uint32_t>(mosaic_.first_extents.size() - 1); }
  [[nodiscard]] uint32_t planes() const { return mosaic_.planes; }
  [[nodiscard]] bool IsMissing(uint32_t cell) const;
  // Whether the mosaic is no more than one cell with these bounds.
  [[nodiscard]] bool IsJust(const Rect& bounds) const;

  // They stop where the file does, so that a cell which is cut short reads as a file that is.
  [[nodiscard]] Result<CellRanges> RangesOf(uint32_t cell) const;
  // The most bytes that a cell has if it is read at once.
  [[nodiscard]] uint64_t MostReadWhole() const;
  // Gives the cell as a file. A small one is read into memory.
  [[nodiscard]] Result<Source> SourceOf(uint32_t cell) const;
  // Adds the ranges that opening the cell is sure to read.
  void ListFirstReads(uint32_t cell, std::vector<FileRange>& ranges) const;

  // Reads the headers of the first cells until two agree, and goes by the earlier one. It passes over those that are
  // missing or damaged.
  [[nodiscard]] Result<CellDescription> Describe(const Limits& limits, bool with_metadata) const;
  // Opens a cell that is not missing, and refuses it unless it fits `whole`, which has those headers.
  [[nodiscard]] Result<std::shared_ptr<const ParsedFile>> Open(uint32_t cell, const ParsedFile& whole) const;
  // Does that check, for which the cell's headers are enough.
  [[nodiscard]] Status CheckFit(uint32_t cell, const ParsedFile& file, const ParsedFile& whole) const;

 private:
  [[nodiscard]] std::span<const FileExtent> ExtentsOf(uint32_t cell) const;
  [[nodiscard]] Result<CellDescription> DescribeBy(uint32_t cell, const Limits& limits, bool with_metadata) const;
  [[nodiscard]] Result<CellDescription> DescribeBlank(const Limits& limits) const;
  [[nodiscard]] Result<ImageGrid> GridOf(const ImageGrid& first, const Limits& limits) const;
  [[nodiscard]] Status CheckSize(const ImageGrid& own, const Rect& place) const;

  Source file_;
  Mosaic mosaic_;
};

}  // namespace j2k
