#include "src/gpu/gpu_executor.h"

#include <cstdlib>
#include <string_view>

#include "cuda/policy.h"
#include "src/gpu/device_memory.h"
#include "src/gpu/gpu_queue.h"

namespace j2k {
namespace {

using gpu::Device;

Result<TemplateRoute> ChosenRoute() {
  const char* text = std::getenv("J2K_ROUTE");
  const std::string_view word = text != nullptr ? text : "";
  if (word.empty()) return TemplateRoute::kFastest;
  if (word == "planned") return TemplateRoute::kPlanned;
  if (word == "host") return TemplateRoute::kHost;
  if (word == "device") return TemplateRoute::kDevice;
  return InvalidArgument("J2K_ROUTE is \"", text, "\", and not planned, host or device");
}

class GpuExecutor final : public Executor {
 public:
  GpuExecutor(const std::shared_ptr<const Device>& device, const ContextOptions& options, const ThreadPool& threads,
              TemplateRoute route)
      : Executor({.backend = Backend::kCuda,
                  .name = device->name(),
                  .device = device->ordinal(),
                  .own_memory = Memory::kDevice,
                  .wave_samples = kernels::WavePolicy::kSamples * device->multiprocessors(),
                  .brief_wave_samples = kernels::WavePolicy::kBriefSamples * device->multiprocessors(),
                  .plan = {.for_warps = true,
                           .parallel_slices = kernels::WaveletPolicy::kWarps * device->multiprocessors(),
                           .least_pairs = kernels::WaveletPolicy::kLeastPairs,
                           .most_pairs = kernels::WaveletPolicy::kMostPairs,
                           .route = route}},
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

  [[nodiscard]] Result<uint64_t> TagOf(Stream stream) const override { return device_->TagOf(stream); }

  [[nodiscard]] Result<MemoryRange> Locate(const void* address) const override { return device_->Locate(address); }

  Status Copy(void* to, const void* from, size_t size, Stream stream) override {
    return queues_.Copy(to, from, size, stream);
  }

  Status Fetch(void* to, const void* from, size_t size) override {
    return queues_.Copy(to, from, size, queues_.last_steps());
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

  Result<std::unique_ptr<WaveQueue>> MakeQueue(const WaveLayout& layout, const Caller& caller, Costs& costs) override {
    return gpu::MakeGpuQueue(layout, {*device_, kernels_, queues_, pools(), threads_}, caller, costs);
  }

 private:
  std::shared_ptr<const Device> device_;
  const ThreadPool& threads_;
  gpu::KernelSet kernels_;
  gpu::Queues queues_;
};

}  // namespace

Result<std::unique_ptr<Executor>> MakeGpuExecutor(int ordinal, const ContextOptions& options,
                                                  const ThreadPool& threads) {
  J2K_ASSIGN(const std::shared_ptr<const Device> device, Device::Open(ordinal));
  J2K_ASSIGN(const TemplateRoute route, ChosenRoute());
  auto executor = std::make_unique<GpuExecutor>(device, options, threads, route);
  J2K_TRY(executor->Load());
  return std::unique_ptr<Executor>(std::move(executor));
}

}  // namespace j2k
