// A picture that is stored as many codestreams, at byte ranges of one file.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "j2k/image.hpp"

namespace j2k {

struct FileExtent {
  uint64_t offset = 0;
  uint64_t size = 0;
};

// A grid of cells, each a codestream or a JP2 file of its own. A frame of a sequence is a mosaic of one cell.
// Image::Open takes it, and the Image is then decoded like any other, with the cells as its tiles.
struct Mosaic {
  // A cell at the right or bottom edge may be coded whole, and is then cropped. With one cell, zeros take its own size.
  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t cell_width = 0;
  uint32_t cell_height = 0;
  // With several, each has a grid of cells of its own, and their components follow each other in the picture.
  uint32_t planes = 1;

  // Cell i has the extents from first_extents[i] up to first_extents[i + 1], one after another. Cells go row by row,
  // and plane by plane. A cell with no bytes is missing, and its samples are `fill`.
  std::vector<uint64_t> first_extents{};
  std::vector<FileExtent> extents{};
  // As a share of each colour's range, after any conversion from YCbCr: 0 is black, and 1 white.
  float fill = 0;

  // What the container says of the samples. It replaces what the cells say, and DecodeOptions replace it in turn.
  std::optional<ColorSpace> color_space{};
  std::optional<Ycbcr> ycbcr{};
  bool ycbcr_unless_mct = false;  // `ycbcr` holds only if the cells have no RCT or ICT.
  std::optional<bool> is_signed{};
  std::vector<uint8_t> icc_profile{};
};

}  // namespace j2k
