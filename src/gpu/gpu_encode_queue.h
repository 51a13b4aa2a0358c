#pragma once

#include <memory>

#include "src/batch/encode_wave.h"
#include "src/gpu/wave_stream.h"

namespace j2k::gpu {

// `memory.pinned` is the mirror. All that is passed by reference must outlive the queue.
std::unique_ptr<EncodeQueue> MakeEncodeQueue(EncodeWave& wave, WaveMemory memory, const Device& device,
                                             const KernelSet& kernels, Queues& queues, Pools& pools,
                                             const BatchOptions& options, uint64_t tag);

}  // namespace j2k::gpu
