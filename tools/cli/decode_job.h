// One frame on its way from JPEG 2000 to a picture file, in one piece or, if it is large, in horizontal bands.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "tools/cli/frame_sequence.h"
#include "tools/cli/frame_writer.h"
#include "tools/imageio/convert.h"
#include "tools/imageio/writer.h"

namespace j2k::cli {

class DecodeJob {
 public:
  using Setting = DecodeSetting;
  using Outcome = DecodedImage;

  // Opens the file, and throws for all that can be told to go wrong before decoding its first frame.
  DecodeJob(const DecodeSetting& setting, Task& task);
  // Unset: the sequence's first frame.
  DecodeJob(std::shared_ptr<FrameSequence> sequence, std::optional<uint64_t> frame);

  // Gives the job of the next frame, or null if there is none or it fails.
  [[nodiscard]] std::shared_ptr<DecodeJob> Successor() const;

  [[nodiscard]] size_t pieces() const { return pieces_; }
  [[nodiscard]] uint64_t bytes_per_piece() const { return bytes_per_piece_; }
  [[nodiscard]] DecodeRequest Request(size_t piece) const;

  // Waits until the pieces above have been delivered, then writes this one; the last makes the file appear. A failure
  // goes to the console, and the pieces that follow are then dropped.
  void Deliver(size_t piece, const DecodedImage& decoded);
  [[nodiscard]] bool ended();

 private:
  [[nodiscard]] const Image& image() const { return whole_.image.value(); }
  [[nodiscard]] imageio::Header Describe() const;
  imageio::Header ChooseSampling();
  void CutIntoPieces(uint64_t bytes);
  void Write(size_t piece, const DecodedImage& decoded);
  void CountWork(uint64_t work);

  std::shared_ptr<FrameSequence> sequence_;
  const DecodeSetting& setting_;
  uint64_t number_;
  DecodeRequest whole_;  // It has the image and the options for all of the picture.
  std::unique_ptr<imageio::Converter> converter_;

  // Pieces meet `cut_shift_` rows below multiples of `piece_rows_` on the reference grid, starting from the
  // `first_cut_`-th.
  size_t pieces_ = 1;
  uint64_t bytes_per_piece_ = 0;
  PaddedRegion area_;
  int64_t grid_origin_ =
      0;  // The image's top on that grid, moved down by whole pieces if padding starts above the grid.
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
};

}  // namespace j2k::cli
