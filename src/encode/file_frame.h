// What a file has around its tile-parts.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "src/codestream/marker_writer.h"

namespace j2k {

// It lacks only what depends on the tile-parts' lengths, so it can be made before the blocks are coded, and serve many
// files.
struct FileFrame {
  // Replaces `start` by all that comes before the first tile-part. With no `parts_size`, the codestream's box runs to
  // the file's end.
  Status WriteStart(std::span<const TilePartLength> parts, std::optional<uint64_t> parts_size,
                    WrittenBytes& start) const;
  // All that comes after the last.
  [[nodiscard]] Bytes end() const { return trailer.empty() ? kFileEnd : Bytes(trailer); }
  [[nodiscard]] size_t size() const { return boxes.size() + header.size() + trailer.size(); }
  // Lets go of its memory.
  void Release() {
    boxes.clear();
    header.clear();
    trailer = decltype(trailer)();
  }

  WrittenBytes boxes;            // Before the codestream's. Empty for a bare codestream.
  WrittenBytes header;           // The main header, without TLM.
  std::optional<size_t> tlm_at;  // In `header`.
  std::vector<uint8_t> trailer;  // Empty if no box follows the codestream.
  bool cinema = false;           // As for WriteTlm.
};

}  // namespace j2k
