// The colour specification box (T.800 I.5.3.3, T.801 M.11.7.2, T.814 annex D), and what each format may say in it.
#pragma once

#include <cstdint>
#include <optional>

#include "j2k/decode.hpp"
#include "src/base/byte_writer.h"
#include "src/base/source.h"
#include "src/tables/h273.h"

namespace j2k {

// What a file or a caller says that the colour channels hold.
struct Colors {
  ColorSpace space = ColorSpace::kUnspecified;
  uint32_t count = 0;            // How many colours the space has; 0 if the channels have to tell.
  std::optional<Ycbcr> ycbcr{};  // The first three colours are coded as this YCbCr.
  std::optional<Cicp> cicp{};
  std::optional<LabEncoding> lab{};
  bool inverted = false;         // The samples run the other way than in `space`: bi-level with 0 as white, CMY, YCCK.
  bool has_profile = false;      // An ICC profile describes the RGB that YCbCr is converted to.
  bool may_keep_planes = false;  // Subsampled YCbCr is not converted where each channel is delivered at its own size.

  // Tells whether a decode has to compute the colours from the samples.
  [[nodiscard]] bool changes_samples() const {
    return ycbcr || inverted || (cicp && cicp->matrix != h273::kRgb && cicp->matrix != h273::kUnspecified);
  }
};

// Gives what the name alone says.
Colors ColorsNamed(ColorSpace space);

struct ColorBox {
  Colors colors;
  Bytes profile;            // This points into the box.
  bool is_usable = false;   // The library knows the space, or the profile has at least a header.
  bool suits_jp2 = false;   // T.800 defines the method and the space.
  int32_t precedence = 0;   // The highest is preferred.
  uint32_t inaccuracy = 0;  // Among boxes of one precedence, the lowest is preferred.
};

ColorBox ReadColorBox(Bytes payload);

// The next two take a settled picture: its space is kIcc only with a profile, and code points outrank any other space.

// Gives `wanted` if that format can name the picture's colours, and else kJpx.
FileFormat FormatThatNames(const PictureInfo& picture, Bytes profile, FileFormat wanted);
// In JPX, a YCbCr that only code points name comes after a rough box for sYCC, which is all that a JP2 reader sees.
void WriteColorBoxes(const PictureInfo& picture, Bytes profile, FileFormat format, ByteWriter& out);
// Tells whether a JP2 reader understands the first of those boxes in a JPX file.
bool FirstColorBoxSuitsJp2(const PictureInfo& picture, Bytes profile);

// Gives how many colour channels the space has, or 0 if that does not follow from its name.
uint32_t ColorCount(ColorSpace space);
uint32_t ProfileColorCount(Bytes profile);

}  // namespace j2k
