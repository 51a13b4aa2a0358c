#pragma once

#include "src/gpu/wave_stream.h"

namespace j2k::gpu {

// Queues the kernels of a decoding wave. A stage that the wave has no work for launches nothing.
Status LaunchDecode(const WaveLayout& layout, uint8_t* arena, const KernelSet& kernels, WaveStream& stream);

}  // namespace j2k::gpu
