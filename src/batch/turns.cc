#include "src/batch/turns.h"

#include <algorithm>
#include <utility>

namespace j2k {
namespace {

constexpr std::chrono::milliseconds kCancelInterval(50);

}  // namespace

Turns::Visit::Visit(Turns& turns, std::function<bool()> cancelled) : turns_(turns), cancelled_(std::move(cancelled)) {
  std::unique_lock lock(turns.mutex_);
  nested_ = std::ranges::find(turns.visitors_, std::this_thread::get_id()) != turns.visitors_.end();
  if (nested_) return;
  Await(lock, [&] { return turns.queue_.empty(); });
  found_company_ = !turns.visitors_.empty();
  arrival_ = ++turns.arrivals_;
  turns.visitors_.push_back(std::this_thread::get_id());
}

Turns::Visit::~Visit() {
  if (nested_) return;
  const std::scoped_lock lock(turns_.mutex_);
  std::erase(turns_.visitors_, std::this_thread::get_id());
  std::erase(turns_.queue_, this);
  turns_.changed_.notify_all();
}

bool Turns::Visit::GoAlone() {
  if (nested_ || had_turn_) return false;
  std::unique_lock lock(turns_.mutex_);
  if (!found_company_ && turns_.arrivals_ == arrival_) return false;
  had_turn_ = true;
  std::vector<const Visit*>& queue = turns_.queue_;
  queue.push_back(this);
  turns_.changed_.notify_all();
  Await(lock, [&] {
    return std::ranges::find(queue, this) == queue.end() ||
           (queue.front() == this && queue.size() == turns_.visitors_.size());
  });
  return true;
}

void Turns::Visit::Await(std::unique_lock<std::mutex>& lock, absl::FunctionRef<bool()> ready) {
  uint64_t waves = turns_.waves_;
  for (std::chrono::milliseconds stalled(0); !ready() && !turns_.changed_.wait_for(lock, kCancelInterval, ready);) {
    stalled += kCancelInterval;
    if (const uint64_t now = turns_.waves_; std::exchange(waves, now) != now) stalled = {};
    if (stalled > turns_.patience_) {
      turns_.queue_.clear();
      turns_.changed_.notify_all();
      return;
    }
    lock.unlock();
    const bool cancelled = cancelled_ && cancelled_();
    lock.lock();
    if (cancelled) return;
  }
}

}  // namespace j2k
