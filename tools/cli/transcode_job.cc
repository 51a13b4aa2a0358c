#include "tools/cli/transcode_job.h"

#include "absl/strings/str_cat.h"
#include "tools/imageio/error.h"

namespace j2k::cli {

TranscodeJob::TranscodeJob(const TranscodeSetting& setting, Task& task)
    : setting_(setting),
      task_(task),
      origin_(OriginOf(task.input.path, setting.options)),
      image_(Open(task.input, setting.command.common.context.limits)) {
  if (setting.resumes && IdentityOf(task.output)) {
    setting.tasks.CheckNotInput(task.output);
    earlier_.emplace(task.output, task.input.path);
  } else {
    setting.tasks.Claim(task.output);
  }
  Prefetch(task.input);
}

TranscodeRequest TranscodeJob::Request(size_t /*piece*/) {
  return {.options = setting_.options,
          .image = image_,
          .sink = [this](uint64_t file_size, uint64_t offset, std::span<const uint8_t> bytes) {
            return Take(file_size, offset, bytes);
          }};
}

void TranscodeJob::Deliver(size_t /*piece*/, const TranscodedImage& result) {
  try {
    Finish(result);
  } catch (const std::exception& error) {
    setting_.console.Fail(task_.input.path, Explain(error));
  }
  files_.reset();
  earlier_.reset();
  setting_.console.Advance(1);
}

Status TranscodeJob::Take(uint64_t file_size, uint64_t offset, std::span<const uint8_t> bytes) {
  try {
    if (earlier_) earlier_->Compare(file_size, offset, bytes);
    if (earlier_ && earlier_->size() == file_size) return {};
    if (!files_) files_.emplace(std::vector{task_.output}, setting_.command.common.force || earlier_.has_value());
    files_->WriteAt(0, offset, bytes);
    return {};
  } catch (const std::exception& error) {
    failure_ = Explain(error);
    return {StatusCode::kIoError, failure_};
  }
}

void TranscodeJob::Finish(const TranscodedImage& result) {
  if (!failure_.empty()) throw imageio::Error(failure_);
  imageio::Check(result.status);
  const imageio::FileHandle output = imageio::Duplicate(files_ ? files_->Descriptor(0) : earlier_.value().descriptor());
  if (setting_.command.verify) Verify(output.get());
  if (files_) files_->Commit();
  NoteOrigin(output.get(), origin_);

  Console& console = setting_.console;
  if (!files_) return console.Skip();
  if (earlier_) console.Warn(task_.input.path, task_.output.string() + " was cut short, and has been written again");
  for (const std::string& warning : result.warnings) console.Warn(task_.input.path, warning);
  if (result.merged_layers != 0) {
    console.Warn(task_.input.path, absl::StrCat("its ", result.merged_layers, " quality layers are merged into one"));
  }
}

// What is decoded is the file as it has been written.
void TranscodeJob::Verify(int output) {
  const Limits& limits = setting_.command.common.context.limits;
  const Image written = imageio::ValueOf(Image::Open(imageio::RangesOf(imageio::Duplicate(output)), limits));
  if (setting_.verifier.SameSamples(image_, written)) return;
  throw imageio::Error(files_ ? "the transcoded file has other pixels, and is not kept"
                              : task_.output.string() + " has other pixels");
}

}  // namespace j2k::cli
