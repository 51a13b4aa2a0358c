// The transcode command.
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "src/fields/container_fields.h"
#include "tools/cli/batches.h"
#include "tools/cli/transcode_job.h"
#include "tools/imageio/output_files.h"

namespace j2k::cli {
namespace {

namespace fs = std::filesystem;

// Rough bytes of input per second on one core. It only decides whether a GPU is worth starting.
constexpr double kCpuTranscodeRate = 5e6;

bool CpuTakesLongerThan(double seconds, const std::vector<Task>& tasks) {
  for (const Task& task : tasks) {
    std::error_code error;
    const uintmax_t size = fs::file_size(task.input.path, error);
    if (!error) seconds -= static_cast<double>(size) / kCpuTranscodeRate;
    if (seconds < 0) return true;
  }
  return false;
}

fs::path Rename(fs::path name, Coder coder) {
  const std::string extension = absl::AsciiStrToLower(name.extension().string());
  if (extension == ".jp2" || extension == ".jph") name.replace_extension(coder == Coder::kHt ? ".jph" : ".jp2");
  if (extension == ".jhc" && coder != Coder::kHt) name.replace_extension(".j2c");
  return name;
}

std::string OutputFormatName(const std::string& extension) {
  const std::optional<ContainerFormat> format = ContainerOfExtension(extension);
  return format ? NameIn(kContainerFormats, *format) : EncodedFormatName(extension);
}

template <class T>
std::string OptionText(const std::optional<T>& option) {
  return option ? absl::StrCat(static_cast<int>(*option)) : "-";
}

std::string RecipeOf(const TranscodeOptions& options) {
  const auto& [coder, format, progression, tlm, plt] = options;  // A new option must be added here to compile.
  return absl::StrCat("transcode ", static_cast<int>(coder), " ", OptionText(format), " ", OptionText(progression), " ",
                      OptionText(tlm), " ", OptionText(plt));
}

}  // namespace

ExitStatus Run(const TranscodeCommand& command) {
  imageio::RemoveUnfinishedFilesOnSignals();
  const ConversionOptions& common = command.common;
  TranscodeOptions options = command.transcode;
  Timings timings;
  // A container keeps its kind, so --format jph leaves a folder's containers alone.
  Tasks tasks(common, {.is_input = EncodedFormatName(common.format).empty() ? IsTranscodable : IsJpeg2000,
                       .output_format = OutputFormatName,
                       .output_extensions = TranscodedExtensions(),
                       .rename = [&](fs::path name) { return Rename(std::move(name), options.coder); }});
  if (!EncodedFormatName(tasks.extension()).empty()) options.format = EncodedFormat(tasks.extension(), options.coder);
  if (options.format == FileFormat::kJpx) options.format.reset();  // Each job checks that its input is JPX.
  const std::string recipe = RecipeOf(options);
  const size_t done = command.verify ? 0 : DropFinishedTasks(tasks, recipe);
  const Context context =
      StartExecutor(common.context, [&](double seconds) { return CpuTakesLongerThan(seconds, tasks.all()); });
  timings.ExecutorStarted();

  Console console(tasks.all().size(), Console::Progress::kOnTerminal, done);
  Verifier verifier(context, BatchBytes(common.context), kBatchesAlive * ThreadCount(common.context));
  const TranscodeSetting setting{.command = command,
                                 .options = options,
                                 .context = context,
                                 .tasks = tasks,
                                 .console = console,
                                 .verifier = verifier,
                                 .recipe = recipe};
  Batches<TranscodeJob>(setting, tasks.all()).Run(context, timings);
  const ExitStatus status = console.Finish("transcoded", tasks.ignored());
  if (common.timings) timings.Print(context, tasks.report_stream());
  return status;
}

}  // namespace j2k::cli
