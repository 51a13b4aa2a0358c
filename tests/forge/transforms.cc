#include "tests/forge/transforms.h"

#include <array>
#include <cmath>
#include <utility>

namespace j2k::forge {
namespace {

constexpr int kForward = 1;
constexpr int kInverse = -1;

constexpr std::array<double, 4> kLiftingWeights = {-1.586134342059924, -0.052980118572961, 0.882911075530934,
                                                   0.443506852043971};
constexpr double kGain = 1.230174104914001;

// A row or a column of a grid, with its bands interleaved.
struct Line {
  double* first;
  int64_t stride;
  int64_t length;
  int64_t origin;

  // Mirrors one sample past each end.
  double& operator[](int64_t i) const { return first[stride * (i == length ? i - 2 : std::abs(i))]; }
};

// What lifting step `step` adds to a sample whose two neighbours add up to `sum`. Even steps change odd samples.
double LiftingTerm(int step, double sum, bool reversible) {
  if (!reversible) return kLiftingWeights[step] * sum;
  return step == 0 ? -std::floor(sum / 2) : std::floor((sum + 2) / 4);
}

void ScaleBands(const Line& line, double low_factor) {
  for (int64_t i = 0; i < line.length; ++i) line[i] *= (line.origin + i) % 2 == 0 ? low_factor : 1 / low_factor;
}

void Lift(const Line& line, bool reversible, int direction) {
  if (line.length == 1) {
    if (line.origin % 2 == 0) return;
    line[0] = std::ldexp(line[0], direction);
    if (reversible) line[0] = std::floor(line[0]);
    return;
  }
  const int steps = reversible ? 2 : 4;
  if (!reversible && direction == kInverse) ScaleBands(line, kGain);
  for (int n = 0; n < steps; ++n) {
    const int step = direction == kForward ? n : steps - 1 - n;
    for (int64_t i = (line.origin + step + 1) % 2; i < line.length; i += 2) {
      line[i] += direction * LiftingTerm(step, line[i - 1] + line[i + 1], reversible);
    }
  }
  if (!reversible && direction == kForward) ScaleBands(line, 1 / kGain);
}

void LiftRows(Grid& grid, bool reversible, int direction) {
  const Area& area = grid.area();
  if (area.empty()) return;
  for (int64_t y = area.y0; y < area.y1; ++y) {
    Lift({&grid.at(area.x0, y), 1, area.width(), area.x0}, reversible, direction);
  }
}

void LiftColumns(Grid& grid, bool reversible, int direction) {
  const Area& area = grid.area();
  if (area.empty()) return;
  for (int64_t x = area.x0; x < area.x1; ++x) {
    Lift({&grid.at(x, area.y0), area.width(), area.height(), area.y0}, reversible, direction);
  }
}

// The low bit of an Orientation is the band's offset across, and the high bit its offset down.
Grid ExtractBand(const Grid& lifted, int orientation) {
  const int across = orientation % 2;
  const int down = orientation / 2;
  const Area& area = lifted.area();
  Grid band(Area{area.x0 - across, area.y0 - down, area.x1 - across, area.y1 - down}.Reduced(1));
  band.area().ForEach([&](int64_t x, int64_t y) { band.at(x, y) = lifted.at(2 * x + across, 2 * y + down); });
  return band;
}

Grid Interleave(const Grid& low, std::span<const Grid> details) {
  const Area& ll = low.area();
  const Area& hh = details[2].area();
  Grid grid({ll.x0 + hh.x0, ll.y0 + hh.y0, ll.x1 + hh.x1, ll.y1 + hh.y1});
  grid.area().ForEach([&](int64_t x, int64_t y) {
    const int64_t orientation = x % 2 + 2 * (y % 2);
    grid.at(x, y) = (orientation == 0 ? low : details[orientation - 1]).at(x / 2, y / 2);
  });
  return grid;
}

using Pixel = std::array<double, 3>;

template <class Convert>
void ConvertPixels(std::span<Grid, 3> grids, const Convert& convert) {
  Require(grids[0].area() == grids[1].area() && grids[0].area() == grids[2].area(), "the MCT needs equal components");
  grids[0].area().ForEach([&](int64_t x, int64_t y) {
    const Pixel pixel = convert(grids[0].at(x, y), grids[1].at(x, y), grids[2].at(x, y));
    for (size_t c = 0; c < 3; ++c) grids[c].at(x, y) = pixel[c];
  });
}

}  // namespace

std::vector<Grid> ForwardWavelet(Grid samples, uint32_t levels, bool reversible) {
  std::vector<Grid> bands(BandCount(levels));
  for (uint32_t resolution = levels; resolution > 0; --resolution) {
    LiftColumns(samples, reversible, kForward);
    LiftRows(samples, reversible, kForward);
    for (int orientation = 1; orientation < 4; ++orientation) {
      bands[3 * (resolution - 1) + orientation] = ExtractBand(samples, orientation);
    }
    samples = ExtractBand(samples, 0);
  }
  bands[0] = std::move(samples);
  return bands;
}

Grid InverseWavelet(std::span<const Grid> bands, bool reversible) {
  Grid samples = bands[0];
  for (size_t band = 1; band < bands.size(); band += 3) {
    samples = Interleave(samples, bands.subspan(band, 3));
    LiftRows(samples, reversible, kInverse);
    LiftColumns(samples, reversible, kInverse);
  }
  return samples;
}

void ForwardMct(std::span<Grid, 3> components, bool reversible) {
  ConvertPixels(components, [reversible](double red, double green, double blue) -> Pixel {
    if (reversible) return {std::floor((red + 2 * green + blue) / 4), blue - green, red - green};
    const double luma = 0.299 * red + 0.587 * green + 0.114 * blue;
    return {luma, (blue - luma) / 1.772, (red - luma) / 1.402};
  });
}

void InverseMct(std::span<Grid, 3> components, bool reversible) {
  ConvertPixels(components, [reversible](double luma, double cb, double cr) -> Pixel {
    if (!reversible) return {luma + 1.402 * cr, luma - 0.344136 * cb - 0.714136 * cr, luma + 1.772 * cb};
    const double green = luma - std::floor((cb + cr) / 4);
    return {cr + green, green, cb + green};
  });
}

}  // namespace j2k::forge
