#include "src/gpu/decode_launches.h"

#include <algorithm>
#include <bit>

#include "src/gpu/launch_shapes.h"

namespace j2k::gpu {
namespace {

class DecodeLauncher {
 public:
  DecodeLauncher(const WaveLayout& layout, uint8_t* arena, const KernelSet& kernels, WaveStream& stream)
      : layout_(layout), arena_(arena), kernels_(kernels), stream_(stream) {}

  // Only the kernels that write the caller's surfaces are ordered with the caller's stream. All that comes before them
  // overlaps whatever that stream is doing, earlier batches included.
  Status Run() {
    const Extent classic = BundlesOf(BundleKind::kClassic);
    const Extent general = BundlesOf(BundleKind::kHtGeneral);
    const Extent ht{BundlesOf(BundleKind::kHtPlain).offset, BundlesOf(BundleKind::kHtPlain).count + general.count};
    J2K_TRY(stream_.Run(Stage::kClassicBlocks,
                        [&] { return BlockPerLane(kernels_.DecodeClassic, classic, kClassicWarps); }));
    J2K_TRY(stream_.Run(Stage::kDequantize, [&] { return Dequantize(); }));
    J2K_TRY(stream_.Run(Stage::kHtCleanup, [&] { return BlockPerLane(kernels_.DecodeHtVlc, ht, kHtWarps); }));
    J2K_TRY(stream_.Run(Stage::kHtRefinement,
                        [&] { return BlockPerLane(kernels_.DecodeHtRefinement, general, kHtWarps); }));
    J2K_TRY(stream_.Run(Stage::kHtCleanup, [&] {
      J2K_TRY(BlockPerTeam(kernels_.DecodeHtMagSgn, BundleKind::kHtPlain));
      return BlockPerTeam(kernels_.DecodeHtMagSgnGeneral, BundleKind::kHtGeneral);
    }));
    J2K_TRY(Synthesize(false));
    if (layout_.writes_surfaces) J2K_TRY(stream_.FollowCaller());
    J2K_TRY(Synthesize(true));
    J2K_TRY(stream_.Run(Stage::kStore, [&] {
      return stream_.Launch(kernels_.Compose, uint64_t{layout_.compose.slices} * kernels::kWarpsPerBlock,
                            ParamsOf(arena_, layout_.compose, 0));
    }));
    return layout_.writes_surfaces ? stream_.LeadCaller() : Status();
  }

 private:
  [[nodiscard]] Extent BundlesOf(BundleKind kind) const { return layout_.bundles[static_cast<size_t>(kind)]; }
  [[nodiscard]] uint32_t WidestOf(BundleKind kind) const { return layout_.widest_bundle[static_cast<size_t>(kind)]; }

  Status Launch(Kernel<kernels::BundleParams> kernel, Extent bundles, uint32_t warps_per_bundle) {
    return stream_.Launch(kernel, uint64_t{bundles.count} * warps_per_bundle,
                          {arena_, layout_.blocks.offset, layout_.order, layout_.faults.offset, bundles.offset,
                           bundles.count, warps_per_bundle});
  }

  Status BlockPerLane(Kernel<kernels::BundleParams> kernel, Extent bundles, uint32_t warps_per_multiprocessor) {
    return Launch(kernel, bundles, Spread(stream_.device(), bundles, warps_per_multiprocessor));
  }

  Status BlockPerTeam(Kernel<kernels::BundleParams> kernel, BundleKind kind) {
    return Launch(kernel, BundlesOf(kind), LanesPerHtBlock(WidestOf(kind)));
  }

  Status Dequantize() {
    const Extent bundles = BundlesOf(BundleKind::kClassic);
    J2K_TRY(
        Launch(kernels_.DequantizeClassic, bundles, std::max(Spread(stream_.device(), bundles, kDequantizeWarps), 8U)));
    return stream_.Launch(kernels_.ClearCoefficients, layout_.fills.count,
                          {arena_, layout_.fills.offset, layout_.fills.count});
  }

  Status Synthesize(bool finest) {
    for (const WaveletLaunch& launch : layout_.synthesis) {
      if ((launch.key.step <= 1) != finest) continue;
      J2K_TRY(stream_.Run(StageOf(launch, Stage::kStore), [&] {
        J2K_ASSIGN(const auto kernel, kernels_.ForSynthesis(launch.key));
        return stream_.Launch(kernel, launch.work.slices, ParamsOf(arena_, launch.work, layout_.components));
      }));
    }
    return {};
  }

  const WaveLayout& layout_;
  uint8_t* arena_;
  const KernelSet& kernels_;
  WaveStream& stream_;
};

}  // namespace

Status UploadDecode(const WaveLayout& layout, uint8_t* arena, const uint8_t* written, WaveStream& stream) {
  return stream.Run(Stage::kUpload, [&] {
    J2K_TRY(stream.Send(arena + layout.written.offset, written, layout.written.count));
    for (const auto& [from, to] : layout.uploads) J2K_TRY(stream.Send(arena + to.offset, from, to.count));
    return stream.Clear(arena + layout.zeros.offset, layout.zeros.count);
  });
}

Status LaunchDecode(const WaveLayout& layout, uint8_t* arena, const KernelSet& kernels, WaveStream& stream) {
  return DecodeLauncher(layout, arena, kernels, stream).Run();
}

}  // namespace j2k::gpu
