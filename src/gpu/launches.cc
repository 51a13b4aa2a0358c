#include "src/gpu/launches.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "src/gpu/launch_shapes.h"
#include "src/gpu/template_launches.h"

namespace j2k::gpu {
namespace {

class Launcher {
 public:
  Launcher(const WaveLayout& layout, uint8_t* arena, const KernelSet& kernels, WaveStream& stream)
      : layout_(layout), arena_(arena), kernels_(kernels), stream_(stream), uncleared_(layout.fills) {}

  // Only the kernels that use the caller's surfaces are ordered with the caller's stream. All the others overlap
  // whatever that stream is doing, earlier batches included.
  Status Transform() {
    J2K_TRY(LaunchJobMaking(layout_, arena_, kernels_, stream_));
    J2K_TRY(DecodeBlocks());
    J2K_TRY(Synthesize(/*finest=*/false));
    if (layout_.uses_surfaces) J2K_TRY(stream_.FollowCaller());
    J2K_TRY(Synthesize(/*finest=*/true));
    J2K_TRY(ConvertPixels());
    J2K_TRY(Analyze(/*finest=*/true));
    if (layout_.uses_surfaces) J2K_TRY(stream_.LeadCaller());
    return Analyze(/*finest=*/false);
  }

  Status EncodeBlocks() {
    if (layout_.coding.jobs.count != 0)
      J2K_TRY(layout_.kind.classic ? stream_.Run(Stage::kClassicBlocks, [&] { return EncodeClassic(); }) : EncodeHt());
    return LaunchPacketWriting(layout_, arena_, kernels_, stream_);
  }

 private:
  [[nodiscard]] kernels::BundleParams WorkOf(const BlockLayout& blocks, Extent bundles,
                                             uint32_t warps_per_bundle) const {
    return {.arena = arena_,
            .blocks = blocks.jobs.offset,
            .order = blocks.order,
            .results = blocks.results,
            .bundles = bundles.offset,
            .count = bundles.count,
            .warps_per_bundle = warps_per_bundle,
            .homes = layout_.tiles.homes};
  }

  Status Decode(Kernel<kernels::BundleParams> kernel, Extent bundles, uint32_t warps_per_bundle) {
    return stream_.Launch(kernel, uint64_t{bundles.count} * warps_per_bundle,
                          WorkOf(layout_.decoding, bundles, warps_per_bundle));
  }

  // The bundles that the device sorts into are empty for as many blocks as have no data.
  [[nodiscard]] Extent LikelyFull(Extent bundles) const {
    if (layout_.tiles.slices == 0) return bundles;
    return {bundles.offset, static_cast<uint32_t>(CeilDiv(uint64_t{bundles.count} * layout_.tiles.likely_jobs,
                                                          layout_.decoding.jobs.count))};
  }

  // For the kernels that can clear coefficients too. The first that has warps enough takes them all.
  Status DecodeAndClear(Kernel<kernels::BundleParams> kernel, Extent bundles, uint32_t warps_per_bundle) {
    const uint64_t warps = uint64_t{bundles.count} * warps_per_bundle;
    kernels::BundleParams work = WorkOf(layout_.decoding, bundles, warps_per_bundle);
    const uint32_t most_per_warp = layout_.kind.templated ? kWarpSize : 1;  // A planned job may span many blocks.
    if (warps != 0 && uncleared_.count <= warps * most_per_warp) work.fills = TakeFills(warps);
    return stream_.Launch(kernel, warps, work);
  }

  kernels::Fills TakeFills(uint64_t warps) {
    const Extent fills = std::exchange(uncleared_, {});
    return {fills.offset, fills.count, static_cast<uint32_t>(CeilDiv(fills.count, warps))};
  }

  [[nodiscard]] uint32_t HtWarps(Extent bundles) const {
    return Spread(stream_.device(), LikelyFull(bundles), kernels::HtDecodePolicy::kWarps);
  }

  Status DecodeClassic(BundleKind kind) {
    const Extent bundles = layout_.decoding.BundlesOf(kind);
    const auto [warps, few] = ShapeOfClassic(stream_.device(), LikelyFull(bundles), layout_.decoding.WidestOf(kind),
                                             layout_.likely_bytes, stream_.alone());
    const auto narrow = few ? kernels_.DecodeClassicFew : kernels_.DecodeClassic;
    return DecodeAndClear(kind == BundleKind::kClassicWide ? kernels_.DecodeClassicWide : narrow, bundles, warps);
  }

  Status BlockPerTeam(Kernel<kernels::BundleParams> kernel, BundleKind kind) {
    return Decode(kernel, layout_.decoding.BundlesOf(kind), LanesPerHtBlock(layout_.decoding.WidestOf(kind)));
  }

  Status DecodeBlocks() {
    const Extent plain = layout_.decoding.BundlesOf(BundleKind::kHtPlain);
    const Extent general = layout_.decoding.BundlesOf(BundleKind::kHtGeneral);
    const Extent ht{plain.offset, layout_.kind.templated ? plain.count : plain.count + general.count};
    const Extent wide_ht = layout_.decoding.BundlesOf(BundleKind::kHtWide);
    J2K_TRY(stream_.Run(Stage::kClassicBlocks, [&] {
      J2K_TRY(DecodeClassic(BundleKind::kClassic));
      return DecodeClassic(BundleKind::kClassicWide);
    }));
    J2K_TRY(stream_.Run(Stage::kHtCleanup, [&] {
      J2K_TRY(DecodeAndClear(kernels_.DecodeHtVlc, ht, HtWarps(ht)));
      return DecodeAndClear(kernels_.DecodeHtVlcWide, wide_ht, HtWarps(wide_ht));
    }));
    if (const uint32_t warps = uncleared_.count; warps != 0) {
      J2K_TRY(stream_.Run(Stage::kDequantize, [&] {
        return stream_.Launch(kernels_.ClearCoefficients, warps, {arena_, TakeFills(warps)});
      }));
    }
    J2K_TRY(stream_.Run(Stage::kHtRefinement, [&] {
      J2K_TRY(Decode(kernels_.DecodeHtRefinement, general, HtWarps(general)));
      return Decode(kernels_.DecodeHtRefinement, wide_ht, HtWarps(wide_ht));
    }));
    return stream_.Run(Stage::kHtCleanup, [&] {
      J2K_TRY(BlockPerTeam(kernels_.DecodeHtMagSgn, BundleKind::kHtPlain));
      J2K_TRY(BlockPerTeam(kernels_.DecodeHtMagSgnGeneral, BundleKind::kHtGeneral));
      return BlockPerTeam(kernels_.DecodeHtMagSgnWide, BundleKind::kHtWide);
    });
  }

  // It serves the passes too, which may have a caller's function just as a last level may.
  Status SynthesizeOrConvert(const JobLaunch& launch, Stage without_wavelet) {
    return stream_.Run(StageOf(launch, without_wavelet), [&] {
      J2K_ASSIGN(const auto kernel, kernels_.ForSynthesis(launch.key));
      return stream_.Launch(kernel, launch.work.slices, ParamsOf(arena_, launch.work, layout_.synthesis_components));
    });
  }

  Status Synthesize(bool finest) {
    for (const JobLaunch& launch : layout_.synthesis) {
      if ((launch.key.step <= 1) == finest) J2K_TRY(SynthesizeOrConvert(launch, Stage::kStore));
    }
    return {};
  }

  Status ConvertPixels() {
    for (const JobLaunch& launch : layout_.resamplings) {
      J2K_TRY(stream_.Run(Stage::kStore, [&] {
        return stream_.Launch(kernels_.ResampleLines, launch.work.slices, ParamsOf(arena_, launch.work, 0));
      }));
    }
    for (const JobLaunch& launch : layout_.passes) J2K_TRY(SynthesizeOrConvert(launch, StageOfPasses(layout_)));
    return {};
  }

  Status Analyze(bool finest) {
    for (const JobLaunch& launch : layout_.analysis) {
      if ((launch.key.step <= 1) != finest) continue;
      const kernels::SliceParams params = ParamsOf(arena_, launch.work, layout_.analysis_components);
      J2K_TRY(stream_.Run(StageOf(launch, Stage::kLoad), [&] {
        if (finest && layout_.has_surveys) J2K_TRY(stream_.Launch(kernels_.SurveySamples, launch.work.slices, params));
        return stream_.Launch(kernels_.ForAnalysis(launch.key), launch.work.slices, params);
      }));
    }
    return {};
  }

  Status EncodeHt() {
    const Extent bundles = layout_.coding.BundlesOf(BundleKind::kHtPlain);
    const auto launch = [&](Kernel<kernels::EncodeParams> kernel, uint32_t warps_per_bundle) {
      return stream_.Launch(kernel, uint64_t{bundles.count} * warps_per_bundle,
                            {WorkOf(layout_.coding, bundles, warps_per_bundle), layout_.bands.offset});
    };
    const uint32_t spread = Spread(stream_.device(), bundles, kernels::HtEncodePolicy::kWarps);
    const bool wide = layout_.kind.wide;
    if (layout_.refines)
      J2K_TRY(stream_.Run(Stage::kHtRefinement, [&] {
        return launch(wide ? kernels_.EncodeHtRefinementWide : kernels_.EncodeHtRefinement, spread);
      }));
    return stream_.Run(Stage::kHtCleanup, [&] {
      J2K_TRY(launch(wide ? kernels_.EncodeHtQuadsWide : kernels_.EncodeHtQuads,
                     LanesPerHtBlock(layout_.coding.WidestOf(BundleKind::kHtPlain))));
      J2K_TRY(launch(wide ? kernels_.EncodeHtSegmentsWide : kernels_.EncodeHtSegments, kWarpSize));
      return launch(kernels_.EncodeHtMel, spread);
    });
  }

  Status EncodeClassic() {
    const Extent bundles = layout_.coding.BundlesOf(BundleKind::kClassic);
    const uint32_t blocks = layout_.coding.jobs.count;
    const auto launch = [&](Kernel<kernels::ClassicParams> kernel, uint64_t warps, uint32_t warps_per_bundle) {
      return stream_.Launch(kernel, warps * warps_per_bundle,
                            {.work = WorkOf(layout_.coding, bundles, warps_per_bundle),
                             .bands = layout_.bands.offset,
                             .block_count = blocks,
                             .class_starts = layout_.class_starts,
                             .class_places = layout_.class_starts + kClassicClasses * uint32_t{sizeof(uint32_t)},
                             .bins = layout_.bins.offset,
                             .places = layout_.places});
    };
    const bool wide = layout_.kind.wide;
    J2K_TRY(stream_.Clear(arena_ + layout_.bins.offset, layout_.bins.count * sizeof(uint32_t)));
    J2K_TRY(launch(wide ? kernels_.SurveyClassicWide : kernels_.SurveyClassic, blocks, 1));
    J2K_TRY(launch(kernels_.SortClassic, CeilDiv(blocks, kWarpSize), 1));
    // Neighbouring warps take neighbouring groups, and so read the same lines of memory.
    const uint32_t neighbours =
        std::min(std::bit_ceil(GroupsAcross(layout_.coding.WidestOf(BundleKind::kClassic))), 8U);
    J2K_TRY(
        launch(wide ? kernels_.SliceClassicWide : kernels_.SliceClassic, bundles.count,
               std::max(Spread(stream_.device(), bundles, kernels::ClassicEncodePolicy::kSlicingWarps), neighbours)));
    return launch(kernels_.EncodeClassic, bundles.count,
                  Spread(stream_.device(), bundles, kernels::ClassicEncodePolicy::kWarps));
  }

  const WaveLayout& layout_;
  uint8_t* arena_;
  const KernelSet& kernels_;
  WaveStream& stream_;
  Extent uncleared_;  // The FillJobs that no launch has taken.
};

}  // namespace

Status LaunchTransforms(const WaveLayout& layout, uint8_t* arena, const KernelSet& kernels, WaveStream& stream) {
  return Launcher(layout, arena, kernels, stream).Transform();
}

Status LaunchEncoders(const WaveLayout& layout, uint8_t* arena, const KernelSet& kernels, WaveStream& stream) {
  return Launcher(layout, arena, kernels, stream).EncodeBlocks();
}

}  // namespace j2k::gpu
