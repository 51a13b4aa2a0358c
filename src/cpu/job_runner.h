// Spreads the tables of a wave over the threads.
#pragma once

#include <algorithm>

#include "src/coding/sample_math.h"
#include "src/executor/executor.h"

namespace j2k::cpu {

// HT blocks with refinement passes are timed whole as that stage.
inline Stage StageOfBlock(const BlockJob& job) {
  if ((job.style & style::kHt) == 0) return Stage::kClassicBlocks;
  return job.passes == 1 ? Stage::kHtCleanup : Stage::kHtRefinement;
}

class JobRunner {
 public:
  JobRunner(uint8_t* arena, const ThreadPool& threads, Costs& costs)
      : arena_(arena), threads_(threads), costs_(costs) {}

  [[nodiscard]] uint8_t* arena() const { return arena_; }

  template <class T>
  [[nodiscard]] T* At(uint32_t offset) const {
    return reinterpret_cast<T*>(arena_ + offset);
  }

  // Calls body(job, slice of that job).
  template <class Job, class Body>
  void ForEachSlice(Stage stage, const SlicedJobs& work, Body body) const {
    const uint32_t* first_slices = At<uint32_t>(work.first_slices);
    ForEach(stage, work.slices, [&](uint32_t slice) {
      const uint32_t index = JobOfSlice(first_slices, work.jobs.count, slice);
      body(At<Job>(work.jobs.offset)[index], slice - first_slices[index]);
    });
  }

  template <class Body>
  void ForEach(Stage stage, uint32_t count, Body body) const {
    if (count == 0) return;
    const HostStage timer(stage, costs_);
    const size_t size = CeilDiv(count, 64 * threads_.threads());
    threads_(CeilDiv(count, size), [&](size_t batch) {
      for (size_t i = batch * size; i < std::min<size_t>((batch + 1) * size, count); ++i)
        body(static_cast<uint32_t>(i));
    });
  }

 private:
  uint8_t* arena_;
  const ThreadPool& threads_;
  Costs& costs_;
};

}  // namespace j2k::cpu
