// Walking through a file's headers with few reads.
#pragma once

#include <vector>

#include "j2k/image.hpp"
#include "src/base/byte_reader.h"

namespace j2k::formats {

// Holds the part of a file that a walker is at. It reads further ahead for as long as the walker moves in small steps,
// and little after a jump, so that the pictures between headers are not fetched.
class FileWindow {
 public:
  static constexpr size_t kAfterJump = 512;

  explicit FileWindow(RangeReader& reader, size_t first_read = kAfterJump)
      : reader_(reader), file_size_(reader.Size()), ahead_(first_read) {}

  [[nodiscard]] uint64_t file_size() const { return file_size_; }
  // The bytes last until the next call. A range that leaves the file gives kTruncated.
  Result<Bytes> At(uint64_t offset, size_t size);
  // The same, with fewer bytes if the file ends first.
  Result<Bytes> UpTo(uint64_t offset, size_t size);

 private:
  RangeReader& reader_;
  uint64_t file_size_;
  size_t ahead_;
  uint64_t start_ = 0;
  std::vector<uint8_t> held_;
};

}  // namespace j2k::formats
