// Choosing the executor, and telling what it did.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <ostream>

#include "j2k/context.hpp"

namespace j2k::cli {

uint32_t ThreadCount(const ContextOptions& options);

// Answers whether the job would keep one CPU core busy for more than so many seconds.
using CostTest = std::function<bool(double seconds)>;

// Resolves `--backend auto`, and creates the context.
Context StartExecutor(ContextOptions options, const CostTest& takes_longer_than);

// The sum of a command's batches, for --timings.
class Timings {
 public:
  void ExecutorStarted();
  void Add(const BatchReport& report);
  void Print(const Context& context, std::ostream& out) const;

 private:
  [[nodiscard]] double Elapsed() const;

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double start_up_ = 0;
  uint64_t batches_ = 0;
  BatchReport counts_;
  std::map<Stage, double> stages_;
};

}  // namespace j2k::cli
