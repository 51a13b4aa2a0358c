#include "src/batch/decode_batch.h"

#include <algorithm>
#include <array>

namespace j2k {
namespace {

constexpr size_t kManyResults = 512;
constexpr std::array kDecodeStages = {
    Stage::kParse,        Stage::kPlan,       Stage::kUpload,  Stage::kClassicBlocks, Stage::kHtCleanup,
    Stage::kHtRefinement, Stage::kDequantize, Stage::kWavelet, Stage::kStore,         Stage::kReadback};

}  // namespace

DecodeBatch::DecodeBatch(std::shared_ptr<Engine> engine, size_t count, bool timings)
    : Batch(std::move(engine), count, std::span(kDecodeStages).first(timings ? kDecodeStages.size() : 0)),
      allocated_(count) {}

// Many results are better freed by the threads that allocated them.
DecodeBatch::~DecodeBatch() {
  Wait();
  if (results().size() < kManyResults || !engine().executor().pools().InOwnProcess()) return;
  static_cast<void>(Guarded([&] {
    const size_t tasks = engine().threads().threads();
    engine().threads().InShares()(tasks, [&](size_t task) {
      for (size_t i = results().size() * task / tasks; i < results().size() * (task + 1) / tasks; ++i)
        results()[i] = {};
    });
    return Status();
  }));
}

Status DecodeBatch::Start(Wave& wave, std::vector<uint32_t> images, const BatchOptions& options) {
  // The entry is made first, so that a wave cannot be started and then lost.
  StartedWave& started = waves_.emplace_back(StartedWave{nullptr, std::move(images)});
  J2K_ASSIGN(started.wave, engine().executor().Start(wave, options));
  ++costs().counts.waves;
  costs().counts.blocks += wave.layout().blocks.count;
  return {};
}

bool DecodeBatch::PollWaves() noexcept {
  return std::ranges::all_of(waves_, [](const StartedWave& w) { return w.wave == nullptr || w.wave->Poll(); });
}

void DecodeBatch::Collect() {
  std::erase_if(waves_, [](const StartedWave& w) { return w.wave == nullptr; });
  for (const StartedWave& started : waves_) started.wave->Wait();
  for (const auto& [wave, images] : waves_) {
    const WaveOutcome& outcome = wave->Wait();
    for (const auto& [image, status] : outcome.failures) Fail(image, status);
    for (size_t i = 0; !outcome.status.ok() && i < images.size(); ++i) Fail(images[i], outcome.status);
    costs().Add(outcome.costs);
  }
  waves_.clear();
}

void DecodeBatch::Withhold(size_t index) noexcept {
  if (allocated_[index]) results()[index].surface = {};
}

}  // namespace j2k
