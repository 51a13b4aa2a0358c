// Shares a context's budgets among the waves of all its batches and threads.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "absl/functional/function_ref.h"
#include "src/runtime/pools.h"

namespace j2k {

class RunningWave;

// Whatever finds too little memory holds back the waves that are starting, and waits for those in flight. Turns does
// the same for the memory that lies outside waves. Any threads may use it at once.
class Scheduler {
 public:
  // `drop_caches` frees what the context keeps under the budgets only to be quicker.
  Scheduler(Pools& pools, std::function<void()> drop_caches) : pools_(pools), drop_caches_(std::move(drop_caches)) {}

  // As Pools::Acquire, but it waits for waves if that makes room.
  Result<SharedAllocation> Acquire(const MemoryRequest& request);
  // What a budget has left, once waves have been waited for until that is `wanted`.
  uint64_t Spare(Memory memory, uint64_t wanted);

  // Calls `start` for the stream with that tag, and again while it lacks memory that other waves will give back.
  Result<std::shared_ptr<RunningWave>> Start(uint64_t caller,
                                             absl::FunctionRef<Result<std::shared_ptr<RunningWave>>()> start);

 private:
  struct Flight {
    std::weak_ptr<RunningWave> wave;
    uint64_t caller;
  };

  Status WithRoom(absl::FunctionRef<Status()> attempt);
  void AwaitTurn(uint64_t caller);
  // It gives false if no wave is in flight.
  bool WaitForOldest();

  Pools& pools_;
  std::function<void()> drop_caches_;
  // A second attempt holds this too, so that a stream of first attempts cannot keep it waiting.
  std::mutex gate_;
  std::atomic<bool> gate_closed_ = false;
  std::shared_mutex starting_;    // A second attempt holds it alone.
  std::mutex mutex_;              // Guards the rest.
  std::deque<Flight> in_flight_;  // The oldest is first.
};

}  // namespace j2k
