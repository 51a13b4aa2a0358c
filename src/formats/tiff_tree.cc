#include "src/formats/tiff_tree.h"

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <deque>
#include <set>

#include "src/formats/readers.h"

namespace j2k::formats {
namespace {

constexpr size_t kLargestSmallTiffValue = 8;
constexpr uint16_t kTiffInteroperabilityTag = 40965;

// The tags that give the offsets of data, each with the one that gives its sizes.
constexpr auto kTiffDataTags = std::to_array<std::pair<uint16_t, uint16_t>>({
    {TIFFTAG_STRIPOFFSETS, TIFFTAG_STRIPBYTECOUNTS},
    {TIFFTAG_TILEOFFSETS, TIFFTAG_TILEBYTECOUNTS},
    {TIFFTAG_JPEGIFOFFSET, TIFFTAG_JPEGIFBYTECOUNT},
});

size_t TiffTypeSize(uint16_t type) {
  return type != TIFF_NOTYPE && type <= TIFF_IFD8 ? TIFFDataWidth(static_cast<TIFFDataType>(type)) : 0;
}

bool PointsAtDirectories(uint16_t tag, const TiffEntry& entry) {
  return tag == TIFFTAG_SUBIFD || tag == TIFFTAG_EXIFIFD || tag == TIFFTAG_GPSIFD || tag == kTiffInteroperabilityTag ||
         tag == TIFFTAG_GLOBALPARAMETERSIFD || entry.type == TIFF_IFD || entry.type == TIFF_IFD8;
}

class TiffTreeReader {
 public:
  TiffTreeReader(const TiffFile& file, Warnings& warnings)
      : file_(file), warnings_(warnings), file_size_(file.reader()->Size()) {}

  Result<TiffTree> Run() {
    J2K_ASSIGN(const std::vector<uint8_t> header, Fetch(0, 4));
    syntax_.big_endian = header[0] == 'M';
    syntax_.big_tiff = syntax_.Number(std::span(header).subspan(2)) == TIFF_VERSION_BIG;
    J2K_ASSIGN(const std::vector<uint8_t> first, Fetch(syntax_.offset_size(), syntax_.offset_size()));
    Reach(syntax_.Number(first), 0);

    TiffTree tree{syntax_, {}};
    for (; !waiting_.empty(); waiting_.pop_front()) {
      const auto [offset, nesting] = waiting_.front();
      J2K_TRY(CheckLimit(nesting, file_.limits().max_nesting, "levels of SubIFDs", "max_nesting"));
      J2K_TRY(CheckLimit(tree.directories.size() + 1, file_.limits().max_frames, "directories", "max_frames"));
      J2K_ASSIGN(TiffDirectory directory, ReadDirectory(offset));
      J2K_TRY(FindData(directory));
      J2K_TRY(FindChildren(directory, nesting + 1));
      Reach(directory.next, nesting);
      tree.directories.push_back(std::move(directory));
    }
    return tree;
  }

 private:
  void Reach(uint64_t offset, uint32_t nesting) {
    if (offset != 0 && reached_.insert(offset).second) waiting_.emplace_back(offset, nesting);
  }

  // Directories and tables seldom share bytes, so reading much more than the file has is a sign of damage.
  Result<std::vector<uint8_t>> Fetch(uint64_t offset, uint64_t size) {
    if (!LiesWithin(offset, size, file_size_)) return Truncated("a TIFF directory or table lies outside the file");
    fetched_ += size;
    if (fetched_ / 2 > file_size_) return Malformed("the TIFF's directories use the same bytes over and over");
    std::vector<uint8_t> bytes(size);
    J2K_TRY(file_.Read(offset, bytes));
    return bytes;
  }

  Result<TiffDirectory> ReadDirectory(uint64_t offset) {
    J2K_ASSIGN(const std::vector<uint8_t> head, Fetch(offset, syntax_.entry_count_size()));
    const uint64_t count = syntax_.Number(head);
    if (count > UINT16_MAX) return Malformed("a TIFF directory has ", count, " entries");
    const size_t size = syntax_.entry_size();
    J2K_ASSIGN(const std::vector<uint8_t> body, Fetch(offset + head.size(), count * size + syntax_.offset_size()));
    TiffDirectory directory{.offset = offset, .next = syntax_.Number(std::span(body).subspan(count * size))};
    for (size_t i = 0; i < count; ++i) J2K_TRY(AddEntry(std::span(body).subspan(i * size, size), directory));
    return directory;
  }

  Status AddEntry(std::span<const uint8_t> bytes, TiffDirectory& directory) {
    const auto tag = static_cast<uint16_t>(syntax_.Number(bytes.first(2)));
    TiffEntry entry{.type = static_cast<uint16_t>(syntax_.Number(bytes.subspan(2, 2))),
                    .count = syntax_.Number(bytes.subspan(4, syntax_.offset_size()))};
    // The copy has no free space.
    if (tag == TIFFTAG_FREEOFFSETS || tag == TIFFTAG_FREEBYTECOUNTS) return {};
    if (TiffTypeSize(entry.type) == 0) {
      Warn(warnings_, "a TIFF tag of an unknown type cannot be copied, and is dropped");
      return {};
    }
    if (tag == EXIFTAG_MAKERNOTE) Warn(warnings_, "a maker note is copied as it is, and any offsets in it are stale");
    const std::span<const uint8_t> room = bytes.last(syntax_.offset_size());
    const FileExtent value{syntax_.Number(room), entry.count * TiffTypeSize(entry.type)};
    if (entry.count > file_size_ || (value.size > room.size() && !LiesWithin(value.offset, value.size, file_size_))) {
      return Truncated("the value of TIFF tag ", tag, " lies outside the file");
    }
    if (value.size <= room.size()) {
      entry.bytes.assign(room.data(), room.data() + value.size);
    } else if (value.size <= kLargestSmallTiffValue) {
      J2K_ASSIGN(entry.bytes, Fetch(value.offset, value.size));
    } else {
      entry.kind = TiffEntry::Kind::kLargeValue;
      entry.extents = {value};
    }
    // Like libtiff, this keeps the first of two entries with one tag.
    directory.entries.emplace(tag, std::move(entry));
    return {};
  }

  Result<std::vector<uint64_t>> NumbersOf(const TiffEntry& entry) {
    J2K_TRY(CheckLimit(entry.count, file_.limits().max_cells, "tiles", "max_cells"));
    std::vector<uint8_t> bytes = entry.bytes;
    if (entry.kind == TiffEntry::Kind::kLargeValue) {
      J2K_ASSIGN(bytes, Fetch(entry.extents[0].offset, entry.extents[0].size));
    }
    const size_t size = TiffTypeSize(entry.type);
    std::vector<uint64_t> numbers(entry.count);
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = syntax_.Number(std::span(bytes).subspan(i * size, size));
    return numbers;
  }

  Status FindData(TiffDirectory& directory) {
    auto& entries = directory.entries;
    if (const auto tag = entries.find(TIFFTAG_COMPRESSION); tag != entries.end() && tag->second.count != 0) {
      J2K_ASSIGN(const std::vector<uint64_t> codes, NumbersOf(tag->second));
      if (codes[0] == COMPRESSION_OJPEG) return Unsupported("transcoding a TIFF that has a page in old-style JPEG");
      directory.holds_jpeg2000 = IsJpeg2000Compression(codes[0]);
    }
    for (const auto& [offsets_tag, sizes_tag] : kTiffDataTags) {
      const auto offsets = entries.find(offsets_tag);
      const auto sizes = entries.find(sizes_tag);
      if (offsets == entries.end()) continue;
      if (sizes == entries.end() || sizes->second.count != offsets->second.count) {
        return Malformed("a TIFF page does not have a byte count for each tile or strip");
      }
      J2K_TRY(PairUp(offsets->second, sizes->second));
      sizes->second.partner = offsets_tag;
    }
    return {};
  }

  Status PairUp(TiffEntry& offsets, TiffEntry& sizes) {
    J2K_ASSIGN(const std::vector<uint64_t> starts, NumbersOf(offsets));
    J2K_ASSIGN(const std::vector<uint64_t> lengths, NumbersOf(sizes));
    offsets.kind = TiffEntry::Kind::kDataOffsets;
    sizes.kind = TiffEntry::Kind::kDataSizes;
    offsets.extents.assign(starts.size(), {});
    for (size_t i = 0; i < starts.size(); ++i) {
      if (lengths[i] == 0) continue;
      if (!LiesWithin(starts[i], lengths[i], file_size_))
        return Truncated("a TIFF tile or strip lies outside the file");
      offsets.extents[i] = {starts[i], lengths[i]};
    }
    return {};
  }

  Status FindChildren(TiffDirectory& directory, uint32_t nesting) {
    for (auto& [tag, entry] : directory.entries) {
      const bool is_data = entry.kind == TiffEntry::Kind::kDataOffsets || entry.kind == TiffEntry::Kind::kDataSizes;
      if (is_data || !PointsAtDirectories(tag, entry)) continue;
      J2K_ASSIGN(entry.numbers, NumbersOf(entry));
      entry.kind = TiffEntry::Kind::kDirectories;
      for (const uint64_t child : entry.numbers) Reach(child, nesting);
    }
    return {};
  }

  const TiffFile& file_;
  Warnings& warnings_;
  uint64_t file_size_;
  uint64_t fetched_ = 0;
  TiffSyntax syntax_;
  std::set<uint64_t> reached_;
  std::deque<std::pair<uint64_t, uint32_t>> waiting_;  // Each directory's offset and nesting.
};

}  // namespace

uint64_t TiffSyntax::Number(std::span<const uint8_t> bytes) const {
  uint64_t number = 0;
  for (size_t i = 0; i < bytes.size(); ++i) number = number << 8 | bytes[big_endian ? i : bytes.size() - 1 - i];
  return number;
}

void TiffSyntax::Append(uint64_t number, size_t size, std::vector<uint8_t>& out) const {
  for (size_t i = 0; i < size; ++i) out.push_back(static_cast<uint8_t>(number >> 8 * (big_endian ? size - 1 - i : i)));
}

Result<TiffTree> ReadTiffTree(const TiffFile& file, Warnings& warnings) { return TiffTreeReader(file, warnings).Run(); }

}  // namespace j2k::formats
