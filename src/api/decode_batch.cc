#include "src/api/decode_batch.h"

#include <algorithm>

#include "src/api/access.h"

namespace j2k {

DecodeBatch::DecodeBatch(std::shared_ptr<Engine> engine, size_t count, bool timings)
    : engine_(std::move(engine)), timings_(timings), results_(count), allocated_(count) {}

DecodeBatch::~DecodeBatch() { Wait(); }

void DecodeBatch::Fail(size_t image, const Status& status) {
  if (results_[image].status.ok()) results_[image].status = status;
}

Status DecodeBatch::Start(Wave& wave, std::vector<uint32_t> images, const BatchOptions& options) {
  // The entry is made first, so that a wave cannot be started and then lost.
  StartedWave& started = waves_.emplace_back(StartedWave{nullptr, std::move(images)});
  J2K_ASSIGN(started.wave, engine_->executor().Start(wave, options));
  ++costs_.counts.waves;
  costs_.counts.blocks += wave.layout().blocks.count;
  return {};
}

bool DecodeBatch::Poll() noexcept {
  if (done_ || !engine_->executor().pools().InOwnProcess()) return true;
  return std::ranges::all_of(waves_, [](const StartedWave& w) { return w.wave == nullptr || w.wave->Poll(); });
}

void DecodeBatch::Wait() noexcept {
  if (std::exchange(done_, true)) return;
  const Status status = Guarded([&] { return Collect(); });
  for (size_t i = 0; i < results_.size(); ++i) {
    DecodedImage& result = results_[i];
    if (!status.ok()) result.status = Guarded([&] { return Status(status); });
    if (!result.status.ok() && allocated_[i]) result.surface = {};
  }
}

Status DecodeBatch::Collect() {
  J2K_TRY(engine_->CheckProcess());
  std::erase_if(waves_, [](const StartedWave& w) { return w.wave == nullptr; });
  for (const StartedWave& started : waves_) started.wave->Wait();
  for (const auto& [wave, images] : waves_) {
    const WaveOutcome& outcome = wave->Wait();
    for (const auto& [image, status] : outcome.failures) Fail(image, status);
    for (size_t i = 0; !outcome.status.ok() && i < images.size(); ++i) Fail(images[i], outcome.status);
    costs_.Add(outcome.costs);
  }
  waves_.clear();
  report_ = costs_.Report(timings_);
  return {};
}

DecodeTicket Access::MakeTicket(std::unique_ptr<DecodeBatch> batch) { return DecodeTicket(std::move(batch)); }

DecodeTicket::DecodeTicket(std::unique_ptr<DecodeBatch> batch) noexcept : batch_(std::move(batch)) {}
DecodeTicket::DecodeTicket(DecodeTicket&& other) noexcept = default;
DecodeTicket& DecodeTicket::operator=(DecodeTicket&& other) noexcept = default;
DecodeTicket::~DecodeTicket() = default;

bool DecodeTicket::Poll() noexcept { return batch_ == nullptr || batch_->Poll(); }

std::span<DecodedImage> DecodeTicket::Wait() noexcept {
  if (batch_ == nullptr) return {};
  batch_->Wait();
  return batch_->results();
}

const BatchReport& DecodeTicket::Report() noexcept {
  static const BatchReport kEmpty;
  Wait();
  return batch_ != nullptr ? batch_->report() : kEmpty;
}

}  // namespace j2k
