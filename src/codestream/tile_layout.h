// How a tile divides into resolutions, subbands, precincts and code-blocks (T.800 annex B).
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "src/base/errors.h"
#include "src/base/geometry.h"
#include "src/codestream/parameters.h"
#include "src/tables/block_style.h"

namespace j2k {

// T.800 (B-15): the coefficients of a subband that make up the samples `r` of its resolution.
constexpr Rect BandOf(const Rect& r, Orientation orientation) {
  const auto half = [](uint32_t v, bool high) { return high ? v >> 1 : CeilShift(v, 1); };
  const bool high_x = orientation == Orientation::kHL || orientation == Orientation::kHH;
  const bool high_y = orientation == Orientation::kLH || orientation == Orientation::kHH;
  return {half(r.x0, high_x), half(r.y0, high_y), half(r.x1, high_x), half(r.y1, high_y)};
}

struct Resolution {
  Rect bounds;
  Rect precincts;           // Their indices in the partition.
  uint32_t first_precinct;  // In the tile's numbering.
  uint16_t component;
  uint8_t index;  // 0 is the lowest.
  uint8_t block_style;
  CellSize precinct_size;       // On the resolution.
  CellSize band_precinct_size;  // On its subbands.
  CellSize block_size;

  [[nodiscard]] std::span<const Orientation> bands() const {
    static constexpr std::array kAll = {Orientation::kLL, Orientation::kHL, Orientation::kLH, Orientation::kHH};
    return index == 0 ? std::span(kAll).first(1) : std::span(kAll).subspan(1);
  }

  [[nodiscard]] Rect BandBounds(Orientation band) const { return index == 0 ? bounds : BandOf(bounds, band); }

  // The coefficients that precinct (x, y) has in a subband.
  [[nodiscard]] Rect WindowOf(uint32_t x, uint32_t y, Orientation band) const {
    return precincts.area() == 1 ? BandBounds(band)
                                 : AreaOf({x, y, x + 1, y + 1}, band_precinct_size, BandBounds(band));
  }

  // The indices of its code-blocks there.
  [[nodiscard]] Rect BlocksOf(uint32_t x, uint32_t y, Orientation band) const {
    return CellsOf(WindowOf(x, y, band), block_size);
  }

  [[nodiscard]] uint32_t PrecinctNumber(uint32_t x, uint32_t y) const {
    return first_precinct + (y - precincts.y0) * precincts.width() + (x - precincts.x0);
  }
};

struct Precinct {
  uint32_t resolution;  // Index into TileLayout::resolutions.
  uint32_t x;
  uint32_t y;
};

// Resolutions and precincts are numbered by component, then by resolution, then row by row.
struct TileLayout {
  Rect bounds;  // On the reference grid.
  std::vector<Resolution> resolutions;
  std::vector<uint32_t> first_resolution;  // By component, and one more for the end.
  std::vector<Precinct> precincts;

  // Keeps the vectors' memory. The tile's bytes can hold no more than `most_packets`.
  Status Assign(const ImageGrid& grid, const TileCoding& coding, uint32_t tile, uint64_t most_packets,
                const Limits& limits);

  [[nodiscard]] std::span<const Resolution> ResolutionsOf(uint32_t component) const {
    return {resolutions.data() + first_resolution[component], resolutions.data() + first_resolution[component + 1]};
  }
};

struct BandQuantization {
  int magnitude_bits = 0;  // Mb, without any ROI shift.
  float step = 0;
};

// T.800 annex E. Needs HasStepsFor(coding, resolution).
BandQuantization QuantizationOf(const ComponentCoding& coding, uint32_t depth, uint32_t resolution, Orientation band);

inline bool HasStepsFor(const ComponentCoding& coding, uint32_t resolution) {
  return coding.quantization.count > (coding.quantization.derived ? 0 : 3 * resolution);
}

// The most magnitude bits that a subband has in the resolutions up to `top`.
int DeepestBand(const ComponentCoding& coding, uint32_t top);
// Whether any subband has more magnitude bits than a word of 32 holds.
bool HasWideBands(const TileCoding& coding);

}  // namespace j2k
