// A wave on the device: its memory, its stream of work, and what happens when that is done.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "src/executor/executor.h"
#include "src/gpu/kernel_set.h"
#include "src/gpu/queues.h"

namespace j2k::gpu {

struct WaveMemory {
  SharedAllocation arena;
  SharedAllocation pinned;  // WaveLayout::written, and then what is read back.
};

class GpuWave final : public RunningWave {
 public:
  static size_t PinnedBytes(const WaveLayout& layout);

  GpuWave(const Device& device, Queues& queues, const ThreadPool& threads, WaveMemory memory)
      : device_(device), queues_(queues), threads_(threads), memory_(std::move(memory)) {}
  ~GpuWave() override { Finish(); }

  // Queues all the work; needs a Device::Scope. If it fails, destroying the wave waits for what was queued.
  Status Launch(Wave& wave, const KernelSet& kernels, const BatchOptions& options);

  bool Poll() noexcept override;
  // Also called by threads that need its memory.
  const WaveOutcome& Wait() noexcept override;
  [[nodiscard]] bool finished() const { return finished_; }

 private:
  // An event, and if the wave is timed, the stage that it ends.
  struct Mark {
    CUevent event;
    bool timed;
    std::optional<Stage> stage;
  };

  Result<CUevent> Record(CUstream stream, bool timed, std::optional<Stage> stage);
  Status EndStage(std::optional<Stage> stage);
  Status Upload(const WaveLayout& layout);
  Status RunKernels(const WaveLayout& layout, const KernelSet& kernels, CUstream caller);
  Status ReadBack(const WaveLayout& layout);
  void Finish() noexcept;
  Status Synchronize();
  Status Collect();
  void CopyOutPixels();

  const Device& device_;
  Queues& queues_;
  const ThreadPool& threads_;
  WaveMemory memory_;
  CUstream stream_ = nullptr;
  bool timed_ = false;
  std::vector<Mark> marks_;
  CUevent done_ = nullptr;  // Null unless all the work was queued.

  const uint8_t* read_back_ = nullptr;  // The copy of the arena from `read_back_offset_` on.
  uint32_t read_back_offset_ = 0;
  Extent faults_;
  std::vector<BlockOrigin> origins_;
  std::vector<Readback> pageable_;

  std::mutex mutex_;
  std::atomic<bool> finished_ = false;
  WaveOutcome outcome_;
};

}  // namespace j2k::gpu
