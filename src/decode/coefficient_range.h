// How large a component's coefficients may be, given that the inverse transforms compute in 32 bits.
#pragma once

#include <cstdint>

#include "src/codestream/parameters.h"

namespace j2k {

// The block decoders give no more magnitude bits than these.
inline constexpr int kMostMagnitudeBits = 31;

// Gives the most magnitude bits that a code-block of the component may really have, when its resolutions up to `top`
// are synthesised. A block with more is refused, whatever its subband's header allows.
int MostMagnitudeBits(const ImageGrid& grid, const TileCoding& coding, uint32_t component, uint32_t top);

}  // namespace j2k
