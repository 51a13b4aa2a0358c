#include "src/decode/tile_planner.h"

#include <algorithm>
#include <utility>

#include "absl/functional/function_ref.h"
#include "src/codestream/expansion.h"
#include "src/decode/level_planner.h"
#include "src/decode/tile_cache.h"

namespace j2k {
namespace {

using Clock = std::chrono::steady_clock;

// Adds a tile's blocks and the work of its jobs to the request's, and holds those to the limits.
Status CountAgainstLimits(const OpenRequest& image, uint64_t blocks, std::span<const BlockJob> jobs) {
  const Limits& limits = image.picture.file->limits();
  J2K_TRY(CheckLimit(image.blocks.fetch_add(blocks, std::memory_order_relaxed) + blocks, limits.max_blocks,
                     "or more code-blocks", kBlocksLimit));
  uint64_t work = 0;
  for (const BlockJob& job : jobs) work += uint32_t{job.width} * job.height * job.passes;
  return CheckLimit(image.work.fetch_add(work, std::memory_order_relaxed) + work, limits.max_work,
                    "or more coding passes over a sample", "max_work");
}

Status ReadPackets(const OpenRequest& image, const PacketSelection& selection, Tile& tile, PlanNote& note) {
  const Status status =
      image.tile_cache != nullptr ? tile.Read(selection, image.tile_cache->most_held_bytes()) : tile.Read(selection);
  for (const std::string& warning : tile.warnings()) Warn(note.warnings, warning);
  note.partial = status.code() == StatusCode::kTruncated && image.picture.allow_truncated;
  return note.partial ? Status() : status;
}

// `open` opens `tile`, if that is still to be done.
Status ParseAndPlan(const PieceOutputs& outputs, uint32_t number, Tile& tile, absl::FunctionRef<Status()> open,
                    const PlanOptions& options, JobTables& tables, PlanNote& note) {
  const OpenRequest& image = *outputs.piece().image;
  const Clock::time_point start = options.timings ? Clock::now() : Clock::time_point();
  J2K_TRY(open());
  const uint32_t layers = std::min<uint32_t>(image.picture.layers, tile.coding().style.layers);
  BlockPlanner blocks(tile, layers, tables, note.warnings);
  LevelPlanner levels(outputs, tile.layout(), tile.coding(), options, tables);
  J2K_TRY(levels.Select());
  J2K_TRY(ReadPackets(image, {levels.precincts(), layers}, tile, note));
  if (options.timings) tables.parse_time += Clock::now() - start;

  const size_t first_block = tables.blocks.size();
  J2K_TRY(levels.Plan([&](const BandRequest& band) { return blocks.Plan(band); },
                      [&](uint32_t first, const Rect& window) { outputs.DeliverLastJob(first, window, tables); }));
  J2K_TRY(CountAgainstLimits(image, blocks.blocks_covered(), std::span(tables.blocks).subspan(first_block)));
  return blocks.Finish(image, image.pinned_allocation, number);
}

Status PlanOwnTile(const PieceOutputs& outputs, uint32_t number, const PlanOptions& options, JobTables& tables,
                   PlanNote& note) {
  const Picture& picture = outputs.piece().image->picture;
  const auto open = [&] {
    return picture.file->OpenTile(number, /*use_plt=*/!picture.needs_all_packets, OwnTile(tables), note.warnings);
  };
  return ParseAndPlan(outputs, number, OwnTile(tables), open, options, tables, note);
}

// A shared tile is opened alike whichever request comes first, and repeats its warnings to the others.
Status PlanSharedTile(const PieceOutputs& outputs, uint32_t number, const PlanOptions& options, JobTables& tables,
                      PlanNote& note) {
  const OpenRequest& image = *outputs.piece().image;
  const ParsedFile& file = *image.picture.file;
  const std::shared_ptr<SharedTile> shared = image.tile_cache->Find(file, number);
  const std::scoped_lock lock(shared->mutex);
  const auto open = [&] {
    Status opened = shared->open ? Status() : file.OpenTile(number, /*use_plt=*/true, shared->tile, shared->warnings);
    shared->open = opened.ok();
    note.warnings = shared->warnings;
    return opened;
  };
  Status status = ParseAndPlan(outputs, number, shared->tile, open, options, tables, note);
  image.tile_cache->Count(file, number, *shared);
  return status;
}

}  // namespace

bool PlanTile(const PieceOutputs& outputs, uint32_t tile, const PlanOptions& options, JobTables& tables) {
  PlanNote note{outputs.piece().image, {}, {}, false};
  const auto plan = outputs.piece().image->share_tiles ? PlanSharedTile : PlanOwnTile;
  const Status status = tables.AllOrNothing([&] { return plan(outputs, tile, options, tables, note); });
  if (!status.ok()) note.failure = At(status, absl::StrCat("tile ", tile));
  if (!status.ok() || !note.warnings.empty() || note.partial) tables.notes.push_back(std::move(note));
  return status.ok();
}

}  // namespace j2k
