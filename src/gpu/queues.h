// The streams and events that a context's waves run on.
#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "src/gpu/device.h"

namespace j2k::gpu {

// Tells a caller's streams apart. Never 0.
uint64_t StreamTag(Stream stream);

// Create() and TakeEvent() need a Device::Scope.
class Queues {
 public:
  explicit Queues(const Device& device) : device_(device) {}
  Queues(const Queues&) = delete;
  Queues& operator=(const Queues&) = delete;
  ~Queues();

  Status Create();

  // Successive waves get different streams, so that one's upload overlaps the kernels of others. A wave may have to
  // wait for its caller's stream, so those of different callers never share one, as long as more can be made.
  CUstream TakeStream(Stream caller);
  void GiveBack(CUstream stream) noexcept;
  [[nodiscard]] CUstream last_steps() const { return last_steps_; }

  Result<CUevent> TakeEvent(bool timed);
  // It may still be pending: whatever waits for it has already noted what for.
  void GiveBack(CUevent event, bool timed) noexcept;

 private:
  struct StreamSlot {
    CUstream stream = nullptr;
    uint64_t caller = 0;  // The tag of the stream that its waves are for.
    size_t waves = 0;
  };

  // The driver has 8 hardware queues by default, and the caller and the last steps need one each.
  static constexpr size_t kUsualSlots = 6;

  Status CreateStream(CUstream& stream);

  const Device& device_;
  CUstream last_steps_ = nullptr;
  std::mutex mutex_;
  std::array<StreamSlot, 32> slots_{};
  size_t next_slot_ = 0;
  std::array<std::vector<CUevent>, 2> idle_events_;  // Each has room for all events.
  size_t events_ = 0;
};

}  // namespace j2k::gpu
