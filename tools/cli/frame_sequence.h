// The frames that `decode` takes from one input, and where they go. A plain JPEG 2000 file has just one.
//
// Standard output and a raw file take frames one after another. Elsewhere, each gets a numbered file of its own.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "tools/cli/commands.h"
#include "tools/cli/console.h"
#include "tools/cli/tasks.h"
#include "tools/imageio/writer.h"

namespace j2k::cli {

// What the jobs of a command share.
struct DecodeSetting {
  const DecodeCommand& command;
  const Context& context;
  Tasks& tasks;
  Console& console;
  imageio::Format format;
  uint64_t piece_bytes;  // A picture that takes more memory than this is cut.
};

// The frames from `first` up to `end`.
struct FrameSpan {
  uint64_t first = 0;
  uint64_t end = 0;
};

// Without --frame, it gives all frames if the output can hold them, and else the first. Throws if the input lacks a
// frame or the level that the command asks for.
FrameSpan ChooseFrames(const DecodeCommand& command, const Tasks& tasks, const OpenedInput& input);

// Any thread may use a FrameSequence, but only one at a time may call Claim().
class FrameSequence {
 public:
  FrameSequence(const DecodeSetting& setting, Task& task);
  FrameSequence(const FrameSequence&) = delete;
  FrameSequence& operator=(const FrameSequence&) = delete;
  // Reports the failure of the earliest frame that has one.
  ~FrameSequence();

  [[nodiscard]] const DecodeSetting& setting() const { return setting_; }
  [[nodiscard]] const Task& task() const { return task_; }
  [[nodiscard]] FrameSpan frames() const { return frames_; }
  [[nodiscard]] bool is_plain() const { return input_.is_plain(); }
  // The pixels per metre of the level, if the container tells.
  [[nodiscard]] std::optional<PixelDensity> Density() const;

  // Gives the frame's image and options.
  [[nodiscard]] DecodeRequest Prepare(uint64_t frame) const;
  // Throws if the frame's picture may not go where it would.
  void Claim(uint64_t frame, const PictureInfo& picture, size_t files);
  [[nodiscard]] std::filesystem::path OutputOf(uint64_t frame) const;
  // It is set if the frames share an output, and then waits for those before this one.
  [[nodiscard]] imageio::OutputFiles::Receiver ReceiverOf(uint64_t frame);

  // The last frame makes a shared file appear.
  void Finish(uint64_t frame);
  // The frames before it are still written.
  void Fail(uint64_t frame, const std::string& message);
  // Whether this frame or an earlier one has failed.
  [[nodiscard]] bool Dropped(uint64_t frame);
  // Each message is shown once.
  void Warn(const std::string& message);
  void Advance(double frames);

 private:
  void Append(uint64_t frame, std::span<const uint8_t> bytes);

  const DecodeSetting& setting_;
  const Task& task_;
  OpenedInput input_;
  FrameSpan frames_;
  bool joined_ = false;
  bool numbered_ = false;
  std::optional<PictureInfo> first_picture_;
  std::optional<imageio::OutputFiles> joined_file_;

  std::mutex mutex_;
  std::condition_variable turn_;
  uint64_t next_frame_;
  uint64_t failed_frame_ = UINT64_MAX;
  std::string failure_;
  double progress_ = 0;
  std::set<std::string> warned_;
};

}  // namespace j2k::cli
