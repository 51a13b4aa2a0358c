// A caller's reader, for which every read may be a request over a network.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "src/base/source.h"

namespace j2k {

// It asks the caller's reader only for the bytes that have not been prefetched, and for neighbouring ranges as one. No
// exception of that reader's passes it.
class RemoteFile final : public RangeReader {
 public:
  explicit RemoteFile(std::shared_ptr<RangeReader> reader) : reader_(std::move(reader)), size_(reader_->Size()) {}

  [[nodiscard]] uint64_t Size() const override { return size_; }
  Status Read(uint64_t offset, std::span<uint8_t> out) override;
  Status ReadRanges(std::span<const RangeRead> ranges) override;

  // The ranges lie within the file, in any order, and may overlap.
  Result<Prefetched> Prefetch(std::vector<FileRange> ranges);

 private:
  // Fills what has been prefetched of the ranges, and gives the rest.
  std::vector<RangeRead> TakePrefetched(std::span<const RangeRead> ranges);
  Status Ask(std::span<const RangeRead> ranges);

  std::shared_ptr<RangeReader> reader_;
  uint64_t size_;
  std::mutex mutex_;  // Guards the list.
  std::vector<std::weak_ptr<const FetchedBytes>> prefetched_;
};

}  // namespace j2k
