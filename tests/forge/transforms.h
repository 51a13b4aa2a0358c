// The wavelets (T.800 annex F) and the component transforms (annex G), in both directions.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "src/tables/block_style.h"
#include "tests/forge/grid.h"

namespace j2k::forge {

// Subbands are numbered as in QCD: LL, then HL, LH and HH of each resolution upwards.
constexpr Orientation BandOrientation(size_t band) {
  return static_cast<Orientation>(band == 0 ? 0 : (band - 1) % 3 + 1);
}
constexpr uint32_t BandResolution(size_t band) { return static_cast<uint32_t>((band + 2) / 3); }
constexpr size_t BandCount(uint32_t levels) { return 3 * size_t{levels} + 1; }

std::vector<Grid> ForwardWavelet(Grid samples, uint32_t levels, bool reversible);
// Given only the bands of the lower resolutions, gives a reduced picture.
Grid InverseWavelet(std::span<const Grid> bands, bool reversible);

void ForwardMct(std::span<Grid, 3> components, bool reversible);
void InverseMct(std::span<Grid, 3> components, bool reversible);

}  // namespace j2k::forge
