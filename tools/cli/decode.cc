// The decode command.
#include <cmath>

#include "tools/cli/batches.h"
#include "tools/cli/decode_job.h"
#include "tools/imageio/error.h"

namespace j2k::cli {
namespace {

// Rough samples per second on one core. They only decide whether a GPU is worth starting.
constexpr double kCpuClassicDecodeRate = 30e6;
constexpr double kCpuHtDecodeRate = 400e6;

double CpuSeconds(const DecodeCommand& command, const Tasks& tasks, const OpenedInput& input) {
  const FrameSpan frames = ChooseFrames(command, tasks, input);
  const Image image =
      input.container ? imageio::ValueOf(input.container->ImageOf(command.level, frames.first)) : input.image.value();
  DecodeOptions options = command.decode;
  if (const auto& region = command.region) {
    const double factor = input.container ? input.container->info().levels[command.level].factor : 1;
    const auto scaled = [&](uint32_t size) { return static_cast<uint32_t>(std::ceil(size / factor)); };
    options.padded_region = {.width = scaled(region->width), .height = scaled(region->height)};
  }
  const PictureInfo picture = imageio::ValueOf(Describe(image, options, Layout::kPlanar));
  const double rate = image.info().coder == Coder::kHt ? kCpuHtDecodeRate : kCpuClassicDecodeRate;
  return static_cast<double>(frames.end - frames.first) * static_cast<double>(imageio::SampleCount(picture)) / rate;
}

bool CpuTakesLongerThan(double seconds, const DecodeCommand& command, Tasks& tasks) {
  for (Task& task : tasks.all()) {
    try {
      seconds -= CpuSeconds(command, tasks, OpenAny(task.input, command.common.limits));
    } catch (const imageio::Error&) {
      continue;  // It is reported in its turn.
    }
    if (seconds < 0) return true;
  }
  return false;
}

// Only a container pads a region, so for a plain file a corner below 0 is wrong whatever the file holds.
void CheckRegionSuitsInputs(const DecodeCommand& command, Tasks& tasks) {
  if (!command.region || (command.region->x >= 0 && command.region->y >= 0)) return;
  for (Task& task : tasks.all()) {
    try {
      if (!OpenAny(task.input, command.common.limits).is_plain()) continue;
    } catch (const imageio::Error&) {
      continue;  // It is reported in its turn.
    }
    throw UsageError("--region: X and Y cannot be negative for a plain JPEG 2000 file, such as " +
                     task.input.path.string());
  }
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
  Tasks tasks(options, {.is_input = IsDecodable,
                        .output_format = PictureFormat,
                        .output_extensions = imageio::KnownExtensions(),
                        .is_one_input = IsDicomFolder});
  if (command.pixels.format && imageio::FormatOfExtension(tasks.extension()) != imageio::Format::kRaw)
    throw UsageError("--pixel-format is for raw files, such as .raw or .yuv");
  if (tasks.to_standard_output() && imageio::FormatOfExtension(tasks.extension()) == imageio::Format::kPgx)
    throw UsageError("PGX has a file for each channel, so it cannot go to standard output");
  CheckRegionSuitsInputs(command, tasks);
  const Context context =
      StartExecutor(options.context, [&](double seconds) { return CpuTakesLongerThan(seconds, command, tasks); });
  timings.ExecutorStarted();

  Console console(tasks.all().size(), Console::Progress::kOnTerminal);
  const DecodeSetting setting{.command = command,
                              .context = context,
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
