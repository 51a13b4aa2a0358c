#include "src/gpu/queues.h"

#include <bit>

namespace j2k::gpu {

Queues::~Queues() {
  const Device::Scope scope(device_);
  for (const std::vector<CUevent>& events : idle_events_) {
    for (CUevent event : events) device_.driver().cuEventDestroy(event);
  }
  for (CUstream stream : streams_) {
    if (stream != nullptr) device_.driver().cuStreamDestroy(stream);
  }
}

Status Queues::Create() {
  for (CUstream& stream : streams_) {
    CUstream created = nullptr;
    J2K_CUDA_TRY(device_, "creating a stream", cuStreamCreate(&created, CU_STREAM_NON_BLOCKING));
    stream = created;
  }
  return {};
}

Result<CUevent> Queues::TakeEvent(bool timed) {
  const std::scoped_lock lock(mutex_);
  std::vector<CUevent>& idle = idle_events_[timed ? 1 : 0];
  CUevent event = nullptr;
  if (idle.empty()) {
    idle.reserve(std::bit_ceil(++events_));
    J2K_CUDA_TRY(device_, "creating an event",
                 cuEventCreate(&event, timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING));
  } else {
    event = idle.back();
    idle.pop_back();
  }
  return event;
}

void Queues::GiveBack(CUevent event, bool timed) noexcept {
  const std::scoped_lock lock(mutex_);
  idle_events_[timed ? 1 : 0].push_back(event);
}

}  // namespace j2k::gpu
