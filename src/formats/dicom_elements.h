// The syntax of a little-endian DICOM data set (PS3.5 7).
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "src/formats/file_window.h"

namespace j2k::formats::dicom {

// The high half is the group.
using Tag = uint32_t;

inline constexpr Tag kItem = 0xFFFEE000;
inline constexpr Tag kItemEnd = 0xFFFEE00D;
inline constexpr Tag kSequenceEnd = 0xFFFEE0DD;
inline constexpr Tag kExtendedOffsets = 0x7FE00001;
inline constexpr Tag kPixelData = 0x7FE00010;
inline constexpr uint32_t kUndefinedLength = 0xFFFFFFFF;
inline constexpr uint64_t kItemHeader = 8;
inline constexpr uint64_t kPreamble = 128;
inline constexpr uint64_t kFirstElement = kPreamble + 4;

uint64_t LittleEndian(Bytes bytes);
// Takes the first four of the bytes.
Tag TagOf(Bytes bytes);

struct Element {
  Tag tag = 0;
  uint64_t start = 0;  // Where the tag is.
  uint64_t value = 0;  // Where the value begins.
  uint32_t length = 0;
  bool is_sequence = false;  // Its VR is SQ.
  bool is_explicit = false;  // It has a VR other than UN, so the elements within it have theirs too.

  [[nodiscard]] bool has_length() const { return length != kUndefinedLength; }
  [[nodiscard]] uint64_t end() const { return value + length; }
};

// Gives a data set's elements and items in the file's order. It goes into every item, and into every element of
// undefined length; into others, only when it is asked to. What it gives lies within the file and its own sequence.
class Walker {
 public:
  Walker(FileWindow& window, uint64_t offset, bool is_explicit, uint32_t max_nesting)
      : window_(window), offset_(offset), is_explicit_(is_explicit), max_nesting_(max_nesting) {}

  // Gives nothing at the end of the file.
  Result<std::optional<Element>> Next();
  // Takes the element that Next has just given for a sequence.
  void Enter() { enters_ = true; }
  // The sequences and items around that element, the outermost first.
  [[nodiscard]] std::span<const Element> around() const { return around_; }

 private:
  Status PassLast();
  Result<Element> ReadElement();
  Status CheckPlace(const Element& element) const;

  FileWindow& window_;
  uint64_t offset_;
  bool is_explicit_;
  uint32_t max_nesting_;
  std::optional<Element> last_;
  bool enters_ = false;
  std::vector<Element> around_;
  std::vector<uint64_t> ends_;  // For each of `around_`: the nearest end of it or of those around it.
};

}  // namespace j2k::formats::dicom
