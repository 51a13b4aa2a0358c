// What a DecodeTicket is a handle to: the results of a batch, and its waves in flight.
#pragma once

#include <memory>
#include <vector>

#include "src/api/engine.h"

namespace j2k {

class DecodeBatch {
 public:
  DecodeBatch(std::shared_ptr<Engine> engine, size_t count, bool timings);
  DecodeBatch(const DecodeBatch&) = delete;
  DecodeBatch& operator=(const DecodeBatch&) = delete;
  ~DecodeBatch();

  [[nodiscard]] std::span<DecodedImage> results() { return results_; }
  [[nodiscard]] Costs& costs() { return costs_; }
  [[nodiscard]] const BatchReport& report() const { return report_; }

  // An image keeps its first failure.
  void Fail(size_t image, const Status& status);
  // The library has allocated that image's surface.
  void MarkAllocated(size_t image) { allocated_[image] = true; }
  // Starts the wave that has parts of these images.
  Status Start(Wave& wave, std::vector<uint32_t> images, const BatchOptions& options);

  bool Poll() noexcept;
  void Wait() noexcept;

 private:
  struct StartedWave {
    std::shared_ptr<RunningWave> wave;
    std::vector<uint32_t> images;
  };

  Status Collect();

  std::shared_ptr<Engine> engine_;
  bool timings_;
  std::vector<DecodedImage> results_;
  std::vector<bool> allocated_;
  std::vector<StartedWave> waves_;
  Costs costs_;
  BatchReport report_;
  bool done_ = false;
};

}  // namespace j2k
