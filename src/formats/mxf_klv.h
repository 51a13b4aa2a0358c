// The syntax of MXF: keys, lengths and values (SMPTE ST 336), and local sets.
#pragma once

#include <array>
#include <map>

#include "src/formats/file_window.h"

namespace j2k::formats::mxf {

using Key = std::array<uint8_t, 16>;

enum class KlvKind : uint8_t {
  kPartition,
  kRandomIndex,
  kIndexSegment,
  kMetadata,  // A set of the header metadata. The key's 15th byte tells which.
  kFill,
  kPicture,    // JPEG 2000.
  kEncrypted,  // A triplet.
  kEssence,    // Any other element of an essence container, or a system item.
  kOther,
};

KlvKind KindOf(const Key& key);

struct Klv {
  Key key{};
  KlvKind kind = KlvKind::kOther;
  uint64_t start = 0;
  uint64_t value = 0;
  uint64_t length = 0;  // It may reach past the end of the file, but end() does not overflow.

  [[nodiscard]] uint64_t end() const { return value + length; }
};

// It refuses encrypted essence.
Result<Klv> ReadKlv(FileWindow& window, uint64_t offset);

// The items of a set by their tags. They last until the window is next used.
class LocalSet {
 public:
  static Result<LocalSet> Read(FileWindow& window, const Klv& klv);

  [[nodiscard]] Bytes BytesOf(uint16_t tag) const;
  // These give 0 for an item that is absent.
  [[nodiscard]] uint64_t Number(uint16_t tag) const;
  [[nodiscard]] uint8_t LabelByte(uint16_t tag, size_t index) const;

 private:
  std::map<uint16_t, Bytes> items_;
};

}  // namespace j2k::formats::mxf
