// Runs the blocks and wavelets of a wave from the top of each tile to its bottom, so that coefficients are used while
// they are in a cache, and memory follows the width of a tile and not its area.
#pragma once

#include <cstdint>
#include <vector>

#include "src/cpu/fast_kernels.h"
#include "src/cpu/flow.h"
#include "src/runtime/costs.h"
#include "src/runtime/thread_pool.h"
#include "src/wave/wave.h"

namespace j2k::cpu {

class StripDecoder {
 public:
  // `arena` has the wave's tables, and needs none of its scratch memory.
  StripDecoder(TableList tables, const WaveLayout& layout, uint8_t* arena, const FastKernels& kernels,
               const ThreadPool& threads);

  [[nodiscard]] uint64_t memory_bytes() const { return places_.back(); }
  void Run(uint8_t* memory, Costs& costs);

 private:
  struct Work {
    Flow* flow;
    const Flow::Tree* tree;
    bool shared;  // It is too large for one thread.
    uint64_t bytes;
  };

  // Decides which trees the threads share, and places the buffers of all.
  void ShareWork();

  const WaveLayout& layout_;
  uint8_t* arena_;
  const FastKernels& kernels_;
  const ThreadPool& threads_;
  std::vector<Flow> flows_;
  std::vector<Work> work_;              // The trees that need the most memory come first.
  std::vector<uint64_t> places_ = {0};  // Each worker's memory begins at one of these and ends at the next.
};

}  // namespace j2k::cpu
