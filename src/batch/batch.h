// What a Ticket is a handle to.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "src/batch/access.h"
#include "src/batch/engine.h"

namespace j2k {

// T has a `status` and a `backend`.
template <class T>
class Batch {
 public:
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  virtual ~Batch() = default;  // A derived class calls Wait() in its own.

  [[nodiscard]] std::span<T> results() { return results_; }
  [[nodiscard]] Costs& costs() { return costs_; }
  [[nodiscard]] const BatchReport& report() const { return report_; }

  // A result keeps its first failure.
  void Fail(size_t index, const Status& status) {
    if (results_[index].status.ok()) results_[index].status = status;
  }

  bool Poll() noexcept { return done_ || !engine_->executor().pools().InOwnProcess() || PollWaves(); }

  void Wait() noexcept {
    if (std::exchange(done_, true)) return;
    const Status status = Guarded([&] {
      J2K_TRY(engine_->CheckProcess());
      Collect();
      if constexpr (requires { results_[0].bytes; }) {
        for (size_t i = 0; i < results_.size(); ++i) {
          if (!sinks[i] || !results_[i].status.ok()) continue;
          const Buffer file = std::exchange(results_[i].bytes, {});
          results_[i].status = sinks[i](file.size(), 0, {file.data(), file.size()});
        }
      }
      report_ = costs_.Report(timed_stages_);
      return Status();
    });
    for (size_t i = 0; i < results_.size(); ++i) {
      if (!status.ok()) results_[i].status = Guarded([&] { return Status(status); });
      if (!results_[i].status.ok()) Withhold(i);
    }
  }

  std::vector<FileSink> sinks;

 protected:
  // `timed_stages` are those to report, in order.
  Batch(std::shared_ptr<Engine> engine, size_t count, std::span<const Stage> timed_stages)
      : sinks(count), engine_(std::move(engine)), timed_stages_(timed_stages), results_(count) {}

  [[nodiscard]] Engine& engine() const { return *engine_; }

 private:
  virtual bool PollWaves() noexcept = 0;
  // Waits for all waves before it does anything that can throw.
  virtual void Collect() = 0;
  // Takes back the memory that the library allocated for a result that failed.
  virtual void Withhold(size_t index) noexcept = 0;

  std::shared_ptr<Engine> engine_;
  std::span<const Stage> timed_stages_;
  std::vector<T> results_;
  Costs costs_;
  BatchReport report_;
  bool done_ = false;
};

}  // namespace j2k
