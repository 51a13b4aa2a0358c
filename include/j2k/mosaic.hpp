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
  // As a share of each colour's largest value, after any conversion from YCbCr: 0 is black, and 1 white. Alpha is 0.
  // DecodeOptions::padded_region pads with it too.
  float fill = 0;

  // What the container says of the samples. It replaces what the cells say, and DecodeOptions replace it in turn.
  std::optional<ColorSpace> color_space{};
  std::optional<Ycbcr> ycbcr{};
  bool ycbcr_unless_mct = false;  // `ycbcr` holds only if the cells have no RCT or ICT.
  std::optional<bool> is_signed{};
  // It describes the colours as they are after any conversion from YCbCr, if it is a profile for such colours.
  std::vector<uint8_t> icc_profile{};
  // For cells that say no more than sRGB or sYCC, and a mosaic with no `color_space` or `ycbcr`. It names their
  // colours, and gives the matrix and the range of any conversion from YCbCr, but causes none.
  std::optional<Cicp> cicp{};

  // The number and the depth of a cell's components. They are needed only if every cell is missing.
  uint32_t blank_components = 0;
  uint32_t blank_depth = 0;
};

// One of the codestreams of a plain JPEG 2000 file.
struct ListedCodestream {
  // As the one cell of a Mosaic, these make a file of the codestream and the header boxes that apply to it.
  std::vector<FileExtent> extents{};
  // Where its own file begins. Neither it nor a later one needs the bytes before that, and a list made from there on
  // has the same codestreams. So a reader of a pipe can drop the bytes before the last one's `file_offset`.
  uint64_t file_offset = 0;
  bool is_whole = false;  // Only the last may not be: the bytes end before it does.
};

// Lists the codestream boxes of a JP2, JPH or JPX file, and any files or bare codestreams that follow each other. It
// reads only headers. No bytes give an empty list, and more than `most` codestreams give kLimitExceeded.
J2K_API Result<std::vector<ListedCodestream>> ListCodestreams(std::shared_ptr<RangeReader> reader,
                                                              uint64_t most = uint64_t{1} << 22) noexcept;

}  // namespace j2k
