// The streams and events that a context's waves run on.
#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "src/gpu/device.h"

namespace j2k::gpu {

// Create(), Usable() and TakeEvent() need a Device::Scope.
class Queues {
 public:
  explicit Queues(const Device& device) : device_(device) {}
  Queues(const Queues&) = delete;
  Queues& operator=(const Queues&) = delete;
  ~Queues();

  Status Create();

  // Successive waves get different streams, so that one's upload overlaps the kernels of others. A wave may have to
  // wait for its caller's stream, so those of different callers never share one, as long as more can be made.
  // `caller` is the tag of the caller's stream.
  CUstream TakeStream(uint64_t caller);
  void GiveBack(CUstream stream) noexcept;
  // Counts the streams that were taken and not given back.
  [[nodiscard]] size_t CountWaves();
  [[nodiscard]] CUstream last_steps() const { return last_steps_; }

  // The stream to use now for a caller's, without harm to any capture. It fails if the caller's is itself capturing.
  Result<CUstream> Usable(Stream caller);
  // Copies after the work on the caller's stream, and waits for the copy.
  Status Copy(void* to, const void* from, size_t size, Stream caller);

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

  Status CreateStream(CUstream& stream, unsigned flags = CU_STREAM_NON_BLOCKING);

  const Device& device_;
  CUstream last_steps_ = nullptr;
  std::mutex mutex_;
  CUstream beside_legacy_ = nullptr;  // Made when it is first needed.
  std::array<StreamSlot, 32> slots_{};
  size_t next_slot_ = 0;
  std::array<std::vector<CUevent>, 2> idle_events_;  // Each has room for all events.
  size_t events_ = 0;
};

}  // namespace j2k::gpu
