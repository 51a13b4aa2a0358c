// The pixel functions that a context has compiled, and their kernels.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "src/gpu/device.h"
#include "src/pixels/surface_format.h"
#include "src/wave/job_tables.h"

namespace j2k::gpu {

// Any threads may use it at once. It needs a Device::Scope.
class PixelPrograms {
 public:
  explicit PixelPrograms(const Device& device) : device_(device) {}
  PixelPrograms(const PixelPrograms&) = delete;
  PixelPrograms& operator=(const PixelPrograms&) = delete;
  ~PixelPrograms();

  // Builds the pass of its own, which proves the source. Each last level of the wavelet takes as long again, so those
  // are built when they are first needed.
  Result<PixelProgram> Compile(std::string_view source);
  Result<CUfunction> Find(WaveletKey key);

 private:
  struct Program {
    std::string source;
    size_t parameter_bytes = 0;
    std::map<std::string_view, CUfunction> kernels;
  };

  // The mutex is held.
  Result<CUfunction> Build(Program& program, WaveletKind kind);

  const Device& device_;
  std::mutex mutex_;
  std::deque<Program> programs_;
  std::vector<CUmodule> modules_;
};

}  // namespace j2k::gpu
