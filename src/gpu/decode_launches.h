#pragma once

#include "src/gpu/wave_stream.h"

namespace j2k::gpu {

// Queues the uploads of a decoding wave that has been written to `written`, in pinned memory.
Status UploadDecode(const WaveLayout& layout, uint8_t* arena, const uint8_t* written, WaveStream& stream);
// Queues the kernels of a decoding wave. A stage that the wave has no work for launches nothing.
Status LaunchDecode(const WaveLayout& layout, uint8_t* arena, const KernelSet& kernels, WaveStream& stream);

}  // namespace j2k::gpu
