#include "src/decode/decode_shape.h"

#include "src/decode/level_planner.h"
#include "src/decode/output_plan.h"
#include "src/decode/tile_planner.h"
#include "src/wave/level_jobs.h"

namespace j2k {

bool DecodeShape::PlanTiles(size_t most_bytes) {
  const ImageGrid& grid = file.grid();
  if (!request.picture.needs_all_packets || piece.parts != grid.tile_count()) return false;
  const PieceOutputs outputs(piece);
  const PlanOptions options{.for_warps = true};
  JobTables tables;
  const auto plan = [&](const TileLayout& layout, BlockTemplate::Builder& builder) {
    TileLevels& own = levels_.emplace_back();
    LevelPlanner planner(outputs, TilePlace::Of(piece), layout, file.header().coding, options, tables);
    const auto add_subband = [&](const BandRequest& band) -> Result<BandView> { return builder.AddSubband(band); };
    const auto note_last = [&](uint32_t first, const Rect& window) {
      own.last_levels.push_back({static_cast<uint32_t>(tables.synthesis.size() - 1), first, window});
    };
    if (!planner.Select().ok() || !planner.Plan(add_subband, note_last).ok()) return false;
    own.levels = tables.synthesis;
    own.components = tables.components;
    own.zero_row_bytes = tables.zero_row_bytes;
    level_bytes_ += sizeof(own) + own.levels.size() * (sizeof(JobTables::Level) + sizeof(LastLevel)) +
                    own.components.size() * sizeof(JobTables::Component);
    return memory() <= most_bytes;
  };
  const bool built = tiles_.Build(file.header(), file.given_limits(), /*recoder=*/{}, most_bytes, tables, plan);
  piece.kind.templated = true;
  piece.cost.arena_bytes = tiles_.arena_bytes() + piece.shared_bytes + piece.readback_bytes;
  piece.cost.table_bytes = level_bytes_;
  for (uint32_t t = 0; t < tiles_.size(); ++t) piece.cost.table_bytes += BlockIndex::Bytes(tiles_[t].head());
  file.ForgetBytes();
  return built;
}

void DecodeShape::AddTile(const PieceOutputs& outputs, uint32_t tile, const PlanOptions& options,
                          JobTables& tables) const {
  const OpenRequest& image = *outputs.piece().image;
  const TileLevels& own = levels_[tile];
  TileJob& job = tiles_[tile].AddTile(image.input, tile, image, options, tables);
  const auto first_component = static_cast<uint32_t>(tables.components.size());
  job.components = first_component * uint32_t{sizeof(SynthesisComponent)};
  tables.zero_row_bytes = std::max(tables.zero_row_bytes, own.zero_row_bytes);
  auto last = own.last_levels.begin();
  for (uint32_t i = 0; i < own.levels.size(); ++i) {
    const JobTables::Level& planned = own.levels[i];
    AddLevelLike(planned, first_component, options, tables.synthesis);
    for (uint32_t c = 0; c < std::max<uint32_t>(planned.key.kind.stores, 1); ++c) {
      SynthesisComponent& added =
          tables.components.emplace_back(own.components[planned.job.first_component + c]).component;
      for (BandView& band : added.bands) band.offset += job.scratch;
      added.target.address += job.scratch;
    }
    if (last == own.last_levels.end() || last->level != i) continue;
    outputs.DeliverLastJob(last->first, last->window, tables);
    ++last;
  }
}

PlanNote DecodeShape::Reread(Source source, std::span<const uint32_t> numbers) const {
  PlanNote found{};
  ParsedFile own(std::move(source), file.given_limits());
  found.failure = own.Open(nullptr);
  OpenRequest open;
  open.CopyPlanOf(request);
  open.picture.file = &own;
  const PicturePiece whole(open, open.picture.region);
  const PieceOutputs outputs(whole);
  for (size_t i = 0; found.failure.ok() && i < numbers.size(); ++i) PlanForWords(outputs, numbers[i], found);
  return found;
}

size_t DecodeShape::memory() const {
  const size_t per_channel = sizeof(Channel) + sizeof(ChannelInfo) + sizeof(Plane) + sizeof(ConvertedChannel);
  size_t total = sizeof(DecodeShape) + file.memory() + parameters.size() + tiles_.memory() +
                 result.picture.channels.size() * per_channel;
  for (const PaletteColumn& column : file.boxes().palette) total += column.entries.size() * sizeof(int32_t);
  return total + level_bytes_;
}

}  // namespace j2k
