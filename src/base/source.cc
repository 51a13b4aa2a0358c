#include "src/base/source.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "src/base/errors.h"
#include "src/base/geometry.h"

namespace j2k {
namespace {

// Reading fewer bytes than these from a disk takes no less time.
constexpr uint64_t kLeastDiskRead = 4096;
constexpr uint64_t kMostDeviceReadAhead = 256;
constexpr size_t kHugePageBytes = size_t{2} << 20;

}  // namespace

size_t MemoryOf(const FetchedBytes& fetched) {
  size_t total = 0;
  for (const HeldBytes& held : fetched) total += held.bytes.size();
  return total;
}

// Touching fresh memory in small pages takes four times as long as reading a cached file into it.
std::shared_ptr<uint8_t[]> AllocateBytes(size_t size) {
  if (size < kHugePageBytes) return std::make_unique_for_overwrite<uint8_t[]>(size);
  static constexpr std::align_val_t kAlignment{kHugePageBytes};
  // A last huge page is taken only if the bytes nearly fill it.
  const size_t rounded = RoundUp(size, kHugePageBytes);
  if (rounded - size <= size / 16) size = rounded;
  void* data = operator new(size, kAlignment);
  madvise(data, size, MADV_HUGEPAGE);
  return {static_cast<uint8_t*>(data), [](void* bytes) { operator delete(bytes, kAlignment); }};
}

uint64_t Source::ReadAhead(uint64_t wanted) const {
  if (medium_ == Medium::kDevice) return std::min(wanted, kMostDeviceReadAhead);
  return remote() ? wanted : std::max(wanted, kLeastDiskRead);
}

Result<HeldBytes> Source::Read(FileRange range, uint64_t least, uint64_t ahead) const {
  range.end = std::min(range.end, size_);
  if (range.begin >= range.end) return HeldBytes{.offset = range.begin};
  least = std::min(least, range.size());
  if (range.begin + least <= start_.end())
    return HeldBytes{range.begin, start_.Of({range.begin, std::min(range.end, start_.end())})};

  const size_t size = std::clamp(ahead, least, range.size());
  std::shared_ptr<uint8_t[]> buffer = AllocateBytes(size);
  const std::span bytes(buffer.get(), size);
  // A caller's reader gets zeros, so that one which leaves bytes unwritten cannot show what the heap held.
  if (remote()) std::memset(bytes.data(), 0, size);
  Status status;
  try {
    status = reader_->Read(range.begin, bytes);
  } catch (...) {
    status = Failure(StatusCode::kIoError, "the reader threw an exception");
  }
  if (status.ok()) return HeldBytes{range.begin, bytes, std::move(buffer)};
  if (!remote()) return status;
  return Failure(StatusCode::kIoError, "reading ", size, " bytes at offset ", range.begin,
                 " failed: ", status.message());
}

Result<Bytes> Source::Fetch(uint64_t offset, uint64_t size, FetchedBytes& store) const {
  if (offset >= size_) return Bytes();
  J2K_ASSIGN(const HeldBytes held, Read({offset, offset + std::min(size, size_ - offset)}));
  if (held.owner != nullptr) store.push_back(held);
  return held.bytes;
}

SourceWindow::SourceWindow(const Source& source, uint64_t end, uint64_t read_ahead)
    : source_(source), end_(end), read_ahead_(source.ReadAhead(read_ahead)) {}

Result<Bytes> SourceWindow::View(uint64_t offset, uint64_t size) {
  if (offset >= end_) return Bytes();
  const FileRange range{offset, offset + std::min(size, end_ - offset)};
  if (!held_.Covers(range)) {
    held_ = {};
    J2K_ASSIGN(held_, source_.Read({offset, end_}, range.size(), read_ahead_));
  }
  return held_.Of(range);
}

}  // namespace j2k
