#include "tests/standin/queue.h"

#include <utility>

namespace j2k::standin {

bool Mark::reached() const { return queue == nullptr || queue->done_ >= count; }

void Mark::Step() const {
  Queue* next = queue.get();
  for (;;) {
    std::vector<Mark>& after = next->operations_.front().after;
    while (!after.empty() && after.back().reached()) after.pop_back();
    if (after.empty()) break;
    next = after.back().queue.get();
  }
  if (next->operations_.front().work) next->operations_.front().work();
  next->operations_.pop_front();
  ++next->done_;
}

void Queue::Push(std::function<void()> work, std::vector<Mark> after) {
  operations_.push_back({.work = std::move(work), .after = std::move(after)});
}

void Queue::Drop() {
  done_ += operations_.size();
  operations_.clear();
}

}  // namespace j2k::standin
