// A card's primary context.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "src/base/errors.h"
#include "src/executor/executor.h"
#include "src/gpu/driver.h"
#include "src/gpu/waiter.h"

// Calls a driver function, and returns its failure.
#define J2K_CUDA_TRY(device, doing, call) J2K_TRY((device).driver().Check((device).driver().call, doing))

namespace j2k::gpu {

inline CUdeviceptr DevicePointer(const void* address) { return reinterpret_cast<uintptr_t>(address); }

// Whether a handle names the legacy default stream, which is what null means here.
inline bool IsLegacy(Stream stream) { return stream == nullptr || stream == CU_STREAM_LEGACY; }
// Whether a handle names a stream of whichever context is current.
inline bool IsDefault(Stream stream) { return IsLegacy(stream) || stream == CU_STREAM_PER_THREAD; }

// The number of the device that a stream belongs to. A default stream belongs to the thread's current context, if any.
Result<std::optional<int>> DeviceOf(Stream stream);

// Makes a context current on this thread for as long as it lives.
class CurrentContext {
 public:
  CurrentContext(const Driver& driver, CUcontext context);
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext();

  [[nodiscard]] CUresult result() const { return result_; }

 private:
  const Driver& driver_;
  CUresult result_;
};

// Relaxes this thread's capture mode for as long as it lives. In any other mode, allocating or waiting would fail
// during a caller's graph capture, and invalidate it.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Driver& driver);
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture();

  [[nodiscard]] CUresult result() const { return result_; }

 private:
  const Driver& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;  // The one to change to next.
  CUresult result_;
};

class Device {
 public:
  // Driver calls for the device are made while one of these lives, and is ok().
  class Scope {
   public:
    explicit Scope(const Device& device)
        : driver_(device.driver_), current_(driver_, device.context_), relaxed_(driver_) {}

    [[nodiscard]] bool ok() const { return result() == CUDA_SUCCESS; }
    [[nodiscard]] Status status() const { return driver_.Check(result(), "selecting the device"); }

   private:
    [[nodiscard]] CUresult result() const {
      return current_.result() != CUDA_SUCCESS ? current_.result() : relaxed_.result();
    }

    const Driver& driver_;
    CurrentContext current_;
    RelaxedCapture relaxed_;
  };

  static Result<std::shared_ptr<const Device>> Open(int ordinal);
  explicit Device(const Driver& driver) : driver_(driver), waiter_(driver) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  [[nodiscard]] const Driver& driver() const { return driver_; }
  [[nodiscard]] Waiter& waiter() const { return waiter_; }
  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] uint32_t multiprocessors() const { return multiprocessors_; }
  [[nodiscard]] size_t memory() const { return memory_; }

  // 90 for compute capability 9.0.
  [[nodiscard]] Result<int> Architecture() const;
  // A kernel of a loaded module, ready to run beside the others. It needs a Scope.
  [[nodiscard]] Result<CUfunction> FindKernel(CUmodule module, const char* name) const;
  [[nodiscard]] Result<MemoryRange> Locate(const void* address) const;

  // Tells a caller's streams apart for the life of the process, as their handles do not: the driver gives out that of a
  // destroyed stream again while its work goes on. The tag is never 0. A stream that cannot be used is refused.
  [[nodiscard]] Result<uint64_t> TagOf(Stream stream) const;
  // Fails if the stream, which is not the legacy one, is capturing a graph. It needs a Scope.
  [[nodiscard]] Status RefuseCapture(Stream stream) const;

 private:
  const Driver& driver_;
  mutable Waiter waiter_;
  int ordinal_ = 0;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  std::string name_;
  int multiprocessors_ = 0;
  int shared_bytes_ = 0;  // The most that a multiprocessor can have.
  size_t memory_ = 0;
};

}  // namespace j2k::gpu
