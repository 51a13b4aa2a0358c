#include "tools/cli/transcode_job.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "tools/imageio/error.h"

namespace j2k::cli {
namespace {

// A sink cannot throw through the library, so what `work` throws is kept in `failure`.
Status Guarded(const auto& work, std::string& failure) {
  try {
    work();
    return {};
  } catch (const std::exception& error) {
    failure = Explain(error);
    return {StatusCode::kIoError, failure};
  }
}

bool SamePictures(Verifier& verifier, const Container& one, const Container& other) {
  const ContainerInfo& info = one.info();
  if (info.levels.size() != other.info().levels.size() || info.frames != other.info().frames) return false;
  for (uint32_t level = 0; level < info.levels.size(); ++level) {
    for (uint64_t frame = 0; frame < info.frames; ++frame) {
      if (!verifier.SameSamples(imageio::ValueOf(one.ImageOf(level, frame)),
                                imageio::ValueOf(other.ImageOf(level, frame))))
        return false;
    }
  }
  return true;
}

}  // namespace

std::optional<ContainerFormat> ContainerOfExtension(const std::string& extension) {
  const std::string name = absl::AsciiStrToLower(extension.substr(extension.starts_with('.') ? 1 : 0));
  if (name == "svs" || name == "tif" || name == "tiff") return ContainerFormat::kTiff;
  if (name == "dcm") return ContainerFormat::kDicom;
  return std::nullopt;
}

TranscodeJob::TranscodeJob(const TranscodeSetting& setting, Task& task)
    : setting_(setting),
      task_(task),
      output_(setting.tasks, task, setting.recipe),
      input_(OpenAlone(task.input, setting.command.common.limits)) {
  CheckKind();
  output_.Claim();
  if (input_.is_plain()) Prefetch(task.input);
}

void TranscodeJob::CheckKind() const {
  const std::string& extension = setting_.tasks.extension();
  if (!input_.container) {
    if (ContainerOfExtension(extension)) throw imageio::Error("a JPEG 2000 file cannot be transcoded to " + extension);
    if (EncodedFormatName(extension) == "JPX" && input_.image.value().info().format != FileFormat::kJpx)
      throw imageio::Error("only a JPX file can be transcoded to " + extension);
    return;
  }
  const ContainerFormat format = input_.container->info().format;
  if (format == ContainerFormat::kMxf) throw imageio::Error("MXF files are only read, and cannot be transcoded");
  if (!extension.empty() && ContainerOfExtension(extension) != format) {
    throw imageio::Error(format == ContainerFormat::kDicom
                             ? "a DICOM file stays one, so the output's extension must be .dcm"
                             : "a TIFF file stays one, so the output's extension must be .svs, .tif or .tiff");
  }
  const TranscodeOptions& options = setting_.options;
  if (options.progression || options.tlm || options.plt)
    throw imageio::Error("--progression, --tlm and --plt are not for TIFF or DICOM files");
}

void TranscodeJob::Load() {
  if (!input_.container) return;
  Deliver(0, TranscodeContainer(*input_.container));
  ended_ = true;
}

// A container's size is known only at its end, and its tables are written again, so it is compared once it is whole.
TranscodedImage TranscodeJob::TranscodeContainer(const Container& container) {
  TranscodedImage result;
  try {
    const ByteSink sink = [&](uint64_t offset, std::span<const uint8_t> bytes) {
      return Guarded([&] { output_.Draft(offset, bytes); }, failure_);
    };
    const auto made = imageio::ValueOf(container.Transcode(setting_.context, setting_.options.coder, sink));
    result.warnings = container.info().warnings;
    for (const std::string& warning : made) {
      if (std::ranges::count(result.warnings, warning) == 0) result.warnings.push_back(warning);
    }
    output_.EndDraft();
  } catch (const std::exception& error) {
    if (failure_.empty()) failure_ = Explain(error);
  }
  return result;
}

TranscodeRequest TranscodeJob::Request(size_t /*piece*/) {
  return {.options = setting_.options,
          .image = input_.image,
          .sink = [this](uint64_t file_size, uint64_t offset, std::span<const uint8_t> bytes) {
            return Guarded([&] { output_.Take(file_size, offset, bytes); }, failure_);
          }};
}

void TranscodeJob::Deliver(size_t /*piece*/, const TranscodedImage& result) {
  try {
    Finish(result);
  } catch (const std::exception& error) {
    setting_.console.Fail(task_.input.path, Explain(error));
  }
  output_.Close();
  setting_.console.Advance(1);
}

void TranscodeJob::Finish(const TranscodedImage& result) {
  if (!failure_.empty()) throw imageio::Error(failure_);
  imageio::Check(result.status);
  if (setting_.command.verify && !SamePixels(output_.Reader())) {
    throw imageio::Error(output_.is_new() ? "the transcoded file has other pixels, and is not kept"
                                          : task_.output.string() + " has other pixels");
  }
  Console& console = setting_.console;
  if (!output_.Commit(console)) return;
  for (const std::string& warning : result.warnings) console.Warn(task_.input.path, warning);
  if (result.merged_layers != 0) {
    console.Warn(task_.input.path, absl::StrCat("its ", result.merged_layers, " quality layers are merged into one"));
  }
}

// What is decoded is the file as it has been written.
bool TranscodeJob::SamePixels(const std::shared_ptr<RangeReader>& written) const {
  const ContainerLimits& limits = setting_.command.common.limits;
  if (input_.container)
    return SamePictures(setting_.verifier, *input_.container, imageio::ValueOf(Container::Open(written, limits)));
  return setting_.verifier.SameSamples(input_.image.value(), imageio::ValueOf(Image::Open(written, limits.codestream)));
}

}  // namespace j2k::cli
