#include "tools/imageio/byte_source.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <utility>

#include "tools/imageio/error.h"
#include "tools/imageio/file_handle.h"

namespace j2k::imageio {
namespace {

constexpr size_t kWindowBytes = size_t{1} << 16;

class SpanRanges final : public RangeReader {
 public:
  explicit SpanRanges(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  [[nodiscard]] uint64_t Size() const override { return bytes_.size(); }

  Status Read(uint64_t offset, std::span<uint8_t> out) override {
    std::ranges::copy(bytes_.subspan(offset, out.size()), out.begin());
    return {};
  }

 private:
  std::span<const uint8_t> bytes_;
};

}  // namespace

std::vector<uint8_t> ReadBytes(const std::filesystem::path& path, size_t limit) {
  constexpr size_t kBytesPerRead = size_t{1} << 18;
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) ThrowSystemError("cannot read " + path.string(), errno);
  std::vector<uint8_t> bytes;
  while (bytes.size() < limit && std::feof(file.get()) == 0) {
    const size_t start = bytes.size();
    bytes.resize(start + std::min(kBytesPerRead, limit - start));
    bytes.resize(start + std::fread(&bytes[start], 1, bytes.size() - start, file.get()));
    if (std::ferror(file.get()) != 0) ThrowSystemError("cannot read " + path.string(), errno);
  }
  return bytes;
}

ByteSource::ByteSource(std::span<const uint8_t> bytes) : ByteSource(std::make_shared<SpanRanges>(bytes)) {}

ByteSource::ByteSource(std::shared_ptr<RangeReader> reader) : reader_(std::move(reader)), size_(reader_->Size()) {}

ByteSource ByteSource::OfFile(const std::filesystem::path& path) {
  FileHandle file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) ThrowSystemError("cannot read " + path.string(), errno);
  return ByteSource(RangesOf(std::move(file)));
}

void ByteSource::Read(uint64_t offset, std::span<uint8_t> out) {
  if (offset > size_ || out.size() > size_ - offset) throw Error(kTruncated);
  if (out.empty()) return;
  if (out.size() >= kWindowBytes / 4) return Check(reader_->Read(offset, out));
  if (offset < window_offset_ || offset + out.size() > window_offset_ + window_.size()) {
    std::vector<uint8_t> next = std::exchange(window_, {});  // A read that fails leaves no window.
    next.resize(std::min<uint64_t>(kWindowBytes, size_ - offset));
    Check(reader_->Read(offset, next));
    window_ = std::move(next);
    window_offset_ = offset;
  }
  std::copy_n(&window_[offset - window_offset_], out.size(), out.begin());
}

std::vector<uint8_t> ByteSource::Read(uint64_t offset, uint64_t count) {
  if (count > size_) throw Error(kTruncated);
  std::vector<uint8_t> bytes(count);
  Read(offset, bytes);
  return bytes;
}

std::string ByteSource::Peek(uint64_t offset, size_t count) {
  if (offset >= size_) return {};
  std::string text(std::min<uint64_t>(count, size_ - offset), '\0');
  Read(offset, {reinterpret_cast<uint8_t*>(text.data()), text.size()});
  return text;
}

void ByteSource::Rest() { window_ = std::vector<uint8_t>(); }

}  // namespace j2k::imageio
