#include <algorithm>

#include "j2k/mosaic.hpp"
#include "src/base/errors.h"
#include "src/base/file_source.h"
#include "src/base/guard.h"
#include "src/decode/codestream_list.h"

namespace j2k {
namespace {

class BorrowedBytes final : public RangeReader {
 public:
  explicit BorrowedBytes(Bytes bytes) : bytes_(bytes) {}

  [[nodiscard]] uint64_t Size() const override { return bytes_.size(); }
  [[nodiscard]] bool IsRemote() const override { return false; }
  [[nodiscard]] Bytes InMemory() const override { return bytes_; }

  Status Read(uint64_t offset, std::span<uint8_t> out) override {
    if (offset > Size() || out.size() > Size() - offset) return InvalidArgument("the range lies past the end");
    std::ranges::copy(bytes_.subspan(offset, out.size()), out.begin());
    return {};
  }

 private:
  Bytes bytes_;
};

}  // namespace

Result<std::shared_ptr<RangeReader>> OpenFileReader(const std::string& path) noexcept {
  return Guarded([&] { return OpenDiskFile(path); });
}

Result<std::shared_ptr<RangeReader>> OpenBytesReader(std::span<const uint8_t> bytes) noexcept {
  return Guarded([&] { return Result<std::shared_ptr<RangeReader>>(std::make_shared<BorrowedBytes>(bytes)); });
}

Result<std::vector<ListedCodestream>> ListCodestreams(std::shared_ptr<RangeReader> reader, uint64_t most) noexcept {
  return Guarded([&]() -> Result<std::vector<ListedCodestream>> {
    if (reader == nullptr) return InvalidArgument("the reader is null");
    Source source(std::move(reader));
    J2K_TRY(source.KeepStart());
    return FindCodestreams(source, most);
  });
}

}  // namespace j2k
