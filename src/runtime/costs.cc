#include "src/runtime/costs.h"

#if J2K_HAVE_CUDA
#include <nvtx3/nvToolsExt.h>
#endif

namespace j2k {

void Costs::Add(const Costs& other) {
  for (const auto count :
       {&BatchReport::waves, &BatchReport::launches, &BatchReport::blocks, &BatchReport::bytes_uploaded,
        &BatchReport::bytes_read_back, &BatchReport::pool_hits, &BatchReport::pool_misses, &BatchReport::tiles_on_host,
        &BatchReport::tiles_on_device, &BatchReport::tiles_from_templates}) {
    counts.*count += other.counts.*count;
  }
  for (size_t stage = 0; stage < kStages; ++stage) {
    if (const std::optional<double> time = other.milliseconds[stage]) AddTime(static_cast<Stage>(stage), *time);
  }
}

BatchReport Costs::Report(std::span<const Stage> timed_stages) const {
  BatchReport report = counts;
  for (const Stage stage : timed_stages) {
    if (const std::optional<double> time = milliseconds[static_cast<size_t>(stage)])
      report.timings.push_back({stage, *time});
  }
  return report;
}

#if J2K_HAVE_CUDA
TraceRange::TraceRange(Stage stage) {
  // Left to itself, NVTX sets up its table while other threads read it.
  [[maybe_unused]] static const bool kReady = (nvtxInitialize(nullptr), true);
  nvtxRangePushA(Name(stage));
}
TraceRange::~TraceRange() { nvtxRangePop(); }
#else
TraceRange::TraceRange(Stage /*stage*/) {}
TraceRange::~TraceRange() = default;
#endif

}  // namespace j2k
