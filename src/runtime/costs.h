// Timing and counting what a batch does.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <optional>
#include <span>

#include "j2k/report.hpp"
#include "src/runtime/pools.h"

namespace j2k {

inline constexpr size_t kStages = static_cast<size_t>(Stage::kCompaction) + 1;

struct Costs {
  BatchReport counts;  // Without its timings.
  std::array<std::optional<double>, kStages> milliseconds{};

  void AddTime(Stage stage, double time) {
    std::optional<double>& total = milliseconds[static_cast<size_t>(stage)];
    total = total.value_or(0) + time;
  }
  void Count(const Allocation& allocation) { ++(allocation.reused() ? counts.pool_hits : counts.pool_misses); }
  void Add(const Costs& other);
  [[nodiscard]] BatchReport Report(std::span<const Stage> timed_stages) const;
};

// An NVTX range, for as long as it lives.
class TraceRange {
 public:
  explicit TraceRange(Stage stage);
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
  ~TraceRange();
};

class Stopwatch {
 public:
  [[nodiscard]] double Milliseconds() const {
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// A stage of work on the host, for as long as it lives.
class HostStage {
 public:
  HostStage(Stage stage, Costs& costs) : range_(stage), stage_(stage), costs_(costs) {}
  HostStage(const HostStage&) = delete;
  HostStage& operator=(const HostStage&) = delete;
  ~HostStage() { costs_.AddTime(stage_, watch_.Milliseconds()); }

 private:
  TraceRange range_;
  Stopwatch watch_;
  Stage stage_;
  Costs& costs_;
};

}  // namespace j2k
