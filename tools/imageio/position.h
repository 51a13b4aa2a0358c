// A picture's place on the Earth, as the tags of GeoTIFF.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tools/imageio/tiff_directory.h"

namespace j2k::imageio {

// How the pixels of a decoded part lie along one axis of the whole picture: pixel i of the part covers the `step`
// pixels from `start + i * step`.
struct AxisPart {
  double start = 0;
  double step = 1;
};

bool IsPositionTag(uint16_t tag);
// Those entries of `directory` that give a position.
TiffDirectory PositionOf(const TiffDirectory& directory);

// Makes the position that of a part.
void MovePosition(AxisPart x, AxisPart y, TiffDirectory& position);

// The contents of a GeoJP2 box: a GeoTIFF of one pixel.
std::vector<uint8_t> GeoJp2Of(TiffDirectory position);

// The first rectified grid of a GMLJP2 document. Gives nothing unless that grid names its reference system by an EPSG
// code and leaves no doubt about the order of its axes.
std::optional<TiffDirectory> PositionFromGml(std::string_view xml);

// The position of pixels whose first corner is at (`x`, `y`), and which advance by `column` and `row`.
struct AffineGrid {
  double x = 0;
  double y = 0;
  double column[2] = {};
  double row[2] = {};
};
TiffDirectory PositionOfGrid(const AffineGrid& grid, uint16_t epsg_code, bool geographic);

}  // namespace j2k::imageio
