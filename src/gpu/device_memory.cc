#include "src/gpu/device_memory.h"

#include "src/base/guard.h"

namespace j2k::gpu {
namespace {

const char* NameOf(Memory memory) { return memory == Memory::kDevice ? "device_allocator" : "pinned_allocator"; }

}  // namespace

DeviceMemory::~DeviceMemory() {
  if (stream_ == nullptr) return;
  const Device::Scope scope(*device_);
  device_->driver().cuStreamSynchronize(stream_);
  device_->driver().cuStreamDestroy(stream_);
}

Result<uint8_t*> DeviceMemory::Allocate(Memory memory, size_t size) {
  if (memory == Memory::kHost) return MemorySource::Allocate(memory, size);
  const Device::Scope scope(*device_);
  J2K_TRY(scope.status());
  if (Allocator* allocator = AllocatorOf(memory)) return AllocateFrom(*allocator, memory, size);
  if (memory == Memory::kPinned) {
    void* data = nullptr;
    J2K_CUDA_TRY(*device_, "pinning host memory", cuMemHostAlloc(&data, size, CU_MEMHOSTALLOC_PORTABLE));
    return static_cast<uint8_t*>(data);
  }
  CUdeviceptr data = 0;
  J2K_CUDA_TRY(*device_, "allocating device memory", cuMemAlloc(&data, size));
  return reinterpret_cast<uint8_t*>(data);
}

Result<uint8_t*> DeviceMemory::AllocateFrom(Allocator& allocator, Memory memory, size_t size) {
  if (stream_ == nullptr) {
    CUstream created = nullptr;
    J2K_CUDA_TRY(*device_, "creating a stream", cuStreamCreate(&created, CU_STREAM_NON_BLOCKING));
    stream_ = created;
  }
  void* data = nullptr;
  try {
    data = allocator.Allocate(size, stream_);
  } catch (...) {
    data = nullptr;  // Allocators throw when they run out, each its own type.
  }
  if (data == nullptr) {
    return Failure(StatusCode::kOutOfMemory, "out of memory: ", NameOf(memory), " cannot give ", size, " bytes");
  }
  Status status = Guarded([&] { return MakeUsable(data, memory, size); });
  if (status.ok()) return static_cast<uint8_t*>(data);
  allocator.Free(data, size, stream_);
  return status;
}

// Once the stream has reached the allocation, any other may use it.
Status DeviceMemory::MakeUsable(const void* data, Memory memory, size_t size) const {
  J2K_CUDA_TRY(*device_, "waiting for an allocator", cuStreamSynchronize(stream_));
  if (DevicePointer(data) % kPoolAlignment != 0) {
    return InvalidArgument(NameOf(memory), " gave memory that is not aligned to ", kPoolAlignment, " bytes");
  }
  for (const size_t offset : {size_t{0}, size - 1}) {
    J2K_ASSIGN(const MemoryRange range, device_->Locate(static_cast<const uint8_t*>(data) + offset));
    if (range.memory != memory || range.other_device) return InvalidArgument(NameOf(memory), " gave other memory");
  }
  return {};
}

void DeviceMemory::Free(Memory memory, std::span<uint8_t> bytes) noexcept {
  if (memory == Memory::kHost) return MemorySource::Free(memory, bytes);
  const Device::Scope scope(*device_);
  if (Allocator* allocator = AllocatorOf(memory)) return allocator->Free(bytes.data(), bytes.size(), stream_);
  const Driver& driver = device_->driver();
  memory == Memory::kPinned ? driver.cuMemFreeHost(bytes.data()) : driver.cuMemFree(DevicePointer(bytes.data()));
}

bool DeviceMemory::AwaitWork() noexcept {
  const Device::Scope scope(*device_);
  return scope.ok() && IsOver(device_->waiter().ForAllStreams());
}

}  // namespace j2k::gpu
