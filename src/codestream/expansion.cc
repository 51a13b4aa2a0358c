#include "src/codestream/expansion.h"

namespace j2k {

Status Allowance::CheckTile(const ImageGrid& grid, const TileCoding& coding, uint32_t tile) const {
  const Rect bounds = grid.TileBounds(tile);
  uint64_t blocks = 0;
  uint64_t resolutions = 0;
  for (size_t c = 0; c < grid.components.size(); ++c) {
    const CodingStyle& style = coding.components[c].style;
    blocks = SaturatingAdd(blocks, CellsOf(Subsample(bounds, grid.components[c].spacing()), style.block).area());
    resolutions += style.levels + 1U;
  }
  return Check(CostOf(CostOfTables(blocks, 0), 0, resolutions * grid.tile_count()));
}

Status Allowance::Refuse(uint64_t cost) const {
  const uint64_t counted = std::max(file_size_, kSmallFile);
  return CheckLimit(cost / counted + (cost % counted != 0 ? 1 : 0), samples_ / counted,
                    "samples' worth of memory for each of its bytes", "max_expansion");
}

}  // namespace j2k
