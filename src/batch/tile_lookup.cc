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

// Whether the whole tiles stay within the limits, so that no window of them needs to be counted.
bool AreWithinLimits(const ParsedFile& file, std::span<const FoundTile> found) {
  uint64_t blocks = 0;
  uint64_t work = 0;
  uint64_t samples = 0;
  uint64_t rows = 0;
  uint64_t resolutions = 0;
  for (const FoundTile& tile : found) {
    const BlockTemplate& pattern = tile.shape->tiles()[tile.own_number];
    blocks += pattern.head().blocks;
    work += pattern.work();
    samples += pattern.samples();
    rows += std::min(file.grid().tile_height, file.grid().bounds.height());
    resolutions += pattern.head().subbands / 3;
  }
  const Limits& limits = file.limits();
  const size_t components = file.grid().components.size();
  return blocks <= limits.max_blocks && work <= limits.max_work && samples <= limits.max_samples &&
         found.size() <= limits.max_tiles && found.size() * components <= limits.max_tile_components &&
         Allowance(file.source().size(), limits).Covers(Allowance::CostOf(samples, rows * components, resolutions));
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

bool TileLookup::Find(const ParsedFile& file, const Rect& tiles, Room room, std::span<FoundTile> found) {
  const ImageGrid& grid = file.grid();
  const bool has_cells = file.cells() != nullptr;
  if (key_.empty() || (has_cells && !CellsBeginAtSamples(grid, outputs_.piece().image->picture.reduce))) return false;
  FoundTile* tile = found.data();
  for (uint32_t y = tiles.y0; y < tiles.y1; ++y) {
    for (uint32_t x = tiles.x0; x < tiles.x1; ++x, ++tile) {
      tile->number = y * grid.tiles_across + x;
      tile->own_number = has_cells ? 0 : tile->number;
      tile->origin_x = has_cells ? x * grid.tile_width : 0;
      tile->origin_y = has_cells ? y * grid.tile_height : 0;
    }
  }
  const bool has_all = IsResident(file, engine_) ? FindStored(file, found) : FindInCells(file, room, found);
  return has_all && AreWithinLimits(file, found);
}

bool TileLookup::FindStored(const ParsedFile& file, std::span<FoundTile> found) {
  const StoredHeader* header = nullptr;
  const WindowShape* shape = nullptr;
  for (FoundTile& tile : found) {
    const StoredTile& stored = file.stored()->tiles[tile.number];
    if (stored.header == nullptr) return false;
    if (std::exchange(header, stored.header) != stored.header) shape = ShapeOf(*header);
    if (shape == nullptr) return false;
    tile.shape = shape;
    tile.packets = stored.packets;
  }
  return true;
}

bool TileLookup::FindInCells(const ParsedFile& file, Room room, std::span<FoundTile> found) {
  const CellGrid& cells = *file.cells();
  absl::InlinedVector<RangeRead, 8> reads;
  absl::InlinedVector<std::pair<Bytes, uintptr_t>, 8> places;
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
  if (!reads.empty() && !cells.file().ReadInto(reads).ok()) return false;

  PlainInput& input = opening_.cell;
  input.on_device = true;  // Where it lies or not, the device is to read its packets.
  for (size_t i = 0; i < found.size(); ++i) {
    FoundTile& tile = found[i];
    const Source source(places[i].first);
    tile.shape = ShapeOf(source, file);
    if (tile.shape == nullptr || !SuitsCell(tile.shape->header(), tile.number, file) ||
        !tile.shape->tiles().Admit(source, file.given_limits(), 0, input)) {
      return false;
    }
    tile.packets.Assign(places[i].first.data(), input.stream.PartsOf(0));
    tile.packets.allocation = places[i].second;
  }
  return true;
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
