#include "src/gpu/device.h"

#include <array>

namespace j2k::gpu {

Device::Scope::Scope(const Device& device)
    : driver_(device.driver_), result_(driver_.cuCtxPushCurrent(device.context_)) {
  // Scopes also guard releasing and waiting, which must not be given up at the first failure.
  if (!ok()) result_ = driver_.cuCtxPushCurrent(device.context_);
}

Device::Scope::~Scope() {
  CUcontext popped = nullptr;
  if (ok()) driver_.cuCtxPopCurrent(&popped);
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
  J2K_CUDA_TRY(*device, doing, cuDeviceTotalMem(&device->memory_, device->device_));
  CUcontext context = nullptr;
  J2K_CUDA_TRY(*device, doing, cuDevicePrimaryCtxRetain(&context, device->device_));
  device->context_ = context;
  device->name_ = name.data();
  return std::shared_ptr<const Device>(device);
}

Device::~Device() {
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

Result<MemoryRange> Device::Locate(const void* address) const {
  const Scope scope(*this);
  J2K_TRY(scope.status());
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

}  // namespace j2k::gpu
