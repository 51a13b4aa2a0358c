// Turns a file and a caller's options into the channels to deliver, and the components that each is made from.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "j2k/decode.hpp"
#include "j2k/encode.hpp"
#include "src/decode/parsed_file.h"

namespace j2k {

struct ChannelSource {
  uint32_t component = 0;
  const PaletteColumn* palette = nullptr;
  float weight = 1;
  float center = 0;
  double fill = 0;  // What it gives, after any palette, where the picture has no samples.
};

struct Channel {
  ChannelInfo info;
  Spacing spacing;                         // Of its samples on the reference grid, reduction included.
  uint32_t source_count = 1;               // This is 3 for a colour that is computed, as from YCbCr.
  std::array<ChannelSource, 3> sources{};  // A picture's computed colours differ only in the weights of these.
};

// The points [x0, x1) x [y0, y1) of the reference grid, which may lie outside the image.
struct Frame {
  // Counts the samples that a grid with that spacing has there.
  [[nodiscard]] Size SizeIn(Spacing spacing) const;

  int64_t x0 = 0;
  int64_t y0 = 0;
  int64_t x1 = 0;
  int64_t y1 = 0;
};

// `bounds` are the image's.
Result<Frame> FrameOf(const PaddedRegion& region, const Rect& bounds);

struct Picture {
  const ParsedFile* file = nullptr;
  Frame frame;          // What is delivered.
  Rect region;          // The part of that which lies in the image.
  uint32_t reduce = 0;  // Wavelet levels left out: none under a palette, whose indices must not be filtered.
  uint32_t layers = 0;
  bool skip_mct = false;
  bool allow_truncated = false;
  std::optional<bool> is_signed;
  ColorSpace color_space = ColorSpace::kUnspecified;
  std::optional<Cicp> cicp;
  std::optional<LabEncoding> lab;
  PerComponent<Channel> channels;
  PerComponent<int32_t> fill;  // The samples of a missing cell's components.
  // Whether the components go through scratch memory and a further pass. If not, the last store writes the surface.
  bool composed = false;
  bool maps = false;  // Whether that pass must map them, as some are not the values of their samples.
  bool needs_all_packets = false;
  uint64_t expansion_cost = 0;  // What it takes of the file's Allowance.

  [[nodiscard]] bool IsSigned(uint32_t component) const {
    return file->grid().components[component].IsReadAsSigned(is_signed);
  }
  [[nodiscard]] Spacing SpacingOf(uint32_t component) const {
    return file->grid().components[component].spacing().Reduced(reduce);
  }
  // Where the samples of a part of `region` lie in a channel of that spacing, from its top left.
  [[nodiscard]] Rect PlaceOf(const Rect& area, Spacing spacing) const;
  [[nodiscard]] PictureInfo Describe() const;
};

// Brings the channels to the coarsest grid that holds the samples of them all.
void ShareOneGrid(std::span<Channel> channels);

// Warns if the image header box disagrees with the codestream, which is what a decode goes by.
void CheckImageHeader(const ParsedFile& file, Warnings& warnings);

// `output` is the surface that the picture is for.
Result<Picture> ResolvePicture(const ParsedFile& file, const DecodeOptions& options, Layout layout, Warnings& warnings,
                               const Surface& output = {});

}  // namespace j2k
