// A card's primary context.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "src/base/errors.h"
#include "src/executor/executor.h"
#include "src/gpu/driver.h"

// Calls a driver function, and returns its failure.
#define J2K_CUDA_TRY(device, doing, call) J2K_TRY((device).driver().Check((device).driver().call, doing))

namespace j2k::gpu {

inline CUdeviceptr DevicePointer(const void* address) { return reinterpret_cast<uintptr_t>(address); }

class Device {
 public:
  // Makes the context current on this thread for as long as it lives. Every driver call needs one that is ok().
  class Scope {
   public:
    explicit Scope(const Device& device);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

    [[nodiscard]] bool ok() const { return result_ == CUDA_SUCCESS; }
    [[nodiscard]] Status status() const { return driver_.Check(result_, "selecting the device"); }

   private:
    const Driver& driver_;
    CUresult result_;
  };

  static Result<std::shared_ptr<const Device>> Open(int ordinal);
  explicit Device(const Driver& driver) : driver_(driver) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  [[nodiscard]] const Driver& driver() const { return driver_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] uint32_t multiprocessors() const { return multiprocessors_; }
  [[nodiscard]] size_t memory() const { return memory_; }

  // 90 for compute capability 9.0.
  [[nodiscard]] Result<int> Architecture() const;
  [[nodiscard]] Result<MemoryRange> Locate(const void* address) const;

 private:
  const Driver& driver_;
  int ordinal_ = 0;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  std::string name_;
  int multiprocessors_ = 0;
  size_t memory_ = 0;
};

}  // namespace j2k::gpu
