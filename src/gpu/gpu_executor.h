#pragma once

#include <memory>

#include "src/executor/executor.h"

namespace j2k {

// Fails with kNoDevice if the machine or the build cannot run CUDA. `threads` must outlive the executor.
Result<std::unique_ptr<Executor>> MakeGpuExecutor(int ordinal, const ContextOptions& options,
                                                  const ThreadPool& threads);

}  // namespace j2k
