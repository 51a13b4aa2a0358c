#include "src/runtime/thread_pool.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <exception>

#include "src/runtime/machine.h"

namespace j2k {
namespace {

// A batch is a few short loops in a row, and waking the threads takes up to 100 us. On 16 cores, staying awake for the
// next loop gained a tenth on small tiles and on the CPU executor.
constexpr std::chrono::microseconds kSpinTime(400);
constexpr size_t kMostShares = 32;

void Relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

template <class Condition>
bool SpinUntil(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    Relax();
  }
  return true;
}

}  // namespace

struct ThreadPool::Loop {
  struct alignas(64) Share {
    std::atomic<size_t> taken = 0;
  };

  absl::FunctionRef<void(size_t)> body;
  size_t count;
  size_t share_count;
  std::atomic<bool> has_work = true;
  std::atomic<size_t> helpers = 0;  // Rises only under the pool's mutex, and while the loop is listed.
  std::atomic<bool> failed = false;
  std::exception_ptr exception{};
  std::array<Share, kMostShares> shares{};

  [[nodiscard]] bool HasWork() const { return has_work.load(std::memory_order_relaxed); }

  void Run(size_t thread) {
    try {
      for (size_t turn = 0; turn < share_count && HasWork(); ++turn) {
        const size_t share = (thread + turn) % share_count;
        const size_t first = count * share / share_count;
        const size_t end = count * (share + 1) / share_count;
        std::atomic<size_t>& taken = shares[share].taken;
        while (first + taken < end && !failed) {
          const size_t i = first + taken++;
          if (i < end) body(i);
        }
      }
    } catch (...) {
      if (!failed.exchange(true)) exception = std::current_exception();
    }
    has_work = false;
  }
};

ThreadPool::ThreadPool(size_t threads) {
  const size_t wanted = threads != 0 ? threads : UsableCores();
  try {
    for (size_t i = 1; i < wanted; ++i) workers_.emplace_back([this, i] { Work(i); });
  } catch (...) {
    if (threads == 0) return;
    Stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { Stop(); }

void ThreadPool::Stop() {
  {
    const auto lock = Lock();
    stopping_ = true;
    ++generation_;
  }
  generation_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

// The mutex is held for a few instructions, and all workers want it at the same moment.
std::unique_lock<std::mutex> ThreadPool::Lock() const {
  std::unique_lock lock(mutex_, std::defer_lock);
  if (!SpinUntil([&] { return lock.try_lock(); })) lock.lock();
  return lock;
}

void ThreadPool::Run(size_t count, size_t shares, absl::FunctionRef<void(size_t)> body) const {
  if (count <= 1 || workers_.empty()) {
    for (size_t i = 0; i < count; ++i) body(i);
    return;
  }
  Loop loop{.body = body, .count = count, .share_count = std::min({count, shares, kMostShares})};
  {
    const auto lock = Lock();
    loops_.push_back(&loop);
    ++generation_;
  }
  if (count > workers_.size() / 2) generation_.notify_all();
  for (size_t i = 1; i < count && count <= workers_.size() / 2; ++i) generation_.notify_one();
  loop.Run(0);
  {
    const auto lock = Lock();
    std::erase(loops_, &loop);
  }
  const auto alone = [&] { return loop.helpers == 0; };
  // Long waits are for long tasks, to which a nap adds little.
  for (int round = 0; !SpinUntil(alone); ++round) {
    round < 5 ? std::this_thread::yield() : std::this_thread::sleep_for(kSpinTime);
  }
  if (loop.exception) std::rethrow_exception(loop.exception);
}

void ThreadPool::Work(size_t number) {
  auto lock = Lock();
  while (!stopping_) {
    if (const auto found = std::ranges::find_if(loops_, &Loop::HasWork); found != loops_.end()) {
      Loop& loop = **found;
      ++loop.helpers;
      lock.unlock();
      loop.Run(number);
      --loop.helpers;
      lock = Lock();
      continue;
    }
    const uint32_t seen = generation_;
    lock.unlock();
    if (!SpinUntil([&] { return generation_ != seen; })) generation_.wait(seen);
    lock = Lock();
  }
}

}  // namespace j2k
