#include "src/transcode/whole_transcode.h"

#include <algorithm>
#include <chrono>

#include "src/transcode/split_transcode.h"

namespace j2k {

// The arena holds the coefficients, and both coders' working memory.
PieceCost EstimateTranscodeCost(uint64_t samples, uint32_t depth, uint64_t blocks, const Source& source) {
  constexpr uint64_t kBytesPerBlock = 240;
  const uint64_t fetched = source.in_memory() ? 0 : std::min(samples * depth / 8, source.size());
  return {.samples = samples,
          .arena_bytes = samples * (6 + depth / 3) + blocks * kBytesPerBlock,
          .table_bytes = blocks * kBytesPerBlock + fetched};
}

Status WholeTranscode::Open(FileToTranscode file, Memory output) {
  file_ = std::move(file);
  J2K_TRY(ReadHeaders());
  const MainHeader& header = rewriter_->source().header();
  uint64_t samples = 0;
  uint64_t blocks = 0;
  uint32_t depth = 0;
  for (size_t c = 0; c < header.grid.components.size(); ++c) {
    const Rect bounds = Subsample(header.grid.bounds, header.grid.components[c].spacing());
    samples += bounds.area();
    blocks += CellsOf(bounds, header.coding.components[c].style.block).area();
    depth = std::max<uint32_t>(depth, header.grid.components[c].depth);
  }
  SetKind(output, file_.options.coder);
  cost = EstimateTranscodeCost(samples, depth, blocks, file_.source);
  splits_cheaply_ = true;
  return {};
}

Status WholeTranscode::ReadHeaders() {
  if (rewriter_ != nullptr) return {};
  auto rewriter = std::make_unique<FileRewriter>(file_.source, file_.options, *file_.limits);
  J2K_TRY(rewriter->Open(*destination.warnings));
  rewriter_ = std::move(rewriter);
  return {};
}

// The headers go while this thread has them in its cache. If the wave does not fit, they are read again.
Status WholeTranscode::Plan(uint32_t /*first*/, uint32_t /*end*/, const PlanOptions& options, JobTables& tables) {
  using Clock = std::chrono::steady_clock;
  J2K_TRY(ReadHeaders());
  const std::unique_ptr<FileRewriter> file = std::move(rewriter_);
  coder_ = std::make_unique<TranscodeCoder>(*request, *destination.warnings, *file_.merged_layers);
  tables.AddCoder(*this, 0);
  const auto plan_tile = [&](uint32_t number) {
    Tile& tile = OwnTile(tables);
    const Clock::time_point start = options.timings ? Clock::now() : Clock::time_point();
    J2K_TRY(coder_->ReadTile(*file, number, tile));
    if (options.timings) tables.parse_time += Clock::now() - start;
    BlockPlanner planner(tile, tile.coding().style.layers, tables, *destination.warnings);
    const BlockSelection all{.planner = planner, .tables = tables};
    J2K_TRY(coder_->AddTile(*file, number, tile, &all));
    return planner.Finish(*request, file_.pinned_allocation, number);
  };
  for (uint32_t number = 0; number < file->source().grid().tile_count(); ++number) {
    if (const Status status = plan_tile(number); !status.ok()) return At(status, absl::StrCat("tile ", number));
  }
  coder_->EndTiles(*file);
  coder_->AddBands(tables);
  tables.needs.output += coder_->header_bytes();
  cost.table_bytes = std::max(cost.table_bytes, coder_->header_bytes());
  return {};
}

Result<std::unique_ptr<SplitFile>> WholeTranscode::MakeSplitFile(SplitHost& host) {
  coder_.reset();
  J2K_TRY(ReadHeaders());
  auto split = std::make_unique<SplitTranscode>(*this, file_, *rewriter_, *destination.warnings, host);
  J2K_TRY(split->Open());
  return std::unique_ptr<SplitFile>(std::move(split));
}

void WholeTranscode::Close() {
  coder_.reset();
  rewriter_.reset();
  file_ = {};
}

}  // namespace j2k
