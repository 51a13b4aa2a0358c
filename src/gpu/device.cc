#include "src/gpu/device.h"

#include <array>

#include "cuda/policy.h"

namespace j2k::gpu {
namespace {

constexpr uint64_t kLegacyTag = 1;

// Scopes also guard releasing and waiting, which must not be given up at the first failure.
template <class Call>
CUresult TryTwice(Call call) {
  return call() == CUDA_SUCCESS ? CUDA_SUCCESS : call();
}

}  // namespace

CurrentContext::CurrentContext(const Driver& driver, CUcontext context)
    : driver_(driver), result_(TryTwice([&] { return driver_.cuCtxPushCurrent(context); })) {}

CurrentContext::~CurrentContext() {
  CUcontext popped = nullptr;
  if (result_ == CUDA_SUCCESS) driver_.cuCtxPopCurrent(&popped);
}

RelaxedCapture::RelaxedCapture(const Driver& driver)
    : driver_(driver), result_(TryTwice([&] { return driver_.cuThreadExchangeStreamCaptureMode(&mode_); })) {}

RelaxedCapture::~RelaxedCapture() {
  if (result_ == CUDA_SUCCESS) TryTwice([&] { return driver_.cuThreadExchangeStreamCaptureMode(&mode_); });
}

// The driver's handle for a device is its number.
Result<std::optional<int>> DeviceOf(Stream stream) {
  J2K_ASSIGN(const Driver* driver, LoadDriver());
  const char* doing = "finding a stream's device";
  CUcontext context = nullptr;
  J2K_TRY(driver->Check(
      IsDefault(stream) ? driver->cuCtxGetCurrent(&context) : driver->cuStreamGetCtx(stream, &context), doing));
  if (context == nullptr) return std::optional<int>();
  const CurrentContext current(*driver, context);
  CUdevice device = 0;
  const CUresult result = current.result() == CUDA_SUCCESS ? driver->cuCtxGetDevice(&device) : current.result();
  // A thread keeps its current context even after the device has been reset.
  if (result == CUDA_ERROR_CONTEXT_IS_DESTROYED || result == CUDA_ERROR_INVALID_CONTEXT) return std::optional<int>();
  J2K_TRY(driver->Check(result, doing));
  return std::optional<int>(device);
}

Result<std::shared_ptr<const Device>> Device::Open(int ordinal) {
  J2K_ASSIGN(const Driver* driver, LoadDriver());
  const auto device = std::make_shared<Device>(*driver);
  int count = 0;
  J2K_CUDA_TRY(*device, "counting devices", cuDeviceGetCount(&count));
  if (ordinal < 0 || ordinal >= count) {
    return Failure(StatusCode::kNoDevice, "there is no CUDA device ", ordinal, "; this machine has ", count,
                   ", from 0");
  }
  device->ordinal_ = ordinal;
  const char* doing = "opening the device";
  std::array<char, 256> name{};
  J2K_CUDA_TRY(*device, doing, cuDeviceGet(&device->device_, ordinal));
  J2K_CUDA_TRY(*device, doing, cuDeviceGetName(name.data(), name.size() - 1, device->device_));
  J2K_CUDA_TRY(
      *device, doing,
      cuDeviceGetAttribute(&device->multiprocessors_, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device->device_));
  J2K_CUDA_TRY(*device, doing,
               cuDeviceGetAttribute(&device->shared_bytes_, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
                                    device->device_));
  J2K_CUDA_TRY(*device, doing, cuDeviceTotalMem(&device->memory_, device->device_));
  const RelaxedCapture relaxed(*driver);
  CUcontext context = nullptr;
  J2K_CUDA_TRY(*device, doing, cuDevicePrimaryCtxRetain(&context, device->device_));
  device->context_ = context;
  device->name_ = name.data();
  return std::shared_ptr<const Device>(device);
}

Device::~Device() {
  const RelaxedCapture relaxed(driver_);
  if (context_ != nullptr) driver_.cuDevicePrimaryCtxRelease(device_);
}

Result<int> Device::Architecture() const {
  const char* doing = "asking for the architecture";
  int major = 0;
  int minor = 0;
  J2K_CUDA_TRY(*this, doing, cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device_));
  J2K_CUDA_TRY(*this, doing, cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device_));
  return 10 * major + minor;
}

Result<CUfunction> Device::FindKernel(CUmodule module, const char* name) const {
  using Policy = kernels::SharedMemoryPolicy;
  const char* doing = "finding a kernel";
  CUfunction function = nullptr;
  J2K_CUDA_TRY(*this, doing, cuModuleGetFunction(&function, module, name));
  if (shared_bytes_ >= Policy::kLeastBytes) {
    J2K_CUDA_TRY(*this, doing,
                 cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, Policy::kPercent));
  }
  return function;
}

// This runs for each request, and no capture forbids it, so the capture mode is left as it is.
Result<MemoryRange> Device::Locate(const void* address) const {
  const CurrentContext current(driver_, context_);
  J2K_TRY(driver_.Check(current.result(), "selecting the device"));
  unsigned type = 0;
  unsigned managed = 0;
  int ordinal = 0;
  CUdeviceptr begin = 0;
  size_t size = 0;
  std::array attributes = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                           CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                           CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, attributes.size()> values = {&type, &managed, &ordinal, &begin, &size};
  J2K_CUDA_TRY(*this, "looking up an address",
               cuPointerGetAttributes(attributes.size(), attributes.data(), values.data(), DevicePointer(address)));
  if (type == 0) return MemoryRange();
  const bool on_device = type == CU_MEMORYTYPE_DEVICE || managed != 0;
  const bool host_readable = !on_device || managed != 0;
  return MemoryRange{begin, begin + size, on_device ? Memory::kDevice : Memory::kPinned, host_readable,
                     !host_readable && ordinal != ordinal_};
}

Status Device::RefuseCapture(Stream stream) const {
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  J2K_CUDA_TRY(*this, "looking at the caller's stream", cuStreamIsCapturing(stream, &capture));
  if (capture == CU_STREAM_CAPTURE_STATUS_NONE) return {};
  return InvalidArgument("the stream is capturing a CUDA graph, and this work cannot be captured; use another stream");
}

Result<uint64_t> Device::TagOf(Stream stream) const {
  if (IsLegacy(stream)) return kLegacyTag;  // It cannot capture, and is never destroyed.
  const Scope scope(*this);
  J2K_TRY(scope.status());
  J2K_TRY(RefuseCapture(stream));
  const char* doing = "looking at the caller's stream";
  CUcontext context = nullptr;
  J2K_CUDA_TRY(*this, doing, cuStreamGetCtx(stream, &context));
  if (context != context_) {
    J2K_ASSIGN(const std::optional<int> device, DeviceOf(stream));
    if (device && device != ordinal_)
      return InvalidArgument("the stream belongs to device ", *device, ", and the context to device ", ordinal_);
  }
  unsigned long long id = 0;
  J2K_CUDA_TRY(*this, doing, cuStreamGetId(stream, &id));
  return kLegacyTag + 1 + uint64_t{id};
}

}  // namespace j2k::gpu
