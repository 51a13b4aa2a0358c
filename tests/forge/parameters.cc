#include "tests/forge/parameters.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <optional>

#include "tests/forge/grid.h"
#include "tests/forge/transforms.h"

namespace j2k::forge {
namespace {

int Gain(size_t band) { return std::popcount(static_cast<uint32_t>(BandOrientation(band))); }

// Rounding in the lifting steps needs more room than the nominal range of very shallow samples gives.
StepSize ReversibleStep(const Component& component, const Quantization& quantization, size_t band) {
  return {quantization.exponent.value_or(std::max(component.depth, 3U) + Gain(band)), 0};
}

// The step halves with each level, as the synthesis gain doubles. Unless it is derived, that stops after six levels,
// and the bands differ a little so that mixing them up shows.
StepSize IrreversibleStep(const Component& component, uint32_t levels, const Quantization& quantization, size_t band) {
  const uint32_t level = levels + 1 - std::max(BandResolution(band), 1U);
  const double step = quantization.step * (quantization.derived ? 1 : 1 + 0.07 * static_cast<double>(band % 5));
  const int power = std::ilogb(step);
  const int exponent = static_cast<int>(component.depth + (quantization.derived ? level : std::min(level, 6U))) - power;
  Require(exponent >= 0, "the step is too large for the depth");
  return {static_cast<uint32_t>(exponent), static_cast<uint32_t>((std::ldexp(step, -power) - 1) * 2048)};
}

// Tile COC, then tile COD, then main COC, then main COD; the same for quantisation.
template <class T>
T InForce(uint32_t component, const std::map<uint32_t, T>& tile_specific, const std::optional<T>& tile_default,
          const std::map<uint32_t, T>& main_specific, const T& main_default) {
  if (tile_specific.contains(component)) return tile_specific.at(component);
  if (tile_default) return *tile_default;
  return main_specific.contains(component) ? main_specific.at(component) : main_default;
}

}  // namespace

int Parameters::planes(size_t band) const {
  return static_cast<int>(guard_bits + steps[band].exponent + roi_shift) - 1;
}

double Parameters::step(size_t band) const {
  if (coding.reversible) return 1;
  return std::ldexp(1 + steps[band].mantissa / 2048.0,
                    static_cast<int>(component.depth) + Gain(band) - static_cast<int>(steps[band].exponent));
}

const TileHeader& HeaderOf(const Spec& spec, uint32_t tile) {
  static const TileHeader kEmpty;
  return spec.tiles.contains(tile) ? spec.tiles.at(tile) : kEmpty;
}

Parameters Resolve(const Component& component, const Coding& coding, const Quantization& quantization) {
  Parameters result{component, coding, quantization.guard_bits, quantization.derived && !coding.reversible, {}, 0};
  for (size_t band = 0; band < BandCount(coding.levels); ++band) {
    StepSize step = coding.reversible ? ReversibleStep(component, quantization, band)
                                      : IrreversibleStep(component, coding.levels, quantization, band);
    const uint32_t limit = std::min(31U, 32 - quantization.guard_bits);  // Five bits, and Mb at most 31.
    Require(step.exponent <= limit || !result.derived, "too many levels for derived quantisation");
    step.exponent = std::min(step.exponent, limit);
    result.steps.push_back(step);
  }
  return result;
}

Parameters Resolve(const Spec& spec, const TileHeader& tile, uint32_t component) {
  const Overrides& main = spec.overrides;
  Parameters result =
      Resolve(spec.components[component], InForce(component, tile.overrides.coc, tile.coding, main.coc, spec.coding),
              InForce(component, tile.overrides.qcc, tile.quantization, main.qcc, spec.quantization));
  result.roi_shift = InForce<uint32_t>(component, tile.overrides.rgn, std::nullopt, main.rgn, 0);
  return result;
}

PrecinctExponents PrecinctsAt(const Coding& coding, uint32_t resolution) {
  if (coding.precincts.empty()) return {};
  const PrecinctExponents given = coding.precincts[std::min<size_t>(resolution, coding.precincts.size() - 1)];
  const uint32_t least = std::min(resolution, 1U);
  return {std::max(given.x, least), std::max(given.y, least)};
}

}  // namespace j2k::forge
