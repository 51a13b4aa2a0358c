// What the CPU and CUDA executors have in common: both run the tables of a Wave.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "j2k/context.hpp"
#include "src/pixels/surface_format.h"
#include "src/runtime/costs.h"
#include "src/runtime/pools.h"
#include "src/runtime/thread_pool.h"
#include "src/wave/wave.h"

namespace j2k {

struct ImageFailure {
  uint32_t image;
  Status status;
};

struct WaveOutcome {
  Status status;  // A failure of the wave as a whole.
  std::vector<ImageFailure> failures;
  Costs costs;
};

// The first faulty block of each image.
std::vector<ImageFailure> ExplainFaults(std::span<const BlockFault> faults, std::span<const BlockOrigin> origins);

// A wave that has been started. It must be waited for before its executor is destroyed.
class RunningWave {
 public:
  RunningWave() = default;
  RunningWave(const RunningWave&) = delete;
  RunningWave& operator=(const RunningWave&) = delete;
  virtual ~RunningWave() = default;

  // Whether Wait() would return at once.
  virtual bool Poll() noexcept = 0;
  // Afterwards the wave holds no memory, and touches none of the caller's.
  virtual const WaveOutcome& Wait() noexcept = 0;
  [[nodiscard]] virtual bool finished() const = 0;
};

class EncodeWave;

// What an address belongs to.
struct MemoryRange {
  uintptr_t begin = 0;
  uintptr_t end = 0;  // Equal to `begin` for plain host memory, whose extent is not known.
  Memory memory = Memory::kHost;
  bool host_readable = true;
  bool other_device = false;

  [[nodiscard]] bool Contains(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - begin < end - begin;
  }
};

inline Status NoFunctionsOnCpu() {
  return Unsupported("a pixel function on the CPU executor; it is CUDA C++, and needs a CUDA context");
}

// Any threads may use it at once.
class Executor {
 public:
  struct Traits {
    Backend backend = Backend::kCpu;
    std::string name;
    std::optional<int> device{};
    Memory own_memory = Memory::kHost;  // Arenas lie in it, and surfaces in it are written directly.
    uint64_t wave_samples = 0;          // Enough to keep it busy.
    PlanOptions plan;
  };

  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() { pools_->Close(); }

  [[nodiscard]] const Traits& traits() const { return traits_; }
  [[nodiscard]] Pools& pools() const { return *pools_; }

  // As Pools::Acquire, but waits for waves in flight if that makes room.
  virtual Result<SharedAllocation> Acquire(const MemoryRequest& request) = 0;
  // The tag for an output that is written on this stream. It refuses one that is capturing, or is another device's.
  [[nodiscard]] virtual Result<uint64_t> TagOf(Stream stream) const = 0;
  [[nodiscard]] virtual Result<MemoryRange> Locate(const void* address) const = 0;
  virtual Status Copy(void* to, const void* from, size_t size, Stream stream) = 0;
  virtual Status WaitForDevice() { return {}; }
  virtual Result<PixelProgram> Compile(std::string_view /*source*/) { return NoFunctionsOnCpu(); }

  // Starts a placed wave, which is not needed afterwards. With kOutOfMemory, a smaller one may do.
  virtual Result<std::shared_ptr<RunningWave>> Start(Wave& wave, const BatchOptions& options) = 0;

  virtual Status Start(const std::shared_ptr<EncodeWave>& wave, const BatchOptions& options) = 0;

 protected:
  Executor(Traits traits, std::shared_ptr<Pools> pools) : traits_(std::move(traits)), pools_(std::move(pools)) {}

 private:
  Traits traits_;
  std::shared_ptr<Pools> pools_;
};

inline Stage StageOf(const WaveletLaunch& launch, Stage without_wavelet) {
  return launch.key.kind.wavelet ? Stage::kWavelet : without_wavelet;
}

}  // namespace j2k
