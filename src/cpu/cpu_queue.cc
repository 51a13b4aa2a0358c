#include "src/cpu/cpu_queue.h"

#include <algorithm>
#include <cstring>

#include "src/base/clones.h"
#include "src/coding/resampling.h"
#include "src/cpu/analysis.h"
#include "src/cpu/blocks.h"
#include "src/cpu/classic_encoder.h"
#include "src/cpu/convert.h"
#include "src/cpu/ht_encoder.h"
#include "src/cpu/job_runner.h"
#include "src/cpu/strip_decoder.h"
#include "src/cpu/survey.h"
#include "src/cpu/synthesis.h"

namespace j2k::cpu {
namespace {

// The fast kernels take a wave that only decodes in strips, with short buffers in place of its scratch memory.
bool RunsInStrips(const WaveLayout& layout, const FastKernels* kernels) {
  return kernels != nullptr && !layout.codes();
}

J2K_CLONED void ResampleSlice(const ResampleJob& job, uint32_t slice) {
  const uint32_t end = std::min((slice + 1) * kResampledPerSlice, ResampledSamples(job));
  for (uint32_t number = slice * kResampledPerSlice; number < end; ++number) Resample(job, number);
}

class CpuQueue final : public WaveQueue {
 public:
  CpuQueue(const WaveLayout& layout, SharedAllocation memory, const FastKernels* kernels, Pools& pools,
           const ThreadPool& threads, Costs& costs)
      : layout_(layout),
        memory_(std::move(memory)),
        arena_(memory_->data()),
        kernels_(kernels),
        pools_(pools),
        threads_(threads),
        costs_(costs),
        runner_(arena_, threads, costs) {}

  [[nodiscard]] uint64_t arena_address() const override { return reinterpret_cast<uintptr_t>(arena_); }
  [[nodiscard]] ArenaView mirror() const override { return {arena_, 0}; }
  bool Ready() override { return true; }
  Status Wait() override { return {}; }

  Status Run(TableList tables) override {
    costs_.counts.bytes_uploaded = layout_.written.count;
    std::memset(arena_ + layout_.zeros.offset, 0, layout_.zeros.count);
    if (RunsInStrips(layout_, kernels_)) {
      J2K_TRY(DecodeInStrips(tables));
    } else {
      DecodeBlocks();
      Synthesize();
    }
    ResampleLines();
    ConvertPixels();
    Analyze();
    for (const Readback& readback : layout_.readbacks) CopyOut(readback);
    return CodeAgain();
  }

  Status CodeAgain() override {
    const bool classic = layout_.kind.classic;
    const auto encode = ChooseEncoder();
    const Stage ht = layout_.refines ? Stage::kHtRefinement : Stage::kHtCleanup;
    runner_.ForEach(classic ? Stage::kClassicBlocks : ht, layout_.coding.jobs.count, [&](uint32_t i) {
      const EncodeJob& job = runner_.At<EncodeJob>(layout_.coding.jobs.offset)[i];
      const BandCoding band = runner_.At<BandCoding>(layout_.bands.offset)[job.band];
      if (band.inverse_step != 0) runner_.At<CodedBlock>(layout_.coding.results)[i] = encode(job, band, arena_);
    });
    return {};
  }

  Status Compact(const Compaction& compaction) override {
    const auto* jobs = reinterpret_cast<const CopyJob*>(compaction.tables);
    const CopySources sources = compaction.SourcesIn(compaction.tables, arena_, layout_);
    runner_.ForEach(Stage::kCompaction, compaction.jobs, [&](uint32_t i) {
      RunCopyJob(jobs[i], sources, compaction.out,
                 [](uint8_t* to, const uint8_t* from, uint32_t size) { std::memcpy(to, from, size); });
    });
    return {};
  }

 private:
  [[nodiscard]] decltype(FastKernels::encode_ht) ChooseEncoder() const {
    const bool classic = layout_.kind.classic;
    if (layout_.kind.wide) return classic ? EncodeClassicBlock<uint64_t> : EncodeHtBlock<uint64_t>;
    if (kernels_ == nullptr) return classic ? EncodeClassicBlock<uint32_t> : EncodeHtBlock<uint32_t>;
    return classic ? kernels_->encode_classic : kernels_->encode_ht;
  }

  Status DecodeInStrips(TableList tables) {
    const Stopwatch watch;
    StripDecoder decoder(tables, layout_, arena_, *kernels_, threads_);
    J2K_ASSIGN(const SharedAllocation buffers,
               pools_.Acquire({.memory = Memory::kHost, .size = decoder.memory_bytes(), .working = true}));
    costs_.Count(*buffers);
    costs_.AddTime(Stage::kPlan, watch.Milliseconds());
    decoder.Run(buffers->data(), costs_);
    return {};
  }

  // The fast HT decoder takes two blocks at once.
  void DecodeBlocks() {
    const std::span<const BlockJob> jobs(runner_.At<BlockJob>(layout_.decoding.jobs.offset),
                                         layout_.decoding.jobs.count);
    BlockFault* faults = runner_.At<BlockFault>(layout_.decoding.results);
    for (const Stage stage : {Stage::kClassicBlocks, Stage::kHtCleanup, Stage::kHtRefinement}) {
      if (std::ranges::find(jobs, stage, StageOfBlock) == jobs.end()) continue;
      runner_.ForEach(stage, CeilDiv(jobs.size(), 2), [&](uint32_t pair) {
        BlockTask tasks[2];
        size_t count = 0;
        for (size_t i = size_t{2} * pair; i < std::min(size_t{2} * pair + 2, jobs.size()); ++i) {
          if (StageOfBlock(jobs[i]) == stage) tasks[count++] = {&jobs[i], arena_ + jobs[i].out, faults + i};
        }
        if (kernels_ != nullptr) return kernels_->decode_blocks({tasks, count}, arena_);
        for (const BlockTask& task : std::span(tasks, count)) *task.fault = DecodeBlock(*task.job, arena_, task.out);
      });
    }
    runner_.ForEach(Stage::kDequantize, layout_.fills.count, [&](uint32_t i) {
      const FillJob& job = runner_.At<FillJob>(layout_.fills.offset)[i];
      for (size_t y = 0; y < job.rows; ++y) std::memset(arena_ + job.out + y * job.pitch, 0, job.row_bytes);
    });
  }

  void Synthesize() const {
    for (const JobLaunch& launch : layout_.synthesis) {
      runner_.ForEachSlice<WaveletJob>(
          StageOf(launch, Stage::kStore), launch.work,
          [&](const WaveletJob& job, uint32_t segment) { SynthesizeSegment(job, launch.key, segment); });
    }
  }

  void SynthesizeSegment(const WaveletJob& job, WaveletKey key, uint32_t segment) const {
    const auto* components = runner_.At<SynthesisComponent>(layout_.synthesis_components) + job.first_component;
    if (key.program == 0) return cpu::Synthesize(job, components, key.kind, segment, arena_);
    const uint32_t top = (job.window_y0 & ~1U) + 2 * segment * job.segment_pairs;
    SynthesizeAndConvert(job, {components, key.kind.stores}, std::max(top, job.window_y0),
                         std::min(top + 2 * job.segment_pairs, job.window_y1), arena_,
                         [&](const WaveletJob& part, const SynthesisComponent* own, uint32_t, uint32_t) {
                           cpu::Synthesize(part, own, key.kind, segment, arena_);
                         });
  }

  void ResampleLines() const {
    for (const JobLaunch& launch : layout_.resamplings) {
      runner_.ForEachSlice<ResampleJob>(Stage::kStore, launch.work, ResampleSlice);
    }
  }

  void ConvertPixels() const {
    const auto mix_or_copy = kernels_ != nullptr ? kernels_->convert : Convert;
    for (const JobLaunch& launch : layout_.passes) {
      const auto convert = launch.key.program == kMapping ? Map : mix_or_copy;
      runner_.ForEachSlice<ConvertJob>(StageOfPasses(layout_), launch.work,
                                       [&](const ConvertJob& job, uint32_t slice) { convert(job, slice, arena_); });
    }
  }

  void Analyze() const {
    const auto analyze = kernels_ != nullptr ? kernels_->analyze : cpu::Analyze;
    for (const JobLaunch& launch : layout_.analysis) {
      const bool surveys = layout_.has_surveys && launch.key.kind.stores != 0;
      runner_.ForEachSlice<WaveletJob>(
          StageOf(launch, Stage::kLoad), launch.work, [&](const WaveletJob& job, uint32_t segment) {
            const auto* components = runner_.At<AnalysisComponent>(layout_.analysis_components) + job.first_component;
            if (surveys) SurveySamples(job, components, segment, arena_);
            analyze(job, components, launch.key.kind, segment, arena_);
          });
    }
  }

  void CopyOut(const Readback& readback) const {
    const PlanePart& part = readback.part;
    for (size_t y = 0; y < part.rows; ++y)
      std::memcpy(part.data + y * part.pitch, arena_ + readback.offset + y * readback.pitch, part.row_bytes);
  }

  const WaveLayout& layout_;
  SharedAllocation memory_;
  uint8_t* arena_;
  const FastKernels* kernels_;
  Pools& pools_;
  const ThreadPool& threads_;
  Costs& costs_;
  JobRunner runner_;
};

}  // namespace

Result<std::unique_ptr<WaveQueue>> MakeCpuQueue(const WaveLayout& layout, const FastKernels* kernels, Pools& pools,
                                                const ThreadPool& threads, Costs& costs) {
  const uint64_t bytes = RunsInStrips(layout, kernels) ? layout.scratch.offset : layout.arena_bytes;
  J2K_ASSIGN(SharedAllocation arena,
             pools.Acquire({.memory = Memory::kHost, .size = bytes + kOverread, .working = true}));
  costs.Count(*arena);
  return std::unique_ptr<WaveQueue>(
      std::make_unique<CpuQueue>(layout, std::move(arena), kernels, pools, threads, costs));
}

}  // namespace j2k::cpu
