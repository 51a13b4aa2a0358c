// The boxes of JP2, JPH and JPX files (T.800 annex I, T.814 annex D).
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "j2k/image.hpp"
#include "src/base/errors.h"
#include "src/base/source.h"

namespace j2k {

inline constexpr std::array<std::pair<uint32_t, ColorSpace>, 5> kEnumeratedSpaces = {{{12, ColorSpace::kCmyk},
                                                                                      {14, ColorSpace::kLab},
                                                                                      {16, ColorSpace::kSrgb},
                                                                                      {17, ColorSpace::kGray},
                                                                                      {18, ColorSpace::kSycc}}};

struct PaletteColumn {
  uint32_t depth = 0;
  bool is_signed = false;
  std::vector<int32_t> entries;
};

// One entry of the component mapping box.
struct ChannelMapping {
  uint32_t component = 0;
  std::optional<uint32_t> palette_column;
};

// One entry of the channel definition box.
struct ChannelDefinition {
  uint16_t channel = 0;
  uint16_t type = 0;
  uint16_t association = 0;
};

// What decoding needs from the boxes. Indices in it have not been checked against the codestream.
struct Boxes {
  FileFormat format = FileFormat::kCodestream;
  uint64_t codestream_begin = 0;
  uint64_t codestream_end = 0;

  ColorSpace color_space = ColorSpace::kUnspecified;
  uint32_t colors = 0;  // How many the space has; 0 if that is not known.
  std::vector<PaletteColumn> palette;
  std::vector<ChannelMapping> mapping;
  std::vector<ChannelDefinition> definitions;
  Status channel_damage;  // A flaw in the three above, which a decode of the raw components can ignore.
};

// Recognises the format, and finds the first codestream. Profiles and other metadata go to `metadata` if it is not
// null.
Result<Boxes> ReadBoxes(const Source& source, const Limits& limits, ImageInfo* metadata, Warnings& warnings);

// How many colour channels the space has; 0 if that does not follow from its name.
uint32_t ColorCount(ColorSpace space);
uint32_t ProfileColorCount(Bytes profile);

}  // namespace j2k
