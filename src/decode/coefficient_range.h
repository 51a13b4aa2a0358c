// Whether the inverse transforms of a component can compute in 32 bits.
#pragma once

#include <cstdint>

#include "src/codestream/parameters.h"

namespace j2k {

// Whether the component's depth and its subbands' magnitude bits fail to prove that 32 bits hold all values, when its
// resolutions up to `top` are synthesised. It has steps for those. The 9/7 filters compute in floats, and never do.
bool NeedsWide(const ImageGrid& grid, const TileCoding& coding, uint32_t component, uint32_t top);

}  // namespace j2k
