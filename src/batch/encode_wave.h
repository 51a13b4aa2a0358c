// The course of an encoding wave, which is the same on both executors: transform; code the blocks, and again for any
// item that searches for a size; write headers; compact.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "src/executor/executor.h"
#include "src/wave/placed_items.h"

namespace j2k {

// CopyJobs and then header bytes, in pinned memory if the executor has any.
struct Compaction {
  const uint8_t* tables;
  uint32_t jobs;
  size_t table_bytes;
  uint8_t* out;
  size_t out_bytes;
  Memory memory;  // Of `out`.

  // For an executor that has `tables` at `own_tables`.
  [[nodiscard]] CopySources SourcesIn(const uint8_t* own_tables, const uint8_t* arena,
                                      const EncodeLayout& layout) const {
    return {arena, own_tables + jobs * sizeof(CopyJob),
            reinterpret_cast<const EncodeJob*>(arena + layout.blocks.offset),
            reinterpret_cast<const CodedBlock*>(arena + layout.coded.offset)};
  }
};

// What an executor does for a wave. Each step may only be queued.
class EncodeQueue {
 public:
  EncodeQueue() = default;
  EncodeQueue(const EncodeQueue&) = delete;
  EncodeQueue& operator=(const EncodeQueue&) = delete;
  virtual ~EncodeQueue() = default;  // Waits for the work.

  [[nodiscard]] virtual uint64_t arena_address() const = 0;
  // The host's copy of the arena's start.
  [[nodiscard]] virtual uint8_t* mirror() const = 0;

  virtual Status Transform() = 0;
  // After Transform: runs a decoding wave where the coefficients are. Its faults are there after the next Wait.
  virtual Result<std::span<const BlockFault>> Decode(Wave& source, const ThreadPool& threads) = 0;
  // With the bands that the mirror has, to which the results come back.
  virtual Status CodeBlocks() = 0;
  virtual Status Compact(const Compaction& compaction) = 0;

  virtual bool Ready() = 0;
  virtual Status Wait() = 0;
};

class EncodeWave final : public RunningWave {
 public:
  struct Output {
    Status status;
    size_t offset = 0;
    size_t size = 0;
    bool packed = false;
  };

  // The items' outputs will lie one after another in `memory`. A `source` is a placed wave that decodes their
  // coefficients, with an item for an image; it is not needed after Begin.
  EncodeWave(std::vector<std::unique_ptr<EncodeItem>> items, Memory memory, Executor& executor,
             const ThreadPool& threads, Wave* source);

  [[nodiscard]] const EncodeLayout& layout() const { return placed_.layout(); }
  [[nodiscard]] Costs& costs() { return outcome_.costs; }
  // For the executor to call.
  void Begin(std::unique_ptr<EncodeQueue> queue);

  bool Poll() noexcept override;
  const WaveOutcome& Wait() noexcept override;
  [[nodiscard]] bool finished() const override { return state_ == State::kFinished; }
  // Waits only until the compaction is queued.
  void WaitForHeaders() noexcept;

  // Once it has finished.
  [[nodiscard]] std::span<const Output> outputs() const { return outputs_; }
  [[nodiscard]] const SharedAllocation& memory() const { return out_; }
  // Lets go of the items and the output, since the executor may hold on to the wave for a while.
  void Release();

 private:
  enum class State : uint8_t { kCoding, kCompacting, kFinished };

  void Try(absl::FunctionRef<Status()> step) noexcept;
  Status Advance();
  bool PackItems();
  Status StartCompaction();

  std::vector<std::unique_ptr<EncodeItem>> items_;
  Memory memory_;
  Executor& executor_;
  const ThreadPool& threads_;
  Wave* source_;
  std::vector<BlockOrigin> source_origins_;
  std::span<const BlockFault> source_faults_;
  PlacedItems placed_;
  std::vector<Output> outputs_;
  std::vector<Assembly> assemblies_;  // What is left of the items that are packed.
  SharedAllocation tables_;
  SharedAllocation out_;
  Bytes staged_out_;  // Where the executor leaves the output, if it cannot write `out_`.
  WaveOutcome outcome_;
  std::unique_ptr<EncodeQueue> queue_;
  std::mutex mutex_;
  std::atomic<State> state_ = State::kCoding;
};

}  // namespace j2k
