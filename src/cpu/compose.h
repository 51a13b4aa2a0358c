// The plain palette, upsampling and sYCC matrix.
#pragma once

#include <algorithm>
#include <cstdint>

#include "src/coding/sample_math.h"

namespace j2k::cpu {

inline void Compose(const ComposeJob& job, uint32_t slice, const uint8_t* arena) {
  const uint32_t end = std::min((slice + 1) * kComposeSlice, job.width * job.height);
  for (uint32_t pixel = slice * kComposeSlice; pixel < end; ++pixel) ComposePixel(job, arena, pixel);
}

}  // namespace j2k::cpu
