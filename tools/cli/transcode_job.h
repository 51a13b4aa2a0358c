// One file on its way from one block coder to the other. Neither it nor its output is ever held whole.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "tools/cli/commands.h"
#include "tools/cli/console.h"
#include "tools/cli/job_output.h"
#include "tools/cli/tasks.h"
#include "tools/cli/verify.h"

namespace j2k::cli {

// The kind of container that `transcode` writes under this extension, with or without the dot.
std::optional<ContainerFormat> ContainerOfExtension(const std::string& extension);

// What the jobs of a command share.
struct TranscodeSetting {
  const TranscodeCommand& command;
  const TranscodeOptions& options;  // These are the command's, with the format.
  const Context& context;
  const Tasks& tasks;
  Console& console;
  Verifier& verifier;
  const std::string& recipe;  // As OriginOf takes it.
};

class TranscodeJob {
 public:
  using Setting = TranscodeSetting;
  using Outcome = TranscodedImage;

  TranscodeJob(const TranscodeSetting& setting, Task& task);

  [[nodiscard]] static size_t pieces() { return 1; }
  [[nodiscard]] bool ended() const { return ended_; }
  // The output and its tables take about as much as those of the input.
  [[nodiscard]] uint64_t bytes_per_piece() const { return task_.input.held_bytes; }
  // Does all of a container, which makes batches of its own, and so ends the job.
  void Load();
  [[nodiscard]] TranscodeRequest Request(size_t piece);
  void Deliver(size_t piece, const TranscodedImage& result);

 private:
  void CheckKind() const;
  TranscodedImage TranscodeContainer(const Container& container);
  void Finish(const TranscodedImage& result);
  [[nodiscard]] bool SamePixels(const std::shared_ptr<RangeReader>& written) const;

  const TranscodeSetting& setting_;
  const Task& task_;
  JobOutput output_;
  OpenedInput input_;
  bool ended_ = false;
  std::string failure_;  // Why the output could not be made.
};

}  // namespace j2k::cli
