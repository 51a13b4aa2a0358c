#include "tools/cli/executor.h"

#include <algorithm>
#include <iomanip>

#include "src/fields/words.h"
#include "tools/cli/commands.h"
#include "tools/imageio/error.h"

namespace j2k::cli {
namespace {

// Loading the driver, creating a CUDA context and loading the kernels.
constexpr double kGpuStartSeconds = 0.4;

}  // namespace

uint32_t ThreadCount(const ContextOptions& options) {
  return options.threads != 0 ? options.threads : DefaultThreads();
}

Context StartExecutor(ContextOptions options, const CostTest& takes_longer_than) {
  if (options.device) {
    if (options.backend == Backend::kCpu) throw UsageError("--device names a GPU, which --backend cpu rules out");
    options.backend = Backend::kCuda;
  }
  const uint32_t cores = std::min(ThreadCount(options), DefaultThreads());
  if (options.backend == Backend::kAuto && !takes_longer_than(kGpuStartSeconds * cores)) {
    options.backend = Backend::kCpu;
  }
  return imageio::ValueOf(Context::Create(options));
}

void Timings::ExecutorStarted() { start_up_ = Elapsed(); }

void Timings::Add(const BatchReport& report) {
  ++batches_;
  for (const StageTime& time : report.timings) stages_[time.stage] += time.milliseconds;
  for (const auto count : {&BatchReport::waves, &BatchReport::launches, &BatchReport::blocks,
                           &BatchReport::bytes_uploaded, &BatchReport::bytes_read_back}) {
    counts_.*count += report.*count;
  }
}

void Timings::Print(const Context& context, std::ostream& out) const {
  const auto line = [&](const char* name, auto value, const char* unit = "") {
    out << std::left << std::setw(20) << name << std::right << std::setw(12) << value << unit << '\n';
  };
  out << "executor: " << NameIn(kBackends, context.backend()) << " (" << context.device_name() << ")\n";
  out << std::fixed << std::setprecision(2);
  line("start-up", start_up_, " ms");
  for (const auto& [stage, milliseconds] : stages_) line(Name(stage), milliseconds, " ms");
  line("total", Elapsed(), " ms");
  line("batches", batches_);
  line("waves", counts_.waves);
  line("launches", counts_.launches);
  line("code-blocks", counts_.blocks);
  line("uploaded", counts_.bytes_uploaded, " bytes");
  line("read back", counts_.bytes_read_back, " bytes");
  const MemoryUsage memory = context.memory_usage();
  line("peak device memory", memory.device.peak, " bytes");
  line("peak pinned memory", memory.pinned.peak, " bytes");
  line("peak host memory", memory.host.peak, " bytes");
}

double Timings::Elapsed() const {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start_).count();
}

}  // namespace j2k::cli
