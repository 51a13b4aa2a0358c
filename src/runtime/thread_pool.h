// The host threads of a context.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"

namespace j2k {

// Runs loops for any number of callers at once. A caller works on its own loop, so it never waits for a free thread.
class ThreadPool {
 public:
  // `threads` counts the caller; 0 means one for each core that the process may use, or as many of those as the
  // system will start.
  explicit ThreadPool(size_t threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  [[nodiscard]] size_t threads() const { return workers_.size() + 1; }

  // Returns when body(0) to body(count - 1) have, which start in order. If any throws, so does this, and the rest may
  // not run.
  void operator()(size_t count, absl::FunctionRef<void(size_t)> body) const { Run(count, 1, body); }

  // The same in any order. Each thread begins with its own share of the range, and so finds in its cache what it made
  // in the loop before.
  [[nodiscard]] auto InShares() const {
    return [this](size_t count, absl::FunctionRef<void(size_t)> body) { Run(count, threads(), body); };
  }

 private:
  struct Loop;

  void Run(size_t count, size_t shares, absl::FunctionRef<void(size_t)> body) const;
  void Work(size_t number);
  void Stop();
  std::unique_lock<std::mutex> Lock() const;

  mutable std::mutex mutex_;
  mutable std::vector<Loop*> loops_;
  // Rises with each new loop, and at the end. Workers sleep on it and not on the mutex, which would wake them one by
  // one.
  mutable std::atomic<uint32_t> generation_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace j2k
