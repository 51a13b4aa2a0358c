#include "src/gpu/launcher.h"

#include <algorithm>
#include <bit>

#include "src/base/tune.h"

namespace j2k::gpu {
namespace {

// Lanes that share a warp wait for each other. So while a multiprocessor would have fewer warps than this, which it can
// issue for without delay, a bundle is spread over more of them.
const uint32_t kClassicWarps = Tune("CW", 16);
const uint32_t kHtWarps = Tune("HW", 4);
const uint32_t kDequantizeWarps = Tune("DW", 256);

}  // namespace

template <class Params>
Status Launcher::Launch(Kernel<Params> kernel, uint64_t warps, Params params) const {
  if (warps == 0) return {};
  void* argument = &params;
  const auto blocks = static_cast<uint32_t>(CeilDiv(warps, kernels::kWarpsPerBlock));
  J2K_CUDA_TRY(device_, "launching a kernel",
               cuLaunchKernel(kernel.function, blocks, 1, 1, kernels::kThreads, 1, 1, 0, stream_, &argument, nullptr));
  ++launches_;
  return {};
}

uint32_t Launcher::Spread(Extent bundles, uint32_t warps_per_multiprocessor) const {
  const uint64_t room = uint64_t{warps_per_multiprocessor} * device_.multiprocessors();
  uint32_t warps = 1;
  while (warps < kWarpSize && uint64_t{2} * warps * bundles.count <= room) warps *= 2;
  return warps;
}

Status Launcher::LaunchBundles(Kernel<kernels::BundleParams> kernel, Extent bundles, uint32_t warps_per_bundle) const {
  return Launch(kernel, uint64_t{bundles.count} * warps_per_bundle,
                {arena_, layout_.blocks.offset, layout_.order, layout_.faults.offset, bundles.offset, bundles.count,
                 warps_per_bundle});
}

Status Launcher::ClassicBlocks() const {
  const Extent bundles = BundlesOf(BundleKind::kClassic);
  return LaunchBundles(kernels_.DecodeClassic, bundles, Spread(bundles, kClassicWarps));
}

Status Launcher::Dequantize() const {
  const Extent bundles = BundlesOf(BundleKind::kClassic);
  // Neighbouring warps take neighbouring groups, and so fill each other's lines of memory.
  const uint32_t across = GroupsAcross(layout_.widest_bundle[static_cast<size_t>(BundleKind::kClassic)]);
  const uint32_t warps = std::max(Spread(bundles, kDequantizeWarps), std::min(std::bit_ceil(across), 8U));
  J2K_TRY(LaunchBundles(kernels_.DequantizeClassic, bundles, warps));
  return Launch(kernels_.ClearCoefficients, layout_.fills.count, {arena_, layout_.fills.offset, layout_.fills.count});
}

Status Launcher::HtVlc() const {
  const Extent plain = BundlesOf(BundleKind::kHtPlain);
  const Extent all{plain.offset, plain.count + BundlesOf(BundleKind::kHtGeneral).count};
  return LaunchBundles(kernels_.DecodeHtVlc, all, Spread(all, kHtWarps));
}

Status Launcher::HtRefinement() const {
  const Extent bundles = BundlesOf(BundleKind::kHtGeneral);
  return LaunchBundles(kernels_.DecodeHtRefinement, bundles, Spread(bundles, kHtWarps));
}

Status Launcher::HtMagSgn() const {
  for (const BundleKind kind : {BundleKind::kHtPlain, BundleKind::kHtGeneral}) {
    J2K_TRY(LaunchBundles(kind == BundleKind::kHtPlain ? kernels_.DecodeHtMagSgn : kernels_.DecodeHtMagSgnGeneral,
                          BundlesOf(kind), LanesPerHtBlock(layout_.widest_bundle[static_cast<size_t>(kind)])));
  }
  return {};
}

kernels::SliceParams Launcher::ParamsOf(const SlicedJobs& work) const {
  return {arena_, work.jobs.offset, work.first_slices, work.jobs.count, work.slices, layout_.components};
}

Status Launcher::Synthesis(const SynthesisLaunch& launch) const {
  return Launch(kernels_.ForSynthesis(launch.key.kind), launch.work.slices, ParamsOf(launch.work));
}

Status Launcher::Compose() const {
  return Launch(kernels_.Compose, uint64_t{layout_.compose.slices} * kernels::kWarpsPerBlock,
                ParamsOf(layout_.compose));
}

}  // namespace j2k::gpu
