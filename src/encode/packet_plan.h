// The tile-parts, packets and precincts of a file that is to be written.
#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "j2k/encode.hpp"
#include "src/codestream/progression.h"
#include "src/jobs/file_jobs.h"

namespace j2k {

BandBlocks BlocksOfPrecinct(const TileLayout& layout, uint32_t precinct);
inline uint32_t CountBlocks(const BandBlocks& bands) {
  uint32_t count = 0;
  for (const auto [across, down] : bands.sizes) count += across * down;
  return count;
}

struct PacketPlan {
  // Its blocks are numbered band by band, and row by row.
  struct Precinct {
    uint32_t first_block;
    uint32_t end_block;
    BandBlocks bands;
  };

  struct Part {
    uint32_t tile;
    uint32_t index;
    uint32_t count;  // Of the tile's parts.
    uint32_t packets;
    uint32_t end_block;               // Of the precincts that have begun by its end.
    std::vector<uint8_t> segments{};  // For its header.
  };

  // Adds a tile's packets, and calls `plan` with the tile's number for each precinct as it first comes up.
  Status AddTile(uint32_t tile, const TileLayout& layout, std::span<const PacketId> order, TileParts rule,
                 absl::FunctionRef<Result<BandBlocks>(uint32_t precinct)> plan);

  [[nodiscard]] uint32_t block_count() const { return precincts.empty() ? 0 : precincts.back().end_block; }

  std::vector<Part> parts;
  std::vector<Precinct> precincts;
  std::vector<PacketId> packets;  // With indices into `precincts`.
};

}  // namespace j2k
