// Chooses the shape of each launch from a wave's tables and the card.
#pragma once

#include <cstdint>

#include "src/gpu/kernel_set.h"
#include "src/plan/wave.h"

namespace j2k::gpu {

// Each stage launches nothing if the wave has no work for it. All need a Device::Scope.
class Launcher {
 public:
  Launcher(const Device& device, const KernelSet& kernels, const WaveLayout& layout, uint8_t* arena, CUstream stream,
           uint64_t& launches)
      : device_(device), kernels_(kernels), layout_(layout), arena_(arena), stream_(stream), launches_(launches) {}

  Status ClassicBlocks() const;
  Status Dequantize() const;
  Status HtVlc() const;
  Status HtRefinement() const;
  Status HtMagSgn() const;
  Status Synthesis(const SynthesisLaunch& launch) const;
  Status Compose() const;

 private:
  [[nodiscard]] Extent BundlesOf(BundleKind kind) const { return layout_.bundles[static_cast<size_t>(kind)]; }
  [[nodiscard]] uint32_t Spread(Extent bundles, uint32_t warps_per_multiprocessor) const;
  [[nodiscard]] kernels::SliceParams ParamsOf(const SlicedJobs& work) const;
  Status LaunchBundles(Kernel<kernels::BundleParams> kernel, Extent bundles, uint32_t warps_per_bundle) const;
  template <class Params>
  Status Launch(Kernel<Params> kernel, uint64_t warps, Params params) const;

  const Device& device_;
  const KernelSet& kernels_;
  const WaveLayout& layout_;
  uint8_t* arena_;
  CUstream stream_;
  uint64_t& launches_;
};

}  // namespace j2k::gpu
