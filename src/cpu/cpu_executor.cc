#include "src/cpu/cpu_executor.h"

#include <algorithm>
#include <cstring>
#include <shared_mutex>

#include "src/base/errors.h"
#include "src/cpu/blocks.h"
#include "src/cpu/synthesis.h"
#include "src/plan/sample_math.h"

namespace j2k {
namespace {

constexpr uint64_t kWaveSamplesPerThread = uint64_t{4} << 20;

class CpuWave final : public RunningWave {
 public:
  bool Poll() noexcept override { return true; }
  const WaveOutcome& Wait() noexcept override { return outcome; }

  WaveOutcome outcome;
};

class WaveRunner {
 public:
  WaveRunner(const WaveLayout& layout, uint8_t* arena, const ThreadPool& threads, Costs& costs)
      : layout_(layout), arena_(arena), threads_(threads), costs_(costs) {}

  void Run() {
    std::memset(arena_ + layout_.zeros.offset, 0, layout_.zeros.count);
    DecodeBlocks();
    InBatches(Stage::kDequantize, layout_.fills.count, [&](uint32_t i) {
      const FillJob& job = At<FillJob>(layout_.fills.offset)[i];
      for (size_t y = 0; y < job.rows; ++y) std::memset(arena_ + job.out + y * job.pitch, 0, job.row_bytes);
    });
    for (const SynthesisLaunch& launch : layout_.synthesis) {
      ForEachSlice<SynthesisJob>(StageOf(launch), launch.work, [&](const SynthesisJob& job, uint32_t segment) {
        cpu::Synthesize(job, At<SynthesisComponent>(layout_.components) + job.first_component, launch.key.kind, segment,
                        arena_);
      });
    }
    ForEachSlice<ComposeJob>(Stage::kStore, layout_.compose, [&](const ComposeJob& job, uint32_t slice) {
      const uint32_t end = std::min((slice + 1) * kComposeSlice, job.width * job.height);
      for (uint32_t pixel = slice * kComposeSlice; pixel < end; ++pixel) ComposePixel(job, arena_, pixel);
    });
  }

  [[nodiscard]] std::span<BlockFault> faults() const {
    return {At<BlockFault>(layout_.faults.offset), layout_.faults.count};
  }

 private:
  template <class T>
  [[nodiscard]] T* At(uint32_t offset) const {
    return reinterpret_cast<T*>(arena_ + offset);
  }

  // HT blocks with refinement passes are timed whole as that stage.
  static Stage StageOfBlock(const BlockJob& job) {
    if ((job.style & style::kHt) == 0) return Stage::kClassicBlocks;
    return job.passes == 1 ? Stage::kHtCleanup : Stage::kHtRefinement;
  }

  void DecodeBlocks() {
    const std::span<const BlockJob> blocks(At<BlockJob>(layout_.blocks.offset), layout_.blocks.count);
    for (const Stage stage : {Stage::kClassicBlocks, Stage::kHtCleanup, Stage::kHtRefinement}) {
      if (std::ranges::find(blocks, stage, StageOfBlock) == blocks.end()) continue;
      const auto decode = stage == Stage::kClassicBlocks ? cpu::DecodeClassicBlock : cpu::DecodeHtBlock;
      InBatches(stage, layout_.blocks.count, [&](uint32_t i) {
        if (StageOfBlock(blocks[i]) == stage) faults()[i] = decode(blocks[i], arena_);
      });
    }
  }

  template <class Job, class Body>
  void ForEachSlice(Stage stage, const SlicedJobs& work, Body body) {
    const uint32_t* first_slices = At<uint32_t>(work.first_slices);
    InBatches(stage, work.slices, [&](uint32_t slice) {
      const uint32_t index = JobOfSlice(first_slices, work.jobs.count, slice);
      body(At<Job>(work.jobs.offset)[index], slice - first_slices[index]);
    });
  }

  template <class Body>
  void InBatches(Stage stage, uint32_t count, Body body) {
    if (count == 0) return;
    const HostStage timer(stage, costs_);
    const size_t size = CeilDiv(count, 64 * threads_.threads());
    threads_(CeilDiv(count, size), [&](size_t batch) {
      for (size_t i = batch * size; i < std::min<size_t>((batch + 1) * size, count); ++i)
        body(static_cast<uint32_t>(i));
    });
  }

  const WaveLayout& layout_;
  uint8_t* arena_;
  const ThreadPool& threads_;
  Costs& costs_;
};

class CpuExecutor final : public Executor {
 public:
  CpuExecutor(const ContextOptions& options, const ThreadPool& threads)
      : Executor({.backend = Backend::kCpu,
                  .name = absl::StrCat("CPU, ", threads.threads(), threads.threads() == 1 ? " thread" : " threads"),
                  .own_memory = Memory::kHost,
                  .wave_samples = kWaveSamplesPerThread * threads.threads(),
                  .plan = {}},
                 std::make_shared<Pools>(std::make_unique<Allocator>(), 0, options.host_budget)),
        threads_(threads) {}

  Result<SharedAllocation> Acquire(const MemoryRequest& request) override {
    Result<SharedAllocation> allocation = pools().Acquire(request);
    if (allocation.ok()) return allocation;
    const std::unique_lock alone(running_);
    return pools().Acquire(request);
  }

  [[nodiscard]] uint64_t TagOf(Stream /*stream*/) const override { return 0; }
  [[nodiscard]] Result<MemoryRange> Locate(const void* /*address*/) const override { return MemoryRange(); }

  Status Copy(void* to, const void* from, size_t size, Stream /*stream*/) override {
    std::memcpy(to, from, size);
    return {};
  }

  Result<std::shared_ptr<RunningWave>> Start(Wave& wave, const BatchOptions& /*options*/) override {
    if (const std::shared_lock beside_others(running_); true) {
      auto result = Run(wave);
      if (result.ok()) return result;
    }
    // Other threads' waves may have held the memory.
    const std::unique_lock alone(running_);
    return Run(wave);
  }

 private:
  Result<std::shared_ptr<RunningWave>> Run(Wave& wave) {
    const WaveLayout& layout = wave.layout();
    J2K_ASSIGN(const SharedAllocation arena, pools().Acquire({Memory::kHost, layout.arena_bytes}));
    const auto done = std::make_shared<CpuWave>();
    Costs& costs = done->outcome.costs;
    costs.Count(*arena);
    {
      const HostStage timer(Stage::kUpload, costs);
      wave.Write(arena->data() + layout.written.offset, reinterpret_cast<uintptr_t>(arena->data()), threads_);
      costs.counts.bytes_uploaded = layout.written.count;
    }
    WaveRunner runner(layout, arena->data(), threads_, costs);
    runner.Run();
    done->outcome.failures = ExplainFaults(runner.faults(), layout.origins);
    return std::shared_ptr<RunningWave>(done);
  }

  const ThreadPool& threads_;
  std::shared_mutex running_;
};

}  // namespace

std::unique_ptr<Executor> MakeCpuExecutor(const ContextOptions& options, const ThreadPool& threads) {
  return std::make_unique<CpuExecutor>(options, threads);
}

}  // namespace j2k
