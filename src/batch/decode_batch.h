// The results of a decoding batch, and its waves in flight.
#pragma once

#include "src/batch/batch.h"

namespace j2k {

class DecodeBatch final : public Batch<DecodedImage> {
 public:
  DecodeBatch(std::shared_ptr<Engine> engine, size_t count, bool timings);
  ~DecodeBatch() override;

  // The library has allocated that image's surface.
  void MarkAllocated(size_t image) { allocated_[image] = true; }
  // Starts the wave that has parts of these images.
  Status Start(Wave& wave, std::vector<uint32_t> images, const BatchOptions& options);

 private:
  struct StartedWave {
    std::shared_ptr<RunningWave> wave;
    std::vector<uint32_t> images;
  };

  bool PollWaves() noexcept override;
  void Collect() override;
  void Withhold(size_t index) noexcept override;

  std::vector<bool> allocated_;
  std::vector<StartedWave> waves_;
};

}  // namespace j2k
