// Runs a wave on the host's threads. Each step has ended by the time that it returns.
#pragma once

#include <memory>

#include "src/cpu/fast_kernels.h"
#include "src/executor/executor.h"

namespace j2k::cpu {

// `kernels` is null for the plain code.
Result<std::unique_ptr<WaveQueue>> MakeCpuQueue(const WaveLayout& layout, const FastKernels* kernels, Pools& pools,
                                                const ThreadPool& threads, Costs& costs);

}  // namespace j2k::cpu
