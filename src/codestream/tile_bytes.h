// The bytes of a tile's packets. Of a file that is not in memory, a small tile is fetched whole. A large one passes
// through a window while its packet headers are read, and the blocks that are decoded are fetched afterwards.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "src/base/source.h"

namespace j2k {

// How many bytes of a tile are fetched whole from a caller's reader, unless a budget allows more.
inline constexpr uint64_t kLeastHeldTileBytes = uint64_t{4} << 20;

class TileBytes {
 public:
  // Forgets all bytes. `source` must outlive the reading.
  void Reset(const Source& source);
  [[nodiscard]] const Source& source() const { return *source_; }

  // Fetches the range in one read and holds it, if the tile is still small with it. `most` is what counts as small
  // for a remote source.
  Status Hold(FileRange range, uint64_t most);
  // Fetches together those of the ranges that are not held, if all could be.
  [[nodiscard]] Result<Prefetched> Prefetch(std::vector<FileRange> ranges, uint64_t most) const;
  // Holds bytes that have been fetched for another purpose.
  void Adopt(const HeldBytes& held);

  // Gives the first bytes of the range: at least `least` of them, if it has so many. They last until the next call.
  Result<Bytes> View(FileRange range, size_t least);

  // Gives the address of each range's bytes, which `store` owns. The ranges must not overlap. Those that lie close
  // together are fetched in one read, and `store` grows by at most a third more than their sizes.
  Result<std::vector<const uint8_t*>> Fetch(std::span<const FileRange> ranges, FetchedBytes& store) const;

  // Lets go of the bytes that are cheap to read again.
  void Shed();
  [[nodiscard]] size_t memory() const { return held_size_ + window_.bytes.size(); }

 private:
  [[nodiscard]] const HeldBytes* Find(FileRange range) const;

  const Source* source_ = nullptr;
  std::map<uint64_t, HeldBytes> held_;  // By offset.
  size_t held_size_ = 0;
  HeldBytes window_;
};

// Reads forwards through a range of a tile's bytes. If the source fails, it seems to end there, and status() says why.
class ByteCursor {
 public:
  // Offsets count from the start of `bytes`.
  explicit ByteCursor(Bytes bytes) : rest_{0, bytes.size()}, view_(bytes) {}
  // The cursor must be the only user of `bytes` while it lives.
  ByteCursor(TileBytes& bytes, FileRange range) : bytes_(&bytes), rest_(range) {
    if (bytes.source().in_memory()) view_ = bytes.source().memory().subspan(range.begin, range.size());
  }

  // Gives the next bytes: at least `least` of them, if so many are left. They last until the next call.
  Bytes Peek(size_t least) {
    if (view_.size() < least && view_.size() < rest_.size()) [[unlikely]] {
      Refill(least);
    }
    return view_;
  }
  // The bytes need not have been looked at, but there must be so many left.
  void Skip(uint64_t count) {
    rest_.begin += count;
    view_ = view_.subspan(std::min<uint64_t>(count, view_.size()));
  }

  [[nodiscard]] const FileRange& rest() const { return rest_; }
  [[nodiscard]] const Status& status() const { return status_; }

 private:
  void Refill(size_t least);

  TileBytes* bytes_ = nullptr;
  FileRange rest_;
  Bytes view_;  // The start of `rest_`.
  Status status_;
};

}  // namespace j2k
