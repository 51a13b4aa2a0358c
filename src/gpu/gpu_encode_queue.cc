#include "src/gpu/gpu_encode_queue.h"

#include "src/gpu/decode_launches.h"
#include "src/gpu/launch_shapes.h"

namespace j2k::gpu {
namespace {

class GpuEncodeQueue final : public EncodeQueue {
 public:
  GpuEncodeQueue(EncodeWave& wave, WaveMemory memory, const Device& device, const KernelSet& kernels, Queues& queues,
                 Pools& pools, const BatchOptions& options, uint64_t tag)
      : layout_(wave.layout()),
        memory_(std::move(memory)),
        arena_(memory_.arena->data()),
        kernels_(kernels),
        pools_(pools),
        stream_(device, queues, options, tag, wave.costs()) {}

  [[nodiscard]] uint64_t arena_address() const override { return DevicePointer(arena_); }
  [[nodiscard]] uint8_t* mirror() const override { return memory_.pinned->data(); }

  bool Ready() override {
    const Device::Scope scope(stream_.device());
    return stream_.Ready();
  }

  Status Wait() override {
    const Device::Scope scope(stream_.device());
    return stream_.Wait();
  }

  // The caller's stream waits only for the finest level, which is all that reads its surfaces.
  Status Transform() override {
    const Device::Scope scope(stream_.device());
    J2K_TRY(stream_.Run(Stage::kUpload, [&] {
      J2K_TRY(SendMirrored(layout_.written.offset, layout_.written.count));
      for (const Upload& upload : layout_.uploads)
        J2K_TRY(stream_.Send(arena_ + upload.to.offset, upload.from, upload.to.count));
      return Status();
    }));
    if (layout_.reads_surfaces) J2K_TRY(stream_.FollowCaller());
    J2K_TRY(Analyze(true));
    if (layout_.reads_surfaces) J2K_TRY(stream_.LeadCaller());
    return Analyze(false);
  }

  Result<std::span<const BlockFault>> Decode(Wave& source, const ThreadPool& threads) override {
    const Device::Scope scope(stream_.device());
    const WaveLayout& decoding = source.layout();
    uint8_t* arena = arena_ + layout_.coefficients.offset;
    uint8_t* written = mirror() + layout_.mirrored_bytes();
    uint8_t* faults = written + decoding.written.count;
    source.Write(written, DevicePointer(arena), threads.InShares());
    J2K_TRY(UploadDecode(decoding, arena, written, stream_));
    J2K_TRY(LaunchDecode(decoding, arena, kernels_, stream_));
    J2K_TRY(stream_.Run(Stage::kStatusReadback,
                        [&] { return stream_.Fetch(faults, arena + decoding.faults.offset, decoding.faults.count); }));
    return std::span(reinterpret_cast<const BlockFault*>(faults), decoding.faults.count);
  }

  Status CodeBlocks() override {
    const Device::Scope scope(stream_.device());
    if (!std::exchange(first_pass_, false)) {
      J2K_TRY(stream_.Run(Stage::kUpload, [&] {
        return SendMirrored(layout_.bands.offset, layout_.bands.count * sizeof(BandCoding));
      }));
    }
    J2K_TRY(layout_.classic ? stream_.Run(Stage::kClassicBlocks, [&] { return CodeClassic(); }) : CodeHt());
    J2K_TRY(stream_.Run(Stage::kStatusReadback,
                        [&] { return stream_.Fetch(mirror(), arena_, layout_.faults.offset + layout_.faults.count); }));
    return stream_.Seal();
  }

  Status Compact(const Compaction& compaction) override {
    const Device::Scope scope(stream_.device());
    stream_.Move();
    const bool stays = compaction.memory == Memory::kDevice;
    const size_t needed = compaction.table_bytes + (stays ? 0 : compaction.out_bytes);
    uint8_t* tables = arena_ + layout_.coefficients.offset;
    if (needed > layout_.coefficients.count) {
      J2K_ASSIGN(spare_, pools_.Acquire({Memory::kDevice, needed}));
      tables = spare_->data();
    }
    uint8_t* out = stays ? compaction.out : tables + compaction.table_bytes;
    J2K_TRY(stream_.Run(Stage::kCompaction, [&] {
      J2K_TRY(stream_.Send(tables, compaction.tables, compaction.table_bytes));
      return stream_.Launch(kernels_.Compact, compaction.jobs,
                            {reinterpret_cast<const CopyJob*>(tables), compaction.SourcesIn(tables, arena_, layout_),
                             out, compaction.jobs});
    }));
    if (!stays)
      J2K_TRY(stream_.Run(Stage::kReadback, [&] { return stream_.Fetch(compaction.out, out, compaction.out_bytes); }));
    return stream_.Seal();
  }

 private:
  Status SendMirrored(uint32_t offset, size_t size) { return stream_.Send(arena_ + offset, mirror() + offset, size); }

  Status Analyze(bool finest) {
    for (const WaveletLaunch& launch : layout_.analysis) {
      if ((launch.key.step <= 1) != finest) continue;
      J2K_TRY(stream_.Run(StageOf(launch, Stage::kLoad), [&] {
        return stream_.Launch(kernels_.ForAnalysis(launch.key), launch.work.slices,
                              ParamsOf(arena_, launch.work, layout_.components));
      }));
    }
    return {};
  }

  Status CodeHt() {
    const uint32_t spread = Spread(stream_.device(), layout_.bundles, kHtWarps);
    if (layout_.refines)
      J2K_TRY(stream_.Run(Stage::kHtRefinement, [&] { return Launch(kernels_.EncodeHtRefinement, spread); }));
    return stream_.Run(Stage::kHtCleanup, [&] {
      J2K_TRY(Launch(kernels_.EncodeHtQuads, LanesPerHtBlock(layout_.widest_bundle)));
      J2K_TRY(Launch(kernels_.EncodeHtSegments, kWarpSize));
      return Launch(kernels_.EncodeHtMel, spread);
    });
  }

  Status CodeClassic() {
    const Extent bundles = layout_.bundles;
    const uint32_t blocks = layout_.blocks.count;
    const auto launch = [&](Kernel<kernels::ClassicParams> kernel, uint64_t warps, uint32_t warps_per_bundle) {
      return stream_.Launch(kernel, warps * warps_per_bundle,
                            {WorkOf(warps_per_bundle), layout_.bands.offset, blocks, layout_.class_starts,
                             layout_.bins.offset, layout_.places});
    };
    J2K_TRY(stream_.Clear(arena_ + layout_.bins.offset, layout_.bins.count * sizeof(uint32_t)));
    J2K_TRY(launch(kernels_.SurveyClassic, blocks, 1));
    J2K_TRY(launch(kernels_.SortClassic, CeilDiv(blocks, kWarpSize), 1));
    // Neighbouring warps take neighbouring groups, and so read the same lines of memory.
    const uint32_t neighbours = std::min(std::bit_ceil(GroupCount(layout_.widest_bundle, 1)), 8U);
    J2K_TRY(launch(kernels_.SliceClassic, bundles.count,
                   std::max(Spread(stream_.device(), bundles, kDequantizeWarps), neighbours)));
    return launch(kernels_.EncodeClassic, bundles.count, Spread(stream_.device(), bundles, kClassicWarps));
  }

  [[nodiscard]] kernels::BundleParams WorkOf(uint32_t warps_per_bundle) const {
    return {arena_,
            layout_.blocks.offset,
            layout_.order,
            layout_.coded.offset,
            layout_.bundles.offset,
            layout_.bundles.count,
            warps_per_bundle};
  }

  Status Launch(Kernel<kernels::EncodeParams> kernel, uint32_t warps_per_bundle) {
    return stream_.Launch(kernel, uint64_t{layout_.bundles.count} * warps_per_bundle,
                          {WorkOf(warps_per_bundle), layout_.bands.offset});
  }

  const EncodeLayout& layout_;
  WaveMemory memory_;
  SharedAllocation spare_;
  uint8_t* arena_;
  const KernelSet& kernels_;
  Pools& pools_;
  bool first_pass_ = true;
  WaveStream stream_;  // Last, so that its work is over before the memory goes.
};

}  // namespace

std::unique_ptr<EncodeQueue> MakeEncodeQueue(EncodeWave& wave, WaveMemory memory, const Device& device,
                                             const KernelSet& kernels, Queues& queues, Pools& pools,
                                             const BatchOptions& options, uint64_t tag) {
  return std::make_unique<GpuEncodeQueue>(wave, std::move(memory), device, kernels, queues, pools, options, tag);
}

}  // namespace j2k::gpu
