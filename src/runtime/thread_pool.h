#pragma once

#include <atomic>
#include <condition_variable>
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
  // `threads` counts the caller; 0 means one for each core that the process may use.
  explicit ThreadPool(size_t threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  [[nodiscard]] size_t threads() const { return workers_.size() + 1; }

  // Returns when body(0) to body(count - 1) have. If any throws, so does this, and the rest may not run.
  void operator()(size_t count, absl::FunctionRef<void(size_t)> body) const;

 private:
  struct Loop;

  void Work();
  void Stop();
  std::unique_lock<std::mutex> Lock() const;

  mutable std::mutex mutex_;
  mutable std::condition_variable wake_;
  mutable std::vector<Loop*> loops_;
  mutable std::atomic<uint64_t> generation_ = 0;  // Rises with each new loop, and at the end.
  bool stopping_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace j2k
