#include "src/formats/readers.h"

#include <algorithm>

#include "src/base/errors.h"
#include "src/base/file_source.h"

namespace j2k::formats {
namespace {

class ReaderOfSource final : public RangeReader {
 public:
  explicit ReaderOfSource(Source source) : source_(std::move(source)) {}

  [[nodiscard]] uint64_t Size() const override { return source_.size(); }

  Status Read(uint64_t offset, std::span<uint8_t> out) override {
    J2K_ASSIGN(const HeldBytes held, source_.Read({offset, offset + out.size()}));
    if (held.bytes.size() != out.size()) return Truncated("a range lies outside the file");
    std::ranges::copy(held.bytes, out.begin());
    return {};
  }

 private:
  Source source_;
};

}  // namespace

Result<std::shared_ptr<RangeReader>> OpenFileReader(const std::string& path) {
  J2K_ASSIGN(Source source, OpenFileSource(path));
  return std::shared_ptr<RangeReader>(std::make_shared<ReaderOfSource>(std::move(source)));
}

std::shared_ptr<RangeReader> ReaderOfBytes(std::span<const uint8_t> bytes) {
  return std::make_shared<ReaderOfSource>(Source(bytes));
}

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

}  // namespace j2k::formats
