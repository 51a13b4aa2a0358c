#include "tools/imageio/position.h"

#include <tiff.h>

#include <algorithm>

namespace j2k::imageio {
namespace {

// OGC GeoTIFF 1.1, clause 7.
constexpr uint16_t kPixelScaleTag = 33550;
constexpr uint16_t kTiePointsTag = 33922;
constexpr uint16_t kTransformationTag = 34264;
constexpr uint16_t kKeysTag = 34735;
constexpr uint16_t kKeyNumbersTag = 34736;
constexpr uint16_t kKeyTextsTag = 34737;
constexpr double kModelTypeKey = 1024;
constexpr double kRasterTypeKey = 1025;
constexpr double kGeographicSystemKey = 2048;
constexpr double kProjectedSystemKey = 3072;
constexpr double kPixelIsArea = 1;
constexpr double kPixelIsPoint = 2;
constexpr size_t kTiePointNumbers = 6;

// The camera model of a satellite picture, as GDAL stores it.
constexpr uint16_t kCameraModelTag = 50844;

bool CountsFromCentres(const TiffDirectory& position) {
  const std::vector<double> keys = position.Numbers(kKeysTag);
  for (size_t at = 4; at + 4 <= keys.size(); at += 4) {
    if (keys[at] == kRasterTypeKey) return keys[at + 3] == kPixelIsPoint;
  }
  return false;
}

// The same part, in coordinates whose 0 is the centre of the first pixel and not its corner.
AxisPart FromCentres(AxisPart axis) { return {.start = axis.start + (axis.step - 1) / 2, .step = axis.step}; }

double InPart(double coordinate, AxisPart axis) { return (coordinate - axis.start) / axis.step; }

void SetDoubles(uint16_t tag, const std::vector<double>& numbers, TiffDirectory& position) {
  position.entries[tag] = TiffEntry::OfNumbers(TIFF_DOUBLE, numbers);
}

void MoveTiePoints(AxisPart x, AxisPart y, TiffDirectory& position) {
  std::vector<double> points = position.Numbers(kTiePointsTag);
  std::vector<double> scale = position.Numbers(kPixelScaleTag);
  const bool has_scale = scale.size() >= 2;
  for (size_t at = 0; at + kTiePointNumbers <= points.size(); at += kTiePointNumbers) {
    double* point = &points[at];
    if (has_scale && points.size() == kTiePointNumbers) {
      // Many readers expect a lone tie point to stay at pixel (0, 0), so its place on the ground moves.
      point[3] += (x.start + point[0] * (x.step - 1)) * scale[0];
      point[4] -= (y.start + point[1] * (y.step - 1)) * scale[1];
    } else {
      point[0] = InPart(point[0], x);
      point[1] = InPart(point[1], y);
    }
  }
  if (!points.empty()) SetDoubles(kTiePointsTag, points, position);
  if (!has_scale) return;
  scale[0] *= x.step;
  scale[1] *= y.step;
  SetDoubles(kPixelScaleTag, scale, position);
}

void MoveTransformation(AxisPart x, AxisPart y, TiffDirectory& position) {
  std::vector<double> matrix = position.Numbers(kTransformationTag);
  if (matrix.size() != 16) return;
  for (size_t row = 0; row < 12; row += 4) {
    matrix[row + 3] += matrix[row] * x.start + matrix[row + 1] * y.start;
    matrix[row] *= x.step;
    matrix[row + 1] *= y.step;
  }
  SetDoubles(kTransformationTag, matrix, position);
}

void MoveCameraModel(AxisPart x, AxisPart y, TiffDirectory& position) {
  enum Place : uint8_t { kLineOffset = 2, kSampleOffset = 3, kLineScale = 7, kSampleScale = 8, kCount = 92 };
  std::vector<double> model = position.Numbers(kCameraModelTag);
  if (model.size() != kCount) return;
  model[kLineOffset] = InPart(model[kLineOffset], FromCentres(y));
  model[kSampleOffset] = InPart(model[kSampleOffset], FromCentres(x));
  model[kLineScale] /= y.step;
  model[kSampleScale] /= x.step;
  SetDoubles(kCameraModelTag, model, position);
}

}  // namespace

bool IsPositionTag(uint16_t tag) {
  constexpr uint16_t kTags[] = {kPixelScaleTag, kTiePointsTag, kTransformationTag, kKeysTag,
                                kKeyNumbersTag, kKeyTextsTag,  kCameraModelTag};
  return std::ranges::count(kTags, tag) != 0;
}

TiffDirectory PositionOf(const TiffDirectory& directory) {
  TiffDirectory position;
  for (const auto& [tag, entry] : directory.entries) {
    if (IsPositionTag(tag) && !entry.bytes.empty()) position.entries[tag] = entry;
  }
  return position;
}

void MovePosition(AxisPart x, AxisPart y, TiffDirectory& position) {
  MoveCameraModel(x, y, position);
  if (CountsFromCentres(position)) {
    x = FromCentres(x);
    y = FromCentres(y);
  }
  MoveTiePoints(x, y, position);
  MoveTransformation(x, y, position);
}

std::vector<uint8_t> GeoJp2Of(TiffDirectory position) {
  for (const uint16_t tag :
       {TIFFTAG_IMAGEWIDTH, TIFFTAG_IMAGELENGTH, TIFFTAG_COMPRESSION, TIFFTAG_PHOTOMETRIC, TIFFTAG_STRIPOFFSETS,
        TIFFTAG_SAMPLESPERPIXEL, TIFFTAG_ROWSPERSTRIP, TIFFTAG_STRIPBYTECOUNTS, TIFFTAG_PLANARCONFIG}) {
    position.entries[tag] = TiffEntry::OfNumbers(TIFF_SHORT, {1});
  }
  position.entries[TIFFTAG_BITSPERSAMPLE] = TiffEntry::OfNumbers(TIFF_SHORT, {8});
  const auto pixel_offset = static_cast<double>(SerializeTiff(position).size());
  position.entries[TIFFTAG_STRIPOFFSETS] = TiffEntry::OfNumbers(TIFF_LONG, {pixel_offset});
  std::vector<uint8_t> file = SerializeTiff(position);
  file.push_back(0);
  return file;
}

TiffDirectory PositionOfGrid(const AffineGrid& grid, uint16_t epsg_code, bool geographic) {
  TiffDirectory position;
  const double model_type = geographic ? 2 : 1;
  const double system_key = geographic ? kGeographicSystemKey : kProjectedSystemKey;
  // A version and the number of keys come first. Each key has its number, a place, a count and a value.
  position.entries[kKeysTag] =
      TiffEntry::OfNumbers(TIFF_SHORT, {1, 1, 0, 3, kModelTypeKey, 0, 1, model_type, kRasterTypeKey, 0, 1, kPixelIsArea,
                                        system_key, 0, 1, static_cast<double>(epsg_code)});
  if (grid.column[0] > 0 && grid.column[1] == 0 && grid.row[0] == 0 && grid.row[1] < 0) {
    SetDoubles(kPixelScaleTag, {grid.column[0], -grid.row[1], 0}, position);
    SetDoubles(kTiePointsTag, {0, 0, 0, grid.x, grid.y, 0}, position);
  } else {
    SetDoubles(kTransformationTag,
               {grid.column[0], grid.row[0], 0, grid.x, grid.column[1], grid.row[1], 0, grid.y, 0, 0, 0, 0, 0, 0, 0, 1},
               position);
  }
  return position;
}

}  // namespace j2k::imageio
