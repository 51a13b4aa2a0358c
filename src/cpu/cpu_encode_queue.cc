#include "src/cpu/cpu_encode_queue.h"

#include <cstring>

#include "src/cpu/analysis.h"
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
        analyze_(kernels != nullptr ? kernels->analyze : Analyze),
        encode_ht_(kernels != nullptr ? kernels->encode_ht : EncodeHtBlock) {}

  [[nodiscard]] uint64_t arena_address() const override { return reinterpret_cast<uintptr_t>(mirror()); }
  [[nodiscard]] uint8_t* mirror() const override { return arena_->data(); }
  bool Ready() override { return true; }
  Status Wait() override { return {}; }

  Status Transform() override {
    for (const SynthesisLaunch& launch : layout_.analysis) {
      runner_.ForEachSlice<SynthesisJob>(
          StageOf(launch, Stage::kLoad), launch.work, [&](const SynthesisJob& job, uint32_t segment) {
            analyze_(job, runner_.At<AnalysisComponent>(layout_.components) + job.first_component, launch.key.kind,
                     segment, mirror());
          });
    }
    return {};
  }

  Status CodeBlocks() override {
    runner_.ForEach(layout_.refines ? Stage::kHtRefinement : Stage::kHtCleanup, layout_.blocks.count, [&](uint32_t i) {
      const EncodeJob& job = runner_.At<EncodeJob>(layout_.blocks.offset)[i];
      const BandCoding band = runner_.At<BandCoding>(layout_.bands.offset)[job.band];
      if (band.inverse_step != 0) runner_.At<CodedBlock>(layout_.coded.offset)[i] = encode_ht_(job, band, mirror());
    });
    return {};
  }

  Status Compact(const Compaction& compaction) override {
    const auto* jobs = reinterpret_cast<const CopyJob*>(compaction.tables);
    const uint8_t* headers = compaction.tables + compaction.jobs * sizeof(CopyJob);
    runner_.ForEach(Stage::kCompaction, compaction.jobs, [&](uint32_t i) {
      std::memcpy(compaction.out + jobs[i].to, (jobs[i].from_headers != 0 ? headers : mirror()) + jobs[i].from,
                  jobs[i].size);
    });
    return {};
  }

 private:
  const EncodeLayout& layout_;
  SharedAllocation arena_;
  JobRunner runner_;
  decltype(FastKernels::analyze) analyze_;
  decltype(FastKernels::encode_ht) encode_ht_;
};

}  // namespace

std::unique_ptr<EncodeQueue> MakeEncodeQueue(EncodeWave& wave, SharedAllocation arena, const FastKernels* kernels,
                                             const ThreadPool& threads) {
  return std::make_unique<CpuEncodeQueue>(wave, std::move(arena), kernels, threads);
}

}  // namespace j2k::cpu
