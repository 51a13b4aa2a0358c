// Estimates how long a small batch takes on each executor, from the call to its results in host memory.
#pragma once

#include <cstddef>

namespace j2k {

// What one request decodes or encodes.
struct CodingLoad {
  bool classic = false;
  double samples = 0;
  double bytes = 0;          // Compressed.
  double block_samples = 0;  // Of a whole code-block.
};

class LatencyModel {
 public:
  // `cores` is how many of the context's threads can run at once.
  explicit LatencyModel(size_t cores) : cores_(static_cast<double>(cores)) {}

  void Add(const CodingLoad& load);

  [[nodiscard]] double samples() const { return samples_; }
  [[nodiscard]] bool CpuIsFaster() const { return CpuMilliseconds() < GpuMilliseconds(); }

 private:
  [[nodiscard]] double CpuMilliseconds() const;
  [[nodiscard]] double GpuMilliseconds() const;

  double cores_;
  double samples_ = 0;
  double cpu_work_ = 0;       // Milliseconds on one core.
  double longest_block_ = 0;  // Milliseconds on one lane of the GPU.
};

}  // namespace j2k
