// Queues the kernels that stand in for the host's planning and packing in a wave whose pieces have templates.
#pragma once

#include "src/gpu/wave_stream.h"

namespace j2k::gpu {

// Both need a Device::Scope, and do nothing for any other wave. The first comes before the block coders, and the second
// after the block encoders.
Status LaunchJobMaking(const WaveLayout& layout, uint8_t* arena, const KernelSet& kernels, WaveStream& stream);
Status LaunchPacketWriting(const WaveLayout& layout, uint8_t* arena, const KernelSet& kernels, WaveStream& stream);

}  // namespace j2k::gpu
