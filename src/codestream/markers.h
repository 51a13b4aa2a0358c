// Walking over marker segments, and reading those that describe the coding.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "src/base/errors.h"
#include "src/base/source.h"
#include "src/codestream/parameters.h"

namespace j2k {

namespace marker {
inline constexpr uint16_t kSoc = 0xFF4F;
inline constexpr uint16_t kCap = 0xFF50;
inline constexpr uint16_t kSiz = 0xFF51;
inline constexpr uint16_t kCod = 0xFF52;
inline constexpr uint16_t kCoc = 0xFF53;
inline constexpr uint16_t kTlm = 0xFF55;
inline constexpr uint16_t kPlt = 0xFF58;
inline constexpr uint16_t kQcd = 0xFF5C;
inline constexpr uint16_t kQcc = 0xFF5D;
inline constexpr uint16_t kRgn = 0xFF5E;
inline constexpr uint16_t kPoc = 0xFF5F;
inline constexpr uint16_t kPpm = 0xFF60;
inline constexpr uint16_t kPpt = 0xFF61;
inline constexpr uint16_t kCom = 0xFF64;
inline constexpr uint16_t kNlt = 0xFF76;
inline constexpr uint16_t kSot = 0xFF90;
inline constexpr uint16_t kSop = 0xFF91;
inline constexpr uint16_t kEph = 0xFF92;
inline constexpr uint16_t kSod = 0xFF93;
inline constexpr uint16_t kEoc = 0xFFD9;
}  // namespace marker

// The bit of Rsiz that says Part 2, and the one that then says NLT.
inline constexpr uint16_t kUsesPart2 = 0x8000;
inline constexpr uint16_t kUsesNlt = 0x0200;

inline constexpr const char* kStrayHeaderBytesWarning = "stray bytes lie between the marker segments of a header";

struct Segment {
  uint16_t marker = 0;
  Bytes payload;  // Lasts until the window's next use.
  bool strays_follow = false;
};

// Reads the marker at `offset`, with its segment if it has one, and moves `offset` past them and any stray bytes that
// follow them in the header. Refuses the markers of other parts of the standard by name.
Result<Segment> ReadSegment(SourceWindow& window, uint64_t& offset);

// Moves `offset`, where a header should have a marker, to the next one, and tells whether it has moved. It passes only
// bytes that cannot be what is left of a damaged segment: fill, or too few to have said anything.
Result<bool> SkipStrayBytes(SourceWindow& window, uint64_t& offset);

// Gives the payload of the first segment with this marker, from `offset` to the end of the header that it lies in.
Result<std::optional<Bytes>> FindSegment(SourceWindow& window, uint64_t offset, uint16_t code);

Result<ImageGrid> ReadSiz(Bytes payload);
// Checks the grid's bounds and tiles, and sets how many of those there are.
Status CountTiles(ImageGrid& grid);

// Calls visit(range) for each packet whose length `plt` has, which is what the PLT segments of a tile-part hold after
// their indices. It gives false unless the packets cover the part's body exactly.
bool ForEachListedPacket(Bytes plt, FileRange body, auto visit) {
  uint64_t length = 0;
  for (const uint8_t byte : plt) {
    length = length << 7 | (byte & 0x7FU);
    if (length > body.size()) return false;
    if ((byte & 0x80) != 0) continue;
    visit(FileRange{body.begin, body.begin + length});
    body.begin += std::exchange(length, 0);
  }
  return body.empty();
}

// The payloads of PPM, PPT, TLM or PLT segments, which begin with their index in the sequence.
class IndexedSegments {
 public:
  void Add(Bytes payload);
  [[nodiscard]] bool empty() const { return segments_.empty(); }
  // The payloads without their indices, in the order of those. Leaves the object empty.
  std::vector<std::vector<uint8_t>> TakeInOrder();
  void AppendTo(std::vector<uint8_t>& joined);

 private:
  // Keyed by index, and then by place in the file.
  std::vector<std::pair<uint32_t, std::vector<uint8_t>>> segments_;
};

// Collects the COD, COC, QCD, QCC, RGN and POC segments of the main header or of one tile, in whatever order they come.
class CodingSegments {
 public:
  // Ignores any other segment.
  Status Add(const Segment& segment, size_t components);

  [[nodiscard]] bool empty() const { return empty_; }
  [[nodiscard]] bool has_cod() const { return style_.has_value(); }
  [[nodiscard]] bool has_qcd() const { return quantization_.has_value(); }
  // Overrides `coding`: first with the defaults for all components, then with the segments for single ones.
  void ApplyTo(TileCoding& coding) const;

 private:
  Status Read(uint16_t code, ByteReader& in, size_t components);

  bool empty_ = true;
  std::optional<std::pair<TileStyle, CodingStyle>> style_;
  std::optional<Quantization> quantization_;
  std::vector<std::pair<uint32_t, CodingStyle>> component_styles_;
  std::vector<std::pair<uint32_t, Quantization>> component_quantizations_;
  std::vector<std::pair<uint32_t, uint8_t>> roi_shifts_;
  std::vector<ProgressionVolume> volumes_;
};

}  // namespace j2k
