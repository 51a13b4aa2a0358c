#include "src/cpu/cpu_executor.h"

#include <cstdlib>
#include <cstring>

#include "src/base/errors.h"
#include "src/cpu/cpu_queue.h"

namespace j2k {
namespace {

constexpr uint64_t kWaveSamplesPerThread = uint64_t{4} << 20;

class CpuExecutor final : public Executor {
 public:
  CpuExecutor(std::shared_ptr<Pools> pools, const ThreadPool& threads, const cpu::FastKernels* kernels)
      : Executor({.backend = Backend::kCpu,
                  .name = absl::StrCat("CPU, ", threads.threads(), threads.threads() == 1 ? " thread" : " threads"),
                  .own_memory = Memory::kHost,
                  .wave_samples = kWaveSamplesPerThread * threads.threads(),
                  .brief_wave_samples = kWaveSamplesPerThread * threads.threads(),
                  .plan = {}},
                 std::move(pools)),
        kernels_(kernels),
        threads_(threads) {}

  [[nodiscard]] Result<uint64_t> TagOf(Stream /*stream*/) const override { return uint64_t{0}; }
  [[nodiscard]] Result<MemoryRange> Locate(const void* /*address*/) const override { return MemoryRange(); }

  Status Copy(void* to, const void* from, size_t size, Stream /*stream*/) override {
    std::memcpy(to, from, size);
    return {};
  }

  Result<std::unique_ptr<WaveQueue>> MakeQueue(const WaveLayout& layout, const Caller& /*caller*/,
                                               Costs& costs) override {
    return cpu::MakeCpuQueue(layout, kernels_, pools(), threads_, costs);
  }

 private:
  const cpu::FastKernels* kernels_;  // Null for the plain code.
  const ThreadPool& threads_;
};

// Null for the plain code.
Result<const cpu::FastKernels*> ChooseKernels() {
  const std::span<const cpu::FastKernels> supported = cpu::SupportedKernels();
  const char* wanted = std::getenv("J2K_SIMD");
  if (wanted == nullptr || *wanted == '\0') return supported.empty() ? nullptr : supported.data();
  std::string names;
  for (const cpu::FastKernels& kernels : supported) {
    if (kernels.name == wanted) return &kernels;
    absl::StrAppend(&names, std::string(kernels.name), ", ");
  }
  if (std::string_view(wanted) == "none") return static_cast<const cpu::FastKernels*>(nullptr);
  return InvalidArgument("J2K_SIMD is \"", wanted, "\"; on this processor it can be: ", names, "none");
}

}  // namespace

Result<std::unique_ptr<Executor>> MakeCpuExecutor(const ContextOptions& options, const ThreadPool& threads) {
  J2K_ASSIGN(const cpu::FastKernels* kernels, ChooseKernels());
  auto pools = std::make_shared<Pools>(std::make_unique<MemorySource>(), 0, options.host_budget);
  return std::unique_ptr<Executor>(std::make_unique<CpuExecutor>(std::move(pools), threads, kernels));
}

std::unique_ptr<Executor> MakeCpuTwin(std::shared_ptr<Pools> pools, const ThreadPool& threads) {
  const Result<const cpu::FastKernels*> kernels = ChooseKernels();
  if (!kernels.ok() || *kernels == nullptr || !(*kernels)->fuses) return nullptr;
  return std::make_unique<CpuExecutor>(std::move(pools), threads, *kernels);
}

std::string CpuKernelsName() {
  const Result<const cpu::FastKernels*> kernels = ChooseKernels();
  return kernels.ok() && *kernels != nullptr ? std::string((*kernels)->name) + " kernels" : "plain code";
}

}  // namespace j2k
