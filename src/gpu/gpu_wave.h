// A decoding wave on the device: its memory, its stream of work, and what happens when that is done.
#pragma once

#include <atomic>
#include <mutex>

#include <vector>

#include "src/executor/executor.h"
#include "src/gpu/wave_stream.h"

namespace j2k::gpu {

class GpuWave final : public RunningWave {
 public:
  static size_t PinnedBytes(const WaveLayout& layout);

  GpuWave(const Device& device, Queues& queues, const ThreadPool& threads, WaveMemory memory,
          const BatchOptions& options, uint64_t tag)
      : threads_(threads), memory_(std::move(memory)), stream_(device, queues, options, tag, outcome_.costs) {}

  // Queues all the work; needs a Device::Scope. If it fails, destroying the wave waits for what was queued.
  Status Launch(Wave& wave, const KernelSet& kernels);

  bool Poll() noexcept override;
  // Also called by threads that need its memory.
  const WaveOutcome& Wait() noexcept override;
  [[nodiscard]] bool finished() const override { return finished_; }

 private:
  Status ReadBack(const WaveLayout& layout);
  Status Collect();
  void CopyOutPixels();

  const ThreadPool& threads_;
  WaveMemory memory_;

  const uint8_t* read_back_ = nullptr;  // The copy of the arena from `read_back_offset_` on.
  uint32_t read_back_offset_ = 0;
  Extent faults_;
  std::vector<BlockOrigin> origins_;
  std::vector<Readback> pageable_;

  std::mutex mutex_;
  std::atomic<bool> finished_ = false;
  WaveOutcome outcome_;
  WaveStream stream_;  // Last, so that its work is over before the memory goes.
};

}  // namespace j2k::gpu
