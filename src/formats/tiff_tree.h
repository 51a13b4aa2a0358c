// A TIFF's directories as plain entries, for a copy that keeps every tag.
//
// libtiff cannot make that copy: it converts the tags that it knows, and writes no others unless each is registered.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "src/base/errors.h"
#include "src/formats/tiff_file.h"

namespace j2k::formats {

// How a file writes its numbers.
struct TiffSyntax {
  bool big_endian = false;
  bool big_tiff = false;

  // The bytes of an offset, of an entry's count, and of the room for a value within an entry.
  [[nodiscard]] size_t offset_size() const { return big_tiff ? 8 : 4; }
  [[nodiscard]] size_t entry_count_size() const { return big_tiff ? 8 : 2; }
  [[nodiscard]] size_t entry_size() const { return 4 + 2 * offset_size(); }

  [[nodiscard]] uint64_t Number(std::span<const uint8_t> bytes) const;
  void Append(uint64_t number, size_t size, std::vector<uint8_t>& out) const;
};

struct TiffEntry {
  enum class Kind : uint8_t {
    kSmallValue,   // `bytes` has it, since it fits in an entry of a BigTIFF.
    kLargeValue,   // `extents` has its place.
    kDirectories,  // `numbers` has their offsets.
    kDataOffsets,  // `extents` has the tiles or strips.
    kDataSizes,    // They are those of the entry `partner`.
  };

  Kind kind = Kind::kSmallValue;
  uint16_t type = 0;
  uint16_t partner = 0;
  uint64_t count = 0;
  std::vector<uint8_t> bytes{};
  std::vector<FileExtent> extents{};
  std::vector<uint64_t> numbers{};
};

struct TiffDirectory {
  uint64_t offset = 0;
  uint64_t next = 0;
  bool holds_jpeg2000 = false;
  std::map<uint16_t, TiffEntry> entries{};  // By tag.
};

struct TiffTree {
  TiffSyntax syntax;
  // Each that can be reached, once. The first page comes first.
  std::vector<TiffDirectory> directories;
};

// Every extent of the result lies within the file.
Result<TiffTree> ReadTiffTree(const TiffFile& file, Warnings& warnings);

}  // namespace j2k::formats
