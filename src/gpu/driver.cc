#include "src/gpu/driver.h"

#include <dlfcn.h>

#include "src/base/errors.h"

#define J2K_TEXT_(name) #name
#define J2K_TEXT(name) J2K_TEXT_(name)

namespace j2k::gpu {
namespace {

constexpr int kOldestVersion = CUDA_VERSION / 1000 * 1000;

struct Library {
  Driver driver;
  Status status;
  const char* missing = nullptr;
};

Library OpenLibrary() {
  Library library;
  void* handle = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    library.status = Failure(StatusCode::kNoDevice, "no NVIDIA driver is installed (", dlerror(), ")");
    return library;
  }
#define J2K_FIND(function)                                                                                   \
  library.driver.function = reinterpret_cast<decltype(Driver::function)>(dlsym(handle, J2K_TEXT(function))); \
  if (library.driver.function == nullptr) library.missing = J2K_TEXT(function);
  J2K_DRIVER_FUNCTIONS(J2K_FIND)
#undef J2K_FIND
  return library;
}

std::string VersionText(int version) { return absl::StrCat(version / 1000, ".", version % 1000 / 10); }

}  // namespace

Status Driver::Check(CUresult result, const char* doing) const {
  if (result == CUDA_SUCCESS) return {};
  const char* name = nullptr;
  const char* text = nullptr;
  if (cuGetErrorName(result, &name) != CUDA_SUCCESS) name = "an unknown error";
  if (cuGetErrorString(result, &text) != CUDA_SUCCESS) text = "no description";
  return Failure(result == CUDA_ERROR_OUT_OF_MEMORY ? StatusCode::kOutOfMemory : StatusCode::kDeviceError,
                 "CUDA failed while ", doing, ": ", text, " (", name, ")");
}

Result<const Driver*> LoadDriver() {
  static const Library library = OpenLibrary();
  J2K_TRY(library.status);
  const Driver& driver = library.driver;
  int version = 0;
  const bool has_version = driver.cuDriverGetVersion != nullptr && driver.cuDriverGetVersion(&version) == CUDA_SUCCESS;
  if (has_version && version < kOldestVersion) {
    return Failure(StatusCode::kNoDevice, "the NVIDIA driver is too old: it supports CUDA ", VersionText(version),
                   ", and this build needs ", VersionText(kOldestVersion));
  }
  if (library.missing != nullptr)
    return Failure(StatusCode::kNoDevice, "the NVIDIA driver is too old: it lacks ", library.missing);

  int devices = 0;
  CUresult result = driver.cuInit(0);
  if (result == CUDA_SUCCESS) result = driver.cuDeviceGetCount(&devices);
  if (result == CUDA_ERROR_NO_DEVICE || (result == CUDA_SUCCESS && devices == 0)) {
    return Failure(StatusCode::kNoDevice, "the NVIDIA driver finds no CUDA device");
  }
  if (result != CUDA_SUCCESS) return Status(StatusCode::kNoDevice, driver.Check(result, "starting").message());
  return &driver;
}

}  // namespace j2k::gpu
