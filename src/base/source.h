// The bytes of a file, whether they lie in memory, on a disk or behind a caller's RangeReader.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "j2k/image.hpp"
#include "src/base/byte_reader.h"

namespace j2k {

// The bytes [begin, end) of a file.
struct FileRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  [[nodiscard]] uint64_t size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return begin == end; }
};

// The sum of their sizes, or the largest number if that is more.
uint64_t TotalSize(std::span<const FileRange> ranges);

// Adds a read to a list of RangeReads, or lengthens the last if this one follows it both in the file and in memory.
void AddRead(uint64_t offset, std::span<uint8_t> out, auto& reads) {
  if (!reads.empty()) {
    RangeRead& last = reads.back();
    if (last.offset + last.out.size() == offset && last.out.data() + last.out.size() == out.data()) {
      last.out = {last.out.data(), last.out.size() + out.size()};
      return;
    }
  }
  reads.push_back({offset, out});
}

// Bytes of a file that are in memory. Copies share them.
struct HeldBytes {
  uint64_t offset = 0;  // In the file.
  Bytes bytes{};
  std::shared_ptr<const void> owner{};  // Null if the bytes are the source's own.

  [[nodiscard]] uint64_t end() const { return offset + bytes.size(); }
  [[nodiscard]] bool Covers(FileRange range) const { return range.begin >= offset && range.end <= end(); }
  // The range must be covered.
  [[nodiscard]] Bytes Of(FileRange range) const { return bytes.subspan(range.begin - offset, range.size()); }
};

// Owns what has been fetched from a source that is not in memory.
using FetchedBytes = std::vector<HeldBytes>;

// While it lives, its bytes serve the reads of the source that they came from. They are sorted, and apart.
using Prefetched = std::shared_ptr<const FetchedBytes>;

// The host memory that the bytes take.
size_t MemoryOf(const FetchedBytes& fetched);

// Gives memory that is not cleared, for bytes that are about to be read or copied.
std::shared_ptr<uint8_t[]> AllocateBytes(size_t size);

// So many of a remote file's first bytes are kept, since most of its headers lie there.
inline constexpr uint64_t kKeptRemoteStart = 4096;

class Source {
 public:
  // What a read costs. One from a disk takes as long for a few kilobytes as for a byte, and one from a device takes the
  // bus for bytes that may never be needed on the host.
  enum class Medium : uint8_t { kDisk, kDevice, kRemote };

  // The source borrows `memory`.
  explicit Source(Bytes memory) : start_{.bytes = memory}, size_(memory.size()) {}
  // The reader tells its medium, or lends its memory.
  explicit Source(std::shared_ptr<RangeReader> reader);
  // A file on a disk or a device, whose first bytes have been read. `reader` is null if those are all that it has.
  Source(HeldBytes start, std::shared_ptr<RangeReader> reader, Medium medium = Medium::kDisk)
      : start_(std::move(start)),
        reader_(std::move(reader)),
        size_(reader_ ? reader_->Size() : start_.end()),
        medium_(medium) {}

  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] bool in_memory() const { return reader_ == nullptr; }
  // Whether the source is a caller's reader, for which every read may be a request over a network.
  [[nodiscard]] bool remote() const { return medium_ == Medium::kRemote; }
  // How far to read ahead among headers, where so much is wanted.
  [[nodiscard]] uint64_t ReadAhead(uint64_t wanted) const;
  [[nodiscard]] Bytes memory() const { return in_memory() ? start_.bytes : Bytes(); }
  // The bytes that the source holds, and what keeps them alive.
  [[nodiscard]] const HeldBytes& start() const { return start_; }
  // The host memory that the source itself has taken, in bytes.
  [[nodiscard]] size_t own_memory() const { return start_.owner != nullptr ? start_.bytes.size() : 0; }

  // Reads the first `least` bytes of the range, or as many as the file has. The result goes on to `ahead` bytes if the
  // file has to be read for it, and may hold all of the range if it need not be. It must not outlive the source.
  [[nodiscard]] Result<HeldBytes> Read(FileRange range, uint64_t least, uint64_t ahead) const;
  [[nodiscard]] Result<HeldBytes> Read(FileRange range) const { return Read(range, range.size(), 0); }
  // Gives as much of the range as the file has. The bytes last as long as both the source and `store`.
  Result<Bytes> Fetch(uint64_t offset, uint64_t size, FetchedBytes& store) const;

  // Fills the ranges, which lie within the file.
  Status ReadInto(std::span<const RangeRead> ranges) const;

  // Reads and keeps the first bytes of a remote file.
  Status KeepStart();
  // Fetches ranges of a remote file together, before they are read one by one. It does nothing for any other source.
  [[nodiscard]] Result<Prefetched> Prefetch(std::vector<FileRange> ranges) const;
  // Gives the ranges, which lie within the file, as a file of their own. It is read into memory if it has at most
  // `most_read` bytes.
  [[nodiscard]] Result<Source> Join(std::span<const FileRange> ranges, uint64_t most_read) const;

 private:
  HeldBytes start_;  // The file's first bytes, which are all of them if there is no reader.
  std::shared_ptr<RangeReader> reader_;
  uint64_t size_;
  Medium medium_ = Medium::kDisk;
};

// Calls `use` for each number from `first` up to `end`, until it fails. Of a remote source, the ranges that `list` adds
// for those numbers are prefetched, a few megabytes at a time.
Status ForEachFetched(const Source& source, uint32_t first, uint32_t end,
                      absl::FunctionRef<void(uint32_t, std::vector<FileRange>&)> list,
                      absl::FunctionRef<Status(uint32_t)> use);

// Serves the many small reads of header parsing from few larger ones.
class SourceWindow {
 public:
  SourceWindow(const Source& source, uint64_t end, uint64_t read_ahead);

  // Gives as much of the range as lies before end(). The bytes last until the next call.
  Result<Bytes> View(uint64_t offset, uint64_t size);
  [[nodiscard]] uint64_t end() const { return end_; }
  [[nodiscard]] const Source& source() const { return source_; }
  // The bytes that the last view was taken from.
  [[nodiscard]] const HeldBytes& held() const { return held_; }

 private:
  const Source& source_;
  uint64_t end_;
  uint64_t read_ahead_;
  HeldBytes held_;
};

}  // namespace j2k
