#pragma once

#include <memory>
#include <string>

#include "src/executor/executor.h"

namespace j2k {

// Runs each wave to its end inside Start(). `threads` must outlive it.
Result<std::unique_ptr<Executor>> MakeCpuExecutor(const ContextOptions& options, const ThreadPool& threads);

// Makes one that works in a CUDA executor's pools. It gives null unless the processor has fast kernels that round as
// the GPU does.
std::unique_ptr<Executor> MakeCpuTwin(std::shared_ptr<Pools> pools, const ThreadPool& threads);

// Names the code that a new executor would run, such as "avx2 kernels".
std::string CpuKernelsName();

}  // namespace j2k
