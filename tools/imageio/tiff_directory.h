// TIFF's directories of tags (TIFF 6.0 section 2, and BigTIFF), which Exif and GeoJP2 use too. They are read and
// written here because libtiff turns fractions into floats and drops the tags that it does not know.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/imageio/byte_source.h"

namespace j2k::imageio {

struct TiffEntry {
  uint16_t type = 0;
  uint64_t count = 0;
  std::vector<uint8_t> bytes{};  // The values are little-endian. An entry that was not read has none.

  static TiffEntry OfBytes(uint16_t type, std::span<const uint8_t> bytes);
  static TiffEntry OfText(std::string_view text);
  // `type` is SHORT, LONG, LONG8, RATIONAL or DOUBLE. A fraction is the simplest one that gives the number.
  static TiffEntry OfNumbers(uint16_t type, const std::vector<double>& numbers);
};

struct TiffDirectory {
  std::map<uint16_t, TiffEntry> entries{};
  std::vector<TiffDirectory> children{};  // The Exif, GPS and interoperability directories.
  uint16_t parent_tag = 0;                // The tag that points at a child.
  uint64_t offset = 0;                    // Where the directory was read, and where its file's next one lies.
  uint64_t next = 0;

  // These give nothing if the tag is absent or was not read.
  [[nodiscard]] std::span<const uint8_t> Bytes(uint16_t tag) const;
  [[nodiscard]] std::string Text(uint16_t tag) const;
  [[nodiscard]] std::vector<double> Numbers(uint16_t tag) const;
  [[nodiscard]] double Number(uint16_t tag, double fallback = 0) const;
  [[nodiscard]] uint64_t Count(uint16_t tag) const;
};

// Reads the directories of one file. It throws once they have cost several times the file's size, so that directories
// which overlap or form a loop stay cheap.
class TiffParser {
 public:
  using TagTest = std::function<bool(uint16_t tag)>;

  // Throws unless `source` begins with a TIFF header.
  explicit TiffParser(ByteSource& source);

  [[nodiscard]] uint64_t first() const { return first_; }
  // Gives every entry, with the values of those that are `wanted` and lie within the file.
  TiffDirectory Read(uint64_t offset, const TagTest& wanted, uint32_t level = 0);

 private:
  uint64_t Word(uint64_t offset, size_t size);
  void Spend(uint64_t bytes);
  void ReadValues(uint64_t field, TiffEntry& entry);
  void ReadChildren(TiffDirectory& directory, uint32_t level);

  ByteSource& source_;
  uint64_t allowance_;
  bool big_endian_ = false;
  size_t offset_bytes_ = 4;
  uint64_t first_ = 0;
};

// The first directory of a TIFF structure in memory, with all of its values.
TiffDirectory ParseTiff(std::span<const uint8_t> bytes);

// A little-endian TIFF header, followed by the directory and its values. The size does not depend on those values.
std::vector<uint8_t> SerializeTiff(const TiffDirectory& directory, bool big_tiff = false);

}  // namespace j2k::imageio
