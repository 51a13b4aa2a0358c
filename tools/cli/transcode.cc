// The transcode command.
#include <cstring>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "tools/cli/batches.h"
#include "tools/imageio/error.h"
#include "tools/imageio/output_files.h"

namespace j2k::cli {
namespace {

namespace fs = std::filesystem;

// Rough bytes of input per second on one core. It only decides whether a GPU is worth starting.
constexpr double kCpuRate = 5e6;
constexpr uint64_t kSamplesPerStrip = uint64_t{1} << 26;

bool CpuTakesLongerThan(double seconds, const std::vector<Task>& tasks) {
  for (const Task& task : tasks) {
    std::error_code error;
    const uintmax_t size = fs::file_size(task.input.path, error);
    if (!error) seconds -= static_cast<double>(size) / kCpuRate;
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

// Outputs appear whole or not at all, so one that has the coder and is no older than its input is finished.
bool IsDone(const Task& task, const TranscodeCommand& command) {
  std::error_code error;
  if (!fs::is_regular_file(task.output, error) || fs::equivalent(task.input.path, task.output, error) ||
      fs::last_write_time(task.output, error) < fs::last_write_time(task.input.path, error)) {
    return false;
  }
  const Result<Image> image = Image::OpenFile(task.output, command.common.context.limits);
  return image.ok() && image->info().coder == command.transcode.coder;
}

bool SamePixels(const Surface& a, const Surface& b) {
  return std::ranges::equal(a.planes, b.planes, [&](const Plane& one, const Plane& other) {
    bool same = a.type == b.type && one.width == other.width && one.height == other.height;
    for (size_t y = 0; same && one.width != 0 && y < one.height; ++y) {
      same = std::memcmp(static_cast<const uint8_t*>(one.data) + y * one.pitch,
                         static_cast<const uint8_t*>(other.data) + y * other.pitch, one.width * SizeOf(a.type)) == 0;
    }
    return same;
  });
}

// Strip by strip, so that a picture of any size fits.
void Verify(const Context& context, std::span<const uint8_t> source, std::span<const uint8_t> result,
            const Limits& limits) {
  const Image images[] = {imageio::ValueOf(Image::Open(source, limits)), imageio::ValueOf(Image::Open(result, limits))};
  const ImageInfo& info = images[0].info();
  const uint64_t rows = std::max<uint64_t>(kSamplesPerStrip / (uint64_t{info.width} * info.components.size()), 1);
  for (uint64_t y = 0; y < info.height; y += rows) {
    const Region strip{0, static_cast<uint32_t>(y), info.width, static_cast<uint32_t>(std::min(rows, info.height - y))};
    DecodeRequest requests[2];
    for (size_t i = 0; i < 2; ++i) {
      requests[i] = {.image = images[i],
                     .options = {.region = strip, .raw_components = true},
                     .output = {.memory = Memory::kHost, .layout = Layout::kPlanar}};
    }
    DecodeTicket ticket = imageio::ValueOf(context.Submit(requests));
    const std::span<const DecodedImage> decoded = ticket.Wait();
    for (const DecodedImage& image : decoded) imageio::Check(image.status);
    if (!SamePixels(decoded[0].surface, decoded[1].surface))
      throw imageio::Error("the transcoded file has other pixels, and is not kept");
  }
}

// One file, as a job for Batches.
class TranscodeJob {
 public:
  struct Setting {
    const TranscodeCommand& command;
    const TranscodeOptions& options;  // The command's, with the format.
    const Tasks& tasks;
    Console& console;
    const Context& context;
  };
  using Outcome = TranscodedImage;

  TranscodeJob(const Setting& setting, Task& task) : setting_(setting), task_(task), file_(task.input) {
    setting.tasks.Claim(task.output);
    Prefetch(task.input);
  }

  [[nodiscard]] static size_t pieces() { return 1; }
  [[nodiscard]] static bool ended() { return false; }
  [[nodiscard]] uint64_t bytes_per_piece() const { return file_.bytes().size(); }
  [[nodiscard]] TranscodeRequest Request(size_t /*piece*/) const { return {file_.bytes(), setting_.options}; }

  void Deliver(size_t /*piece*/, const TranscodedImage& result) {
    Console& console = setting_.console;
    try {
      Write(result);
      for (const std::string& warning : result.warnings) console.Warn(task_.input.path, warning);
      if (result.merged_layers != 0)
        console.Warn(task_.input.path,
                     absl::StrCat("its ", result.merged_layers, " quality layers are merged into one"));
    } catch (const std::exception& error) {
      console.Fail(task_.input.path, Explain(error));
    }
    console.Advance(1);
  }

 private:
  void Write(const TranscodedImage& result) const {
    const ConversionOptions& common = setting_.command.common;
    imageio::Check(result.status);
    const std::span<const uint8_t> bytes(result.bytes.data(), result.bytes.size());
    if (setting_.command.verify) Verify(setting_.context, file_.bytes(), bytes, common.context.limits);
    imageio::OutputFiles files({task_.output}, common.force);
    files.Append(0, bytes);
    files.Commit();
  }

  const Setting& setting_;
  const Task& task_;
  InputBytes file_;
};

}  // namespace

ExitStatus Run(const TranscodeCommand& command) {
  imageio::RemoveUnfinishedFilesOnSignals();
  const ConversionOptions& common = command.common;
  TranscodeOptions options = command.transcode;
  Timings timings;
  Tasks tasks(common, {.is_input = IsJpeg2000,
                       .output_format = EncodedFormatName,
                       .output_extensions = kEncodedExtensions,
                       .rename = [&](fs::path name) { return Rename(std::move(name), options.coder); }});
  if (!tasks.extension().empty()) options.format = EncodedFormat(tasks.extension(), options.coder);
  const size_t done = std::erase_if(
      tasks.all(), [&](const Task& task) { return tasks.into_folder() && !common.force && IsDone(task, command); });
  const Context context =
      StartExecutor(common.context, [&](double seconds) { return CpuTakesLongerThan(seconds, tasks.all()); });
  timings.ExecutorStarted();

  Console console(tasks.all().size(), Console::Progress::kOnTerminal);
  const TranscodeJob::Setting setting{command, options, tasks, console, context};
  Batches<TranscodeJob>(setting, tasks.all()).Run(context, timings);
  const ExitStatus status = console.Finish("transcoded", tasks.ignored(), done);
  if (common.timings) timings.Print(context, std::cout);
  return status;
}

}  // namespace j2k::cli
