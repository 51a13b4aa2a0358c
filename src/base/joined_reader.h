// Ranges of one file, read as if they were a file of their own.
#pragma once

#include <memory>
#include <vector>

#include "src/base/source.h"

namespace j2k {

class JoinedReader final : public RangeReader {
 public:
  // The ranges lie within the file.
  JoinedReader(std::shared_ptr<RangeReader> file, std::span<const FileRange> ranges);

  [[nodiscard]] uint64_t Size() const override { return starts_.back(); }
  Status Read(uint64_t offset, std::span<uint8_t> out) override;
  Status ReadRanges(std::span<const RangeRead> ranges) override;

 private:
  std::shared_ptr<RangeReader> file_;
  std::vector<uint64_t> offsets_;    // Where each range begins in the file.
  std::vector<uint64_t> starts_{0};  // Where each begins among the joined bytes, and where the last ends.
};

}  // namespace j2k
