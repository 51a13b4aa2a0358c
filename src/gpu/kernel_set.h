// The kernels, loaded on one device. Their tables are part of the modules, and so are uploaded once, with them.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>

#include "cuda/kernels.h"
#include "src/gpu/device.h"
#include "src/gpu/fatbins.h"
#include "src/gpu/pixel_programs.h"

namespace j2k::gpu {

class KernelSet;

#define J2K_ENUMERATOR(name, Params, file) name,
enum class KernelName { J2K_KERNELS(J2K_ENUMERATOR) kCount };
#undef J2K_ENUMERATOR

// One of a set's kernels, or a pixel function's. `Params` is what it takes.
template <class Params>
struct Kernel {
  const KernelSet* set = nullptr;
  KernelName name = KernelName::kCount;
  CUfunction compiled = nullptr;  // Where there is no set.

  // It needs a Device::Scope.
  [[nodiscard]] Result<CUfunction> Load() const;
};

// Each module is loaded when one of its kernels is first launched, because on a card that the build has no machine code
// for, the driver takes seconds to compile them all. Any threads may use the set at once.
class KernelSet {
 public:
  explicit KernelSet(const Device& device) : device_(device), programs_(device) {}
  KernelSet(const KernelSet&) = delete;
  KernelSet& operator=(const KernelSet&) = delete;
  ~KernelSet();

  // These need a Device::Scope. Load() takes one small module, and fails with kNoDevice if the build has no code that
  // the card can run.
  Status Load();
  Result<CUfunction> Find(KernelName name) const;

  // It may have to compile a pixel function's kernel.
  Result<Kernel<kernels::SliceParams>> ForSynthesis(WaveletKey key) const;
  [[nodiscard]] Kernel<kernels::SliceParams> ForAnalysis(WaveletKey key) const;
  [[nodiscard]] PixelPrograms& programs() const { return programs_; }

#define J2K_DECLARE(name, Params, file) \
  Kernel<kernels::Params> name{this, KernelName::name};  // NOLINT(bugprone-macro-parentheses)
  J2K_KERNELS(J2K_DECLARE)
#undef J2K_DECLARE

 private:
  Status LoadModule(KernelFile file) const;

  const Device& device_;
  mutable PixelPrograms programs_;
  mutable std::mutex mutex_;  // Held while a module loads.
  mutable std::array<CUmodule, static_cast<size_t>(KernelFile::kCount)> modules_{};
  mutable std::array<std::atomic<CUfunction>, static_cast<size_t>(KernelName::kCount)> functions_{};
};

template <class Params>
Result<CUfunction> Kernel<Params>::Load() const {
  if (set == nullptr) return compiled;
  return set->Find(name);
}

}  // namespace j2k::gpu
