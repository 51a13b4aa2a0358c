#include "src/gpu/queues.h"

#include <algorithm>
#include <bit>
#include <thread>

namespace j2k::gpu {

uint64_t StreamTag(Stream stream) {
  // This one handle names a different stream on each thread.
  if (stream == CU_STREAM_PER_THREAD)
    return std::hash<std::thread::id>()(std::this_thread::get_id()) | uint64_t{1} << 63;
  return reinterpret_cast<uintptr_t>(stream != nullptr ? stream : CU_STREAM_LEGACY);
}

Queues::~Queues() {
  const Device::Scope scope(device_);
  for (const std::vector<CUevent>& events : idle_events_) {
    for (CUevent event : events) device_.driver().cuEventDestroy(event);
  }
  for (const StreamSlot& slot : slots_) {
    if (slot.stream != nullptr) device_.driver().cuStreamDestroy(slot.stream);
  }
  if (last_steps_ != nullptr) device_.driver().cuStreamDestroy(last_steps_);
}

Status Queues::CreateStream(CUstream& stream) {
  CUstream created = nullptr;
  J2K_CUDA_TRY(device_, "creating a stream", cuStreamCreate(&created, CU_STREAM_NON_BLOCKING));
  stream = created;
  return {};
}

Status Queues::Create() {
  J2K_TRY(CreateStream(last_steps_));
  for (size_t i = 0; i < kUsualSlots; ++i) J2K_TRY(CreateStream(slots_[i].stream));
  return {};
}

CUstream Queues::TakeStream(Stream caller) {
  const uint64_t tag = StreamTag(caller);
  const std::scoped_lock lock(mutex_);
  StreamSlot* chosen = &slots_[next_slot_ % kUsualSlots];
  for (size_t i = 0; i < slots_.size(); ++i) {
    StreamSlot& slot = slots_[i < kUsualSlots ? next_slot_++ % kUsualSlots : i];
    if (slot.waves != 0 && slot.caller != tag) continue;
    if (slot.stream == nullptr) {
      const Device::Scope scope(device_);
      if (!CreateStream(slot.stream).ok()) break;
    }
    slot.caller = tag;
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
