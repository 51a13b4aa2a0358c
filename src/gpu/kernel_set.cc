#include "src/gpu/kernel_set.h"

namespace j2k::gpu {
namespace {

struct KernelPlace {
  const char* name;
  KernelFile file;
};

#define J2K_PLACE(name, Params, file) KernelPlace{#name, KernelFile::file},
constexpr std::array kKernelPlaces = {J2K_KERNELS(J2K_PLACE)};
#undef J2K_PLACE

}  // namespace

KernelSet::~KernelSet() {
  const Device::Scope scope(device_);
  for (CUmodule module : modules_) {
    if (module != nullptr) device_.driver().cuModuleUnload(module);
  }
}

Status KernelSet::Load() { return LoadModule(KernelFile::store); }

Result<CUfunction> KernelSet::Find(KernelName name) const {
  const auto index = static_cast<size_t>(name);
  if (functions_[index] == nullptr) J2K_TRY(LoadModule(kKernelPlaces[index].file));
  return functions_[index].load();
}

// Loading may wait for the device, so all of a module's kernels are found at once.
Status KernelSet::LoadModule(KernelFile file) const {
  const std::scoped_lock lock(mutex_);
  CUmodule& module = modules_[static_cast<size_t>(file)];
  if (module == nullptr) {
    CUmodule loaded = nullptr;
    const CUresult result = device_.driver().cuModuleLoadData(&loaded, Fatbins()[static_cast<size_t>(file)]);
    if (result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
      return Failure(StatusCode::kNoDevice, "this build has no kernels for the ", device_.name(),
                     "; add its architecture to J2K_CUDA_ARCHITECTURES");
    }
    J2K_TRY(device_.driver().Check(result, "loading the kernels"));
    module = loaded;
  }
  for (size_t i = 0; i < kKernelPlaces.size(); ++i) {
    if (kKernelPlaces[i].file != file || functions_[i] != nullptr) continue;
    J2K_ASSIGN(CUfunction function, device_.FindKernel(module, kKernelPlaces[i].name));
    functions_[i] = function;
  }
  return {};
}

#define J2K_MATCH(unused, name, ...) \
  if (key.kind == WaveletKind{__VA_ARGS__}) return name;

Result<Kernel<kernels::SliceParams>> KernelSet::ForSynthesis(WaveletKey key) const {
  if (key.program > kPlainConversion) {
    J2K_ASSIGN(CUfunction function, programs_.Find(key));
    return Kernel<kernels::SliceParams>{.compiled = function};
  }
  if (key.program == kPlainConversion) {
    J2K_CONVERTING_KERNELS(J2K_MATCH, _)
    return ConvertPixels;
  }
  J2K_SYNTHESIS_KERNELS(J2K_MATCH, _)
  return MapPixels;  // A pass has no kind.
}

Kernel<kernels::SliceParams> KernelSet::ForAnalysis(WaveletKey key) const {
  J2K_ANALYSIS_KERNELS(J2K_MATCH, _)
  return {};
}

#undef J2K_MATCH

}  // namespace j2k::gpu
