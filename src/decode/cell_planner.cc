#include "src/decode/cell_planner.h"

#include <algorithm>

#include "src/decode/cell_grid.h"
#include "src/decode/level_planner.h"
#include "src/decode/tile_cache.h"
#include "src/decode/tile_planner.h"

namespace j2k {
namespace {

// What a piece needs of one cell.
struct CellPart {
  CellPart(const PicturePiece& piece, uint32_t tile, uint32_t plane) {
    const Picture& picture = piece.image->picture;
    const ImageGrid& grid = picture.file->grid();
    const auto components = static_cast<uint32_t>(grid.components.size() / picture.file->cells()->planes());
    number = plane * grid.tile_count() + tile;
    first_component = plane * components;
    bounds = grid.TileBounds(tile);
    for (uint32_t c = first_component; c < first_component + components; ++c)
      windows.push_back(Intersect(piece.windows[c], Subsample(bounds, picture.SpacingOf(c))));
  }

  [[nodiscard]] bool empty() const { return std::ranges::all_of(windows, &Rect::empty); }

  uint32_t number;
  uint32_t first_component;
  Rect bounds;  // This and the windows are in the picture's coordinates.
  PerComponent<Rect> windows;
};

// A missing cell is decoded as a blank tile whose level shift is the fill, and so reaches any surface as others do.
Status PlanMissingCell(const PieceOutputs& outputs, const CellPart& part, const PlanOptions& options,
                       JobTables& tables) {
  const Picture& picture = outputs.piece().image->picture;
  const auto formats = std::span(picture.file->grid().components).subspan(part.first_component, part.windows.size());
  const ImageGrid grid{.bounds = part.bounds,
                       .tile_x0 = part.bounds.x0,
                       .tile_y0 = part.bounds.y0,
                       .tile_width = part.bounds.width(),
                       .tile_height = part.bounds.height(),
                       .tiles_across = 1,
                       .tiles_down = 1,
                       .components = {formats.begin(), formats.end()}};
  const TileCoding coding = BlankCoding(formats.size(), picture.reduce);
  TileLayout layout;
  J2K_TRY(layout.Assign(grid, coding, 0, UINT64_MAX, picture.file->limits()));
  const TilePlace place{grid, part.windows, part.first_component, {}};
  LevelPlanner levels(outputs, place, layout, coding, options, tables);
  J2K_TRY(levels.Select());
  const auto deliver = [&](uint32_t first, const Rect& window) {
    outputs.DeliverLastJob(first, window, tables);
    for (auto& [own, base] : std::span(tables.components).last(tables.synthesis.back().key.kind.stores)) {
      own.target.bias = picture.fill[first++];
      own.target.flip = 0;
    }
  };
  return levels.Plan([](const BandRequest& /*band*/) { return Result<BandView>(BandView{}); }, deliver);
}

Result<std::shared_ptr<const ParsedFile>> OpenSharedCell(const OpenRequest& image, uint32_t number) {
  const ParsedFile& whole = *image.picture.file;
  const std::shared_ptr<SharedTile> shared = image.tile_cache->Find(whole, number);
  const std::scoped_lock lock(shared->mutex);
  if (shared->cell != nullptr) return shared->cell;
  Result<std::shared_ptr<const ParsedFile>> cell = whole.cells()->Open(number, whole);
  if (cell.ok()) shared->cell = *cell;
  image.tile_cache->Count(whole, number, *shared);
  return cell;
}

// A cell's first sample is the first of its place, at any reduction.
Status PlanPresentCell(const PieceOutputs& outputs, const CellPart& part, const ParsedFile& cell,
                       const PlanOptions& options, JobTables& tables, PlanNote& note) {
  const OpenRequest& image = *outputs.piece().image;
  const ImageGrid& grid = cell.grid();
  PerComponent<Rect> windows;
  PerComponent<Shift> shifts;
  Rect footprint;
  for (uint32_t c = 0; c < part.windows.size(); ++c) {
    const Spacing spacing = image.picture.SpacingOf(part.first_component + c);
    const Rect place = Subsample(part.bounds, spacing);
    const Rect own = Subsample(grid.bounds, spacing);
    const Rect& wanted = part.windows[c];
    if (!wanted.empty() && (wanted.x1 - place.x0 > own.width() || wanted.y1 - place.y0 > own.height()))
      return Unsupported("a reduction at which a cell's origin leaves it fewer samples than its place has");
    shifts.push_back(Shift::Between(own, place));
    windows.push_back(wanted.empty() ? Rect() : Shift::Between(place, own)(wanted));
    footprint = Enclose(footprint, Footprint(windows.back(), spacing));
  }

  const Rect tiles = grid.TilesOf(footprint);
  J2K_TRY(CheckLimit(tiles.area(), cell.limits().max_tiles, "tiles in a cell", "max_tiles"));
  // The request has paid for one tile in each cell. Any more are priced as blocks, one for each resolution.
  uint64_t resolutions = 0;
  for (const ComponentCoding& component : cell.header().coding.components) resolutions += component.style.levels + 1U;
  J2K_TRY(CountAgainstLimits(image, (tiles.area() - 1) * resolutions, {}));

  for (const std::string& warning : cell.warnings()) Warn(note.warnings, warning);
  if (cell.source().own_memory() != 0) tables.fetched.push_back(cell.source().start());
  const TilePlace place{grid, windows, part.first_component, shifts};
  const uint32_t name = part.number % image.picture.file->grid().tile_count();
  J2K_TRY(FindTilesForWave(cell, tiles, tables));
  return ForEachFetched(
      cell.source(), 0, static_cast<uint32_t>(tiles.area()),
      [&](uint32_t i, std::vector<FileRange>& ranges) { ListReadsOfTile(image, cell, grid.TileAt(tiles, i), ranges); },
      [&](uint32_t i) {
        return PlanSharedTile({outputs, place, name, options, tables, note}, cell, grid.TileAt(tiles, i));
      });
}

}  // namespace

Status PlanCells(const PieceOutputs& outputs, uint32_t tile, const PlanOptions& options, JobTables& tables,
                 PlanNote& note) {
  const OpenRequest& image = *outputs.piece().image;
  const CellGrid& cells = *image.picture.file->cells();
  for (uint32_t plane = 0; plane < cells.planes(); ++plane) {
    const CellPart part(outputs.piece(), tile, plane);
    if (part.empty()) continue;
    if (!cells.IsMissing(part.number)) {
      const Result<std::shared_ptr<const ParsedFile>> cell = OpenSharedCell(image, part.number);
      if (cell.ok()) {
        J2K_TRY(PlanPresentCell(outputs, part, **cell, options, tables, note));
        continue;
      }
      if (cell.status().code() != StatusCode::kTruncated || !image.picture.allow_truncated) return cell.status();
      note.partial = true;
    }
    J2K_TRY(PlanMissingCell(outputs, part, options, tables));
  }
  return {};
}

void ListReadsOfCells(const PicturePiece& piece, uint32_t tile, std::vector<FileRange>& ranges) {
  const ParsedFile& whole = *piece.image->picture.file;
  for (uint32_t plane = 0; plane < whole.cells()->planes(); ++plane) {
    const CellPart part(piece, tile, plane);
    if (!part.empty() && !piece.image->tile_cache->Has(whole, part.number))
      whole.cells()->ListFirstReads(part.number, ranges);
  }
}

}  // namespace j2k
