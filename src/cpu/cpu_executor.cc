#include "src/cpu/cpu_executor.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <shared_mutex>

#include "src/base/errors.h"
#include "src/coding/sample_math.h"
#include "src/cpu/blocks.h"
#include "src/cpu/compose.h"
#include "src/cpu/convert.h"
#include "src/cpu/cpu_encode_queue.h"
#include "src/cpu/job_runner.h"
#include "src/cpu/strip_decoder.h"
#include "src/cpu/synthesis.h"

namespace j2k {
namespace {

constexpr uint64_t kWaveSamplesPerThread = uint64_t{4} << 20;

class CpuWave final : public RunningWave {
 public:
  bool Poll() noexcept override { return true; }
  const WaveOutcome& Wait() noexcept override { return outcome; }

  [[nodiscard]] bool finished() const override { return true; }

  WaveOutcome outcome;
};

class WaveRunner : cpu::JobRunner {
 public:
  WaveRunner(const WaveLayout& layout, uint8_t* arena, const ThreadPool& threads, Costs& costs)
      : JobRunner(arena, threads, costs), layout_(layout) {}

  // The plain code, a stage at a time, in an arena that has the wave's scratch memory.
  void DecodePlainly() {
    DecodeBlocks();
    ForEach(Stage::kDequantize, layout_.fills.count, [&](uint32_t i) {
      const FillJob& job = At<FillJob>(layout_.fills.offset)[i];
      for (size_t y = 0; y < job.rows; ++y) std::memset(arena() + job.out + y * job.pitch, 0, job.row_bytes);
    });
    for (const WaveletLaunch& launch : layout_.synthesis) {
      if (cpu::IsConvertPass(launch.key)) continue;
      ForEachSlice<WaveletJob>(
          StageOf(launch, Stage::kStore), launch.work,
          [&](const WaveletJob& job, uint32_t segment) { SynthesizeSegment(job, launch.key, segment); });
    }
  }

  void Compose(const cpu::FastKernels* kernels) {
    for (const WaveletLaunch& launch : layout_.synthesis) {
      if (!cpu::IsConvertPass(launch.key)) continue;
      ForEachSlice<WaveletJob>(Stage::kStore, launch.work,
                               [&](const WaveletJob& job, uint32_t slice) { cpu::Convert(job, slice, arena()); });
    }
    const auto compose = kernels != nullptr ? kernels->compose : cpu::Compose;
    ForEachSlice<ComposeJob>(Stage::kStore, layout_.compose,
                             [&](const ComposeJob& job, uint32_t slice) { compose(job, slice, arena()); });
  }

  [[nodiscard]] std::span<BlockFault> faults() const {
    return {At<BlockFault>(layout_.faults.offset), layout_.faults.count};
  }

 private:
  void SynthesizeSegment(const WaveletJob& job, WaveletKey key, uint32_t segment) const {
    const SynthesisComponent* components = At<SynthesisComponent>(layout_.components) + job.first_component;
    if (key.program == 0) return cpu::Synthesize(job, components, key.kind, segment, arena());
    const uint32_t top = (job.window_y0 & ~1U) + 2 * segment * job.segment_pairs;
    cpu::SynthesizeAndConvert(job, {components, key.kind.stores}, std::max(top, job.window_y0),
                              std::min(top + 2 * job.segment_pairs, job.window_y1), arena(),
                              [&](const WaveletJob& part, const SynthesisComponent* own, uint32_t, uint32_t) {
                                cpu::Synthesize(part, own, key.kind, segment, arena());
                              });
  }

  void DecodeBlocks() {
    const std::span<const BlockJob> blocks(At<BlockJob>(layout_.blocks.offset), layout_.blocks.count);
    for (const Stage stage : {Stage::kClassicBlocks, Stage::kHtCleanup, Stage::kHtRefinement}) {
      if (std::ranges::find(blocks, stage, cpu::StageOfBlock) == blocks.end()) continue;
      ForEach(stage, layout_.blocks.count, [&](uint32_t i) {
        if (cpu::StageOfBlock(blocks[i]) == stage)
          faults()[i] = cpu::DecodeBlock(blocks[i], arena(), arena() + blocks[i].out);
      });
    }
  }

  const WaveLayout& layout_;
};

class CpuExecutor final : public Executor {
 public:
  CpuExecutor(const ContextOptions& options, const ThreadPool& threads, const cpu::FastKernels* kernels)
      : Executor({.backend = Backend::kCpu,
                  .name = absl::StrCat("CPU, ", threads.threads(), threads.threads() == 1 ? " thread" : " threads"),
                  .own_memory = Memory::kHost,
                  .wave_samples = kWaveSamplesPerThread * threads.threads(),
                  .plan = {}},
                 std::make_shared<Pools>(std::make_unique<MemorySource>(), 0, options.host_budget)),
        kernels_(kernels),
        threads_(threads) {}

  Result<SharedAllocation> Acquire(const MemoryRequest& request) override {
    return AloneIfNeeded([&] { return pools().Acquire(request); });
  }

  [[nodiscard]] Result<uint64_t> TagOf(Stream /*stream*/) const override { return uint64_t{0}; }
  [[nodiscard]] Result<MemoryRange> Locate(const void* /*address*/) const override { return MemoryRange(); }

  Status Copy(void* to, const void* from, size_t size, Stream /*stream*/) override {
    std::memcpy(to, from, size);
    return {};
  }

  Result<std::shared_ptr<RunningWave>> Start(Wave& wave, const BatchOptions& /*options*/) override {
    const auto done = std::make_shared<CpuWave>();
    SharedAllocation arena;
    J2K_TRY(AloneIfNeeded([&] {
      if (arena == nullptr) J2K_TRY(Write(wave, arena, done->outcome.costs));  // A wave can be written only once.
      return Run(wave, arena->data(), done->outcome);
    }));
    return std::shared_ptr<RunningWave>(done);
  }

  Status Start(const std::shared_ptr<EncodeWave>& wave, const BatchOptions& /*options*/) override {
    return AloneIfNeeded([&] {
      J2K_ASSIGN(SharedAllocation arena,
                 pools().Acquire({Memory::kHost, wave->layout().arena_bytes + kOverread, 0, /*working=*/true}));
      wave->costs().Count(*arena);
      wave->Begin(cpu::MakeEncodeQueue(*wave, std::move(arena), kernels_, threads_));
      wave->Wait();
      return Status();
    });
  }

 private:
  // Other threads' waves may hold the memory that a first try lacks.
  template <class Body>
  auto AloneIfNeeded(Body body) -> decltype(body()) {
    {
      const std::shared_lock beside_others(running_);
      auto result = body();
      if (result.ok()) return result;
    }
    const std::unique_lock alone(running_);
    return body();
  }

  Status Write(Wave& wave, SharedAllocation& arena, Costs& costs) {
    const WaveLayout& layout = wave.layout();
    const uint64_t without_scratch = uint64_t{layout.zeros.offset} + layout.zeros.count + kOverread;
    J2K_ASSIGN(arena, pools().Acquire({Memory::kHost, kernels_ != nullptr ? without_scratch : layout.arena_bytes, 0,
                                       /*working=*/true}));
    costs.Count(*arena);
    const HostStage timer(Stage::kUpload, costs);
    wave.Write(arena->data() + layout.written.offset, reinterpret_cast<uintptr_t>(arena->data()), threads_);
    costs.counts.bytes_uploaded = layout.written.count;
    std::memset(arena->data() + layout.zeros.offset, 0, layout.zeros.count);
    return {};
  }

  Status Run(const Wave& wave, uint8_t* arena, WaveOutcome& outcome) {
    WaveRunner runner(wave.layout(), arena, threads_, outcome.costs);
    if (kernels_ != nullptr) {
      J2K_TRY(DecodeInStrips(wave, arena, outcome.costs));
    } else {
      runner.DecodePlainly();
    }
    runner.Compose(kernels_);
    outcome.failures = ExplainFaults(runner.faults(), wave.layout().origins);
    return {};
  }

  Status DecodeInStrips(const Wave& wave, uint8_t* arena, Costs& costs) {
    const Stopwatch watch;
    cpu::StripDecoder decoder(wave, arena, *kernels_, threads_);
    if (!decoder.Plan()) return Failure(StatusCode::kInternal, "a wave has a job whose results nothing reads");
    J2K_ASSIGN(const SharedAllocation memory,
               pools().Acquire({Memory::kHost, decoder.memory_bytes(), 0, /*working=*/true}));
    costs.Count(*memory);
    costs.AddTime(Stage::kPlan, watch.Milliseconds());
    decoder.Run(memory->data(), costs);
    return {};
  }

  const cpu::FastKernels* kernels_;  // Null for the plain code.
  const ThreadPool& threads_;
  std::shared_mutex running_;
};

// Null for the plain code.
Result<const cpu::FastKernels*> ChooseKernels() {
  const std::span<const cpu::FastKernels> supported = cpu::SupportedKernels();
  const char* wanted = std::getenv("J2K_SIMD");
  if (wanted == nullptr || *wanted == '\0') return supported.empty() ? nullptr : supported.data();
  std::string names;
  for (const cpu::FastKernels& kernels : supported) {
    if (kernels.name == wanted) return &kernels;
    absl::StrAppend(&names, std::string(kernels.name), ", ");
  }
  if (std::string_view(wanted) == "none") return static_cast<const cpu::FastKernels*>(nullptr);
  return InvalidArgument("J2K_SIMD is \"", wanted, "\"; on this processor it can be: ", names, "none");
}

}  // namespace

Result<std::unique_ptr<Executor>> MakeCpuExecutor(const ContextOptions& options, const ThreadPool& threads) {
  J2K_ASSIGN(const cpu::FastKernels* kernels, ChooseKernels());
  return std::unique_ptr<Executor>(std::make_unique<CpuExecutor>(options, threads, kernels));
}

}  // namespace j2k
