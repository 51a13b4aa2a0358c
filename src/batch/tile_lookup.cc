#include "src/batch/tile_lookup.h"

#include <algorithm>

#include "src/codestream/expansion.h"
#include "src/decode/cell_grid.h"
#include "src/decode/tile_planner.h"

namespace j2k {
namespace {

// Whether every cell begins at a sample of each component, at that reduction.
bool CellsBeginAtSamples(const ImageGrid& grid, uint32_t reduce) {
  return std::ranges::all_of(grid.components, [&](const ComponentFormat& format) {
    const Spacing spacing = format.spacing().Reduced(reduce);
    return (grid.tiles_across == 1 || grid.tile_width % static_cast<uint32_t>(spacing.x) == 0) &&
           (grid.tiles_down == 1 || grid.tile_height % static_cast<uint32_t>(spacing.y) == 0);
  });
}

}  // namespace

bool SuitsCell(const ParsedFile& header, uint32_t cell, const ParsedFile& whole) {
  const ImageGrid& grid = header.grid();
  return grid.tile_count() == 1 && grid.bounds.x0 == 0 && grid.bounds.y0 == 0 &&
         whole.cells()->CheckFit(cell, header, whole).ok();
}

bool TileLookup::IsResident(const ParsedFile& file, const Engine& engine) {
  const StoredPicture* stored = file.stored();
  return stored != nullptr && !stored->tiles.empty() && stored->memory->pools() == &engine.executor().pools();
}

std::optional<uint64_t> TileLookup::RoomFor(const ParsedFile& file, const Rect& tiles, const Engine& engine) {
  if (IsResident(file, engine)) return 0;
  const CellGrid* cells = file.cells();
  if (cells == nullptr || cells->planes() != 1 || cells->file().remote()) return std::nullopt;
  uint64_t total = 0;
  for (uint32_t i = 0; i < tiles.area(); ++i) {
    const uint32_t cell = file.grid().TileAt(tiles, i);
    if (cells->IsMissing(cell)) return std::nullopt;
    const Result<CellRanges> ranges = cells->RangesOf(cell);
    if (!ranges.ok() || TotalSize(*ranges) > cells->MostReadWhole()) return std::nullopt;
    if (!cells->file().in_memory() || ranges->size() > 1) total += TotalSize(*ranges);
  }
  return total;
}

void TileLookup::Find(const ParsedFile& file, Room room, std::span<FoundTile> found) {
  const ImageGrid& grid = file.grid();
  const bool has_cells = file.cells() != nullptr;
  if (key_.empty() || (has_cells && !CellsBeginAtSamples(grid, outputs_.piece().image->picture.reduce))) return;
  for (FoundTile& tile : found) {
    tile.own_number = has_cells ? 0 : tile.number;
    tile.origin_x = has_cells ? tile.number % grid.tiles_across * grid.tile_width : 0;
    tile.origin_y = has_cells ? tile.number / grid.tiles_across * grid.tile_height : 0;
  }
  IsResident(file, engine_) ? FindStored(file, found) : FindInCells(file, room, found);
}

void TileLookup::FindStored(const ParsedFile& file, std::span<FoundTile> found) {
  const StoredHeader* header = nullptr;
  const WindowShape* shape = nullptr;
  for (FoundTile& tile : found) {
    const StoredTile& stored = file.stored()->tiles[tile.number];
    if (stored.header == nullptr) continue;
    if (std::exchange(header, stored.header) != stored.header) shape = ShapeOf(*header);
    tile.shape = shape;
    tile.packets = stored.packets;
  }
}

void TileLookup::FindInCells(const ParsedFile& file, Room room, std::span<FoundTile> found) {
  const CellGrid& cells = *file.cells();
  absl::InlinedVector<RangeRead, 32> reads;
  absl::InlinedVector<std::pair<Bytes, uintptr_t>, 32> places;
  for (const FoundTile& tile : found) {
    const Result<CellRanges> ranges = cells.RangesOf(tile.number);
    if (cells.file().in_memory() && ranges->size() == 1) {
      places.emplace_back(cells.file().start().Of(ranges->front()), 0);
      continue;
    }
    places.emplace_back(Bytes(room.data, TotalSize(*ranges)), room.allocation);
    for (const FileRange& range : *ranges) {
      AddRead(range.begin, {room.data, range.size()}, reads);
      room.data += range.size();
    }
  }
  if (!reads.empty() && !cells.file().ReadInto(reads).ok()) return;

  PlainInput& input = opening_.cell;
  input.on_device = true;  // Where it lies or not, the device is to read its packets.
  for (size_t i = 0; i < found.size(); ++i) {
    FoundTile& tile = found[i];
    const Source source(places[i].first);
    const WindowShape* shape = ShapeOf(source, file);
    if (shape == nullptr || !SuitsCell(shape->header(), tile.number, file) ||
        !shape->tiles().Admit(source, file.given_limits(), 0, input)) {
      continue;
    }
    tile.shape = shape;
    tile.packets.Assign(places[i].first.data(), input.stream.PartsOf(0));
    tile.packets.allocation = places[i].second;
  }
}

const WindowShape* TileLookup::ShapeOf(const StoredHeader& header) {
  ShapeKey& key = opening_.shapes.key;
  key.Start(Operation::kStoredWindows);
  key.Add(key_, header.key);
  return ShapeOfKey(
      [&] { return std::unique_ptr<Shape>(WindowShape::Make(header.file, outputs_, shapes_.largest())); });
}

const WindowShape* TileLookup::ShapeOf(const Source& cell, const ParsedFile& whole) {
  ShapeKey& key = opening_.shapes.key;
  key.Start(Operation::kWindows);
  key.Add(key_);
  if (!key.AddFile(cell, whole.given_limits(), opening_.cell.stream)) return nullptr;
  return ShapeOfKey([&]() -> Result<std::unique_ptr<Shape>> {
    const auto header = std::make_shared<ParsedFile>(cell, whole.given_limits());
    J2K_TRY(header->OpenHeader(nullptr));
    header->ForgetBytes();
    if (!header->warnings().empty() || header->grid().components.size() != whole.grid().components.size())
      return std::unique_ptr<Shape>();
    return std::unique_ptr<Shape>(WindowShape::Make(header, outputs_, shapes_.largest()));
  });
}

const WindowShape* TileLookup::ShapeOfKey(ShapeMaker make) {
  return static_cast<const WindowShape*>(shapes_.Find(opening_.shapes, [] { return true; }, make, /*at_once=*/true));
}

void FoundTotals::Add(const FoundTile& tile) {
  all_shaped_ = all_shaped_ && tile.shape != nullptr;
  if (!all_shaped_) return;
  const BlockTemplate& pattern = tile.shape->tiles()[tile.own_number];
  ++tiles_;
  blocks_ += pattern.head().blocks;
  work_ += pattern.work();
  samples_ += pattern.samples();
  resolutions_ += pattern.head().subbands / 3;
}

bool FoundTotals::SuitDevice() const {
  const Limits& limits = file_.limits();
  const uint64_t tile_components = tiles_ * file_.grid().components.size();
  const uint64_t rows = tile_components * std::min(file_.grid().tile_height, file_.grid().bounds.height());
  return all_shaped_ && blocks_ <= limits.max_blocks && work_ <= limits.max_work && samples_ <= limits.max_samples &&
         tiles_ <= limits.max_tiles && tile_components <= limits.max_tile_components &&
         Allowance(file_.source().size(), limits).Covers(Allowance::CostOf(samples_, rows, resolutions_));
}

PlanNote RereadTiles(const ParsedFile& file, std::span<const uint32_t> tiles, const Engine& engine) {
  PlanNote found{};
  const auto reread = [&](uint32_t tile) {
    OpenRequest open;
    Warnings known;
    J2K_ASSIGN(open.picture, ResolvePicture(file, {.tile = tile, .raw_components = true}, Layout::kPlanar, known));
    J2K_ASSIGN(const Surface surface, ResolveFormat({.layout = Layout::kPlanar}, open.picture.Describe()));
    open.surface = &surface;
    open.tile_cache = &engine.tiles();
    const PicturePiece whole(open, open.picture.region);
    PlanForWords(PieceOutputs(whole), tile, found);
    return found.failure;
  };
  for (size_t i = 0; found.failure.ok() && i < tiles.size(); ++i) found.failure = reread(tiles[i]);
  return found;
}

}  // namespace j2k
