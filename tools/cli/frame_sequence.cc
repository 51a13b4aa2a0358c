#include "tools/cli/frame_sequence.h"

#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "tools/imageio/error.h"

namespace j2k::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kFrameDigits = 6;

// Where a name such as f%04d.png takes the frame's number.
struct NumberField {
  size_t start = 0;
  size_t length = 0;
  size_t digits = 0;
};

std::optional<NumberField> FindNumberField(std::string_view name) {
  for (size_t at = name.find('%'); at != std::string_view::npos; at = name.find('%', at + 1)) {
    const std::string_view rest = name.substr(at + 1);
    if (rest.starts_with('d')) return NumberField{.start = at, .length = 2};
    if (rest.size() >= 3 && rest[0] == '0' && rest[1] >= '1' && rest[1] <= '9' && rest[2] == 'd')
      return NumberField{.start = at, .length = 4, .digits = static_cast<size_t>(rest[1] - '0')};
  }
  return std::nullopt;
}

std::optional<NumberField> NumberFieldOf(const DecodeCommand& command, const Tasks& tasks) {
  return tasks.into_folder() ? std::nullopt : FindNumberField(fs::path(command.common.output).filename().string());
}

// Readers of these formats know where each picture ends. A TIFF's offsets count from the start of its file.
bool JoinsFrames(const DecodeCommand& command, const Tasks& tasks) {
  const auto format = imageio::FormatOfExtension(tasks.extension());
  if (tasks.to_standard_output()) return format != imageio::Format::kTiff;
  return format == imageio::Format::kRaw && !NumberFieldOf(command, tasks);
}

// The slices of a series may differ in depth, and yet have the same type.
bool SameRawLayout(const PictureInfo& a, const PictureInfo& b) {
  return std::ranges::equal(a.channels, b.channels, [](const ChannelInfo& one, const ChannelInfo& other) {
    return one.width == other.width && one.height == other.height &&
           imageio::BytesFor(one.depth) == imageio::BytesFor(other.depth) && one.is_signed == other.is_signed &&
           one.is_float == other.is_float;
  });
}

void CheckAmong(const char* noun, uint64_t number, uint64_t count) {
  if (number < count) return;
  throw imageio::Error(absl::StrCat("there is no ", noun, " ", number, ": the file has ", count, ", counted from 0"));
}

}  // namespace

FrameSpan ChooseFrames(const DecodeCommand& command, const Tasks& tasks, const OpenedInput& input) {
  CheckAmong("level", command.level, input.container ? input.container->info().levels.size() : 1);
  const uint64_t count = input.frames();
  if (!command.frames) {
    const bool all = JoinsFrames(command, tasks) || tasks.into_folder() || NumberFieldOf(command, tasks);
    return {.end = all ? count : 1};
  }
  const uint64_t last = command.frames->last.value_or(count - 1);
  CheckAmong("frame", std::max(command.frames->first, last), count);
  return {command.frames->first, last + 1};
}

FrameSequence::FrameSequence(const DecodeSetting& setting, Task& task)
    : setting_(setting),
      task_(task),
      input_(OpenAny(task.input, setting.command.common.limits)),
      frames_(ChooseFrames(setting.command, setting.tasks, input_)),
      next_frame_(frames_.first) {
  const DecodeCommand& command = setting.command;
  const bool several = frames_.end - frames_.first > 1;
  joined_ = several && JoinsFrames(command, setting.tasks);
  numbered_ = !joined_ && (several || (NumberFieldOf(command, setting.tasks) && (command.frames || !is_plain())));
  if (numbered_ && setting.tasks.to_standard_output())
    throw imageio::Error("standard output takes one TIFF; for several frames, give --format ppm, png or raw");
  if (!is_plain()) {
    for (const std::string& warning : input_.container.value().info().warnings) Warn(warning);
  }
  if (!command.frames && frames_.end < input_.frames()) {
    Warn(absl::StrCat("only the first of its ", input_.frames(),
                      " frames or codestreams is decoded; --frame picks another, and --frame all takes each"));
  }
}

FrameSequence::~FrameSequence() {
  if (failed_frame_ == UINT64_MAX) return;
  const bool several = frames_.end - frames_.first > 1;
  setting_.console.Fail(task_.input.path,
                        several ? absl::StrCat("stopped at frame ", failed_frame_, ": ", failure_) : failure_);
  setting_.console.Advance(1 - progress_);
}

std::optional<PixelDensity> FrameSequence::Density() const {
  if (!input_.container) return std::nullopt;
  const ContainerInfo& info = input_.container->info();
  if (!info.microns_per_pixel) return std::nullopt;
  const double microns = 1e6 / info.levels[setting_.command.level].factor;
  return PixelDensity{microns / info.microns_per_pixel->x, microns / info.microns_per_pixel->y};
}

DecodeRequest FrameSequence::Prepare(uint64_t frame) const {
  const DecodeCommand& command = setting_.command;
  if (!is_plain()) {
    const ReadRequest read[] = {
        {.level = command.level, .frame = frame, .region = command.region, .options = command.decode}};
    return imageio::ValueOf(imageio::ValueOf(input_.container.value().Prepare(setting_.context, read)).at(0));
  }
  DecodeRequest request{.image = input_.image, .options = command.decode};
  if (const auto& region = command.region) {
    if (region->x < 0 || region->y < 0) throw imageio::Error("the region does not lie within the image");
    request.options.region = {static_cast<uint32_t>(region->x), static_cast<uint32_t>(region->y), region->width,
                              region->height};
  }
  return request;
}

void FrameSequence::Claim(uint64_t frame, const PictureInfo& picture, size_t files) {
  if (!joined_ || frame == frames_.first) {
    for (const auto& file : imageio::FilesOf(setting_.format, OutputOf(frame), files)) setting_.tasks.ClaimOnce(file);
  }
  if (!joined_ || setting_.format != imageio::Format::kRaw) return;
  if (!first_picture_) first_picture_ = picture;
  if (!SameRawLayout(*first_picture_, picture)) {
    throw imageio::Error(
        "its size or sample type is not the first frame's, which raw samples cannot tell; -o NAME%d.raw gives each "
        "frame a "
        "file");
  }
}

fs::path FrameSequence::OutputOf(uint64_t frame) const {
  if (!numbered_) return task_.output;
  std::string name = task_.output.filename();
  std::optional<NumberField> field = NumberFieldOf(setting_.command, setting_.tasks);
  if (!field) {
    const size_t stem = task_.output.stem().string().size();
    name.insert(stem, "_");
    field = {.start = stem + 1, .digits = kFrameDigits};
  }
  std::string number = absl::StrCat(frame);
  number.insert(0, field->digits - std::min(field->digits, number.size()), '0');
  return task_.output.parent_path() / name.replace(field->start, field->length, number);
}

imageio::OutputFiles::Receiver FrameSequence::ReceiverOf(uint64_t frame) {
  if (!joined_) return nullptr;
  return [this, frame](std::span<const uint8_t> bytes) { Append(frame, bytes); };
}

void FrameSequence::Append(uint64_t frame, std::span<const uint8_t> bytes) {
  std::unique_lock lock(mutex_);
  turn_.wait(lock, [&] { return next_frame_ == frame || failed_frame_ < frame; });
  if (next_frame_ != frame) throw imageio::Error("an earlier frame has failed");
  lock.unlock();
  if (setting_.tasks.to_standard_output()) {
    if (const int number = imageio::WriteStream(STDOUT_FILENO, bytes))
      imageio::ThrowSystemError("cannot write to standard output", number);
    return;
  }
  if (!joined_file_) joined_file_.emplace(std::vector{task_.output}, setting_.command.common.force);
  joined_file_->Append(0, bytes);
}

void FrameSequence::Finish(uint64_t frame) {
  if (!joined_) return;
  if (frame + 1 == frames_.end && joined_file_) joined_file_->Commit();
  const std::lock_guard lock(mutex_);
  ++next_frame_;
  turn_.notify_all();
}

void FrameSequence::Fail(uint64_t frame, const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (frame >= failed_frame_) return;
  failed_frame_ = frame;
  failure_ = message;
  turn_.notify_all();
}

bool FrameSequence::Dropped(uint64_t frame) {
  const std::lock_guard lock(mutex_);
  return failed_frame_ <= frame;
}

void FrameSequence::Warn(const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (warned_.insert(message).second) setting_.console.Warn(task_.input.path, message);
}

void FrameSequence::Advance(double frames) {
  const double share = frames / static_cast<double>(frames_.end - frames_.first);
  const std::lock_guard lock(mutex_);
  progress_ += share;
  setting_.console.Advance(share);
}

}  // namespace j2k::cli
