// Device and pinned memory for the pools, from the driver or from the caller's allocators.
#pragma once

#include <memory>

#include "src/gpu/device.h"
#include "src/runtime/pools.h"

namespace j2k::gpu {

class DeviceMemory final : public MemorySource {
 public:
  DeviceMemory(std::shared_ptr<const Device> device, const ContextOptions& options)
      : device_(std::move(device)),
        device_allocator_(options.device_allocator),
        pinned_allocator_(options.pinned_allocator) {}
  ~DeviceMemory() override;

  Result<uint8_t*> Allocate(Memory memory, size_t size) override;
  void Free(const PoolBlock& block) override;

 private:
  [[nodiscard]] Allocator* AllocatorOf(Memory memory) const {
    return (memory == Memory::kDevice ? device_allocator_ : pinned_allocator_).get();
  }
  Result<uint8_t*> AllocateFrom(Allocator& allocator, Memory memory, size_t size);
  Status MakeUsable(const void* data, Memory memory, size_t size) const;

  std::shared_ptr<const Device> device_;
  std::shared_ptr<Allocator> device_allocator_;
  std::shared_ptr<Allocator> pinned_allocator_;
  CUstream stream_ = nullptr;  // For the allocators alone, and made when one is first needed.
};

}  // namespace j2k::gpu
