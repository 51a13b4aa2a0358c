#include "src/cpu/cpu_encode_queue.h"

#include <cstring>

#include "src/cpu/analysis.h"
#include "src/cpu/blocks.h"
#include "src/cpu/classic_encoder.h"
#include "src/cpu/convert.h"
#include "src/cpu/ht_encoder.h"
#include "src/cpu/job_runner.h"

namespace j2k::cpu {
namespace {

class CpuEncodeQueue final : public EncodeQueue {
 public:
  CpuEncodeQueue(EncodeWave& wave, SharedAllocation arena, const FastKernels* kernels, const ThreadPool& threads)
      : layout_(wave.layout()),
        arena_(std::move(arena)),
        runner_(arena_->data(), threads, wave.costs()),
        kernels_(kernels),
        analyze_(kernels != nullptr ? kernels->analyze : Analyze),
        encode_ht_(kernels != nullptr ? kernels->encode_ht : EncodeHtBlock),
        encode_classic_(kernels != nullptr ? kernels->encode_classic : EncodeClassicBlock) {}

  [[nodiscard]] uint64_t arena_address() const override { return reinterpret_cast<uintptr_t>(mirror()); }
  [[nodiscard]] uint8_t* mirror() const override { return arena_->data(); }
  bool Ready() override { return true; }
  Status Wait() override { return {}; }

  Status Transform() override {
    for (const WaveletLaunch& launch : layout_.analysis) {
      runner_.ForEachSlice<WaveletJob>(
          StageOf(launch, Stage::kLoad), launch.work, [&](const WaveletJob& job, uint32_t segment) {
            if (launch.key.program != 0) return Convert(job, segment, mirror());
            analyze_(job, runner_.At<AnalysisComponent>(layout_.components) + job.first_component, launch.key.kind,
                     segment, mirror());
          });
    }
    return {};
  }

  Result<std::span<const BlockFault>> Decode(Wave& source, const ThreadPool& threads) override {
    const WaveLayout& decoding = source.layout();
    uint8_t* arena = mirror() + layout_.coefficients.offset;
    source.Write(arena + decoding.written.offset, reinterpret_cast<uintptr_t>(arena), threads);
    const auto* jobs = reinterpret_cast<const BlockJob*>(arena + decoding.blocks.offset);
    const std::span faults(reinterpret_cast<BlockFault*>(arena + decoding.faults.offset), decoding.faults.count);
    if (faults.empty()) return std::span<const BlockFault>();
    // The fast HT decoder takes two blocks at once.
    runner_.ForEach(StageOfBlock(jobs[0]), CeilDiv(decoding.blocks.count, 2), [&](uint32_t pair) {
      BlockTask tasks[2];
      size_t count = 0;
      for (size_t i = size_t{2} * pair; count < 2 && i < faults.size(); ++i) {
        tasks[count++] = {jobs + i, arena + jobs[i].out, &faults[i]};
        if (kernels_ == nullptr) faults[i] = DecodeBlock(jobs[i], arena, arena + jobs[i].out);
      }
      if (kernels_ != nullptr) kernels_->decode_blocks({tasks, count}, arena);
    });
    return std::span<const BlockFault>(faults);
  }

  Status CodeBlocks() override {
    const Stage ht = layout_.refines ? Stage::kHtRefinement : Stage::kHtCleanup;
    const auto encode = layout_.classic ? encode_classic_ : encode_ht_;
    runner_.ForEach(layout_.classic ? Stage::kClassicBlocks : ht, layout_.blocks.count, [&](uint32_t i) {
      const EncodeJob& job = runner_.At<EncodeJob>(layout_.blocks.offset)[i];
      const BandCoding band = runner_.At<BandCoding>(layout_.bands.offset)[job.band];
      if (band.inverse_step != 0) runner_.At<CodedBlock>(layout_.coded.offset)[i] = encode(job, band, mirror());
    });
    return {};
  }

  Status Compact(const Compaction& compaction) override {
    const auto* jobs = reinterpret_cast<const CopyJob*>(compaction.tables);
    const CopySources sources = compaction.SourcesIn(compaction.tables, mirror(), layout_);
    runner_.ForEach(Stage::kCompaction, compaction.jobs, [&](uint32_t i) {
      RunCopyJob(jobs[i], sources, compaction.out,
                 [](uint8_t* to, const uint8_t* from, uint32_t size) { std::memcpy(to, from, size); });
    });
    return {};
  }

 private:
  const EncodeLayout& layout_;
  SharedAllocation arena_;
  JobRunner runner_;
  const FastKernels* kernels_;
  decltype(FastKernels::analyze) analyze_;
  decltype(FastKernels::encode_ht) encode_ht_;
  decltype(FastKernels::encode_classic) encode_classic_;
};

}  // namespace

std::unique_ptr<EncodeQueue> MakeEncodeQueue(EncodeWave& wave, SharedAllocation arena, const FastKernels* kernels,
                                             const ThreadPool& threads) {
  return std::make_unique<CpuEncodeQueue>(wave, std::move(arena), kernels, threads);
}

}  // namespace j2k::cpu
