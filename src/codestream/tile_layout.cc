#include "src/codestream/tile_layout.h"

#include <bit>

#include "src/codestream/expansion.h"

#include "src/jobs/jobs.h"

namespace j2k {
namespace {

Resolution MakeResolution(const Rect& component_bounds, const CodingStyle& coding, uint32_t index) {
  const uint32_t shift = coding.levels - index;
  const auto halved = [&](uint8_t exponent) { return static_cast<uint8_t>(index == 0 ? exponent : exponent - 1); };
  Resolution r{};
  r.bounds = {CeilShift(component_bounds.x0, shift), CeilShift(component_bounds.y0, shift),
              CeilShift(component_bounds.x1, shift), CeilShift(component_bounds.y1, shift)};
  r.index = static_cast<uint8_t>(index);
  r.block_style = coding.block_style;
  r.precinct_size = coding.precincts[index];
  r.precincts = CellsOf(r.bounds, r.precinct_size);
  r.band_precinct_size = {halved(r.precinct_size.x), halved(r.precinct_size.y)};
  r.block_size = {std::min(coding.block.x, r.band_precinct_size.x), std::min(coding.block.y, r.band_precinct_size.y)};
  return r;
}

}  // namespace

Status TileLayout::Assign(const ImageGrid& grid, const TileCoding& coding, uint32_t tile, uint64_t most_packets,
                          const Limits& limits) {
  bounds = grid.TileBounds(tile);
  resolutions.clear();
  first_resolution.assign(1, 0);
  precincts.clear();
  uint64_t precinct_count = 0;
  for (size_t c = 0; c < grid.components.size(); ++c) {
    const CodingStyle& style = coding.components[c].style;
    const Rect component_bounds = Subsample(bounds, grid.components[c].spacing());
    for (uint32_t index = 0; index <= style.levels; ++index) {
      Resolution& r = resolutions.emplace_back(MakeResolution(component_bounds, style, index));
      r.component = static_cast<uint16_t>(c);
      r.first_precinct = static_cast<uint32_t>(precinct_count);
      precinct_count = SaturatingAdd(precinct_count, r.precincts.area());
    }
    first_resolution.push_back(static_cast<uint32_t>(resolutions.size()));
  }
  J2K_TRY(CheckLimit(precinct_count, std::min<uint64_t>(limits.max_precincts, INT32_MAX), "precincts in a tile",
                     kPrecinctsLimit));
  // Those that the file does not pay for with a byte each come out of one allowance for all tiles.
  const uint64_t unpaid = precinct_count - std::min(precinct_count, most_packets);
  J2K_TRY(CheckLimit(unpaid * grid.tile_count(), limits.max_precincts, "precincts without data", kPrecinctsLimit));
  precincts.reserve(precinct_count);
  for (uint32_t number = 0; number < resolutions.size(); ++number) {
    const Rect& cells = resolutions[number].precincts;
    for (uint32_t y = cells.y0; y < cells.y1; ++y) {
      for (uint32_t x = cells.x0; x < cells.x1; ++x) precincts.push_back({number, x, y});
    }
  }
  return {};
}

BandQuantization QuantizationOf(const ComponentCoding& coding, uint32_t depth, uint32_t resolution, Orientation band) {
  const Quantization& quantization = coding.quantization;
  const auto orientation = static_cast<uint32_t>(band);
  const uint32_t finer_levels = resolution == 0 ? 0 : resolution - 1;
  const uint32_t sent = quantization.steps[quantization.derived ? 0 : 3 * finer_levels + orientation];
  const int exponent = static_cast<int>(sent >> 11) - static_cast<int>(quantization.derived ? finer_levels : 0);
  // step = 2^(depth + gain - exponent) (1 + mantissa / 2^11), which is a float's own form.
  const int power = static_cast<int>(depth) + static_cast<int>((orientation + 1) / 2) - exponent;
  const auto step = std::bit_cast<float>(static_cast<uint32_t>(power + 127) << 23 | (sent & 0x7FF) << 12);
  return {quantization.guard_bits + exponent - 1, step};
}

int DeepestBand(const ComponentCoding& coding, uint32_t top) {
  const Quantization& quantization = coding.quantization;
  // Derived exponents only fall from the first.
  const uint32_t count = std::clamp<uint32_t>(quantization.derived ? 1 : quantization.count, 1, 3 * top + 1);
  return quantization.guard_bits + (std::ranges::max(std::span(quantization.steps).first(count)) >> 11) - 1;
}

bool HasWideBands(const TileCoding& coding) {
  return std::ranges::any_of(
      coding.components, [](const ComponentCoding& c) { return DeepestBand(c, c.style.levels) > kMostMagnitudeBits; });
}

}  // namespace j2k
