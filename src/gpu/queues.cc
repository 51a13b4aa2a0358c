#include "src/gpu/queues.h"

#include <algorithm>
#include <bit>

namespace j2k::gpu {

Queues::~Queues() {
  const Device::Scope scope(device_);
  for (const std::vector<CUevent>& events : idle_events_) {
    for (CUevent event : events) device_.driver().cuEventDestroy(event);
  }
  for (const StreamSlot& slot : slots_) {
    if (slot.stream != nullptr) device_.driver().cuStreamDestroy(slot.stream);
  }
  for (CUstream stream : {last_steps_, beside_legacy_}) {
    if (stream != nullptr) device_.driver().cuStreamDestroy(stream);
  }
}

Status Queues::CreateStream(CUstream& stream, unsigned flags) {
  CUstream created = nullptr;
  J2K_CUDA_TRY(device_, "creating a stream", cuStreamCreate(&created, flags));
  stream = created;
  return {};
}

Status Queues::Create() {
  J2K_TRY(CreateStream(last_steps_));
  for (size_t i = 0; i < kUsualSlots; ++i) J2K_TRY(CreateStream(slots_[i].stream));
  return {};
}

CUstream Queues::TakeStream(uint64_t caller) {
  const std::scoped_lock lock(mutex_);
  StreamSlot* chosen = &slots_[next_slot_ % kUsualSlots];
  for (size_t i = 0; i < slots_.size(); ++i) {
    StreamSlot& slot = slots_[i < kUsualSlots ? next_slot_++ % kUsualSlots : i];
    if (slot.waves != 0 && slot.caller != caller) continue;
    if (slot.stream == nullptr) {
      const Device::Scope scope(device_);
      if (!CreateStream(slot.stream).ok()) break;
    }
    slot.caller = caller;
    chosen = &slot;
    break;
  }
  ++chosen->waves;
  return chosen->stream;
}

void Queues::GiveBack(CUstream stream) noexcept {
  const std::scoped_lock lock(mutex_);
  --std::ranges::find(slots_, stream, &StreamSlot::stream)->waves;
}

size_t Queues::CountWaves() {
  const std::scoped_lock lock(mutex_);
  size_t waves = 0;
  for (const StreamSlot& slot : slots_) waves += slot.waves;
  return waves;
}

Result<CUstream> Queues::Usable(Stream caller) {
  if (!IsLegacy(caller)) {
    J2K_TRY(device_.RefuseCapture(caller));
    return caller;
  }
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult result = device_.driver().cuStreamIsCapturing(caller, &capture);
  if (result == CUDA_SUCCESS) return caller;
  if (result != CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
    return device_.driver().Check(result, "looking at the default stream");
  // Some blocking stream is capturing, and any use of the legacy stream would invalidate that. A blocking stream of our
  // own does as well: its work follows what the legacy stream has now, and precedes what it gets later.
  const std::scoped_lock lock(mutex_);
  if (beside_legacy_ == nullptr) J2K_TRY(CreateStream(beside_legacy_, CU_STREAM_DEFAULT));
  return beside_legacy_;
}

Status Queues::Copy(void* to, const void* from, size_t size, Stream caller) {
  const Device::Scope scope(device_);
  J2K_TRY(scope.status());
  J2K_ASSIGN(CUstream stream, Usable(caller));
  J2K_CUDA_TRY(device_, "copying", cuMemcpyAsync(DevicePointer(to), DevicePointer(from), size, stream));
  return device_.driver().Check(device_.waiter().ForStream(stream), "copying");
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
