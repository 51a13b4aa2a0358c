// The decode command.
#include "tools/cli/batches.h"
#include "tools/cli/decode_job.h"
#include "tools/imageio/error.h"

namespace j2k::cli {
namespace {

// Rough samples per second on one core. They only decide whether a GPU is worth starting.
constexpr double kCpuClassicDecodeRate = 30e6;
constexpr double kCpuHtDecodeRate = 400e6;

bool CpuTakesLongerThan(double seconds, const DecodeCommand& command, std::vector<Task>& tasks) {
  for (Task& task : tasks) {
    try {
      const Image image = Open(task.input, command.common.context.limits);
      const PictureInfo picture = imageio::ValueOf(Describe(image, command.decode, Layout::kPlanar));
      const double rate = image.info().coder == Coder::kHt ? kCpuHtDecodeRate : kCpuClassicDecodeRate;
      seconds -= static_cast<double>(imageio::SampleCount(picture)) / rate;
    } catch (const imageio::Error&) {
      continue;  // It is reported in its turn.
    }
    if (seconds < 0) return true;
  }
  return false;
}

std::string PictureFormat(const std::string& extension) {
  const std::optional<imageio::Format> format = imageio::FormatOfExtension(extension);
  return format ? imageio::Name(*format) : "";
}

}  // namespace

ExitStatus Run(const DecodeCommand& command) {
  imageio::RemoveUnfinishedFilesOnSignals();
  const ConversionOptions& options = command.common;
  Timings timings;
  Tasks tasks(
      options,
      {.is_input = IsJpeg2000, .output_format = PictureFormat, .output_extensions = imageio::KnownExtensions()});
  if (command.pixels.format && imageio::FormatOfExtension(tasks.extension()) != imageio::Format::kRaw)
    throw UsageError("--pixel-format is for raw files, such as .raw or .yuv");
  if (tasks.to_standard_output() && imageio::FormatOfExtension(tasks.extension()) == imageio::Format::kPgx)
    throw UsageError("PGX has a file for each channel, so it cannot go to standard output");
  const Context context =
      StartExecutor(options.context, [&](double seconds) { return CpuTakesLongerThan(seconds, command, tasks.all()); });
  timings.ExecutorStarted();

  Console console(tasks.all().size(), Console::Progress::kOnTerminal);
  const DecodeSetting setting{.command = command,
                              .tasks = tasks,
                              .console = console,
                              .format = *imageio::FormatOfExtension(tasks.extension()),
                              .piece_bytes = BatchBytes(options.context)};
  Batches<DecodeJob>(setting, tasks.all()).Run(context, timings);
  const ExitStatus status = console.Finish("decoded", tasks.ignored());
  if (options.timings) timings.Print(context, tasks.report_stream());
  return status;
}

}  // namespace j2k::cli
