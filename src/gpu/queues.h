// The streams and events that a context's waves run on.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <vector>

#include "src/gpu/device.h"

namespace j2k::gpu {

// All but the destructor need a Device::Scope.
class Queues {
 public:
  explicit Queues(const Device& device) : device_(device) {}
  Queues(const Queues&) = delete;
  Queues& operator=(const Queues&) = delete;
  ~Queues();

  Status Create();

  // Successive waves get different streams, so that one's upload overlaps the kernels of others.
  CUstream NextStream() { return streams_[1 + next_stream_++ % (streams_.size() - 1)]; }
  [[nodiscard]] CUstream last_steps() const { return streams_[0]; }

  Result<CUevent> TakeEvent(bool timed);
  // It may still be pending: whatever waits for it has already noted what for.
  void GiveBack(CUevent event, bool timed) noexcept;

 private:
  const Device& device_;
  // The driver has 8 hardware queues by default, and the caller needs one.
  std::array<CUstream, 7> streams_{};
  std::atomic<size_t> next_stream_ = 0;
  std::mutex mutex_;
  std::array<std::vector<CUevent>, 2> idle_events_;  // Each has room for all events.
  size_t events_ = 0;
};

}  // namespace j2k::gpu
