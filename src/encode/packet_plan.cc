#include "src/encode/packet_plan.h"

#include "absl/container/inlined_vector.h"

namespace j2k {

BandBlocks BlocksOfPrecinct(const TileLayout& layout, uint32_t precinct) {
  const auto [which, x, y] = layout.precincts[precinct];
  const Resolution& resolution = layout.resolutions[which];
  BandBlocks blocks{};
  for (size_t i = 0; i < resolution.bands().size(); ++i) {
    const Rect cells = resolution.BlocksOf(x, y, resolution.bands()[i]);
    blocks.sizes[i] = {cells.width(), cells.height()};
  }
  return blocks;
}

// Even a tile with no packets has one part.
Status PacketPlan::AddTile(uint32_t tile, const TileLayout& layout, std::span<const PacketId> order, TileParts rule,
                           absl::FunctionRef<Result<BandBlocks>(uint32_t precinct)> plan) {
  const auto group = [&](PacketId packet) -> uint32_t {
    const Resolution& resolution = layout.resolutions[layout.precincts[packet.precinct].resolution];
    if (rule == TileParts::kOne) return 0;
    return rule == TileParts::kByResolution ? resolution.index : resolution.component;
  };
  const size_t first = parts.size();
  if (first == 0) packets.reserve(order.size());
  parts.push_back({tile, 0, 0, 0, block_count()});
  absl::InlinedVector<uint32_t, 64> indices(layout.precincts.size());
  for (size_t i = 0; i < order.size(); ++i) {
    if (i > 0 && group(order[i]) != group(order[i - 1])) parts.push_back({tile, parts.back().index + 1, 0, 0, 0});
    if (order[i].layer == 0) {
      J2K_ASSIGN(const BandBlocks bands, plan(order[i].precinct));
      indices[order[i].precinct] = static_cast<uint32_t>(precincts.size());
      precincts.push_back({block_count(), block_count() + CountBlocks(bands), bands});
    }
    packets.push_back({indices[order[i].precinct], order[i].layer});
    ++parts.back().packets;
    parts.back().end_block = block_count();
  }
  const auto count = static_cast<uint32_t>(parts.size() - first);
  if (count > 255) return InvalidArgument("a tile can have at most 255 tile-parts");
  for (Part& part : std::span(parts).subspan(first)) part.count = count;
  return {};
}

}  // namespace j2k
