#include "src/gpu/gpu_executor.h"

#include <algorithm>
#include <deque>

#include "src/gpu/device_memory.h"
#include "src/gpu/gpu_encode_queue.h"
#include "src/gpu/gpu_wave.h"

namespace j2k {
namespace {

using gpu::Device;
using gpu::GpuWave;

// With 64 x 64 blocks, this gives each multiprocessor 32 warps of classic blocks, which is all that it can hold.
constexpr uint64_t kWaveSamplesPerMultiprocessor = uint64_t{4} << 20;
constexpr uint32_t kSynthesisWarpsPerMultiprocessor = 64;
constexpr ptrdiff_t kMostWavesInFlight = 12;  // For each of the callers' streams.

class GpuExecutor final : public Executor {
 public:
  GpuExecutor(const std::shared_ptr<const Device>& device, const ContextOptions& options, const ThreadPool& threads)
      : Executor({.backend = Backend::kCuda,
                  .name = device->name(),
                  .device = device->ordinal(),
                  .own_memory = Memory::kDevice,
                  .wave_samples = kWaveSamplesPerMultiprocessor * device->multiprocessors(),
                  .plan = {.for_warps = true,
                           .parallel_slices = kSynthesisWarpsPerMultiprocessor * device->multiprocessors()}},
                 std::make_shared<Pools>(std::make_unique<gpu::DeviceMemory>(device, options), options.device_budget,
                                         options.host_budget)),
        device_(device),
        threads_(threads),
        kernels_(*device),
        queues_(*device) {}

  Status Load() {
    const Device::Scope scope(*device_);
    J2K_TRY(scope.status());
    J2K_TRY(kernels_.Load());
    return queues_.Create();
  }

  Result<SharedAllocation> Acquire(const MemoryRequest& request) override {
    const std::scoped_lock lock(mutex_);
    return AcquireOrWait(request);
  }

  [[nodiscard]] Result<uint64_t> TagOf(Stream stream) const override { return device_->TagOf(stream); }

  [[nodiscard]] Result<MemoryRange> Locate(const void* address) const override { return device_->Locate(address); }

  Status Copy(void* to, const void* from, size_t size, Stream stream) override {
    return queues_.Copy(to, from, size, stream);
  }

  Status WaitForDevice() override {
    const Device::Scope scope(*device_);
    J2K_TRY(scope.status());
    return device_->driver().Check(device_->waiter().ForAllStreams(), "waiting for the device");
  }

  Result<PixelProgram> Compile(std::string_view source) override {
    const Device::Scope scope(*device_);
    J2K_TRY(scope.status());
    return kernels_.programs().Compile(source);
  }

  // Waves start one at a time, so all working memory belongs to waves in flight, and waiting for those frees it.
  Result<std::shared_ptr<RunningWave>> Start(Wave& wave, const BatchOptions& options) override {
    J2K_ASSIGN(const uint64_t tag, TagOf(options.stream));
    const std::unique_lock lock = AwaitTurn(tag);
    const Device::Scope scope(*device_);
    J2K_TRY(scope.status());
    J2K_ASSIGN(gpu::WaveMemory memory, MakeRoom(wave.layout().arena_bytes, GpuWave::PinnedBytes(wave.layout())));
    const auto running = std::make_shared<GpuWave>(*device_, queues_, threads_, std::move(memory), options, tag);
    J2K_TRY(running->Launch(wave, kernels_));
    in_flight_.push_back({running, tag});
    return std::shared_ptr<RunningWave>(running);
  }

  Status Start(const std::shared_ptr<EncodeWave>& wave, const BatchOptions& options) override {
    J2K_ASSIGN(const uint64_t tag, TagOf(options.stream));
    const std::unique_lock lock = AwaitTurn(tag);
    J2K_ASSIGN(gpu::WaveMemory memory,
               MakeRoom(wave->layout().arena_bytes, wave->layout().mirrored_bytes() + wave->layout().source_bytes));
    // A wave asks for its output's memory later, when it cannot wait for others. So room is kept for that now.
    const size_t output = wave->layout().coefficients.count;
    while (!in_flight_.empty() &&
           std::min(pools().Spare(Memory::kDevice), pools().Spare(Memory::kPinned)) < output * (in_flight_.size() + 1))
      WaitForOldest();
    wave->costs().Count(*memory.arena);
    wave->costs().Count(*memory.pinned);
    wave->Begin(gpu::MakeEncodeQueue(*wave, std::move(memory), *device_, kernels_, queues_, pools(), options, tag));
    in_flight_.push_back({wave, tag});
    return {};
  }

 private:
  struct Flight {
    std::shared_ptr<RunningWave> wave;
    uint64_t caller;
  };

  // A caller with too many waves in flight waits for its own, and without the lock, since its stream may be held up.
  std::unique_lock<std::mutex> AwaitTurn(uint64_t caller) {
    for (;;) {
      std::unique_lock lock(mutex_);
      std::erase_if(in_flight_, [](const Flight& flight) { return flight.wave->finished(); });
      if (std::ranges::count(in_flight_, caller, &Flight::caller) < kMostWavesInFlight) return lock;
      const std::shared_ptr<RunningWave> oldest = std::ranges::find(in_flight_, caller, &Flight::caller)->wave;
      lock.unlock();
      oldest->Wait();
    }
  }

  Result<gpu::WaveMemory> MakeRoom(size_t arena_bytes, size_t pinned_bytes) {
    gpu::WaveMemory memory;
    J2K_ASSIGN(memory.arena, AcquireOrWait({Memory::kDevice, arena_bytes, 0, /*working=*/true}));
    J2K_ASSIGN(memory.pinned, AcquireOrWait({Memory::kPinned, pinned_bytes, 0, /*working=*/true}));
    return memory;
  }

  void WaitForOldest() {
    in_flight_.front().wave->Wait();
    in_flight_.pop_front();
  }

  Result<SharedAllocation> AcquireOrWait(const MemoryRequest& request) {
    for (;;) {
      Result<SharedAllocation> allocation = pools().Acquire(request);
      const bool could_fit =
          allocation.status().code() == StatusCode::kOutOfMemory && request.size <= pools().BudgetOf(request.memory);
      if (!could_fit || in_flight_.empty()) return allocation;
      WaitForOldest();
    }
  }

  std::shared_ptr<const Device> device_;
  const ThreadPool& threads_;
  gpu::KernelSet kernels_;
  gpu::Queues queues_;
  std::mutex mutex_;
  std::deque<Flight> in_flight_;  // Oldest first.
};

}  // namespace

Result<std::unique_ptr<Executor>> MakeGpuExecutor(int ordinal, const ContextOptions& options,
                                                  const ThreadPool& threads) {
  J2K_ASSIGN(const std::shared_ptr<const Device> device, Device::Open(ordinal));
  auto executor = std::make_unique<GpuExecutor>(device, options, threads);
  J2K_TRY(executor->Load());
  return std::unique_ptr<Executor>(std::move(executor));
}

}  // namespace j2k
