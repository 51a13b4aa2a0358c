// Lets a call that has run out of memory try again with the budgets to itself.
//
// A thread that is submitting holds memory outside any wave: its tables, and all that a split file keeps. It gives that
// back only as it goes on, so another that needs the memory has to wait until it has left.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"

namespace j2k {

// Any threads may use it at once.
class Turns {
 public:
  // It lasts for one call, and waits at the start while others have a turn alone. A call that a source or a sink makes
  // counts as part of the call that is already on its thread.
  class Visit {
   public:
    // No wait goes on once `cancelled` gives true.
    Visit(Turns& turns, std::function<bool()> cancelled);
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit();

    // Waits until the other calls have left or are waiting too, and keeps new ones out for the rest of the visit. It
    // gives false if a second try would find no more room: no other call has been here, or it has had its turn.
    bool GoAlone();

   private:
    void Await(std::unique_lock<std::mutex>& lock, absl::FunctionRef<bool()> ready);

    Turns& turns_;
    std::function<bool()> cancelled_;
    bool nested_ = false;
    bool had_turn_ = false;
    bool found_company_ = false;
    uint64_t arrival_ = 0;
  };

  // A source or a sink may itself be waiting for a thread that waits here. So the turns are called off when no wave has
  // started for this long.
  explicit Turns(std::chrono::milliseconds patience = std::chrono::seconds(10)) : patience_(patience) {}

  void NoteWave() { waves_.fetch_add(1, std::memory_order_relaxed); }

 private:
  std::chrono::milliseconds patience_;
  std::atomic<uint64_t> waves_ = 0;
  std::mutex mutex_;  // Guards the rest.
  std::condition_variable changed_;
  std::vector<std::thread::id> visitors_;
  std::vector<const Visit*> queue_;  // These visitors want a turn. The first has it once no other kind is left.
  uint64_t arrivals_ = 0;
};

}  // namespace j2k
