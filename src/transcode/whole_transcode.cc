#include "src/transcode/whole_transcode.h"

#include <algorithm>
#include <chrono>

#include "src/transcode/split_transcode.h"

namespace j2k {
namespace {

// What the tiles of a file share as they are planned.
struct PlannedFile {
  const FileRewriter& file;
  TranscodeCoder& coder;
  const RequestState& request;
  uintptr_t pinned_allocation;
  Warnings& warnings;
};

Status PlanWholeTile(const PlannedFile& own, uint32_t number, const PlanOptions& options, JobTables& tables) {
  using Clock = std::chrono::steady_clock;
  const auto plan = [&] {
    Tile& tile = OwnTile(tables);
    const Clock::time_point start = options.timings ? Clock::now() : Clock::time_point();
    J2K_TRY(own.coder.ReadTile(own.file, number, tile));
    if (options.timings) tables.parse_time += Clock::now() - start;
    BlockPlanner planner(tile, tile.coding().style.layers, tables, own.warnings);
    const BlockSelection all{.planner = planner, .tables = tables};
    J2K_TRY(own.coder.AddTile(own.file, number, tile, &all));
    return planner.Finish(own.request, own.pinned_allocation, number);
  };
  const Status status = plan();
  return status.ok() ? status : At(status, absl::StrCat("tile ", number));
}

}  // namespace

// The arena holds the coefficients, and both coders' working memory.
PieceCost EstimateTranscodeCost(uint64_t samples, uint32_t depth, uint64_t blocks, const Source& source) {
  constexpr uint64_t kBytesPerBlock = 240;
  constexpr uint32_t kDeepestWithoutWide = 28;  // As a rule.
  const uint64_t fetched = source.in_memory() ? 0 : std::min(samples * depth / 8, source.size());
  return {.samples = samples,
          .arena_bytes = samples * ((depth > kDeepestWithoutWide ? 10 : 6) + depth / 3) + blocks * kBytesPerBlock,
          .table_bytes = blocks * kBytesPerBlock + fetched};
}

Status WholeTranscode::Open(FileToTranscode file, Memory output, RewriterSlot& spare, ShapeFinder find_shape) {
  file_ = std::move(file);
  J2K_ASSIGN(const FileRewriter* rewriter, ReadHeaders(std::move(spare)));
  Estimate(*rewriter, output);
  if (const TranscodeShape* shape = find_shape(*rewriter, input_.stream)) TakeShape(*shape, *rewriter);
  header_memory_ = shape_ != nullptr ? frame_.size() : rewriter->source().memory();
  if (shape_ == nullptr) return {};
  rewriter_->reset();
  spare = std::move(rewriter_);
  return {};
}

void WholeTranscode::Estimate(const FileRewriter& file, Memory output) {
  const MainHeader& header = file.source().header();
  uint64_t samples = 0;
  uint64_t blocks = 0;
  uint32_t depth = 0;
  for (size_t c = 0; c < header.grid.components.size(); ++c) {
    const Rect bounds = Subsample(header.grid.bounds, header.grid.components[c].spacing());
    samples += bounds.area();
    blocks += CellsOf(bounds, header.coding.components[c].style.block).area();
    depth = std::max<uint32_t>(depth, header.grid.components[c].depth);
  }
  SetKind(output, file_.options.coder, file.wide());
  cost = EstimateTranscodeCost(samples, depth, blocks, file_.source);
  splits_cheaply_ = true;
}

Result<const FileRewriter*> WholeTranscode::ReadHeaders(RewriterSlot spare) {
  if (rewriter_ != nullptr) return &rewriter_->value();
  if (spare == nullptr) spare = std::make_unique<std::optional<FileRewriter>>();
  FileRewriter& rewriter = spare->emplace(file_.source, file_.options, file_.limits);
  J2K_TRY(rewriter.Open(*destination.warnings));
  rewriter_ = std::move(spare);
  return &rewriter;
}

// The rewriter has checked the picture against the file's size.
void WholeTranscode::TakeShape(const TranscodeShape& shape, const FileRewriter& file) {
  if (!shape.tiles().Admit(file_.source, file_.limits, 0, input_)) return;
  shape_ = &shape;
  kind.templated = true;
  input_.file = file_.source.memory().data();
  input_.allocation = file_.pinned_allocation;
  cost.arena_bytes = shape.tiles().arena_bytes() + shape.packets().arena_bytes() + 2 * file_.source.size();
  if (const uint32_t layers = file.source().header().coding.style.layers; layers > 1) *file_.merged_layers = layers;
  frame_ = file.MakeFrame({});
}

void WholeTranscode::PlanFromShape(const PlanOptions& options, JobTables& tables) {
  framed_.emplace(shape_->packets(), frame_, RecodingOverflow, *destination.warnings);
  shape_->AddFile(input_, *request, options, tables);
  tables.needs.output += frame_.size();
  cost.table_bytes = std::max<uint64_t>(cost.table_bytes, frame_.size());
}

PlanNote WholeTranscode::Reread(std::span<const uint32_t> tiles) const {
  PlanNote found{};
  FileRewriter file(file_.source, file_.options, file_.limits);
  found.failure = file.Open(found.warnings);
  const RequestState own_request;
  uint32_t merged_layers = 0;
  TranscodeCoder own_coder(own_request, found.warnings, merged_layers);
  JobTables tables;
  for (size_t i = 0; found.failure.ok() && i < tiles.size(); ++i) {
    tables.Clear();
    tables.coders.emplace_back();
    found.failure = PlanWholeTile({file, own_coder, own_request, 0, found.warnings}, tiles[i], {}, tables);
  }
  return found;
}

// NOLINTNEXTLINE(bugprone-unchecked-optional-access): Plan has set it.
FileCoder& WholeTranscode::coder() { return shape_ != nullptr ? static_cast<FileCoder&>(*framed_) : *coder_; }

// The headers go while this thread has them in its cache. If the wave does not fit, they are read again.
Status WholeTranscode::Plan(uint32_t /*first*/, uint32_t /*end*/, const PlanOptions& options, JobTables& tables) {
  tables.AddCoder(*this, 0);
  if (shape_ != nullptr) {
    PlanFromShape(options, tables);
    return {};
  }
  J2K_ASSIGN(const FileRewriter* file, ReadHeaders());
  const RewriterSlot owner = std::move(rewriter_);
  coder_ = std::make_unique<TranscodeCoder>(*request, *destination.warnings, *file_.merged_layers);
  for (uint32_t number = 0; number < file->source().grid().tile_count(); ++number)
    J2K_TRY(PlanWholeTile({*file, *coder_, *request, file_.pinned_allocation, *destination.warnings}, number, options,
                          tables));
  coder_->EndTiles(*file);
  coder_->AddBands(tables);
  tables.needs.output += coder_->header_bytes();
  cost.table_bytes = std::max(cost.table_bytes, coder_->header_bytes());
  return {};
}

Result<std::unique_ptr<SplitFile>> WholeTranscode::MakeSplitFile(SplitHost& host) {
  coder_.reset();
  J2K_ASSIGN(const FileRewriter* file, ReadHeaders());
  auto split = std::make_unique<SplitTranscode>(*this, file_, *file, *destination.warnings, host);
  J2K_TRY(split->Open());
  return std::unique_ptr<SplitFile>(std::move(split));
}

void WholeTranscode::Close() {
  coder_.reset();
  rewriter_.reset();
  frame_.Release();
  input_.stream.Release();
  // A file that has a shape may still have to be read again.
  if (shape_ == nullptr || split_) file_ = {};
}

}  // namespace j2k
