#pragma once

#include <memory>

#include "src/batch/encode_wave.h"
#include "src/cpu/fast_kernels.h"

namespace j2k::cpu {

// Does each step at once, with the plain code if there are no `kernels`. `wave` and `threads` must outlive it.
std::unique_ptr<EncodeQueue> MakeEncodeQueue(EncodeWave& wave, SharedAllocation arena, const FastKernels* kernels,
                                             const ThreadPool& threads);

}  // namespace j2k::cpu
