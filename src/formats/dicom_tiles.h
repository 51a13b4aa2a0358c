// The tiles of a DICOM slide as extents, without a read for each.
#pragma once

#include <atomic>
#include <vector>

#include "src/formats/dicom_file.h"

namespace j2k::formats::dicom {

// The files of a concatenation, or one file, end to end. Each frame is one extent here, which begins after its first
// item's header and ends where the next frame's item begins. That is just where a frame of one fragment lies. The
// reader checks the header when the frame is read, and gives a frame of several fragments joined, with zeros after it.
class TileReader final : public RangeReader {
 public:
  explicit TileReader(const Files& files);

  [[nodiscard]] uint64_t frames() const { return frames_; }
  [[nodiscard]] FileExtent ExtentOf(uint64_t frame) const;

  [[nodiscard]] uint64_t Size() const override { return size_; }
  [[nodiscard]] bool IsRemote() const override { return parts_[0].file->reader->IsRemote(); }
  Status Read(uint64_t offset, std::span<uint8_t> out) override;
  Status ReadRanges(std::span<const RangeRead> ranges) override;

 private:
  struct Part {
    std::shared_ptr<const File> file;
    uint64_t offset = 0;
    uint64_t first_frame = 0;
    std::vector<std::atomic<bool>> is_one_fragment;  // For each frame, once that has been seen.
  };

  static Status ReadFromPart(Part& part, std::span<const RangeRead> ranges);
  static Status JoinFragments(Part& part, const RangeRead& range);

  std::vector<Part> parts_;
  uint64_t frames_ = 0;
  uint64_t size_ = 0;
};

}  // namespace j2k::formats::dicom
