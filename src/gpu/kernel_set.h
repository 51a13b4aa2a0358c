// The kernels, loaded on one device. Their tables are part of the modules, and so are uploaded once, with them.
#pragma once

#include <array>
#include <cstdint>

#include "cuda/kernels.h"
#include "src/gpu/device.h"
#include "src/gpu/fatbins.h"
#include "src/gpu/pixel_programs.h"

namespace j2k::gpu {

// `Params` is what the kernel takes.
template <class Params>
struct Kernel {
  CUfunction function = nullptr;
};

class KernelSet {
 public:
  explicit KernelSet(const Device& device) : device_(device), programs_(device) {}
  KernelSet(const KernelSet&) = delete;
  KernelSet& operator=(const KernelSet&) = delete;
  ~KernelSet();

  // Needs a Device::Scope.
  Status Load();

  // It may have to compile a pixel function's kernel.
  Result<Kernel<kernels::SliceParams>> ForSynthesis(WaveletKey key) const;
  [[nodiscard]] Kernel<kernels::SliceParams> ForAnalysis(WaveletKey key) const;
  [[nodiscard]] PixelPrograms& programs() const { return programs_; }

#define J2K_DECLARE(name, Params, file) Kernel<kernels::Params> name;  // NOLINT(bugprone-macro-parentheses)
  J2K_KERNELS(J2K_DECLARE)
#undef J2K_DECLARE

 private:
  const Device& device_;
  mutable PixelPrograms programs_;
  std::array<CUmodule, std::tuple_size_v<decltype(Fatbins())>> modules_{};
};

}  // namespace j2k::gpu
