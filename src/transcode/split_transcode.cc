#include "src/transcode/split_transcode.h"

#include <algorithm>

namespace j2k {
namespace {

// What the host keeps of each block and each packet until the file is written.
constexpr uint64_t kKeptBytesPerBlock = 128;
constexpr uint64_t kKeptBytesPerPacket = 96;

}  // namespace

SplitTranscode::SplitTranscode(const Piece& whole, const FileToTranscode& file, const FileRewriter& rewriter,
                               Warnings& warnings, SplitHost& host)
    : SplitFile(whole, host),
      file_(file),
      rewriter_(rewriter),
      warnings_(warnings),
      coder_(*whole.request, warnings, *file.merged_layers) {}

Status SplitTranscode::ReadTile(uint32_t number) {
  if (tile_number_ == number) return {};
  tile_number_.reset();
  J2K_TRY(coder_.ReadTile(rewriter_, number, tile_));
  tile_number_ = number;
  return {};
}

Status SplitTranscode::Open() {
  const auto add_tile = [&](uint32_t number) {
    J2K_TRY(ReadTile(number));
    const uint64_t blocks = coder_.plan.block_count() + tile_.packets().block_count();
    const uint64_t packets = coder_.plan.packets.size() + tile_.layout().precincts.size();
    J2K_TRY(Charge(tile_.memory() + blocks * kKeptBytesPerBlock + packets * kKeptBytesPerPacket));
    return coder_.AddTile(rewriter_, number, tile_, nullptr);
  };
  for (uint32_t number = 0; number < rewriter_.source().grid().tile_count(); ++number) {
    if (const Status status = add_tile(number); !status.ok()) return At(status, absl::StrCat("tile ", number));
  }
  coder_.EndTiles(rewriter_);
  return {};
}

void SplitTranscode::Rewind() {
  first_block_ = end_block_ = 0;
  request->work = 0;
}

Result<bool> SplitTranscode::CutPiece() {
  const uint32_t total = coder_.plan.block_count();
  if (end_block_ == total) return false;
  const MainHeader& header = rewriter_.source().header();
  uint32_t depth = 0;
  uint64_t block_samples = 0;
  for (size_t c = 0; c < header.grid.components.size(); ++c) {
    const CellSize block = header.coding.components[c].style.block;
    depth = std::max<uint32_t>(depth, header.grid.components[c].depth);
    block_samples = std::max(block_samples, uint64_t{1} << (block.x + block.y));
  }
  const double share = EstimateTranscodeCost(block_samples, depth, 1, file_.source).ShareOf(room());
  const auto count = static_cast<uint32_t>(std::clamp<double>(1 / share, 1, total - end_block_));
  first_block_ = end_block_;
  end_block_ += count;
  cost = EstimateTranscodeCost(count * block_samples, depth, count, file_.source);
  return true;
}

Status SplitTranscode::PlanInTile(size_t& precinct, JobTables& tables, std::vector<uint32_t>& numbers) {
  const std::span<const PacketPlan::Precinct> precincts = coder_.plan.precincts;
  const uint32_t tile = coder_.TileOf(precinct);
  J2K_TRY(ReadTile(tile));
  BlockPlanner planner(tile_, tile_.coding().style.layers, tables, warnings_);
  const BlockSelection selection{
      .planner = planner, .tables = tables, .first = first_block_, .end = end_block_, .numbers = &numbers};
  for (; precinct < precincts.size() && coder_.TileOf(precinct) == tile && precincts[precinct].first_block < end_block_;
       ++precinct) {
    J2K_TRY(coder_.PlanListedPrecinct(rewriter_, tile_, precinct, selection));
  }
  return planner.Finish(*request, file_.pinned_allocation, tile);
}

Status SplitTranscode::PlanPiece(const PlanOptions& /*options*/, JobTables& tables, std::vector<uint32_t>& numbers) {
  const std::span<const PacketPlan::Precinct> precincts = coder_.plan.precincts;
  tables.AddCoder(*this, 0);
  size_t precinct =
      std::ranges::upper_bound(precincts, first_block_, {}, &PacketPlan::Precinct::end_block) - precincts.begin();
  while (precinct < precincts.size() && precincts[precinct].first_block < end_block_) {
    const uint32_t tile = coder_.TileOf(precinct);
    if (const Status status = PlanInTile(precinct, tables, numbers); !status.ok())
      return At(status, absl::StrCat("tile ", tile));
  }
  coder_.AddBands(tables);
  return {};
}

}  // namespace j2k
