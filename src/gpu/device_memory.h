// Device and pinned memory for the pools, from the driver or from the caller's allocators.
#pragma once

#include <memory>

#include "src/gpu/device.h"
#include "src/runtime/memory_source.h"

namespace j2k::gpu {

class DeviceMemory final : public MemorySource {
 public:
  DeviceMemory(std::shared_ptr<const Device> device, const ContextOptions& options)
      : device_(std::move(device)),
        device_allocator_(options.device_allocator),
        pinned_allocator_(options.pinned_allocator) {}
  ~DeviceMemory() override;

  [[nodiscard]] size_t CapacityOf(Memory memory) const override {
    return memory == Memory::kDevice ? device_->memory() : MemorySource::CapacityOf(memory);
  }
  [[nodiscard]] bool IsPlain(Memory memory) const override { return memory == Memory::kHost; }

  Result<uint8_t*> Allocate(Memory memory, size_t size) override;
  void Free(Memory memory, std::span<uint8_t> bytes) noexcept override;

  bool AwaitWork() noexcept override;
  [[nodiscard]] bool has_unseen_work() const noexcept override { return device_->waiter().has_unseen_work(); }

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
