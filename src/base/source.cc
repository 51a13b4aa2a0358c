#include "src/base/source.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "src/base/errors.h"
#include "src/base/geometry.h"
#include "src/base/joined_reader.h"
#include "src/base/remote_file.h"

namespace j2k {
namespace {

// Reading fewer bytes than these from a disk takes no less time.
constexpr uint64_t kLeastDiskRead = 4096;
constexpr uint64_t kMostDeviceReadAhead = 256;
constexpr uint64_t kMostPrefetched = 8 << 20;
constexpr size_t kHugePageBytes = size_t{2} << 20;

}  // namespace

uint64_t TotalSize(std::span<const FileRange> ranges) {
  uint64_t size = 0;
  for (const FileRange& range : ranges) size = SaturatingAdd(size, range.size());
  return size;
}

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

Source::Source(std::shared_ptr<RangeReader> reader) : start_{.bytes = reader->InMemory()}, size_(start_.end()) {
  if (size_ != 0) return;
  if (reader->IsRemote()) medium_ = Medium::kRemote;
  reader_ = remote() ? std::make_shared<RemoteFile>(std::move(reader)) : std::move(reader);
  size_ = reader_->Size();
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

Status Source::ReadInto(std::span<const RangeRead> ranges) const {
  if (in_memory()) {
    for (const auto& [offset, out] : ranges) std::ranges::copy(start_.Of({offset, offset + out.size()}), out.begin());
    return {};
  }
  Status status;
  try {
    status = reader_->ReadRanges(ranges);
  } catch (...) {
    status = Failure(StatusCode::kIoError, "the reader threw an exception");
  }
  if (status.ok() || !remote()) return status;
  return Failure(StatusCode::kIoError, "reading ranges of the file failed: ", status.message());
}

Status Source::KeepStart() {
  if (!remote() || !start_.bytes.empty()) return {};
  J2K_ASSIGN(start_, Read({0, kKeptRemoteStart}));
  return {};
}

Result<Prefetched> Source::Prefetch(std::vector<FileRange> ranges) const {
  std::erase_if(ranges, [&](const FileRange& range) { return range.begin >= size_ || start_.Covers(range); });
  if (!remote() || ranges.empty()) return Prefetched();
  for (FileRange& range : ranges) range.end = std::min(range.end, size_);
  Result<Prefetched> prefetched = static_cast<RemoteFile&>(*reader_).Prefetch(std::move(ranges));
  if (prefetched.ok()) return prefetched;
  return Failure(StatusCode::kIoError, "reading ranges of the file failed: ", prefetched.status().message());
}

Result<Source> Source::Join(std::span<const FileRange> ranges, uint64_t most_read) const {
  if (in_memory() && ranges.size() == 1) return Source({0, start_.Of(ranges[0]), start_.owner}, nullptr);
  if (in_memory()) {
    const auto joined = std::make_shared<std::vector<uint8_t>>();
    for (const FileRange& range : ranges) {
      const Bytes part = start_.Of(range);
      joined->insert(joined->end(), part.begin(), part.end());
    }
    return Source({0, *joined, joined}, nullptr);
  }
  std::shared_ptr<RangeReader> reader = std::make_shared<JoinedReader>(reader_, ranges);
  if (remote()) reader = std::make_shared<RemoteFile>(std::move(reader));
  Source joined({}, std::move(reader), medium_);
  if (joined.size() > most_read) return joined;
  J2K_ASSIGN(HeldBytes whole, joined.Read({0, joined.size()}));
  return Source(std::move(whole), nullptr);
}

Status ForEachFetched(const Source& source, uint32_t first, uint32_t end,
                      absl::FunctionRef<void(uint32_t, std::vector<FileRange>&)> list,
                      absl::FunctionRef<Status(uint32_t)> use) {
  while (first < end) {
    std::vector<FileRange> ranges;
    uint32_t listed = source.remote() ? first : end;
    for (uint64_t size = 0; listed < end && size < kMostPrefetched; ++listed) {
      const size_t before = ranges.size();
      list(listed, ranges);
      size += TotalSize(std::span(ranges).subspan(before));
    }
    J2K_ASSIGN(const Prefetched held, source.Prefetch(std::move(ranges)));
    for (; first < listed; ++first) J2K_TRY(use(first));
  }
  return {};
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
