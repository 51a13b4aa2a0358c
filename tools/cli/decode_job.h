// One file on its way from JPEG 2000 to a picture file, in one piece or, if it is large, in horizontal bands.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "tools/cli/commands.h"
#include "tools/cli/console.h"
#include "tools/cli/frame_writer.h"
#include "tools/cli/tasks.h"
#include "tools/imageio/convert.h"
#include "tools/imageio/writer.h"

namespace j2k::cli {

// What the jobs of a command share.
struct DecodeSetting {
  const DecodeCommand& command;
  const Tasks& tasks;
  Console& console;
  imageio::Format format;
  uint64_t piece_bytes;  // A picture that takes more memory than this is cut.
};

class DecodeJob {
 public:
  using Setting = DecodeSetting;
  using Outcome = DecodedImage;

  // Opens the file, and throws for all that can be told to go wrong before decoding it.
  DecodeJob(const DecodeSetting& setting, Task& task);

  [[nodiscard]] size_t pieces() const { return pieces_; }
  [[nodiscard]] uint64_t bytes_per_piece() const { return bytes_per_piece_; }
  [[nodiscard]] DecodeRequest Request(size_t piece) const;

  // Waits until the pieces above have been delivered, then writes this one; the last makes the file appear. A failure
  // goes to the console, and the pieces that follow are then dropped.
  void Deliver(size_t piece, const DecodedImage& decoded);
  [[nodiscard]] bool ended();

 private:
  [[nodiscard]] imageio::Header Describe() const;
  imageio::Header ChooseSampling();
  void CutIntoPieces(uint64_t bytes);
  void Write(size_t piece, const DecodedImage& decoded);
  void CountWork(uint64_t work);
  void Warn(const std::string& message);

  const DecodeSetting& setting_;
  const Task& task_;
  Image image_;
  DecodeOptions options_;
  Surface output_;
  std::unique_ptr<imageio::Converter> converter_;

  // Pieces meet `cut_shift_` rows below multiples of `piece_rows_` on the reference grid, starting from the
  // `first_cut_`-th.
  size_t pieces_ = 1;
  uint64_t bytes_per_piece_ = 0;
  Region area_;
  uint64_t piece_rows_ = 0;
  uint64_t first_cut_ = 0;
  uint64_t cut_shift_ = 0;

  std::mutex mutex_;
  std::condition_variable turn_;
  size_t next_piece_ = 0;
  uint64_t work_ = 0;  // What the pieces so far have counted against max_work.
  bool failed_ = false;
  std::unique_ptr<imageio::Writer> writer_;
  std::unique_ptr<FrameWriter> frame_;  // It takes the place of `writer_` for a pixel format.
  std::set<std::string> warned_;
};

}  // namespace j2k::cli
