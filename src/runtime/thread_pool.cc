#include "src/runtime/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <exception>

namespace j2k {
namespace {

// A batch is a few short loops in a row, and waking a thread takes about as long as one of them.
constexpr std::chrono::microseconds kSpinTime(100);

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

size_t UsableCores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace

struct ThreadPool::Loop {
  absl::FunctionRef<void(size_t)> body;
  size_t count;
  std::atomic<size_t> next = 0;
  std::atomic<size_t> helpers = 0;  // Rises only under the pool's mutex, and while the loop is listed.
  std::atomic<bool> failed = false;
  std::exception_ptr exception{};

  [[nodiscard]] bool HasWork() const { return next.load(std::memory_order_relaxed) < count; }

  void Run() {
    try {
      for (size_t i = next++; i < count; i = next++) body(i);
    } catch (...) {
      next = count;
      if (!failed.exchange(true)) exception = std::current_exception();
    }
  }
};

ThreadPool::ThreadPool(size_t threads) {
  try {
    for (size_t i = threads == 0 ? UsableCores() : threads; i > 1; --i) workers_.emplace_back([this] { Work(); });
  } catch (...) {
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
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

// The mutex is held for a few instructions, and all workers want it at the same moment.
std::unique_lock<std::mutex> ThreadPool::Lock() const {
  std::unique_lock lock(mutex_, std::defer_lock);
  if (!SpinUntil([&] { return lock.try_lock(); })) lock.lock();
  return lock;
}

void ThreadPool::operator()(size_t count, absl::FunctionRef<void(size_t)> body) const {
  if (count <= 1 || workers_.empty()) {
    for (size_t i = 0; i < count; ++i) body(i);
    return;
  }
  Loop loop{.body = body, .count = count};
  {
    const auto lock = Lock();
    loops_.push_back(&loop);
    ++generation_;
  }
  if (count > workers_.size() / 2) wake_.notify_all();
  for (size_t i = 1; i < count && count <= workers_.size() / 2; ++i) wake_.notify_one();
  loop.Run();
  {
    const auto lock = Lock();
    std::erase(loops_, &loop);
  }
  const auto alone = [&] { return loop.helpers == 0; };
  // Long waits are for long tasks, to which a nap adds little.
  for (int round = 0; !SpinUntil(alone); ++round) {
    round < 20 ? std::this_thread::yield() : std::this_thread::sleep_for(4 * kSpinTime);
  }
  if (loop.exception) std::rethrow_exception(loop.exception);
}

void ThreadPool::Work() {
  auto lock = Lock();
  while (!stopping_) {
    if (const auto found = std::ranges::find_if(loops_, &Loop::HasWork); found != loops_.end()) {
      Loop& loop = **found;
      ++loop.helpers;
      lock.unlock();
      loop.Run();
      --loop.helpers;
      lock = Lock();
      continue;
    }
    const auto changed = [this, seen = generation_.load()] { return generation_ != seen; };
    lock.unlock();
    SpinUntil(changed);
    lock = Lock();
    wake_.wait(lock, changed);
  }
}

}  // namespace j2k
