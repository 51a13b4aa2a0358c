#include "src/base/joined_reader.h"

#include <algorithm>

namespace j2k {

JoinedReader::JoinedReader(std::shared_ptr<RangeReader> file, std::span<const FileRange> ranges)
    : file_(std::move(file)) {
  for (const FileRange& range : ranges) {
    offsets_.push_back(range.begin);
    starts_.push_back(starts_.back() + range.size());
  }
}

Status JoinedReader::Read(uint64_t offset, std::span<uint8_t> out) {
  const RangeRead range{offset, out};
  return ReadRanges({&range, 1});
}

Status JoinedReader::ReadRanges(std::span<const RangeRead> ranges) {
  std::vector<RangeRead> parts;
  for (auto [offset, out] : ranges) {
    while (!out.empty()) {
      const size_t i = std::ranges::upper_bound(starts_, offset) - starts_.begin() - 1;
      const size_t size = std::min<uint64_t>(out.size(), starts_[i + 1] - offset);
      parts.push_back({offsets_[i] + (offset - starts_[i]), out.first(size)});
      offset += size;
      out = out.subspan(size);
    }
  }
  return file_->ReadRanges(parts);
}

}  // namespace j2k
