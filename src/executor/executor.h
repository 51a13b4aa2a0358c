// What the CPU and CUDA executors have in common: both run the written tables of a Wave.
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

// CopyJobs, header bytes and the places of the packets that the device has written, in pinned memory if the executor
// has any, and the output that they make.
struct Compaction {
  const uint8_t* tables;
  uint32_t jobs;
  size_t packet_places;  // Their offset in the tables.
  size_t table_bytes;
  uint8_t* out;
  size_t out_bytes;
  Memory memory;  // Of `out`.
  // These charges keep room for any further memory that it takes.
  const Allocation* host_reserve;
  const Allocation* device_reserve;

  // For an executor that has `tables` at `own_tables`.
  [[nodiscard]] CopySources SourcesIn(const uint8_t* own_tables, const uint8_t* arena, const WaveLayout& layout) const {
    return {arena, own_tables + jobs * sizeof(CopyJob),
            reinterpret_cast<const EncodeJob*>(arena + layout.coding.jobs.offset),
            reinterpret_cast<const CodedBlock*>(arena + layout.coding.results)};
  }
};

// A wave's memory on an executor, and the work that is queued on it. Each step may only be queued, and the next is
// given after Wait. The mirror then has the results. It must be destroyed before its executor.
class WaveQueue {
 public:
  WaveQueue() = default;
  WaveQueue(const WaveQueue&) = delete;
  WaveQueue& operator=(const WaveQueue&) = delete;
  virtual ~WaveQueue() = default;  // It waits for the work.

  [[nodiscard]] virtual uint64_t arena_address() const = 0;
  // The host's copy of WaveLayout::mirrored(), into which the tables are written.
  [[nodiscard]] virtual ArenaView mirror() const = 0;

  // Runs all of the wave's jobs. `tables` are those that were written, and are not needed after the call.
  virtual Status Run(TableList tables) = 0;
  // Codes the blocks again, with the bands that the mirror has now.
  virtual Status CodeAgain() = 0;
  virtual Status Compact(const Compaction& compaction) = 0;

  // Whether Wait would return at once.
  virtual bool Ready() = 0;
  virtual Status Wait() = 0;
};

// The stream that a batch is ordered with, and what Executor::TagOf gives for it.
struct Caller {
  const BatchOptions& options;
  uint64_t tag;
};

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
    uint64_t brief_wave_samples = 0;    // The same for decoding blocks that each take little time.
    PlanOptions plan;
  };

  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() { pools_->Close(); }

  [[nodiscard]] const Traits& traits() const { return traits_; }
  [[nodiscard]] Pools& pools() const { return *pools_; }

  // The tag for an output that is written on this stream. It refuses one that is capturing, or is another device's.
  [[nodiscard]] virtual Result<uint64_t> TagOf(Stream stream) const = 0;
  [[nodiscard]] virtual Result<MemoryRange> Locate(const void* address) const = 0;
  virtual Status Copy(void* to, const void* from, size_t size, Stream stream) = 0;
  // Copies from or to the executor's own memory, after no work of the caller's, and waits for the copy.
  virtual Status Fetch(void* to, const void* from, size_t size) { return Copy(to, from, size, nullptr); }
  virtual Status WaitForDevice() { return {}; }
  virtual Result<PixelProgram> Compile(std::string_view /*source*/) { return NoFunctionsOnCpu(); }

  // Takes a wave's memory from the pools, and waits for none. `layout` and `costs` must outlive the queue.
  virtual Result<std::unique_ptr<WaveQueue>> MakeQueue(const WaveLayout& layout, const Caller& caller,
                                                       Costs& costs) = 0;

 protected:
  Executor(Traits traits, std::shared_ptr<Pools> pools) : traits_(std::move(traits)), pools_(std::move(pools)) {}

 private:
  Traits traits_;
  std::shared_ptr<Pools> pools_;
};

inline Stage StageOf(const JobLaunch& launch, Stage without_wavelet) {
  return launch.key.kind.wavelet ? Stage::kWavelet : without_wavelet;
}

inline Stage StageOfPasses(const WaveLayout& layout) { return layout.codes() ? Stage::kLoad : Stage::kStore; }

}  // namespace j2k
