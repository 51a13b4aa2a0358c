// Queues the kernels of a wave whose tables are on the device.
#pragma once

#include "src/gpu/wave_stream.h"

namespace j2k::gpu {

// Both need a Device::Scope. The first launches all but the block encoders, and the second launches those.
Status LaunchTransforms(const WaveLayout& layout, uint8_t* arena, const KernelSet& kernels, WaveStream& stream);
Status LaunchEncoders(const WaveLayout& layout, uint8_t* arena, const KernelSet& kernels, WaveStream& stream);

}  // namespace j2k::gpu
