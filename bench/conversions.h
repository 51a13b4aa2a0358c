// The rows that decode into another kind of surface, and what their pixels must be.
#pragma once

#include <j2k/j2k.hpp>
#include <span>
#include <string>
#include <vector>

#include "bench/pixels.h"

namespace j2k::bench {

struct Conversion {
  const char* name;
  bool (*suits)(const ImageInfo& info, Backend backend);
  // For the context that decodes.
  Surface (*make_surface)(const Context& context);
  // The largest difference of packed pixels from what the reference's should become, in steps of 8 bits.
  double (*error)(const Reference& reference, std::span<const uint8_t> pixels);
};

// NV12, a normalised planar float16 tensor, and a pixel function for window and level.
std::span<const Conversion> Conversions();

}  // namespace j2k::bench
