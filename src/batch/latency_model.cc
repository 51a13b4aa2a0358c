// The figures are milliseconds, fitted to an H100 and a Sapphire Rapids on the workloads of docs/performance.md.
#include "src/batch/latency_model.h"

#include <algorithm>

namespace j2k {
namespace {

// On one core, a classic slide tile of 16 KB takes 4.0 ms, a classic CT slice of 170 KB 29 ms, and an HT tile 0.6 ms.
constexpr double kCpuPerSample = 3e-6;
constexpr double kCpuPerClassicByte = 190e-6;
constexpr double kCpuPerHtByte = 4e-6;
// Sixteen cores decode one picture 9 to 13 times as fast as one, once they are awake.
constexpr double kShareOfFurtherCore = 0.7;
constexpr double kWakingThreads = 0.1;

// The GPU takes 0.2 ms for a small HT picture. A classic one also waits for its longest block, which a single lane
// decodes: 1.5 ms in all for that tile and 3.3 ms for that slice, whose blocks are 64 x 64.
constexpr double kGpuRoundTrip = 0.2;
constexpr double kGpuPerSample = 0.1e-6;
constexpr double kLanePerSample = 1.05 / 4096;
constexpr double kLanePerByte = 3.1 / 4096;
// Threads cannot share a block either, so they end about half of one apart. A core is this many times as fast as a
// lane.
constexpr double kLanesInCore = 6;

}  // namespace

void LatencyModel::Add(const CodingLoad& load) {
  samples_ += load.samples;
  cpu_work_ += kCpuPerSample * load.samples + (load.classic ? kCpuPerClassicByte : kCpuPerHtByte) * load.bytes;
  if (!load.classic || load.samples == 0) return;
  const double per_sample = kLanePerSample + kLanePerByte * load.bytes / load.samples;
  longest_block_ = std::max(longest_block_, per_sample * std::min(load.block_samples, load.samples));
}

double LatencyModel::CpuMilliseconds() const {
  const double shared = cpu_work_ / (1 + kShareOfFurtherCore * (cores_ - 1));
  return shared + (1 - 1 / cores_) * (kWakingThreads + longest_block_ / kLanesInCore / 2);
}

double LatencyModel::GpuMilliseconds() const { return kGpuRoundTrip + longest_block_ + kGpuPerSample * samples_; }

}  // namespace j2k
