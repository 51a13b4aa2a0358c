#pragma once

#include <memory>

#include "src/executor/encode_wave.h"

namespace j2k::cpu {

// Does each step at once. `wave` and `threads` must outlive it.
std::unique_ptr<EncodeQueue> MakeEncodeQueue(EncodeWave& wave, SharedAllocation arena, const ThreadPool& threads);

}  // namespace j2k::cpu
