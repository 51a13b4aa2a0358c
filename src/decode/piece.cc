#include "src/decode/piece.h"

#include "src/decode/decode_shape.h"
#include "src/decode/output_plan.h"
#include "src/decode/tile_planner.h"
#include "src/decode/window_shape.h"

namespace j2k {
namespace {

// Coefficients, the low bands of each level, and the block coder's state.
constexpr uint64_t kScratchBytesPerSample = 8;
// Deeper samples are likely to have wide coefficients, and then take twice as much.
constexpr uint32_t kDeepestUsual = 28;
// The tables for one resolution of a tile-component take about as much memory as this many samples.
constexpr uint64_t kSamplesPerResolution = 256;
constexpr uint64_t kTableBytesPerBlock = 160;
// Below this many samples a side, the code-blocks and filter margins of a piece hardly shrink with it.
constexpr uint32_t kSmallestSide = 64;

// The samples of a component that the samples `rect` of a channel repeat or pick.
Rect SourceWindowOf(const Rect& rect, Spacing channel, Spacing component, const Rect& bounds) {
  if (rect.empty() || bounds.empty()) return {};
  const auto source = [](uint32_t v, uint64_t from, uint64_t to, uint32_t low, uint32_t end) {
    return static_cast<uint32_t>(std::clamp<uint64_t>(v * from / to, low, end - 1));
  };
  return {source(rect.x0, channel.x, component.x, bounds.x0, bounds.x1),
          source(rect.y0, channel.y, component.y, bounds.y0, bounds.y1),
          source(rect.x1 - 1, channel.x, component.x, bounds.x0, bounds.x1) + 1,
          source(rect.y1 - 1, channel.y, component.y, bounds.y0, bounds.y1) + 1};
}

// About how many bytes of the file the piece's code-blocks have.
uint64_t EstimateCodedBytes(const PicturePiece& piece) {
  const ParsedFile& file = *piece.image->picture.file;
  const double share = static_cast<double>(piece.area.area()) / static_cast<double>(file.grid().bounds.area());
  const auto coded = static_cast<uint64_t>(share * static_cast<double>(file.coded_bytes()));
  // A reduced or otherwise partial decode leaves most of the file alone, but small cells are read whole.
  return file.cells() != nullptr ? coded : std::min(coded, 4 * piece.cost.samples);
}

// The shape still has the palettes that the picture points to.
bool GiveUpShape(OpenRequest& open, OwnedPieces& pieces) {
  if (!open.own_file.emplace(open.source, open.shape->file.given_limits()).Open(nullptr).ok()) return false;
  open.picture.file = &*open.own_file;
  open.shape = nullptr;
  pieces.push_back(std::make_unique<PicturePiece>(open, open.picture.region));
  return true;
}

}  // namespace

Rect Footprint(const Rect& window, Spacing spacing) {
  if (window.empty()) return {};
  return {static_cast<uint32_t>(window.x0 * spacing.x), static_cast<uint32_t>(window.y0 * spacing.y),
          static_cast<uint32_t>((window.x1 - 1) * spacing.x + 1),
          static_cast<uint32_t>((window.y1 - 1) * spacing.y + 1)};
}

Rect DeliveredArea(const PicturePiece& piece) {
  const OpenRequest& image = *piece.image;
  if (image.output_plan == nullptr) return piece.area;
  const FormatTraits& format = TraitsOf(image.surface->format);
  if (format.dx == 1) return piece.area;
  const Rect& region = image.picture.region;
  const Spacing grid = image.picture.channels[0].spacing;
  const auto snap = [](uint32_t edge, uint32_t first, uint64_t step, uint32_t shared) {
    const uint64_t origin = CeilDiv(first, step);
    return (origin + RoundUp(CeilDiv(edge, step) - origin, shared)) * step;
  };
  return Clip(snap(piece.area.x0, region.x0, grid.x, format.dx), snap(piece.area.y0, region.y0, grid.y, format.dy),
              snap(piece.area.x1, region.x0, grid.x, format.dx), snap(piece.area.y1, region.y0, grid.y, format.dy),
              region);
}

PicturePiece::PicturePiece(OpenRequest& open, const Rect& own_area) : image(&open), area(own_area) {
  request = image;
  const Picture& picture = open.picture;
  const ImageGrid& grid = picture.file->grid();
  windows.resize(grid.components.size());
  const Rect written = DeliveredArea(*this);
  const auto need = [&](const ChannelSource& source, Spacing channel) {
    const Spacing spacing = picture.SpacingOf(source.component);
    Rect& window = windows[source.component];
    window = picture.composed ? Enclose(window, SourceWindowOf(Subsample(written, channel), channel, spacing,
                                                               Subsample(grid.bounds, spacing)))
                              : Subsample(written, spacing);
  };
  uint64_t delivered = 0;
  for (const Channel& channel : picture.channels) {
    delivered += Subsample(written, channel.spacing).area();
    if (open.output_plan != nullptr) continue;
    for (uint32_t s = 0; s < channel.source_count; ++s) need(channel.sources[s], channel.spacing);
  }
  if (open.output_plan != nullptr) {
    for (const OutputPlan::Input& input : open.output_plan->inputs) {
      if (input.used) need(input.source, input.grid);
    }
  }
  Rect footprint;
  uint64_t decoded = 0;
  uint64_t resolutions = 0;
  uint64_t wide = 0;
  for (uint32_t c = 0; c < windows.size(); ++c) {
    footprint = Enclose(footprint, Footprint(windows[c], picture.SpacingOf(c)));
    decoded += windows[c].area();
    if (grid.components[c].depth > kDeepestUsual) wide += windows[c].area();
    const CodingStyle& style = picture.file->header().coding.components[c].style;
    resolutions += style.levels + 1U;
    cost.table_bytes += CellsOf(windows[c], style.block).area() * kTableBytesPerBlock;
  }
  // A composed channel can have pixels where its component has no samples at all; a tile must still carry its job.
  tiles = grid.TilesOf(footprint.empty() && delivered > 0 ? area : footprint);
  parts = static_cast<uint32_t>(tiles.area());
  if (picture.composed) shared_bytes = RoundUp(decoded * sizeof(int32_t), 16);
  if (open.staged) {
    for (size_t p = 0; p < PlaneCount(*this); ++p) readback_bytes += PartOfPlane(*this, p).staging_bytes();
  }
  cost.samples = std::max({decoded, delivered, parts * resolutions * kSamplesPerResolution});
  cost.brief_samples = picture.file->has_brief_blocks() ? cost.samples : 0;
  const uint64_t coded = EstimateCodedBytes(*this);
  cost.arena_bytes = (cost.samples + wide) * kScratchBytesPerSample + shared_bytes + readback_bytes + coded;
  cost.staging_bytes = readback_bytes;
  if (!picture.file->source().in_memory()) cost.table_bytes += coded;
}

bool PicturePiece::Split(SplitReason reason, OwnedPieces& smaller) {
  if (image->shape != nullptr) return reason != SplitReason::kLong && GiveUpShape(*image, smaller);
  const Picture& picture = image->picture;
  const ImageGrid& grid = picture.file->grid();
  const Rect own = grid.TilesOf(area);
  const Rect middle_tile = grid.AreaOfTiles({(own.x0 + own.x1) / 2, (own.y0 + own.y1) / 2, own.x1, own.y1});
  const uint64_t smallest = uint64_t{kSmallestSide} << picture.reduce;
  Rect first = area;
  Rect second = area;
  if (own.height() > 1) {
    first.y1 = second.y0 = middle_tile.y0;
  } else if (own.width() > 1) {
    first.x1 = second.x0 = middle_tile.x0;
  } else if (kind.windowed && reason != SplitReason::kLong) {
    smaller.push_back(std::make_unique<PicturePiece>(*image, area));
    return true;
  } else if (reason == SplitReason::kLong || std::max(area.width(), area.height()) <= smallest) {
    return false;
  } else if (area.height() >= area.width()) {
    first.y1 = second.y0 = area.y0 + (area.height() / 2 & ~7U);
  } else {
    first.x1 = second.x0 = area.x0 + (area.width() / 2 & ~7U);
  }
  image->share_tiles = image->share_tiles || own.area() == 1;
  for (const Rect& half : {first, second}) {
    auto piece = std::make_unique<PicturePiece>(*image, half);
    if (kind.windowed && Intersect(piece->tiles, tiles) == piece->tiles) piece->UseWindows();
    smaller.push_back(std::move(piece));
  }
  return true;
}

const FoundTile& PicturePiece::FoundAt(uint32_t part) const {
  const Rect& all = image->found_area;
  const size_t row = tiles.y0 - all.y0 + part / tiles.width();
  return image->found[row * all.width() + (tiles.x0 - all.x0 + part % tiles.width())];
}

void PicturePiece::UseWindows() {
  kind.templated = kind.windowed = true;
  cost.arena_bytes = shared_bytes + readback_bytes;
  cost.table_bytes = 0;
  for (uint32_t part = 0; part < parts; ++part) AddCostOfWindow(FoundAt(part), cost);
}

// A tile that fails leaves a note of its own, which has the warnings that came before the failure too.
Status PicturePiece::Plan(uint32_t first, uint32_t end, const PlanOptions& options, JobTables& tables) {
  const PieceOutputs outputs(*this);
  if (first == 0) outputs.AddJobs(tables);
  if (kind.windowed) {
    WindowAdder adder(outputs, windows, 0, image->index, options, tables);
    for (uint32_t part = first; part < end; ++part) adder.Add(FoundAt(part));
    return {};
  }
  if (image->shape != nullptr) {
    for (uint32_t tile = first; tile < end; ++tile) image->shape->AddTile(outputs, tile, options, tables);
    return {};
  }
  return PlanTiles(outputs, first, end, options, tables);
}

size_t PlaneCount(const PicturePiece& piece) { return piece.image->surface->planes.size(); }

Rect RectOfPlane(const PicturePiece& piece, size_t plane) {
  const Picture& picture = piece.image->picture;
  const Surface& surface = *piece.image->surface;
  const PlaneShape shape = ShapeOf(surface, picture.channels.size(), plane);
  return Subsample(picture.PlaceOf(DeliveredArea(piece), GridOf(picture, surface, plane)), {shape.dx, shape.dy});
}

PlanePart PartOfPlane(const PicturePiece& piece, size_t plane) {
  return PartOfPlane(*piece.image, plane, RectOfPlane(piece, plane));
}

PlanePart PartOfPlane(const OpenRequest& image, size_t plane, const Rect& part) {
  const Surface& surface = *image.surface;
  const PlaneShape shape = ShapeOf(surface, image.picture.channels.size(), plane);
  const size_t stride = SizeOf(surface.type) * shape.samples;
  PlanePart result{nullptr, 0, part.width() * stride, part.height(), static_cast<uint32_t>(stride)};
  if (const Plane& place = surface.planes[plane]; place.data != nullptr && !part.empty()) {
    result.pitch = place.pitch;
    result.data = static_cast<uint8_t*>(place.data) + part.y0 * place.pitch + part.x0 * stride;
  }
  return result;
}

}  // namespace j2k
