#include "src/formats/readers.h"

#include <algorithm>
#include <vector>

#include "src/base/errors.h"

namespace j2k::formats {
namespace {

constexpr uint64_t kKeptContainerStart = 4096;

class ReaderWithStart final : public RangeReader {
 public:
  ReaderWithStart(std::shared_ptr<RangeReader> reader, std::vector<uint8_t> start)
      : reader_(std::move(reader)), size_(reader_->Size()), start_(std::move(start)) {}

  [[nodiscard]] uint64_t Size() const override { return size_; }

  Status Read(uint64_t offset, std::span<uint8_t> out) override {
    const RangeRead rest = TakeStart({offset, out});
    return rest.out.empty() ? Status() : reader_->Read(rest.offset, rest.out);
  }

  Status ReadRanges(std::span<const RangeRead> ranges) override {
    std::vector<RangeRead> rests;
    for (const RangeRead& range : ranges) {
      if (const RangeRead rest = TakeStart(range); !rest.out.empty()) rests.push_back(rest);
    }
    return rests.empty() ? Status() : reader_->ReadRanges(rests);
  }

 private:
  // Fills as much of the range as the start holds, and gives the rest.
  [[nodiscard]] RangeRead TakeStart(const RangeRead& range) const {
    if (range.offset >= start_.size()) return range;
    const size_t count = std::min<size_t>(range.out.size(), start_.size() - range.offset);
    std::copy_n(start_.data() + range.offset, count, range.out.begin());
    return {range.offset + count, range.out.subspan(count)};
  }

  std::shared_ptr<RangeReader> reader_;
  uint64_t size_;
  std::vector<uint8_t> start_;
};

}  // namespace

Status ReadRange(RangeReader& reader, uint64_t offset, std::span<uint8_t> out) {
  if (!LiesWithin(offset, out.size(), reader.Size())) {
    return Truncated("the file has ", reader.Size(), " bytes, and refers to ", out.size(), " at offset ", offset);
  }
  if (out.empty()) return {};
  try {
    const Status status = reader.Read(offset, out);
    return status.ok() ? status : Status(StatusCode::kIoError, status.message());
  } catch (...) {
    return Failure(StatusCode::kIoError, "the reader threw an exception");
  }
}

Result<std::shared_ptr<RangeReader>> KeepStartOf(std::shared_ptr<RangeReader> reader) {
  if (!reader->IsRemote() || !reader->InMemory().empty()) return reader;
  std::vector<uint8_t> start(std::min(kKeptContainerStart, reader->Size()));
  J2K_TRY(ReadRange(*reader, 0, start));
  return std::shared_ptr<RangeReader>(std::make_shared<ReaderWithStart>(std::move(reader), std::move(start)));
}

}  // namespace j2k::formats
