#include "src/gpu/kernel_set.h"

namespace j2k::gpu {

KernelSet::~KernelSet() {
  const Device::Scope scope(device_);
  for (CUmodule module : modules_) {
    if (module != nullptr) device_.driver().cuModuleUnload(module);
  }
}

Status KernelSet::Load() {
  for (size_t i = 0; i < modules_.size(); ++i) {
    CUmodule module = nullptr;
    const CUresult result = device_.driver().cuModuleLoadData(&module, Fatbins()[i]);
    if (result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
      return Failure(StatusCode::kNoDevice, "this build has no kernels for the ", device_.name(),
                     "; add its architecture to J2K_CUDA_ARCHITECTURES");
    }
    J2K_TRY(device_.driver().Check(result, "loading the kernels"));
    modules_[i] = module;
  }
#define J2K_FIND(name, Params, file)        \
  J2K_CUDA_TRY(device_, "finding a kernel", \
               cuModuleGetFunction(&(name).function, modules_[static_cast<size_t>(KernelFile::file)], #name));
  J2K_KERNELS(J2K_FIND)
#undef J2K_FIND
  return {};
}

#define J2K_MATCH(unused, name, ...) \
  if (key.kind == WaveletKind{__VA_ARGS__}) return name;

Result<Kernel<kernels::SliceParams>> KernelSet::ForSynthesis(WaveletKey key) const {
  if (key.program > kPlainConversion) {
    J2K_ASSIGN(CUfunction function, programs_.Find(key));
    return Kernel<kernels::SliceParams>{function};
  }
  if (key.program == kPlainConversion) {
    J2K_CONVERTING_KERNELS(J2K_MATCH, _)
    return ConvertPixels;
  }
  J2K_SYNTHESIS_KERNELS(J2K_MATCH, _)
  return Kernel<kernels::SliceParams>();
}

Kernel<kernels::SliceParams> KernelSet::ForAnalysis(WaveletKey key) const {
  if (key.program == kPlainConversion) return ConvertPixels;
  J2K_ANALYSIS_KERNELS(J2K_MATCH, _)
  return {};
}

}  // namespace j2k::gpu
