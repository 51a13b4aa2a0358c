// What a transcoded file has around its tile-parts.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "src/codestream/marker_writer.h"

namespace j2k {

// It lacks only what depends on the tile-parts' lengths, so the source's headers can go before the blocks are coded.
struct FileFrame {
  // Completes `header`, which is then all that comes before the first tile-part. Call it once.
  Status Complete(std::span<const TilePartLength> parts);
  // All that comes after the last.
  [[nodiscard]] Bytes end() const { return trailer.empty() ? kFileEnd : Bytes(trailer); }

  std::vector<uint8_t> boxes;    // Before the codestream's. Empty for a bare codestream.
  std::vector<uint8_t> header;   // The main header, without TLM.
  std::optional<size_t> tlm_at;  // In `header`.
  std::vector<uint8_t> trailer;  // Empty if no box follows the codestream.
};

}  // namespace j2k
