// The results of an encoding batch, and its waves in flight.
#pragma once

#include "src/batch/batch.h"
#include "src/batch/encode_wave.h"

namespace j2k {

class EncodeBatch final : public Batch<EncodedImage> {
 public:
  // Plans the item for one result, on any thread. It may change the result's `memory`.
  using Planner = absl::FunctionRef<Result<std::unique_ptr<EncodeItem>>(size_t index, EncodedImage& result,
                                                                        class Locator& locator)>;

  EncodeBatch(std::shared_ptr<Engine> engine, size_t count, bool timings);
  ~EncodeBatch() override { Wait(); }

  // Plans all items, cuts them into waves, and starts those.
  void Start(Planner planner, const BatchOptions& options);
  // Starts items that are planned, for the results at `indices`. `source` is as for EncodeWave.
  Status StartWave(std::vector<std::unique_ptr<EncodeItem>> items, std::vector<size_t> indices,
                   const BatchOptions& options, Wave* source);

 private:
  struct StartedWave {
    std::shared_ptr<EncodeWave> wave;
    std::vector<size_t> indices;
  };

  bool PollWaves() noexcept override;
  void Collect() override;
  void Withhold(size_t index) noexcept override { results()[index].bytes = {}; }

  std::vector<StartedWave> waves_;
};

}  // namespace j2k
