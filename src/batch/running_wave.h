// A wave from the moment that it has its memory: it is written, run and finished.
//
// A wave that decodes is finished once its blocks' faults are read. The pieces of one that codes then write their
// headers, or have their blocks coded again, and a last run puts headers and blocks together.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "src/batch/block_faults.h"
#include "src/executor/executor.h"

namespace j2k {

// Any thread may move it along, since one that needs its memory has to.
class RunningWave {
 public:
  // What a CodingPiece has made.
  struct Output {
    Status status;
    SharedAllocation memory{};  // Its own, or null if it lies in the wave's.
    size_t offset = 0;
    size_t size = 0;
    bool packed = false;
  };

  struct Outcome {
    Status status;  // A failure of the wave as a whole.
    std::vector<RequestFailure> failures;
    std::vector<TileResult> tiles;  // One for each of the layout's origins, if the wave has templates.
    std::vector<Output> outputs;    // One for each of the layout's coders.
    SharedAllocation memory;        // The outputs that have no memory of their own lie in it.
    Costs costs;
  };

  // It takes all the memory that the wave will need, and waits for none. The host's budget is also charged
  // `kept_bytes` for what the pieces keep until they are packed. `wave` is not needed after the call.
  static Result<std::shared_ptr<RunningWave>> Start(const Wave& wave, uint64_t kept_bytes, Executor& executor,
                                                    const ThreadPool& threads, const Caller& caller);

  RunningWave(WaveLayout layout, Executor& executor, const ThreadPool& threads)
      : layout_(std::move(layout)), executor_(executor), threads_(threads) {}

  [[nodiscard]] const WaveLayout& layout() const { return layout_; }
  [[nodiscard]] bool finished() const { return state_ == State::kFinished; }

  // Moves the wave along without waiting for the device, and tells whether it has finished.
  bool Poll() noexcept;
  // Waits only until the last run is queued.
  void WaitForHeaders() noexcept;
  // Afterwards the wave holds no working memory, and touches none of the caller's.
  void Wait() noexcept;
  // Gives up the outcome of a wave that has finished.
  Outcome TakeOutcome() noexcept;

 private:
  enum class State : uint8_t { kRunning, kCompacting, kFinished };

  Status ReserveOutput(uint64_t kept_bytes);
  // Takes one step, and ends the wave if that fails.
  void Advance() noexcept;
  Status TakeStep();
  void ReadFaults();
  // It gives false if some piece wants its blocks coded again.
  bool PackPieces();
  void PackPiece(size_t index);
  Status StartCompaction();
  // Whether the outputs are made in working memory, and then copied to memory of their own.
  [[nodiscard]] bool CopiesApart() const { return layout_.kind.apart && layout_.coders.size() > 1; }
  void CopyApart();
  void Finish() noexcept;
  [[nodiscard]] std::span<BandCoding> BandsOf(const JobTables::Coder& coder) const;

  WaveLayout layout_;
  Executor& executor_;
  const ThreadPool& threads_;
  Outcome outcome_;
  std::vector<Assembly> assemblies_;
  bool faults_read_ = false;
  SharedAllocation host_reserve_;  // These charges keep room for the outputs, whose size is not known yet.
  SharedAllocation device_reserve_;
  SharedAllocation copy_tables_;
  std::unique_ptr<WaveQueue> queue_;  // It comes after the memory that its work uses, and so goes first.
  std::mutex mutex_;
  std::atomic<State> state_ = State::kRunning;
};

}  // namespace j2k
