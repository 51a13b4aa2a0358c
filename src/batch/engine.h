// What a Context is a handle to.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "src/batch/scheduler.h"
#include "src/batch/turns.h"
#include "src/decode/piece.h"
#include "src/decode/tile_cache.h"
#include "src/executor/executor.h"
#include "src/runtime/shape_cache.h"

namespace j2k {

// A file that holds more than this is closed once it is planned. Others stay with the workspace until it is used again.
inline constexpr size_t kLargestIdleFile = 4 << 10;

// What decoding keeps of one request while its batch is being submitted.
struct DecodeState {
  OpenRequest request;
  PicturePiece piece;
  bool closes = false;  // Whether what it has read of its file is too large to stay with an idle workspace.
};

// The host memory that submitting needs, kept so that a steady stream of batches allocates none of it.
struct Workspace {
  std::vector<std::unique_ptr<DecodeState>> decodes;
  Wave wave;
  SharedAllocation charge;  // On the host's budget, for the wave's tables.

  void DropTables() {
    wave = {};
    charge.reset();
  }
};

// As DefaultDevice().
Result<int> ChooseDevice(Stream stream);

// As BackendInfo::build.
std::string BuildOf(Backend backend);

// An executor, with all that its batches need. A CUDA engine may own a twin, which runs small batches on the CPU
// (routing.h). The two have the same pools, and all else but their executors and workspaces.
class Engine {
 public:
  // What an engine shares with its twin.
  struct Shared {
    explicit Shared(const ContextOptions& options) : limits(options.limits), threads(options.threads) {}

    Limits limits;
    ThreadPool threads;
    std::shared_ptr<TileCache> tiles;
    std::unique_ptr<Scheduler> scheduler;
    Turns turns;
  };

  static Result<std::shared_ptr<Engine>> Create(const ContextOptions& options);
  Engine(std::shared_ptr<Shared> shared, std::unique_ptr<Executor> executor)
      : shared_(std::move(shared)), executor_(std::move(executor)), shapes_(executor_->pools().shared_from_this()) {}

  [[nodiscard]] const Limits& limits() const { return shared_->limits; }
  [[nodiscard]] const ThreadPool& threads() const { return shared_->threads; }
  [[nodiscard]] Executor& executor() const { return *executor_; }
  [[nodiscard]] TileCache& tiles() const { return *shared_->tiles; }
  [[nodiscard]] ShapeCache& shapes() { return shapes_; }
  [[nodiscard]] Scheduler& scheduler() const { return *shared_->scheduler; }
  [[nodiscard]] Turns& turns() { return shared_->turns; }

  // Null if there is none.
  [[nodiscard]] Engine* cpu_twin() const { return cpu_twin_.get(); }
  // Whether a batch that does not say may go to the twin.
  [[nodiscard]] bool allows_cpu() const { return allows_cpu_; }
  // How many of the threads can run at once. It is known only to an engine that has a twin.
  [[nodiscard]] size_t cores() const { return cores_; }

  // Fails in a child of fork(), where neither the threads nor the device exist.
  [[nodiscard]] Status CheckProcess() const;
  // What every call that takes a stream does first. It checks the process, and gives Executor::TagOf().
  [[nodiscard]] Result<uint64_t> Admit(Stream stream) const;
  // Resolves kAuto, and refuses what the executor does not have.
  [[nodiscard]] Result<Memory> Resolve(Memory memory) const;

  // Whether the executor reaches that memory only through copies.
  [[nodiscard]] bool MustStage(Memory memory) const {
    return executor_->traits().own_memory == Memory::kDevice && memory != Memory::kDevice;
  }
  // What one wave should take at most, of the budgets or of so many bytes of the executor's memory and the host's.
  [[nodiscard]] PieceCost WaveLimits() const;
  [[nodiscard]] PieceCost WaveLimits(uint64_t own_bytes, uint64_t host_bytes) const;

  // Takes memory outside any batch. Before it fails, it waits for waves and for other threads' calls.
  Result<SharedAllocation> Acquire(const MemoryRequest& request);

  std::unique_ptr<Workspace> TakeWorkspace();
  // Charges the budget for the wave's tables as they are now.
  Status Charge(Workspace& workspace) const;
  void GiveBack(std::unique_ptr<Workspace> workspace);
  // A batch's results keep the memory of their lists for the next batch. These may be any number, with any values.
  std::vector<DecodedImage> TakeResults();
  void GiveBack(std::vector<DecodedImage> results) noexcept;
  void Trim();

 private:
  Status AddTwin(const ContextOptions& options);
  void DropCaches();
  void DropWorkspaces();

  std::shared_ptr<Shared> shared_;
  std::unique_ptr<Executor> executor_;
  ShapeCache shapes_;
  std::unique_ptr<Engine> cpu_twin_;
  bool allows_cpu_ = false;
  size_t cores_ = 1;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> idle_workspaces_;
  std::vector<DecodedImage> idle_results_;
};

}  // namespace j2k
