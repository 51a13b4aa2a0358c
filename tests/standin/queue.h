// Stream work, held back until something waits for it. Only what that wait is ordered after then runs, so a missing
// wait leaves poison behind.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

namespace j2k::standin {

class Queue;

// The point at which a queue has run `count` operations. The default one has been reached.
struct Mark {
  std::shared_ptr<Queue> queue;
  uint64_t count = 0;

  [[nodiscard]] bool reached() const;
  // Runs one of the operations that this mark still waits for.
  void Step() const;
};

class Queue : public std::enable_shared_from_this<Queue> {
 public:
  // `work` may be empty.
  void Push(std::function<void()> work, std::vector<Mark> after);
  // Counts all its operations as run.
  void Drop();

  [[nodiscard]] Mark End() { return {.queue = shared_from_this(), .count = done_ + operations_.size()}; }
  [[nodiscard]] size_t size() const { return operations_.size(); }

 private:
  friend struct Mark;
  struct Operation {
    std::function<void()> work;
    std::vector<Mark> after;
  };

  std::deque<Operation> operations_;
  uint64_t done_ = 0;
};

}  // namespace j2k::standin
