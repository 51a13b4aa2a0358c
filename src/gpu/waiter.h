// Waiting for a device's work in ways that a caller's graph capture survives.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "src/gpu/driver.h"

namespace j2k::gpu {

// Whether a wait with this result has seen the work end: by finishing, or with a context that runs nothing any more.
bool IsOver(CUresult result);

// Any threads may use it at once. The waits need a Device::Scope.
class Waiter {
 public:
  explicit Waiter(const Driver& driver) : driver_(driver) {}

  // Waits for a stream, or only as far as `event` if that is not null. If that fails, it waits for all streams. If that
  // fails too, has_unseen_work() holds until ForAllStreams() sees the work end.
  CUresult ForStream(CUstream stream, CUevent event = nullptr) noexcept;
  // Waits for the work that any stream of the context has now, even one that has been destroyed.
  CUresult ForAllStreams() noexcept;

  [[nodiscard]] bool has_unseen_work() const noexcept { return failed_waits_ > failed_waits_made_good_; }

 private:
  enum class Finding : uint8_t { kUntried, kWaits, kDoesNotWait };

  CUresult ByFreeing(bool pinned) noexcept;

  const Driver& driver_;
  std::array<std::atomic<Finding>, 2> freeing_{};  // For device memory, and for pinned.
  std::atomic<uint64_t> failed_waits_ = 0;
  std::atomic<uint64_t> failed_waits_made_good_ = 0;
};

}  // namespace j2k::gpu
