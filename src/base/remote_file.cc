#include "src/base/remote_file.h"

#include <algorithm>

#include "src/base/errors.h"

namespace j2k {
namespace {

// Ranges that lie no further apart are fetched as one, with the bytes between them.
constexpr uint64_t kLongestFetchedGap = 2 << 10;

// Gives ranges that are sorted and apart.
std::vector<FileRange> MergeNeighbours(std::vector<FileRange> ranges) {
  std::erase_if(ranges, [](const FileRange& range) { return range.empty(); });
  std::ranges::sort(ranges, {}, &FileRange::begin);
  std::vector<FileRange> merged;
  for (const FileRange& range : ranges) {
    if (merged.empty() || range.begin - std::min(range.begin, merged.back().end) > kLongestFetchedGap)
      merged.push_back(range);
    merged.back().end = std::max(merged.back().end, range.end);
  }
  return merged;
}

// Adds memory for each range to `blocks`, and gives the reads that fill it.
std::vector<RangeRead> MakeRoom(std::span<const FileRange> ranges, FetchedBytes& blocks) {
  std::vector<RangeRead> reads;
  for (const FileRange& range : ranges) {
    const std::shared_ptr<uint8_t[]> buffer = AllocateBytes(range.size());
    reads.push_back({range.begin, {buffer.get(), range.size()}});
    blocks.push_back({range.begin, reads.back().out, buffer});
  }
  return reads;
}

// Fills the ranges from the blocks, which are sorted and apart, and gives the parts that those do not have.
std::vector<RangeRead> FillFrom(const FetchedBytes& blocks, std::span<const RangeRead> ranges) {
  std::vector<RangeRead> missing;
  for (RangeRead rest : ranges) {
    const auto take = [&](uint64_t count) {
      const RangeRead taken{rest.offset, rest.out.first(count)};
      rest = {rest.offset + count, rest.out.subspan(count)};
      return taken;
    };
    const uint64_t end = rest.offset + rest.out.size();
    for (auto block = std::ranges::upper_bound(blocks, rest.offset, {}, &HeldBytes::end);
         block != blocks.end() && block->offset < end; ++block) {
      if (block->offset > rest.offset) missing.push_back(take(block->offset - rest.offset));
      const Bytes found = block->Of({rest.offset, std::min(end, block->end())});
      std::ranges::copy(found, take(found.size()).out.begin());
    }
    if (!rest.out.empty()) missing.push_back(rest);
  }
  return missing;
}

}  // namespace

Status RemoteFile::Read(uint64_t offset, std::span<uint8_t> out) {
  const RangeRead range{offset, out};
  return ReadRanges({&range, 1});
}

Status RemoteFile::ReadRanges(std::span<const RangeRead> ranges) {
  const std::vector<RangeRead> missing = TakePrefetched(ranges);
  std::vector<FileRange> places;
  places.reserve(missing.size());
  for (const auto& [offset, out] : missing) places.push_back({offset, offset + out.size()});
  places = MergeNeighbours(std::move(places));
  if (places.size() == missing.size()) return Ask(missing);
  FetchedBytes blocks;
  J2K_TRY(Ask(MakeRoom(places, blocks)));
  FillFrom(blocks, missing);
  return {};
}

Result<Prefetched> RemoteFile::Prefetch(std::vector<FileRange> ranges) {
  const auto blocks = std::make_shared<FetchedBytes>();
  J2K_TRY(ReadRanges(MakeRoom(MergeNeighbours(std::move(ranges)), *blocks)));
  const std::scoped_lock lock(mutex_);
  std::erase_if(prefetched_, [](const auto& kept) { return kept.expired(); });
  prefetched_.push_back(blocks);
  return Prefetched(blocks);
}

std::vector<RangeRead> RemoteFile::TakePrefetched(std::span<const RangeRead> ranges) {
  std::vector<RangeRead> missing = FillFrom({}, ranges);
  const std::scoped_lock lock(mutex_);
  for (const auto& kept : prefetched_) {
    if (const Prefetched blocks = kept.lock()) missing = FillFrom(*blocks, missing);
  }
  return missing;
}

Status RemoteFile::Ask(std::span<const RangeRead> ranges) {
  if (ranges.empty()) return {};
  // The reader gets zeros, so that one which leaves bytes unwritten cannot show what the heap held.
  for (const RangeRead& range : ranges) std::ranges::fill(range.out, 0);
  try {
    return ranges.size() == 1 ? reader_->Read(ranges[0].offset, ranges[0].out) : reader_->ReadRanges(ranges);
  } catch (...) {
    return Failure(StatusCode::kIoError, "the reader threw an exception");
  }
}

}  // namespace j2k
