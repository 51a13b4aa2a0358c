// Where each tile's parts lie in the file.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "absl/container/inlined_vector.h"
#include "src/base/errors.h"
#include "src/base/source.h"
#include "src/codestream/main_header.h"

namespace j2k {

inline constexpr uint32_t kSotSize = 12;
inline constexpr const char* kWrongTlmWarning = "TLM does not match the tile-parts, and is ignored";

// The fields of an SOT segment.
struct TilePartStart {
  uint32_t tile = 0;
  uint32_t length = 0;
  uint32_t index = 0;
  uint32_t count = 0;
};

// Nothing if `bytes` do not begin with a whole SOT segment.
std::optional<TilePartStart> ReadSot(Bytes bytes);

// Whether nothing lies between the offset after an EOC marker and the codestream's end. DICOM requires the byte that
// makes the length even (PS3.5 A.4).
constexpr bool EndsCodestream(uint64_t offset, uint64_t end) {
  return offset == end || (offset + 1 == end && end % 2 == 0);
}

struct TilePart {
  uint32_t tile = 0;
  uint8_t index = 0;  // TPsot and TNsot, unless the part comes from TLM.
  uint8_t count = 0;
  uint64_t begin = 0;      // Of its SOT marker.
  uint64_t end = 0;        // Within the codestream, whatever Psot says.
  Bytes packed_headers{};  // Its share of PPM, in the MainHeader.
};

class TileIndex {
 public:
  // From TLM if `trust_tlm` is set and its lengths add up; else by going from one SOT marker to the next.
  static Result<TileIndex> Build(const Source& source, const MainHeader& header, bool trust_tlm, Warnings& warnings);

  // Of one tile, whose parts a TileFinder has found. The rest of the codestream may hold more than those have said.
  static TileIndex OfFound(std::span<const TilePart> parts);

  // The parts are in the order in which they are to be read.
  [[nodiscard]] std::span<const TilePart> PartsOf(uint32_t tile) const;
  // If so, each part has yet to be checked against its SOT segment.
  [[nodiscard]] bool from_tlm() const { return from_tlm_; }
  // Whether a tile's last parts could be listed under another tile, which its other parts would not show.
  [[nodiscard]] bool may_hide_parts() const { return most_parts_ > 1; }
  // Of any tile, if the index may hide parts.
  [[nodiscard]] size_t most_parts() const { return most_parts_; }
  // Whether this index, which comes from TLM, lists the same parts as the other, in whatever order.
  [[nodiscard]] bool HasPartsOf(const TileIndex& other) const;
  // What to report for a tile that lacks packets: ok if the codestream is whole up to its EOC marker.
  [[nodiscard]] const Status& ending() const { return ending_; }
  // The offset after the EOC marker, if there is one.
  [[nodiscard]] std::optional<uint64_t> end() const { return end_; }
  // The offset of another codestream that follows.
  [[nodiscard]] std::optional<uint64_t> later_codestream() const { return later_codestream_; }
  // The host memory that the index takes, in bytes.
  [[nodiscard]] size_t memory() const { return parts_.capacity() * sizeof(TilePart); }

 private:
  Status TakeFromTlm(SourceWindow& window, const MainHeader& header, Warnings& warnings);
  Status Scan(SourceWindow& window, const MainHeader& header, Warnings& warnings);
  Status TakeLastPart(SourceWindow& window, TilePart part, Warnings& warnings);
  Result<uint64_t> PassStrayBytes(SourceWindow& window, uint64_t offset, uint32_t tiles, Warnings& warnings);
  Status ReadTrailer(SourceWindow& window, uint64_t eoc, Warnings& warnings);
  void NoteLaterCodestream(uint64_t offset, Warnings& warnings);
  void SharePackedHeaders(const MainHeader& header);
  void OrderParts(Warnings& warnings);

  absl::InlinedVector<TilePart, 1> parts_;  // Sorted by tile.
  bool from_tlm_ = false;
  std::optional<uint64_t> end_;
  std::optional<uint64_t> later_codestream_;
  size_t most_parts_ = 0;
  Status ending_;
};

}  // namespace j2k
