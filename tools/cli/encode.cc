// The encode command.
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "tools/cli/batches.h"
#include "tools/cli/encode_job.h"
#include "tools/imageio/error.h"

namespace j2k::cli {
namespace {

// Rough samples per second on one core. They only decide whether a GPU is worth starting.
constexpr double kCpuRate = 300e6;
constexpr double kCpuRateToSize = 80e6;
constexpr double kCpuClassicRate = 20e6;

// It stands in for the rate of --ratio while options are checked, since that rate depends on the picture.
constexpr double kAnyBitsPerPixel = 1e6;

bool CpuTakesLongerThan(double seconds, const EncodeCommand& command, Coder coder, std::vector<Task>& tasks) {
  double rate = command.encode.bytes || command.encode.bits_per_pixel || command.ratio ? kCpuRateToSize : kCpuRate;
  if (coder == Coder::kClassic) rate = kCpuClassicRate;
  for (Task& task : tasks) {
    try {
      const std::unique_ptr<imageio::Reader> reader = OpenReader(task.input, command.raw);
      seconds -= static_cast<double>(imageio::SampleCount(reader->header().picture)) / rate;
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

FileFormat FormatNamed(const std::string& name) {
  if (name == "JPH") return FileFormat::kJph;
  if (name == "JP2") return FileFormat::kJp2;
  return name == "JPX" ? FileFormat::kJpx : FileFormat::kCodestream;
}

// Options that no picture could have are wrong usage, and are told once.
EncodeOptions OptionsFor(const EncodeCommand& command, const std::string& extension) {
  EncodeOptions options = command.encode;
  options.format = FormatNamed(EncodedFormatName(extension));
  // EncodedFormat() refuses a coder that does not suit the extension, and says which would.
  if (options.coder) options.format = EncodedFormat(extension, *options.coder);
  if (options.format == FileFormat::kCodestream && !(command.icc_file.empty() && command.xml_files.empty())) {
    throw UsageError("a bare codestream has no place for --icc or --xml; .jph and .jp2 have");
  }
  if (options.format == FileFormat::kCodestream && options.capture_density)
    throw UsageError("a bare codestream has no place for --dpi; .jph and .jp2 have");
  if (command.ratio) options.bits_per_pixel = kAnyBitsPerPixel;
  const Result<EncodeOptions> resolved = ResolveEncodeOptions(options);
  if (!resolved.ok()) throw UsageError(resolved.status().message());
  options.coder = resolved->coder;
  if (!command.icc_file.empty()) options.icc_profile = ReadProfile(command.icc_file);
  for (const std::string& path : command.xml_files) {
    const std::vector<uint8_t> xml = imageio::ReadBytes(path);
    options.xml.emplace_back(xml.begin(), xml.end());
  }
  return options;
}

// A note has little room, so this is a digest of the flags and of the files that they name.
std::string RecipeOf(const EncodeCommand& command, const EncodeOptions& options) {
  std::string all = command.flags;
  all.append(options.icc_profile.begin(), options.icc_profile.end());
  for (const std::string& xml : options.xml) absl::StrAppend(&all, " ", xml.size(), ":", xml);
  return absl::StrCat("encode ", Version(), " ", std::hash<std::string>()(all));
}

}  // namespace

ExitStatus Run(const EncodeCommand& command) {
  imageio::RemoveUnfinishedFilesOnSignals();
  const ConversionOptions& common = command.common;
  Timings timings;
  Tasks tasks(common, {.is_input = command.raw ? HasRawName : IsPicture,
                       .output_format = EncodedFormatName,
                       .output_extensions = kEncodedExtensions});
  tasks.AddInputFile(command.icc_file);
  for (const std::string& path : command.xml_files) tasks.AddInputFile(path);
  const EncodeOptions options = OptionsFor(command, tasks.extension());
  const std::string recipe = RecipeOf(command, options);
  const size_t done = command.verify ? 0 : DropFinishedTasks(tasks, recipe);
  const uint64_t budget = common.context.host_budget != 0 ? common.context.host_budget : DefaultHostBudget();
  ContextOptions context_options = common.context;
  context_options.host_budget = budget - ReadingShare(budget);
  const Context context = StartExecutor(context_options, [&](double seconds) {
    return CpuTakesLongerThan(seconds, command, *options.coder, tasks.all());
  });
  timings.ExecutorStarted();

  Console console(tasks.all().size(), Console::Progress::kOnTerminal, done);
  Verifier verifier(context, BatchBytes(common.context), kBatchesAlive * ThreadCount(common.context));
  const EncodeSetting setting{.command = command,
                              .options = options,
                              .tasks = tasks,
                              .console = console,
                              .verifier = verifier,
                              .recipe = recipe,
                              .budget = budget,
                              .whole_bytes = BatchBytes(common.context)};
  Batches<EncodeJob>(setting, tasks.all()).Run(context, timings);
  const ExitStatus status = console.Finish("encoded", tasks.ignored());
  if (common.timings) timings.Print(context, tasks.report_stream());
  return status;
}

}  // namespace j2k::cli
