// A wave on the device: its memory, its copies in and out, and the stream that they are queued on.
#pragma once

#include <memory>

#include "src/executor/executor.h"
#include "src/gpu/wave_stream.h"

namespace j2k::gpu {

// What all of an executor's waves share. It must outlive their queues.
struct QueueContext {
  const Device& device;
  const KernelSet& kernels;
  Queues& queues;
  Pools& pools;
  const ThreadPool& threads;
};

Result<std::unique_ptr<WaveQueue>> MakeGpuQueue(const WaveLayout& layout, const QueueContext& context,
                                                const Caller& caller, Costs& costs);

}  // namespace j2k::gpu
