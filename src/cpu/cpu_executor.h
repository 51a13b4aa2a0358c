#pragma once

#include <memory>

#include "src/executor/executor.h"

namespace j2k {

// Runs each wave to its end inside Start(). `threads` must outlive it.
Result<std::unique_ptr<Executor>> MakeCpuExecutor(const ContextOptions& options, const ThreadPool& threads);

}  // namespace j2k
