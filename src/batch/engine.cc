#include "src/batch/engine.h"

#include <cstdlib>

#include "absl/strings/numbers.h"
#include "src/cpu/cpu_executor.h"
#include "src/gpu/gpu_executor.h"
#include "src/runtime/machine.h"

#if J2K_HAVE_CUDA
#include "src/gpu/device.h"
#include "src/gpu/fatbins.h"
#endif

namespace j2k {
namespace {

constexpr uint32_t kMostThreads = 1024;
// Offsets in an arena have 32 bits. Waves are as large as that allows, because a classic wave takes about as long as
// its longest blocks, and only a few run at once.
constexpr uint64_t kMostWaveBytes = uint64_t{31} << 27;
// Pinned memory is slow to get, and scarce.
constexpr uint64_t kMostStagingBytes = uint64_t{128} << 20;
constexpr uint64_t kWavesInBudget = 3;  // One uploading, one running, one being read back.
constexpr uint64_t kTablesInBudget = 8;

Result<std::optional<int>> NamedDevice(const ContextOptions& options) {
  const char* text = std::getenv("J2K_DEVICE");
  if (options.device || text == nullptr || *text == '\0') return options.device;
  int ordinal = 0;
  if (!absl::SimpleAtoi(text, &ordinal))
    return InvalidArgument("J2K_DEVICE is \"", text, "\", which is not a device number");
  return std::optional(ordinal);
}

[[maybe_unused]] Status NoCudaInBuild() {
  return Failure(StatusCode::kNoDevice, "this build has no CUDA executor: it was made without a CUDA toolkit");
}

Result<std::unique_ptr<Executor>> MakeExecutor(const ContextOptions& options, const ThreadPool& threads) {
  if (options.backend == Backend::kCpu) return MakeCpuExecutor(options, threads);
  J2K_ASSIGN(const std::optional<int> device, NamedDevice(options));
#if J2K_HAVE_CUDA
  const Result<int> ordinal = device ? *device : ChooseDevice(nullptr);
  Result<std::unique_ptr<Executor>> gpu = ordinal.ok() ? MakeGpuExecutor(*ordinal, options, threads) : ordinal.status();
#else
  Result<std::unique_ptr<Executor>> gpu = NoCudaInBuild();
#endif
  if (gpu.ok() || options.backend != Backend::kAuto || device) return gpu;
  return MakeCpuExecutor(options, threads);
}

}  // namespace

Result<int> ChooseDevice([[maybe_unused]] Stream stream) {
#if J2K_HAVE_CUDA
  if (gpu::IsDefault(stream)) {
    J2K_ASSIGN(const std::optional<int> named, NamedDevice({}));
    if (named) return *named;
  }
  J2K_ASSIGN(const std::optional<int> device, gpu::DeviceOf(stream));
  return device.value_or(0);
#else
  return NoCudaInBuild();
#endif
}

std::string BuildOf(Backend backend) {
  if (backend == Backend::kCpu) return CpuKernelsName();
#if J2K_HAVE_CUDA
  return gpu::FatbinTargets();
#else
  return "";
#endif
}

Result<std::shared_ptr<Engine>> Engine::Create(const ContextOptions& options) {
  if (options.threads > kMostThreads)
    return InvalidArgument(options.threads, " threads are more than the ", kMostThreads, " allowed");
  const auto shared = std::make_shared<Shared>(options);
  J2K_ASSIGN(std::unique_ptr<Executor> executor, MakeExecutor(options, shared->threads));
  auto engine = std::make_unique<Engine>(shared, std::move(executor));
  Pools& pools = engine->executor().pools();
  shared->tiles = std::make_shared<TileCache>(pools.shared_from_this(), shared->threads.threads());
  shared->scheduler = std::make_unique<Scheduler>(pools, [own = engine.get()] { own->DropCaches(); });
  if (engine->executor().traits().backend == Backend::kCuda) J2K_TRY(engine->AddTwin(options));
  return std::shared_ptr<Engine>(engine.release(), [](Engine* last) {
    if (last->executor().pools().InOwnProcess()) std::default_delete<Engine>()(last);
  });
}

Status Engine::AddTwin(const ContextOptions& options) {
  std::unique_ptr<Executor> cpu = MakeCpuTwin(executor_->pools().shared_from_this(), threads());
  if (cpu == nullptr) return {};
  cpu_twin_ = std::make_unique<Engine>(shared_, std::move(cpu));
  J2K_ASSIGN(const std::optional<int> device, NamedDevice(options));
  allows_cpu_ = options.backend == Backend::kAuto && !device;
  cores_ = std::min<size_t>(threads().threads(), UsableCores());
  return {};
}

Status Engine::CheckProcess() const {
  if (executor_->pools().InOwnProcess()) return {};
  return InvalidArgument("a context cannot be used after fork(); start the child process afresh, and create one there");
}

Result<uint64_t> Engine::Admit(Stream stream) const {
  J2K_TRY(CheckProcess());
  return executor_->TagOf(stream);
}

Result<Memory> Engine::Resolve(Memory memory) const {
  const Memory own = executor_->traits().own_memory;
  if (memory > Memory::kPinned) return InvalidArgument("unknown kind of memory");
  if (memory == Memory::kDevice && own != Memory::kDevice) return InvalidArgument("a CPU context has no device memory");
  return memory == Memory::kAuto ? own : memory;
}

PieceCost Engine::WaveLimits() const {
  const Pools& pools = executor_->pools();
  return WaveLimits(pools.BudgetOf(executor_->traits().own_memory), pools.BudgetOf(Memory::kHost));
}

PieceCost Engine::WaveLimits(uint64_t own_bytes, uint64_t host_bytes) const {
  return {.samples = executor_->traits().wave_samples,
          .brief_samples = executor_->traits().brief_wave_samples,
          .arena_bytes = std::min(kMostWaveBytes, own_bytes / kWavesInBudget),
          .staging_bytes = std::min(kMostStagingBytes, host_bytes / kWavesInBudget),
          .table_bytes = host_bytes / kTablesInBudget};
}

Result<SharedAllocation> Engine::Acquire(const MemoryRequest& request) {
  Turns::Visit visit(turns(), {});
  Result<SharedAllocation> allocation = scheduler().Acquire(request);
  if (allocation.ok() || request.size > executor_->pools().BudgetOf(request.memory) || !visit.GoAlone())
    return allocation;
  return scheduler().Acquire(request);
}

std::unique_ptr<Workspace> Engine::TakeWorkspace() {
  const std::scoped_lock lock(mutex_);
  if (idle_workspaces_.empty()) return std::make_unique<Workspace>();
  std::unique_ptr<Workspace> workspace = std::move(idle_workspaces_.back());
  idle_workspaces_.pop_back();
  return workspace;
}

Status Engine::Charge(Workspace& workspace) const {
  const size_t bytes = workspace.wave.memory();
  if (workspace.charge != nullptr && bytes <= workspace.charge->size()) return {};
  workspace.charge.reset();
  J2K_ASSIGN(workspace.charge, scheduler().Acquire({Memory::kHost, bytes, kChargeOnly}));
  return {};
}

void Engine::GiveBack(std::unique_ptr<Workspace> workspace) {
  const auto charged = [](const auto& one) { return one->charge != nullptr ? one->charge->size() : 0; };
  const std::scoped_lock lock(mutex_);
  // The pools cannot take back what idle tables hold, so that is kept small.
  size_t idle = charged(workspace);
  for (const auto& other : idle_workspaces_) idle += charged(other);
  if (idle > WaveLimits().table_bytes / 2) workspace->DropTables();
  size_t requests = workspace->decodes.size();
  for (const auto& other : idle_workspaces_) requests += other->decodes.size();
  if (requests * (sizeof(DecodeState) + kLargestIdleFile) > WaveLimits().table_bytes / 2)
    workspace->decodes = decltype(workspace->decodes)();
  idle_workspaces_.push_back(std::move(workspace));
}

std::vector<DecodedImage> Engine::TakeResults() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(idle_results_, {});
}

void Engine::GiveBack(std::vector<DecodedImage> results) noexcept {
  if (results.capacity() * kLargestIdleFile > WaveLimits().table_bytes / 2) return;
  const std::scoped_lock lock(mutex_);
  idle_results_.swap(results);
}

void Engine::DropCaches() {
  shapes_.Clear();
  tiles().Clear();
  DropWorkspaces();
  if (cpu_twin_ != nullptr) cpu_twin_->DropWorkspaces();
}

void Engine::DropWorkspaces() {
  const std::scoped_lock lock(mutex_);
  idle_workspaces_.clear();
  idle_results_ = decltype(idle_results_)();
}

void Engine::Trim() {
  DropCaches();
  executor_->pools().Trim();
}

}  // namespace j2k
