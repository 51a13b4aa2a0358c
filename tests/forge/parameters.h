// What a Spec comes to for one component of one tile.
#pragma once

#include <cstdint>
#include <vector>

#include "tests/forge/spec.h"

namespace j2k::forge {

struct StepSize {
  uint32_t exponent = 0;
  uint32_t mantissa = 0;
};

struct Parameters {
  Component component;
  Coding coding;  // Its COD-only fields have no meaning here.
  uint32_t guard_bits = 0;
  bool derived = false;
  std::vector<StepSize> steps;  // By subband.
  uint32_t roi_shift = 0;

  // Mb, with the ROI shift.
  [[nodiscard]] int planes(size_t band) const;
  [[nodiscard]] double step(size_t band) const;
};

// The header of a tile, which is empty if the Spec does not mention it.
const TileHeader& HeaderOf(const Spec& spec, uint32_t tile);

// The COD segment in force.
inline const Coding& TileCoding(const Spec& spec, const TileHeader& tile) {
  return tile.coding ? *tile.coding : spec.coding;
}

// With an empty header, what the main header alone gives.
Parameters Resolve(const Spec& spec, const TileHeader& tile, uint32_t component);
// Ignoring every override.
Parameters Resolve(const Component& component, const Coding& coding, const Quantization& quantization);

PrecinctExponents PrecinctsAt(const Coding& coding, uint32_t resolution);

}  // namespace j2k::forge
