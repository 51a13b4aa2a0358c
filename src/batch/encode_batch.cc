#include "src/batch/encode_batch.h"

#include <algorithm>
#include <array>

#include "src/batch/surfaces.h"

namespace j2k {
namespace {

constexpr std::array kEncodeStages = {Stage::kPlan,       Stage::kUpload,         Stage::kLoad,
                                      Stage::kWavelet,    Stage::kClassicBlocks,  Stage::kHtRefinement,
                                      Stage::kHtCleanup,  Stage::kStatusReadback, Stage::kHeaders,
                                      Stage::kCompaction, Stage::kReadback};
constexpr size_t kMostPlanTasks = 64;
constexpr uint64_t kBytesPerSample = 8;

}  // namespace

EncodeBatch::EncodeBatch(std::shared_ptr<Engine> engine, size_t count, bool timings)
    : Batch(std::move(engine), count, std::span(kEncodeStages).first(timings ? kEncodeStages.size() : 0)) {}

void EncodeBatch::Start(Planner planner, const BatchOptions& options) {
  const size_t count = results().size();
  const Executor& executor = engine().executor();
  std::vector<std::unique_ptr<EncodeItem>> items(count);
  {
    const HostStage timer(Stage::kPlan, costs());
    const size_t size = CeilDiv(std::max<size_t>(count, 1), kMostPlanTasks);
    engine().threads().InShares()(CeilDiv(count, size), [&](size_t task) {
      Locator locator(executor);
      for (size_t i = task * size; i < std::min(count, (task + 1) * size); ++i) {
        results()[i].backend = executor.traits().backend;
        results()[i].status = Guarded([&] {
          J2K_ASSIGN(items[i], planner(i, results()[i], locator));
          return Status();
        });
      }
    });
  }
  const uint64_t most_bytes = std::min(engine().wave_bytes(), kBytesPerSample * executor.traits().wave_samples);
  for (size_t i = 0; i < count;) {
    std::vector<std::unique_ptr<EncodeItem>> chosen;
    std::vector<size_t> indices;
    for (uint64_t bytes = 0, staged = 0; i < count; ++i) {
      if (items[i] == nullptr) continue;
      bytes += items[i]->tables.bytes();
      staged += items[i]->tables.input_bytes;
      if (!indices.empty() && (bytes > most_bytes || staged > engine().staging_bytes() ||
                               results()[i].memory != results()[indices[0]].memory ||
                               items[i]->tables.classic != chosen[0]->tables.classic))
        break;
      chosen.push_back(std::move(items[i]));
      indices.push_back(i);
    }
    if (chosen.empty()) continue;
    Status status = StartWave(std::move(chosen), indices, options, nullptr);
    if (status.code() == StatusCode::kOutOfMemory) status = At(status, "a large picture can be encoded tile by tile");
    for (const size_t index : indices) Fail(index, status);
  }
}

Status EncodeBatch::StartWave(std::vector<std::unique_ptr<EncodeItem>> items, std::vector<size_t> indices,
                              const BatchOptions& options, Wave* source) {
  StartedWave& started = waves_.emplace_back(StartedWave{nullptr, std::move(indices)});
  Status status = Guarded([&]() -> Status {
    const Stopwatch watch;
    const auto wave = std::make_shared<EncodeWave>(std::move(items), results()[started.indices[0]].memory,
                                                   engine().executor(), engine().threads(), source);
    costs().AddTime(Stage::kPlan, watch.Milliseconds());
    if (wave->layout().arena_bytes > UINT32_MAX) return TooLargeToEncode();
    J2K_TRY(engine().executor().Start(wave, options));
    started.wave = wave;
    return {};
  });
  if (!status.ok()) waves_.pop_back();
  return status;
}

bool EncodeBatch::PollWaves() noexcept {
  return std::ranges::count_if(waves_, [](const StartedWave& w) { return w.wave->Poll(); }) == std::ssize(waves_);
}

void EncodeBatch::Collect() {
  for (const StartedWave& started : waves_) started.wave->WaitForHeaders();
  for (const StartedWave& started : waves_) started.wave->Wait();
  for (const auto& [wave, indices] : waves_) {
    const WaveOutcome& outcome = wave->Wait();
    for (size_t i = 0; i < indices.size(); ++i) {
      const EncodeWave::Output& output = wave->outputs()[i];
      EncodedImage& result = results()[indices[i]];
      result.status = output.status.ok() ? outcome.status : output.status;
      if (result.status.ok()) result.bytes = Access::MakeBuffer(wave->memory(), output.offset, output.size);
    }
    costs().Add(outcome.costs);
    ++costs().counts.waves;
    costs().counts.blocks += wave->layout().blocks.count;
    wave->Release();
  }
  waves_.clear();
}

}  // namespace j2k
