// The encode command.
#include <iostream>

#include "tools/cli/batches.h"
#include "tools/cli/encode_job.h"
#include "tools/imageio/error.h"

namespace j2k::cli {
namespace {

// Rough samples per second on one core. They only decide whether a GPU is worth starting.
constexpr double kCpuRate = 300e6;
constexpr double kCpuRateToSize = 80e6;
constexpr double kCpuClassicRate = 20e6;

bool CpuTakesLongerThan(double seconds, const EncodeCommand& command, std::vector<Task>& tasks) {
  double rate = command.encode.bytes || command.encode.bits_per_pixel ? kCpuRateToSize : kCpuRate;
  if (command.encode.coder == Coder::kClassic) rate = kCpuClassicRate;
  for (Task& task : tasks) {
    try {
      PictureFile file(task.input, command.raw);
      seconds -= static_cast<double>(imageio::SampleCount(file.reader().header().picture)) / rate;
    } catch (const imageio::Error&) {
      continue;  // It is reported in its turn.
    }
    if (seconds < 0) return true;
  }
  return false;
}

std::vector<uint8_t> ReadProfile(const std::string& path) {
  std::vector<uint8_t> profile = imageio::ReadBytes(path);
  // ICC.1 7.2.9: the signature in a profile's header.
  if (profile.size() < 128 || std::string(&profile[36], &profile[40]) != "acsp") {
    throw imageio::Error(path + " is not an ICC profile");
  }
  return profile;
}

// Tries the options on a single pixel, so that those that no picture could have are wrong usage, told once.
void CheckPossible(EncodeOptions options) {
  if (options.bytes || options.bits_per_pixel) {
    options.bytes = UINT32_MAX;
    options.bits_per_pixel.reset();
  }
  const bool cinema = options.preset == Preset::kDci2k || options.preset == Preset::kDci4k;
  const std::vector<ChannelInfo> channels(cinema ? 3 : 1, {.width = 1, .height = 1, .depth = cinema ? 12U : 8U});
  uint16_t pixel[3] = {};
  const Context context = imageio::ValueOf(Context::Create({.backend = Backend::kCpu, .threads = 1}));
  const Result<EncodedImage> trial = context.Encode({.picture = {.width = 1, .height = 1, .channels = channels},
                                                     .input = {.memory = Memory::kHost,
                                                               .type = SampleType::kU16,
                                                               .planes = {{.data = pixel, .width = 1, .height = 1}}},
                                                     .options = std::move(options)});
  if (trial.status().code() == StatusCode::kInvalidArgument) throw UsageError(trial.status().message());
}

EncodeOptions OptionsFor(const EncodeCommand& command, const std::string& extension) {
  EncodeOptions options = command.encode;
  if (!command.coder && options.preset == Preset::kNone && EncodedFormatName(extension) == "JP2")
    options.coder = Coder::kClassic;
  options.format = EncodedFormat(extension, *options.coder);
  if (options.format == FileFormat::kCodestream && !(command.icc_file.empty() && command.xml_files.empty())) {
    throw UsageError("a bare codestream has no place for --icc or --xml; .jph and .jp2 have");
  }
  if (options.format != FileFormat::kCodestream && command.pixels.coded_ycbcr)
    throw UsageError("--coded-ycbcr needs a bare codestream, such as .j2c; boxes can name only sYCC");
  CheckPossible(options);
  if (!command.icc_file.empty()) options.icc_profile = ReadProfile(command.icc_file);
  for (const std::string& path : command.xml_files) {
    const std::vector<uint8_t> xml = imageio::ReadBytes(path);
    options.xml.emplace_back(xml.begin(), xml.end());
  }
  return options;
}

}  // namespace

ExitStatus Run(const EncodeCommand& command) {
  imageio::RemoveUnfinishedFilesOnSignals();
  const ConversionOptions& common = command.common;
  Timings timings;
  Tasks tasks(common, {.is_input = command.raw ? HasRawName : IsPicture,
                       .output_format = EncodedFormatName,
                       .output_extensions = kEncodedExtensions});
  const EncodeOptions options = OptionsFor(command, tasks.extension());
  const Context context =
      StartExecutor(common.context, [&](double seconds) { return CpuTakesLongerThan(seconds, command, tasks.all()); });
  timings.ExecutorStarted();

  Console console(tasks.all().size(), Console::Progress::kOnTerminal);
  const EncodeSetting setting{
      .command = command, .options = options, .tasks = tasks, .console = console, .context = context};
  Batches<EncodeJob>(setting, tasks.all()).Run(context, timings);
  const ExitStatus status = console.Finish("encoded", tasks.ignored());
  if (common.timings) timings.Print(context, tasks.report_stream());
  return status;
}

}  // namespace j2k::cli
