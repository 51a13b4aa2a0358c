// Shares a context's budgets among the waves of all its batches and threads.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "absl/functional/function_ref.h"
#include "src/decode/tile_cache.h"
#include "src/runtime/pools.h"

namespace j2k {

class RunningWave;

// All working memory belongs to waves that are starting or in flight. So whatever finds too little can hold back the
// first kind, and wait for the second. Any threads may use it at once.
class Scheduler {
 public:
  Scheduler(Pools& pools, TileCache& tiles) : pools_(pools), tiles_(tiles) {}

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
  TileCache& tiles_;
  std::shared_mutex starting_;    // A second attempt holds it alone.
  std::mutex mutex_;              // Guards the rest.
  std::deque<Flight> in_flight_;  // The oldest is first.
};

}  // namespace j2k
