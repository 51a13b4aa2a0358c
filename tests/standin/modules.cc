// Entry points for modules and launches.
#include <climits>
#include <cstring>

#include "tests/standin/driver.h"
#include "tests/standin/lanes.h"

using namespace j2k::standin;

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return Call({.name = __func__, .unsafe = true}, [&](Driver& driver) {
    constexpr uint32_t kFatbinMagic = 0xBA55ED50;
    // A cubin is NVRTC's. Its kernels have the names of those with no pixel function, which then run in their place.
    if (image == nullptr || (std::memcmp(image, &kFatbinMagic, 4) != 0 && std::memcmp(image, "\177ELF", 4) != 0))
      return CUDA_ERROR_INVALID_IMAGE;
    if (!driver.state.settings.runs_the_build) return CUDA_ERROR_NO_BINARY_FOR_GPU;
    *module = Create(driver.modules, {});
    return CUDA_SUCCESS;
  });
}

// NVRTC asks any driver that it finds for a table of cache functions, and cannot do without an answer. A table begins
// with its size, and this one has nothing more.
CUresult cuGetExportTable(const void** table, const CUuuid* /*id*/) {
  static constexpr size_t kEmpty = sizeof(size_t);
  *table = &kEmpty;
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  return Call({.name = __func__, .releases = true, .unsafe = true}, [&](Driver& driver) {
    driver.Synchronize(CurrentContext());
    return driver.modules.erase(module) != 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
  });
}

// Finds any kernel in any module.
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return Call({.name = __func__}, [&](const Driver& driver) {
    if (!driver.modules.contains(module)) return CUDA_ERROR_INVALID_HANDLE;
    for (const Kernel& kernel : Kernels()) {
      if (std::strcmp(kernel.name, name) != 0) continue;
      *function = reinterpret_cast<CUfunction>(const_cast<Kernel*>(&kernel));
      return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return Call({.name = __func__}, [&](const Driver&) {
    if (function == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    if (attribute != CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) return CUDA_ERROR_NOT_SUPPORTED;
    return value >= -1 && value <= 100 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** arguments,
                        void** extra) {
  return Call({.name = __func__}, [&](Driver& driver) {
    if (function == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    if (grid_x == 0 || grid_x > INT_MAX || block_x == 0 || block_x > kMaxBlockSize) return CUDA_ERROR_INVALID_VALUE;
    const bool flat = grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1;
    if (!flat || block_x % kWarpSize != 0 || shared_bytes != 0 || extra != nullptr) return CUDA_ERROR_NOT_SUPPORTED;

    const auto* kernel = reinterpret_cast<const Kernel*>(function);
    const auto* bytes = static_cast<const uint8_t*>(arguments[0]);
    ++driver.state.launches;
    driver.state.kernels_not_launched.erase(kernel->name);
    return driver.Enqueue(stream, [=, &driver, params = std::vector(bytes, bytes + kernel->params_size)] {
      RunGrid({.kernel = kernel,
               .params = params.data(),
               .blocks = grid_x,
               .block_size = block_x,
               .reverse = driver.state.settings.reverse_lanes});
    });
  });
}
