// Entry points for initialisation, errors, devices and contexts.
#include <algorithm>
#include <cstdio>

#include "tests/standin/driver.h"
#include "tests/standin/lanes.h"

using namespace j2k::standin;

namespace {

struct Error {
  CUresult code;
  const char* name;
  const char* text;
};

#define J2K_ERROR(code, text) {code, #code, text}
constexpr Error kErrors[] = {
    J2K_ERROR(CUDA_SUCCESS, "no error"),
    J2K_ERROR(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    J2K_ERROR(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    J2K_ERROR(CUDA_ERROR_NOT_INITIALIZED, "not initialised"),
    J2K_ERROR(CUDA_ERROR_NO_DEVICE, "no device"),
    J2K_ERROR(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
    J2K_ERROR(CUDA_ERROR_INVALID_IMAGE, "invalid module image"),
    J2K_ERROR(CUDA_ERROR_NO_BINARY_FOR_GPU, "no kernel image for the device"),
    J2K_ERROR(CUDA_ERROR_INVALID_CONTEXT, "invalid context"),
    J2K_ERROR(CUDA_ERROR_INVALID_HANDLE, "invalid handle"),
    J2K_ERROR(CUDA_ERROR_NOT_FOUND, "symbol not found"),
    J2K_ERROR(CUDA_ERROR_NOT_READY, "not ready"),
    J2K_ERROR(CUDA_ERROR_ILLEGAL_ADDRESS, "illegal memory access"),
    J2K_ERROR(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context is destroyed"),
    J2K_ERROR(CUDA_ERROR_NOT_SUPPORTED, "the stand-in driver does not support this"),
    J2K_ERROR(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "not permitted during a capture"),
    J2K_ERROR(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "the capture is invalidated"),
    J2K_ERROR(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "a dependency on work outside the capture"),
    J2K_ERROR(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream would depend on a capture"),
    J2K_ERROR(CUDA_ERROR_CAPTURED_EVENT, "the event was recorded in a capture"),
    J2K_ERROR(CUDA_ERROR_UNKNOWN, "unknown error"),
};
#undef J2K_ERROR

// A small sm_90 card.
constexpr std::pair<CUdevice_attribute, int> kAttributes[] = {
    {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
    {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
    {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 2},
    {CU_DEVICE_ATTRIBUTE_WARP_SIZE, kWarpSize},
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kMaxBlockSize},
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 48 << 10},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 228 << 10},
    {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 50 << 20},
    {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
};

CUresult DescribeError(CUresult code, const char* Error::* field, const char** result) {
  const Error* error = std::ranges::find(kErrors, code, &Error::code);
  *result = error == std::end(kErrors) ? nullptr : error->*field;
  return *result != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

int DeviceCount(const Driver& driver) { return std::min(driver.state.settings.device_count, kMaxDevices); }

CUresult OnDevice(EntryPoint entry, CUdevice device, const std::function<CUresult(Driver&)>& body) {
  entry.needs = Needs::kInit;
  return Call(entry, [&](Driver& driver) {
    return device >= 0 && device < DeviceCount(driver) ? body(driver) : CUDA_ERROR_INVALID_DEVICE;
  });
}

}  // namespace

CUresult cuGetErrorName(CUresult error, const char** name) { return DescribeError(error, &Error::name, name); }
CUresult cuGetErrorString(CUresult error, const char** text) { return DescribeError(error, &Error::text, text); }

CUresult cuInit(unsigned flags) {
  return Call({.name = __func__, .needs = Needs::kNothing}, [&](Driver& driver) {
    if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
    if (DeviceCount(driver) == 0) return CUDA_ERROR_NO_DEVICE;
    driver.initialised = true;
    return CUDA_SUCCESS;
  });
}

CUresult cuDriverGetVersion(int* version) {
  return Call({.name = __func__, .needs = Needs::kNothing}, [&](const Driver& driver) {
    *version = driver.state.settings.driver_version;
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGetCount(int* count) {
  return Call({.name = __func__, .needs = Needs::kInit}, [&](const Driver& driver) {
    *count = DeviceCount(driver);
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return OnDevice({.name = __func__}, ordinal, [&](Driver&) {
    *device = ordinal;
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  return OnDevice({.name = __func__}, device, [&](Driver&) {
    std::snprintf(name, size, "stand-in device %d", device);
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return OnDevice({.name = __func__}, device, [&](Driver&) {
    for (const auto& [known, known_value] : kAttributes) {
      if (known != attribute) continue;
      *value = known_value;
      return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_SUPPORTED;
  });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return OnDevice({.name = __func__}, device, [&](const Driver& driver) {
    *bytes = driver.state.settings.total_memory;
    return CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return OnDevice({.name = __func__}, device, [&](Driver& driver) {
    *context = &driver.contexts[device];
    ++(*context)->references;
    return CUDA_SUCCESS;
  });
}

// A card would free what the context still holds. Here that stays, to be counted as a leak.
CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return OnDevice({.name = __func__, .releases = true}, device, [&](Driver& driver) {
    CUctx_st& context = driver.contexts[device];
    if (context.references == 0) return CUDA_ERROR_INVALID_CONTEXT;
    if (--context.references == 0) driver.Synchronize(&context);
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return Call({.name = __func__, .needs = Needs::kInit}, [&](Driver&) {
    ContextStack& stack = ThreadContexts();
    if (context == nullptr || stack.depth == stack.contexts.size()) return CUDA_ERROR_INVALID_VALUE;
    stack.contexts[stack.depth++] = context;
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return Call({.name = __func__, .needs = Needs::kInit, .releases = true}, [&](Driver&) {
    if (CurrentContext() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    if (context != nullptr) *context = CurrentContext();
    --ThreadContexts().depth;
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return Call({.name = __func__, .needs = Needs::kInit}, [&](Driver&) {
    *context = CurrentContext();
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return Call({.name = __func__, .needs = Needs::kInit}, [&](const Driver& driver) {
    if (CurrentContext() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    *device = driver.Ordinal(CurrentContext());
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxSynchronize() {
  return Call({.name = __func__, .waits = true}, [](Driver& driver) {
    const CUresult result = driver.CheckWait(CurrentContext());
    if (result == CUDA_SUCCESS) driver.Synchronize(CurrentContext());
    return result;
  });
}
