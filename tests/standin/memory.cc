// Entry points for allocating, describing and copying memory.
#include <sys/mman.h>

#include <cstring>

#include "tests/standin/driver.h"
#include "tests/standin/lanes.h"

#ifdef J2K_STANDIN_ASAN
#include <sanitizer/asan_interface.h>
#endif

using namespace j2k::standin;

namespace {

constexpr size_t kGranule = size_t{2} << 20;
[[maybe_unused]] constexpr size_t kLargestPage = size_t{64} << 10;

uintptr_t Address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }
uint8_t* Pointer(uintptr_t address) { return reinterpret_cast<uint8_t*>(address); }

size_t NextMultiple(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

// As with a card, an allocation has whole, aligned granules of the address space, in which no pageable memory can lie.
// Those of its addresses that are past its last page cannot be touched. This gives null if there is no room.
void* Map(size_t size) {
  if (size > PTRDIFF_MAX) return nullptr;
  const size_t kept = NextMultiple(size + 1, kGranule);
  void* mapped = mmap(nullptr, kept + kGranule, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  uint8_t* data = Pointer(NextMultiple(Address(mapped), kGranule));
  const size_t before = Address(data) - Address(mapped);
  if (before != 0) munmap(mapped, before);
  munmap(data + kept, kGranule - before);
  if (mprotect(data, size, PROT_READ | PROT_WRITE) != 0) {
    munmap(data, kept);
    return nullptr;
  }
#ifdef J2K_STANDIN_ASAN
  __asan_poison_memory_region(data + size, NextMultiple(size, kLargestPage) - size);
#endif
  return data;
}

void Unmap(const Allocation& allocation) {
#ifdef J2K_STANDIN_ASAN
  __asan_unpoison_memory_region(allocation.data, NextMultiple(allocation.size, kLargestPage));
#endif
  munmap(allocation.data, NextMultiple(allocation.size + 1, kGranule));
}

// The allocation that holds an address; null for pageable memory.
const Allocation* Find(const Driver& driver, uintptr_t address) {
  auto next = driver.allocations.upper_bound(address);
  if (next == driver.allocations.begin()) return nullptr;
  const auto& [start, allocation] = *--next;
  return address - start < allocation.size ? &allocation : nullptr;
}

size_t DeviceBytesInUse(const Driver& driver) {
  size_t bytes = 0;
  for (const auto& [address, allocation] : driver.allocations) {
    if (allocation.type == CU_MEMORYTYPE_DEVICE && allocation.context == CurrentContext()) bytes += allocation.size;
  }
  return bytes;
}

CUresult Allocate(const char* name, CUmemorytype type, size_t size, void*& data, bool managed = false) {
  return Call({.name = name, .unsafe = true, .failure = CUDA_ERROR_OUT_OF_MEMORY}, [&](Driver& driver) {
    if (size == 0) return CUDA_ERROR_INVALID_VALUE;
    const size_t total = driver.state.settings.total_memory;
    const bool fits = type != CU_MEMORYTYPE_DEVICE || (size <= total && DeviceBytesInUse(driver) <= total - size);
    data = fits ? Map(size) : nullptr;
    if (data == nullptr) return CUDA_ERROR_OUT_OF_MEMORY;
    std::memset(data, kPoison, size);
    Allocation& allocation = driver.allocations[Address(data)];
    allocation = {.data = static_cast<uint8_t*>(data),
                  .size = size,
                  .type = type,
                  .context = CurrentContext(),
                  .managed = managed};
    HideFromHost(allocation);
    ++driver.state.allocations;
    return CUDA_SUCCESS;
  });
}

CUresult Free(const char* name, CUmemorytype type, uintptr_t address) {
  return Call({.name = name, .releases = true, .unsafe = true, .waits = true}, [&](Driver& driver) {
    if (address == 0) return CUDA_SUCCESS;
    const auto found = driver.allocations.find(address);
    if (found == driver.allocations.end() || found->second.type != type) return CUDA_ERROR_INVALID_VALUE;
    const Settings& settings = driver.state.settings;
    if (settings.freeing_waits && !settings.waits_fail) driver.Synchronize(found->second.context);
    Unmap(found->second);
    driver.allocations.erase(found);
    return CUDA_SUCCESS;
  });
}

// One end of a copy.
struct Side {
  uintptr_t address = 0;
  CUmemorytype claimed = CU_MEMORYTYPE_UNIFIED;
  size_t pitch = 0;
};

struct Extent {
  size_t width = 0;
  size_t height = 1;
};

bool IsOnDevice(const Driver& driver, const Side& side) {
  const Allocation* allocation = Find(driver, side.address);
  return allocation != nullptr && allocation->type == CU_MEMORYTYPE_DEVICE;
}

bool IsValid(const Driver& driver, const Side& side, Extent extent) {
  if (side.address == 0 || (extent.height > 1 && side.pitch < extent.width)) return false;
  if (side.claimed == CU_MEMORYTYPE_HOST && IsOnDevice(driver, side)) return false;
  const Allocation* allocation = Find(driver, side.address);
  if (allocation == nullptr) return side.claimed != CU_MEMORYTYPE_DEVICE;
  const size_t span = ((extent.height - 1) * side.pitch) + extent.width;
  return span <= allocation->size - (side.address - Address(allocation->data));
}

void CopyRows(const Side& to, const Side& from, Extent extent) {
  for (size_t y = 0; y < extent.height; ++y) {
    std::memcpy(Pointer(to.address + (y * to.pitch)), Pointer(from.address + (y * from.pitch)), extent.width);
  }
}

// As with a card, a copy within the host is synchronous, and a pageable source is read before the call returns.
CUresult Copy(const char* name, Side to, Side from, Extent extent, CUstream stream) {
  return Call({.name = name}, [&](Driver& driver) {
    if (extent.width == 0 || extent.height == 0) return CUDA_SUCCESS;
    if (!IsValid(driver, to, extent) || !IsValid(driver, from, extent)) return CUDA_ERROR_INVALID_VALUE;
    if (!IsOnDevice(driver, to) && !IsOnDevice(driver, from)) {
      const CUresult result = driver.Synchronize(stream);
      if (result == CUDA_SUCCESS) CopyRows(to, from, extent);
      return result;
    }
    if (Find(driver, from.address) != nullptr) return driver.Enqueue(stream, [=] { CopyRows(to, from, extent); });
    const auto staging = std::make_shared<std::vector<uint8_t>>(extent.width * extent.height);
    const Side staged = {.address = Address(staging->data()), .pitch = extent.width};
    CopyRows(staged, from, extent);
    return driver.Enqueue(stream, [to, staged, extent, staging] { CopyRows(to, staged, extent); });
  });
}

Side SideOf2dCopy(CUmemorytype type, const void* host, CUdeviceptr device, size_t pitch, size_t x, size_t y) {
  const uintptr_t origin = type == CU_MEMORYTYPE_HOST ? Address(host) : device;
  return {.address = origin + (y * pitch) + x, .claimed = type, .pitch = pitch};
}

template <class T>
CUresult Store(void* to, T value) {
  *static_cast<T*>(to) = value;
  return CUDA_SUCCESS;
}

CUresult GetAttribute(const Driver& driver, CUpointer_attribute attribute, CUdeviceptr address, void* value) {
  const Allocation* found = Find(driver, address);
  const Allocation allocation = found != nullptr ? *found : Allocation{};
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return Store<unsigned>(value, found != nullptr ? static_cast<unsigned>(allocation.type) : 0U);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return Store<int>(value, found != nullptr ? driver.Ordinal(allocation.context) : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return Store<CUdeviceptr>(value, found != nullptr ? address : 0);
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return Store<CUcontext>(value, allocation.context);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return Store<CUdeviceptr>(value, Address(allocation.data));
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return Store<size_t>(value, allocation.size);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return Store<unsigned>(value, allocation.managed ? 1 : 0);
    default:
      return CUDA_ERROR_NOT_SUPPORTED;
  }
}

}  // namespace

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  void* data = nullptr;
  const CUresult result = Allocate(__func__, CU_MEMORYTYPE_DEVICE, size, data);
  if (result == CUDA_SUCCESS) *address = Address(data);
  return result;
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t size, unsigned /*flags*/) {
  void* data = nullptr;
  const CUresult result = Allocate(__func__, CU_MEMORYTYPE_DEVICE, size, data, /*managed=*/true);
  if (result == CUDA_SUCCESS) *address = Address(data);
  return result;
}

CUresult cuMemHostAlloc(void** data, size_t size, unsigned /*flags*/) {
  return Allocate(__func__, CU_MEMORYTYPE_HOST, size, *data);
}

CUresult cuMemFree(CUdeviceptr address) { return Free(__func__, CU_MEMORYTYPE_DEVICE, address); }
CUresult cuMemFreeHost(void* data) { return Free(__func__, CU_MEMORYTYPE_HOST, Address(data)); }

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values, CUdeviceptr address) {
  return Call({.name = __func__, .needs = Needs::kInit}, [&](const Driver& driver) {
    CUresult result = CUDA_SUCCESS;
    for (unsigned i = 0; i < count && result == CUDA_SUCCESS; ++i) {
      result = GetAttribute(driver, attributes[i], address, values[i]);
    }
    return result;
  });
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return Copy(__func__, {.address = to}, {.address = from}, {.width = size}, stream);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return Copy(__func__, {.address = to, .claimed = CU_MEMORYTYPE_DEVICE},
              {.address = Address(from), .claimed = CU_MEMORYTYPE_HOST}, {.width = size}, stream);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return Copy(__func__, {.address = Address(to), .claimed = CU_MEMORYTYPE_HOST},
              {.address = from, .claimed = CU_MEMORYTYPE_DEVICE}, {.width = size}, stream);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) {
  const CUDA_MEMCPY2D& c = *copy;
  return Copy(__func__, SideOf2dCopy(c.dstMemoryType, c.dstHost, c.dstDevice, c.dstPitch, c.dstXInBytes, c.dstY),
              SideOf2dCopy(c.srcMemoryType, c.srcHost, c.srcDevice, c.srcPitch, c.srcXInBytes, c.srcY),
              {.width = c.WidthInBytes, .height = c.Height}, stream);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t size, CUstream stream) {
  return Call({.name = __func__}, [&](Driver& driver) {
    if (size == 0) return CUDA_SUCCESS;
    if (!IsValid(driver, {.address = to, .claimed = CU_MEMORYTYPE_DEVICE}, {.width = size})) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    return driver.Enqueue(stream, [=] { std::memset(Pointer(to), value, size); });
  });
}
