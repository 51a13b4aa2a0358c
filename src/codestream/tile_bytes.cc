#include "src/codestream/tile_bytes.h"

#include <iterator>

#include "src/base/errors.h"

namespace j2k {
namespace {

// The sizes of reads, in bytes. A read from a disk costs about as much as copying a few kilobytes, and a request over
// a network as much as sending a large part of a megabyte.
struct ReadSizes {
  uint64_t window;
  uint64_t longest_gap;  // Between two ranges that are read as one.
};

constexpr ReadSizes kDiskSizes = {.window = 16 << 10, .longest_gap = 8 << 10};
constexpr ReadSizes kRemoteSizes = {.window = 1 << 20, .longest_gap = 256 << 10};
constexpr uint64_t kMostHeldFromDisk = 128 << 10;
constexpr uint64_t kLongestMergedRead = 4 << 20;

ReadSizes ReadSizesFor(const Source& source) { return source.remote() ? kRemoteSizes : kDiskSizes; }

}  // namespace

void TileBytes::Reset(const Source& source) {
  source_ = &source;
  held_.clear();
  held_size_ = 0;
  window_ = {};
}

Status TileBytes::Hold(FileRange range, uint64_t most) {
  if (source_->in_memory() || range.empty() || Find(range) != nullptr) return {};
  if (held_size_ + range.size() > (source_->remote() ? most : kMostHeldFromDisk)) return {};
  J2K_ASSIGN(const HeldBytes held, source_->Read(range));
  Adopt(held);
  return {};
}

Result<Prefetched> TileBytes::Prefetch(std::vector<FileRange> ranges, uint64_t most) const {
  std::erase_if(ranges, [&](const FileRange& range) { return Find(range) != nullptr; });
  if (held_size_ + TotalSize(ranges) > most) return Prefetched();
  return source_->Prefetch(std::move(ranges));
}

// Held ranges that begin inside the new one would hide it from Find, so they go.
void TileBytes::Adopt(const HeldBytes& held) {
  for (auto old = held_.lower_bound(held.offset); old != held_.end() && old->first < held.end(); old = held_.erase(old))
    held_size_ -= old->second.bytes.size();
  held_.emplace(held.offset, held);
  held_size_ += held.bytes.size();
}

const HeldBytes* TileBytes::Find(FileRange range) const {
  const auto after = held_.upper_bound(range.begin);
  if (after != held_.begin() && std::prev(after)->second.Covers(range)) return &std::prev(after)->second;
  return window_.Covers(range) ? &window_ : nullptr;
}

Result<Bytes> TileBytes::View(FileRange range, size_t least) {
  const HeldBytes* held = Find({range.begin, std::min<uint64_t>(range.end, range.begin + least)});
  if (held == nullptr) {
    // Doubling keeps the cost of a packet header that outgrows the window linear.
    J2K_ASSIGN(window_, source_->Read(range, least, std::max<uint64_t>(2 * least, ReadSizesFor(*source_).window)));
    held = &window_;
  }
  return held->Of({range.begin, std::min(range.end, held->end())});
}

Result<std::vector<const uint8_t*>> TileBytes::Fetch(std::span<const FileRange> ranges, FetchedBytes& store) const {
  std::vector<std::pair<uint64_t, size_t>> sorted;  // The offset and the index of each range that has bytes.
  sorted.reserve(ranges.size());
  for (size_t i = 0; i < ranges.size(); ++i) {
    if (!ranges[i].empty()) sorted.emplace_back(ranges[i].begin, i);
  }
  std::ranges::sort(sorted);

  std::vector<const uint8_t*> addresses(ranges.size());
  for (size_t first = 0, end = 0; first < sorted.size(); first = end) {
    FileRange all = ranges[sorted[first].second];
    uint64_t used = all.size();
    const HeldBytes* held = Find(all);
    const auto joins = [&](FileRange next) {
      if (held != nullptr) return held->Covers(next);
      return next.begin - all.end <= ReadSizesFor(*source_).longest_gap && next.end - all.begin <= kLongestMergedRead;
    };
    for (++end; end < sorted.size() && joins(ranges[sorted[end].second]); ++end) {
      all.end = ranges[sorted[end].second].end;
      used += ranges[sorted[end].second].size();
    }
    J2K_ASSIGN(const HeldBytes from, held != nullptr ? Result<HeldBytes>(*held) : source_->Read(all));
    const std::span group = std::span(sorted).subspan(first, end - first);
    if (from.bytes.size() <= used + used / 3) {
      store.push_back(from);
      for (const auto& [offset, index] : group) addresses[index] = from.Of(ranges[index]).data();
      continue;
    }
    const std::shared_ptr<uint8_t[]> packed = AllocateBytes(used);
    store.push_back({.bytes = {packed.get(), used}, .owner = packed});
    uint8_t* next = packed.get();
    for (const auto& [offset, index] : group) {
      addresses[index] = next;
      next = std::copy_n(from.Of(ranges[index]).data(), ranges[index].size(), next);
    }
  }
  return addresses;
}

void TileBytes::Shed() {
  window_ = {};
  if (!source_->remote()) Reset(*source_);
}

// The flattened packet reader would otherwise take in a copy of all the fetching for each field that it reads.
[[gnu::noinline]] void ByteCursor::Refill(size_t least) {
  if (!status_.ok()) return;
  const Result<Bytes> view = bytes_->View(rest_, least);
  if (view.ok()) {
    view_ = *view;
  } else {
    status_ = view.status();
  }
}

}  // namespace j2k
