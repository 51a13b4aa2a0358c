#include "src/formats/dicom_tiles.h"

#include <algorithm>

#include "src/formats/readers.h"

namespace j2k::formats::dicom {
namespace {

// The first frame that ends after `offset`.
uint64_t FrameEndingAfter(const File& file, uint64_t offset) {
  return std::upper_bound(file.bounds.begin() + 1, file.bounds.end(), offset) - file.bounds.begin() - 1;
}

// The part of `range` that lies from `start` up to `end`.
RangeRead Overlap(const RangeRead& range, uint64_t start, uint64_t end) {
  start = std::max(start, range.offset);
  end = std::min(end, range.offset + range.out.size());
  return start < end ? RangeRead{start, range.out.subspan(start - range.offset, end - start)} : RangeRead{};
}

}  // namespace

TileReader::TileReader(const Files& files) {
  for (const auto& file : files) {
    parts_.push_back({file, size_, frames_, std::vector<std::atomic<bool>>(file->frames())});
    size_ += file->reader->Size();
    frames_ += file->frames();
  }
}

FileExtent TileReader::ExtentOf(uint64_t frame) const {
  const Part& part = *std::prev(std::ranges::upper_bound(parts_, frame, {}, &Part::first_frame));
  const uint64_t start = part.file->bounds[frame - part.first_frame] + kItemHeader;
  return {part.offset + start, part.file->bounds[frame - part.first_frame + 1] - start};
}

Status TileReader::Read(uint64_t offset, std::span<uint8_t> out) {
  const RangeRead range = {offset, out};
  return ReadRanges({&range, 1});
}

Status TileReader::ReadRanges(std::span<const RangeRead> ranges) {
  for (Part& part : parts_) {
    std::vector<RangeRead> own;
    for (const RangeRead& range : ranges) {
      const RangeRead shared = Overlap(range, part.offset, part.offset + part.file->reader->Size());
      if (!shared.out.empty()) own.push_back({shared.offset - part.offset, shared.out});
    }
    if (!own.empty()) J2K_TRY(ReadFromPart(part, own));
  }
  return {};
}

// A range that begins with an unchecked frame is widened, so that the item's header costs no read of its own.
Status TileReader::ReadFromPart(Part& part, std::span<const RangeRead> ranges) {
  const File& file = *part.file;
  std::vector<RangeRead> reads(ranges.begin(), ranges.end());
  std::vector<std::vector<uint8_t>> widened(ranges.size());
  for (size_t i = 0; i < ranges.size(); ++i) {
    const uint64_t frame = FrameEndingAfter(file, ranges[i].offset);
    if (frame == file.frames() || part.is_one_fragment[frame]) continue;
    if (ranges[i].offset != file.bounds[frame] + kItemHeader) continue;
    widened[i].resize(kItemHeader + ranges[i].out.size());
    reads[i] = {file.bounds[frame], widened[i]};
  }
  J2K_TRY(file.reader->ReadRanges(reads));
  for (size_t i = 0; i < ranges.size(); ++i) {
    J2K_TRY(JoinFragments(part, reads[i]));
    if (!widened[i].empty()) std::ranges::copy(reads[i].out.subspan(kItemHeader), ranges[i].out.begin());
  }
  return {};
}

// Takes a range as the file has it, and puts right each frame in it that is not one fragment.
Status TileReader::JoinFragments(Part& part, const RangeRead& range) {
  const File& file = *part.file;
  for (uint64_t frame = FrameEndingAfter(file, range.offset); frame < file.frames(); ++frame) {
    const uint64_t start = file.bounds[frame] + kItemHeader;
    const uint64_t end = file.bounds[frame + 1];
    if (start >= range.offset + range.out.size()) break;
    const Bytes item = Overlap(range, file.bounds[frame], start).out;
    if (item.size() == kItemHeader && TagOf(item) == kItem && LittleEndian(item.subspan(4)) == end - start) {
      part.is_one_fragment[frame] = true;
    }
    if (part.is_one_fragment[frame]) continue;
    FileWindow window(*file.reader);
    J2K_ASSIGN(const auto fragments, FragmentsBetween(window, file.bounds[frame], end));
    if (fragments[0].size == end - start) {
      part.is_one_fragment[frame] = true;
      continue;
    }
    uint64_t joined = start;
    for (const FileExtent& fragment : fragments) {
      const RangeRead place = Overlap(range, joined, joined + fragment.size);
      if (!place.out.empty() && fragment.offset != joined) {
        J2K_TRY(ReadRange(*file.reader, fragment.offset + (place.offset - joined), place.out));
      }
      joined += fragment.size;
    }
    std::ranges::fill(Overlap(range, joined, end).out, 0);
  }
  return {};
}

}  // namespace j2k::formats::dicom
