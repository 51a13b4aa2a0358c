#include "src/transcode/transcode_shape.h"

#include "src/coding/block_jobs.h"
#include "src/transcode/transcode_coder.h"

namespace j2k {

// The blocks keep the numbers that their tiles' templates give them, which go precinct by precinct in the layout's
// order. `next_block` is the number of the tile's first, and becomes that of the next tile's.
bool TranscodeShape::AddPackets(const FileRewriter& file, uint32_t tile, const TileLayout& layout,
                                uint32_t& next_block) {
  std::vector<PacketPlan::Precinct> own;
  for (uint32_t number = 0; number < layout.precincts.size(); ++number) {
    const BandBlocks bands = BlocksOfPrecinct(layout, number);
    const uint32_t first = std::exchange(next_block, next_block + CountBlocks(bands));
    own.push_back({first, next_block, bands});
  }
  const ParsedFile& source = file.source();
  const Progression progression = file.OrderFor(source.header().coding);
  PacketOrder order;
  PacketPlan& plan = packets_.plan;
  const size_t first_precinct = plan.precincts.size();
  if (!order.Assign(source.grid(), {.order = progression, .layers = 1}, {}, layout, UINT64_MAX, source.limits()).ok() ||
      !plan.AddTile(tile, layout, order.packets(), file.PartsFor(progression),
                    [&](uint32_t number) { return own[number].bands; })
           .ok()) {
    return false;
  }
  for (size_t i = 0; i < own.size(); ++i) plan.precincts[first_precinct + i] = own[order.packets()[i].precinct];
  return true;
}

std::unique_ptr<Shape> TranscodeShape::Make(const FileRewriter& file, const Limits& limits, size_t most_bytes) {
  auto shape = std::make_unique<TranscodeShape>();
  const MainHeader& header = file.source().header();
  uint32_t tile = 0;
  uint32_t next_block = 0;
  const auto plan = [&](const TileLayout& layout, BlockTemplate::Builder& builder) {
    for (const Resolution& resolution : layout.resolutions) {
      const ComponentCoding& coding = header.coding.components[resolution.component];
      if (!HasStepsFor(coding, coding.style.levels)) return false;
      for (const Orientation band : resolution.bands()) {
        const BandRequest request = RecodedBand(coding, resolution, band, resolution.BandBounds(band), file.wide());
        if (!request.window.empty()) builder.AddSubband(request);
        shape->most_planes_ = std::clamp<int>(request.magnitude_bits + request.roi_shift,
                                              static_cast<int>(shape->most_planes_), kMostMagnitudeBits);
      }
    }
    return shape->AddPackets(file, tile++, layout, next_block);
  };
  JobTables tables;
  if (!shape->tiles_.Build(header, limits, file.coder(), most_bytes, tables, plan) ||
      shape->tiles_.work() > Limits().max_work || shape->tiles_.arena_bytes() > INT32_MAX) {
    return nullptr;
  }
  shape->packets_.markers = file.packet_markers();
  shape->packets_.counts = FileCounts(header.grid, header.coding);
  shape->packets_.Build({}, /*classic=*/false);
  return shape;
}

void TranscodeShape::AddFile(const PlainInput& input, const RequestState& request, const PlanOptions& options,
                             JobTables& tables) const {
  const uint32_t first_band = packets_.AddFile(tables).first_band;
  SetRecodingBands(tables.AddBands(most_planes_ + 1));
  tables.refines = tables.may_be_general = true;
  for (uint32_t tile = 0; tile < tiles_.size(); ++tile) {
    TileJob& job = tiles_[tile].AddTile(input, tile, request, options, tables);
    job.first_band = first_band;
    job.slots = JobTables::Take(tables.needs.slots, tiles_[tile].slot_bytes());
    tables.needs.output += tiles_[tile].output_bytes();
  }
}

}  // namespace j2k
