#include "bench/measure.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <ctime>
#include <future>

namespace j2k::bench {

double Now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

double CpuTime() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

Summary Summarize(std::vector<double> values) {
  std::ranges::sort(values);
  const double median = (values.at((values.size() - 1) / 2) + values.at(values.size() / 2)) / 2;
  return {.median = median, .spread = (values.back() - values.front()) / median};
}

double MedianDuration(double seconds, uint32_t least, const std::function<void(size_t)>& step) {
  std::vector<double> durations;
  const double deadline = Now() + seconds;
  while (durations.size() < least || Now() < deadline) {
    const double start = Now();
    step(durations.size());
    durations.push_back(Now() - start);
  }
  return Summarize(std::move(durations)).median;
}

void ParallelFor(size_t count, size_t threads, const std::function<void(size_t)>& task) {
  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> workers(std::min(count, threads));
  for (std::future<void>& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (size_t i = next++; i < count; i = next++) task(i);
    });
  }
  for (std::future<void>& worker : workers) worker.get();
}

// A thread inherits the cores of the one that starts it, and the system leaves out those that it cannot give.
void CheckOnAllCores(size_t count, const std::function<void(size_t index, size_t threads)>& check) {
  ParallelFor(1, 1, [&](size_t) {
    cpu_set_t all;
    std::memset(&all, 0xFF, sizeof(all));
    sched_setaffinity(0, sizeof(all), &all);
    const size_t threads = HostThreads();
    ParallelFor(count, threads, [&](size_t i) { check(i, threads / count); });
  });
}

size_t HostThreads() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

}  // namespace j2k::bench
