// Clocks, statistics and failures.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "j2k/status.hpp"

namespace j2k::bench {

// How long and how closely to measure.
struct Method {
  double seconds = 0.4;  // For each measurement.
  uint32_t runs = 3;
  std::vector<uint32_t> in_flight = {3, 6};  // The numbers of batches to try.
  bool verify = true;
  bool on_cpu = false;
  uint32_t threads = 0;  // Of a context, and of the CPU peers. 0: one for each core.
};

// Seconds from some fixed moment: by the clock, and on the CPUs over all threads.
double Now();
double CpuTime();

struct Summary {
  double median = 0;
  double spread = 0;  // Largest less smallest, over the median.
};

Summary Summarize(std::vector<double> values);

// The median duration in seconds of step(0), step(1) and so on: `least` calls, and as many more as fit in `seconds`.
double MedianDuration(double seconds, uint32_t least, const std::function<void(size_t)>& step);

// Calls task(0) to task(count - 1) on `threads` threads, and throws what the first to fail threw.
void ParallelFor(size_t count, size_t threads, const std::function<void(size_t)>& task);

// The same for checks. They are not timed, and so take every core, also when `taskset` keeps the process to a few. Each
// is told how many threads are its share.
void CheckOnAllCores(size_t count, const std::function<void(size_t index, size_t threads)>& check);

size_t HostThreads();

// Within the benchmark a failure is an exception, which costs the row that it happens in.
inline void Check(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
T Take(Result<T> result) {
  Check(result.status());
  return *std::move(result);
}

}  // namespace j2k::bench
