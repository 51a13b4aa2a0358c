#include "src/batch/scheduler.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "src/batch/running_wave.h"

namespace j2k {
namespace {

constexpr ptrdiff_t kMostWavesInFlight = 12;  // For each of the callers' streams.

}  // namespace

Status Scheduler::WithRoom(absl::FunctionRef<Status()> attempt) {
  if (gate_closed_) {
    const std::scoped_lock pass(gate_);
  }
  {
    const std::shared_lock beside_others(starting_);
    if (Status status = attempt(); status.code() != StatusCode::kOutOfMemory) return status;
  }
  const std::scoped_lock gate(gate_);
  gate_closed_ = true;
  const absl::Cleanup open_gate = [&] { gate_closed_ = false; };
  const std::unique_lock alone(starting_);
  for (bool cleared = false;;) {
    Status status = attempt();
    if (status.code() != StatusCode::kOutOfMemory) return status;
    if (WaitForOldest()) continue;
    if (std::exchange(cleared, true)) return status;
    drop_caches_();
  }
}

bool Scheduler::WaitForOldest() {
  std::shared_ptr<RunningWave> oldest;
  {
    const std::scoped_lock lock(mutex_);
    if (in_flight_.empty()) return false;
    oldest = in_flight_.front().wave.lock();
    in_flight_.pop_front();
  }
  if (oldest != nullptr) oldest->Wait();
  return true;
}

Result<SharedAllocation> Scheduler::Acquire(const MemoryRequest& request) {
  if (request.size > pools_.BudgetOf(request.memory)) return pools_.Acquire(request);
  SharedAllocation allocation;
  J2K_TRY(WithRoom([&] {
    J2K_ASSIGN(allocation, pools_.Acquire(request));
    return Status();
  }));
  return allocation;
}

uint64_t Scheduler::Spare(Memory memory, uint64_t wanted) {
  uint64_t spare = 0;
  static_cast<void>(WithRoom([&] {
    spare = pools_.Spare(memory);
    return spare >= wanted ? Status() : Status(StatusCode::kOutOfMemory, {});
  }));
  return spare;
}

// A caller with too many waves in flight waits for its own, and with no lock, since its stream may be held up.
void Scheduler::AwaitTurn(uint64_t caller) {
  const auto has_finished = [](const Flight& flight) {
    const std::shared_ptr<RunningWave> wave = flight.wave.lock();
    return wave == nullptr || wave->finished();
  };
  for (;;) {
    std::unique_lock lock(mutex_);
    std::erase_if(in_flight_, has_finished);
    if (std::ranges::count(in_flight_, caller, &Flight::caller) < kMostWavesInFlight) return;
    const std::shared_ptr<RunningWave> oldest = std::ranges::find(in_flight_, caller, &Flight::caller)->wave.lock();
    lock.unlock();
    if (oldest != nullptr) oldest->Wait();
  }
}

Result<std::shared_ptr<RunningWave>> Scheduler::Start(uint64_t caller,
                                                      absl::FunctionRef<Result<std::shared_ptr<RunningWave>>()> start) {
  AwaitTurn(caller);
  std::shared_ptr<RunningWave> wave;
  J2K_TRY(WithRoom([&] {
    J2K_ASSIGN(wave, start());
    const std::scoped_lock lock(mutex_);
    in_flight_.push_back({wave, caller});
    return Status();
  }));
  return wave;
}

}  // namespace j2k
