// Finds the tiles of a remote file that has no TLM, where each step from one SOT marker to the next may be a request.
// It goes no further than the tiles that are wanted, and knows only a codestream whose tile-parts are all in order.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "src/codestream/tile_index.h"

namespace j2k {

class TileFinder {
 public:
  // Both must outlive it.
  TileFinder(const Source& source, const MainHeader& header)
      : source_(source), header_(header), offset_(header.first_tile_part) {}

  // Goes on until it has all parts of the tiles with these indices, or meets something irregular. It gives the bytes of
  // those tiles that it has fetched on the way.
  Result<std::vector<Prefetched>> Find(const Rect& tiles);

  // Gives all the parts that the tile is said to have, or none if they have not been found.
  [[nodiscard]] std::span<const TilePart> PartsOf(uint32_t tile) const;

 private:
  // The next read, and whether it is likely to hold wanted tiles.
  struct Step {
    uint64_t size = 0;
    bool has_wanted = false;
  };

  Step NextStep(const Rect& tiles, bool may_keep);
  [[nodiscard]] uint64_t LikelySize(uint32_t tile) const;
  // Gives false unless the bytes begin the next part of a tile, and that ends within the codestream.
  bool TakePart(Bytes bytes);

  const Source& source_;
  const MainHeader& header_;
  std::map<uint32_t, std::vector<TilePart>> parts_;  // By tile.
  uint32_t whole_tiles_ = 0;
  TilePart last_;
  uint64_t offset_;      // Of the next SOT marker.
  uint64_t credit_ = 0;  // The bytes that it may fetch only to save requests.
  bool stopped_ = false;
};

}  // namespace j2k
