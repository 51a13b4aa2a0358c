#include "src/decode/tile_planner.h"

#include <algorithm>
#include <utility>

#include "absl/functional/function_ref.h"
#include "src/codestream/expansion.h"
#include "src/decode/cell_grid.h"
#include "src/decode/cell_planner.h"
#include "src/decode/tile_cache.h"

namespace j2k {
namespace {

using Clock = std::chrono::steady_clock;

Status ReadPackets(const OpenRequest& image, const PacketSelection& selection, Tile& tile, PlanNote& note) {
  const Status status =
      image.tile_cache != nullptr ? tile.Read(selection, image.tile_cache->most_held_bytes()) : tile.Read(selection);
  for (const std::string& warning : tile.warnings()) Warn(note.warnings, warning);
  const bool partial = status.code() == StatusCode::kTruncated && image.picture.allow_truncated;
  note.partial = note.partial || partial;
  return partial ? Status() : status;
}

// `open` opens `tile`, if that is still to be done.
Status ParseAndPlan(const TileTask& task, Tile& tile, absl::FunctionRef<Status()> open) {
  const OpenRequest& image = *task.outputs.piece().image;
  JobTables& tables = task.tables;
  const Clock::time_point start = task.options.timings ? Clock::now() : Clock::time_point();
  J2K_TRY(open());
  const uint32_t layers = std::min<uint32_t>(image.picture.layers, tile.coding().style.layers);
  BlockPlanner blocks(tile, layers, tables, task.note.warnings);
  LevelPlanner levels(task.outputs, task.place, tile.layout(), tile.coding(), task.options, tables);
  J2K_TRY(levels.Select());
  J2K_TRY(ReadPackets(image, {levels.precincts(), layers}, tile, task.note));
  if (task.options.timings) tables.parse_time += Clock::now() - start;

  const size_t first_block = tables.blocks.size();
  const size_t first_component = tables.components.size();
  J2K_TRY(levels.Plan([&](const BandRequest& band) { return blocks.Plan(band); },
                      [&](uint32_t first, const Rect& window) { task.outputs.DeliverLastJob(first, window, tables); }));
  // The samples of a tile that lacks data may overshoot, and must be clamped.
  for (size_t i = first_component; task.note.partial && i < tables.components.size(); ++i)
    tables.components[i].component.target.wraps = 0;
  J2K_TRY(CountAgainstLimits(image, blocks.blocks_covered(), std::span(tables.blocks).subspan(first_block)));
  return blocks.Finish(image, image.pinned_allocation, task.name);
}

Status PlanAnyTile(const PieceOutputs& outputs, uint32_t number, const PlanOptions& options, JobTables& tables,
                   PlanNote& note) {
  const OpenRequest& image = *outputs.piece().image;
  const ParsedFile& file = *image.picture.file;
  if (file.cells() != nullptr) return PlanCells(outputs, number, options, tables, note);
  const TilePlace place = TilePlace::Of(outputs.piece());
  const TileTask task{outputs, place, number, options, tables, note};
  if (image.share_tiles) return PlanSharedTile(task, file, number);
  return ParseAndPlan(task, OwnTile(tables), [&] {
    return file.OpenTile(number, /*use_plt=*/!image.picture.needs_all_packets, OwnTile(tables), note.warnings);
  });
}

}  // namespace

Status CountAgainstLimits(const OpenRequest& image, uint64_t blocks, std::span<const BlockJob> jobs) {
  const Limits& limits = image.picture.file->limits();
  J2K_TRY(CheckLimit(image.blocks.fetch_add(blocks, std::memory_order_relaxed) + blocks, limits.max_blocks,
                     "or more code-blocks", kBlocksLimit));
  uint64_t work = 0;
  for (const BlockJob& job : jobs) work += uint32_t{job.width} * job.height * job.passes;
  return CheckLimit(image.work.fetch_add(work, std::memory_order_relaxed) + work, limits.max_work,
                    "or more coding passes over a sample", "max_work");
}

// A shared tile is opened alike whichever request comes first, and repeats its warnings to the others.
Status PlanSharedTile(const TileTask& task, const ParsedFile& file, uint32_t number) {
  TileCache& cache = *task.outputs.piece().image->tile_cache;
  const std::shared_ptr<SharedTile> shared = cache.Find(file, number);
  const std::scoped_lock lock(shared->mutex);
  const auto open = [&] {
    const auto open_tile = shared->scanned ? &ParsedFile::OpenScannedTile : &ParsedFile::OpenTile;
    Status opened =
        shared->open ? Status() : (file.*open_tile)(number, /*use_plt=*/true, shared->tile, shared->warnings);
    shared->open = opened.ok();
    for (const std::string& warning : shared->warnings) Warn(task.note.warnings, warning);
    return opened;
  };
  const auto plan = [&] { return ParseAndPlan(task, shared->tile, open); };
  const bool may_lack_parts = file.finds_tiles() && !shared->scanned;
  Status status = may_lack_parts ? task.tables.AllOrNothing(plan) : plan();
  if (may_lack_parts && status.code() == StatusCode::kMalformed) {
    shared->open = false;
    shared->scanned = true;
    status = plan();
  }
  cache.Count(file, number, *shared);
  return status;
}

void ListReadsOfTile(const OpenRequest& image, const ParsedFile& file, uint32_t number,
                     std::vector<FileRange>& ranges) {
  if (!image.tile_cache->Has(file, number)) file.ListFirstReads(number, ranges);
}

Status FindTilesForWave(const ParsedFile& file, const Rect& tiles, JobTables& tables) {
  J2K_ASSIGN(const std::vector<Prefetched> found, file.FindTiles(tiles));
  for (const Prefetched& blocks : found) {
    if (blocks != nullptr) tables.fetched.push_back({.bytes = blocks->front().bytes, .owner = blocks});
  }
  return {};
}

bool PlanTile(const PieceOutputs& outputs, uint32_t tile, const PlanOptions& options, JobTables& tables) {
  PlanNote note{outputs.piece().image, {}, {}, false};
  const Status status = tables.AllOrNothing([&] { return PlanAnyTile(outputs, tile, options, tables, note); });
  if (!status.ok()) note.failure = At(status, absl::StrCat("tile ", tile));
  if (!status.ok() || !note.warnings.empty() || note.partial) tables.notes.push_back(std::move(note));
  return status.ok();
}

void PlanForWords(const PieceOutputs& outputs, uint32_t tile, PlanNote& found) {
  JobTables tables;
  PlanTile(outputs, tile, {.for_warps = true}, tables);
  for (const PlanNote& note : tables.notes) {
    found.failure = note.failure;
    for (const std::string& warning : note.warnings) Warn(found.warnings, warning);
  }
}

Status PlanTiles(const PieceOutputs& outputs, uint32_t first, uint32_t end, const PlanOptions& options,
                 JobTables& tables) {
  const PicturePiece& piece = outputs.piece();
  const ParsedFile& file = *piece.image->picture.file;
  const auto list = [&](uint32_t i, std::vector<FileRange>& ranges) {
    const uint32_t tile = file.grid().TileAt(piece.tiles, i);
    if (file.cells() == nullptr) return ListReadsOfTile(*piece.image, file, tile, ranges);
    ListReadsOfCells(piece, tile, ranges);
  };
  J2K_TRY(FindTilesForWave(file, piece.tiles, tables));
  bool noted = false;
  const auto plan = [&](uint32_t i) {
    noted = !PlanTile(outputs, file.grid().TileAt(piece.tiles, i), options, tables);
    return noted ? tables.notes.back().failure : Status();
  };
  const Status status =
      ForEachFetched(file.cells() != nullptr ? file.cells()->file() : file.source(), first, end, list, plan);
  return noted ? Status() : status;
}

}  // namespace j2k
