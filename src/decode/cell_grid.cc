#include "src/decode/cell_grid.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "src/pixels/ycbcr.h"

namespace j2k {
namespace {

// A cell up to this size is read at once. A larger one is read as any file is, as far as a request needs it.
constexpr uint64_t kLargestWholeLocalCell = 2 << 20;
constexpr uint64_t kLargestWholeRemoteCell = 256 << 10;

// A damaged header may still be valid. If no two of so many cells agree, the first describes the picture.
constexpr size_t kMostDescriptions = 3;

bool MayBeDamage(const Status& status) {
  const StatusCode code = status.code();
  return code == StatusCode::kMalformed || code == StatusCode::kTruncated || code == StatusCode::kUnsupported ||
         code == StatusCode::kLimitExceeded;
}

// Whether the two lead to the same samples, and allow the same reductions.
bool Agree(const CellDescription& a, const CellDescription& b) {
  const auto levels = [](const ComponentCoding& component) { return component.style.levels; };
  return a.header.grid.components == b.header.grid.components && a.boxes.palette == b.boxes.palette &&
         a.header.coding.style.mct == b.header.coding.style.mct &&
         std::ranges::equal(a.header.coding.components, b.header.coding.components, {}, levels, levels);
}

Status CheckMosaic(const Mosaic& mosaic) {
  const std::vector<uint64_t>& firsts = mosaic.first_extents;
  if (firsts.size() < 2 || !std::ranges::is_sorted(firsts) || firsts.back() > mosaic.extents.size())
    return InvalidArgument("a mosaic's first_extents must rise, and end within its extents");
  if (!(mosaic.fill >= 0 && mosaic.fill <= 1)) return InvalidArgument("a mosaic's fill must be from 0 to 1");
  if (mosaic.ycbcr) J2K_TRY(CheckYcbcr(*mosaic.ycbcr));
  if (mosaic.color_space == ColorSpace::kCicp || mosaic.color_space > ColorSpace::kXyz)
    return InvalidArgument("a mosaic cannot have that colour space");
  const auto along = [](uint32_t size, uint32_t cell) { return size == 0 || cell == 0 ? 1 : CeilDiv(size, cell); };
  const uint64_t cells = SaturatingMultiply(
      along(mosaic.width, mosaic.cell_width) * along(mosaic.height, mosaic.cell_height), mosaic.planes);
  if (cells > UINT32_MAX || cells != firsts.size() - 1)
    return InvalidArgument("the mosaic's sizes make ", cells, " cells, and it lists ", firsts.size() - 1);
  return {};
}

std::string TextOf(const ComponentFormat& format) {
  return absl::StrCat(+format.depth, format.is_signed ? " signed" : " unsigned", " bits, subsampled ", +format.dx,
                      " x ", +format.dy);
}

Status CheckComponents(std::span<const ComponentFormat> own, std::span<const ComponentFormat> first) {
  if (own.size() != first.size())
    return Malformed("a cell has ", own.size(), " components, and the picture's cells have ", first.size());
  for (size_t c = 0; c < own.size(); ++c) {
    if (own[c] == first[c]) continue;
    return Malformed("component ", c, " of a cell has ", TextOf(own[c]), ", and that of the picture has ",
                     TextOf(first[c]));
  }
  return {};
}

// Only what changes the samples counts, so that a bare codestream can lie beside a JP2 file.
bool HasColorsOf(const ParsedFile& cell, const ParsedFile& whole) {
  const Boxes& own = cell.boxes();
  const Boxes& first = whole.boxes();
  const Overrides& overrides = whole.overrides();
  const bool mct_decides = overrides.ycbcr && overrides.ycbcr_unless_mct;
  if (mct_decides && cell.header().coding.style.mct != whole.header().coding.style.mct) return false;
  if (own.palette != first.palette) return false;
  if (whole.cells()->planes() > 1) return true;
  if (own.mapping != first.mapping || own.definitions != first.definitions) return false;
  const auto coding = [](const Colors& colors) { return std::tie(colors.ycbcr, colors.inverted, colors.cicp); };
  return overrides.color_space || overrides.ycbcr || coding(own.color) == coding(first.color);
}

}  // namespace

TileCoding BlankCoding(size_t components, uint32_t reduce) {
  ComponentCoding component{.style = {.levels = static_cast<uint8_t>(reduce), .block = {6, 6}},
                            .quantization = {.derived = true, .guard_bits = 1, .count = 1}};
  component.style.precincts.fill({15, 15});
  return {.style = {.layers = 1}, .components = PerComponent<ComponentCoding>(components, component), .volumes = {}};
}

Result<std::unique_ptr<CellGrid>> CellGrid::Make(Source file, Mosaic mosaic) {
  J2K_TRY(CheckMosaic(mosaic));
  return std::make_unique<CellGrid>(std::move(file), std::move(mosaic));
}

std::span<const FileExtent> CellGrid::ExtentsOf(uint32_t cell) const {
  const uint64_t first = mosaic_.first_extents[cell];
  return std::span(mosaic_.extents).subspan(first, mosaic_.first_extents[size_t{cell} + 1] - first);
}

bool CellGrid::IsMissing(uint32_t cell) const {
  return std::ranges::all_of(ExtentsOf(cell), [](const FileExtent& extent) { return extent.size == 0; });
}

bool CellGrid::IsJust(const Rect& bounds) const {
  const auto fits = [](uint32_t size, uint32_t cell, uint32_t own) {
    return (size == 0 || size == own) && (cell == 0 || cell >= own);
  };
  return count() == 1 && fits(mosaic_.width, mosaic_.cell_width, bounds.width()) &&
         fits(mosaic_.height, mosaic_.cell_height, bounds.height());
}

Result<CellRanges> CellGrid::RangesOf(uint32_t cell) const {
  CellRanges ranges;
  for (const auto [offset, size] : ExtentsOf(cell)) {
    const uint64_t present = std::min(size, file_.size() - std::min(offset, file_.size()));
    if (present != 0 && (ranges.empty() || ranges.back().end != offset)) ranges.push_back({offset, offset});
    if (present != 0) ranges.back().end += present;
    if (present < size) break;
  }
  if (ranges.empty()) return Truncated("a cell lies past the end of the file");
  if (TotalSize(ranges) > file_.size()) return Malformed("a cell has more bytes than the file");
  return ranges;
}

uint64_t CellGrid::MostReadWhole() const { return file_.remote() ? kLargestWholeRemoteCell : kLargestWholeLocalCell; }

Result<Source> CellGrid::SourceOf(uint32_t cell) const {
  J2K_ASSIGN(const CellRanges ranges, RangesOf(cell));
  return file_.Join(ranges, MostReadWhole());
}

void CellGrid::ListFirstReads(uint32_t cell, std::vector<FileRange>& ranges) const {
  const Result<CellRanges> own = RangesOf(cell);
  if (!own.ok()) return;
  uint64_t wanted = TotalSize(*own) <= MostReadWhole() ? MostReadWhole() : kKeptRemoteStart;
  for (const auto* range = own->begin(); range != own->end() && wanted != 0; ++range) {
    ranges.push_back({range->begin, range->begin + std::min(wanted, range->size())});
    wanted -= ranges.back().size();
  }
}

Result<ImageGrid> CellGrid::GridOf(const ImageGrid& first, const Limits& limits) const {
  const auto given_or = [](uint32_t given, uint32_t otherwise) { return given != 0 ? given : otherwise; };
  ImageGrid grid;
  grid.capabilities = first.capabilities;
  grid.bounds = {0, 0, given_or(mosaic_.width, first.bounds.width()), given_or(mosaic_.height, first.bounds.height())};
  grid.tile_width = given_or(mosaic_.cell_width, std::max(grid.bounds.x1, first.bounds.width()));
  grid.tile_height = given_or(mosaic_.cell_height, std::max(grid.bounds.y1, first.bounds.height()));
  grid.tiles_across = static_cast<uint32_t>(CeilDiv(grid.bounds.x1, grid.tile_width));
  grid.tiles_down = static_cast<uint32_t>(CeilDiv(grid.bounds.y1, grid.tile_height));
  if (uint64_t{grid.tiles_across} * grid.tiles_down != count() / planes())
    return Malformed("the first cell is larger than the mosaic's cells");
  for (const ComponentFormat& format : first.components) {
    if ((grid.tiles_across > 1 && grid.tile_width % format.dx != 0) ||
        (grid.tiles_down > 1 && grid.tile_height % format.dy != 0))
      return Unsupported("cells whose size is not a multiple of their subsampling");
  }
  J2K_TRY(CheckLimit(first.components.size() * planes(), std::min(limits.max_components, kMaxComponents), "components",
                     "max_components"));
  for (uint32_t plane = 0; plane < planes(); ++plane)
    grid.components.insert(grid.components.end(), first.components.begin(), first.components.end());
  return grid;
}

Result<CellDescription> CellGrid::Describe(const Limits& limits, bool with_metadata) const {
  std::vector<CellDescription> found;
  std::optional<Status> first_failure;
  for (uint64_t cell = 0, step = 1; cell < count() && found.size() < kMostDescriptions; ++cell) {
    if (IsMissing(static_cast<uint32_t>(cell))) continue;
    Result<CellDescription> own = DescribeBy(static_cast<uint32_t>(cell), limits, with_metadata);
    if (!own.ok()) {
      if (!MayBeDamage(own.status())) return own;
      if (!first_failure) first_failure = own.status();
      cell += std::exchange(step, 2 * step) - 1;  // Damage comes in stretches, so each step is twice the last.
      continue;
    }
    for (CellDescription& earlier : found) {
      if (Agree(earlier, *own)) return std::move(earlier);
    }
    found.push_back(*std::move(own));
  }
  if (!found.empty()) return std::move(found.front());
  if (first_failure) return *first_failure;
  return DescribeBlank(limits);
}

Result<CellDescription> CellGrid::DescribeBlank(const Limits& limits) const {
  constexpr uint32_t kMostDepth = 38;  // T.800 table A.11
  const uint32_t components = mosaic_.blank_components;
  if (components == 0 || mosaic_.blank_depth == 0 || mosaic_.width == 0 || mosaic_.height == 0)
    return Malformed("all of the picture's cells are missing");
  if (components > kMaxComponents || mosaic_.blank_depth > kMostDepth)
    return Unsupported("cells of ", components, " components of ", mosaic_.blank_depth, " bits");
  ImageGrid cell;
  cell.components.assign(components, {.depth = static_cast<uint8_t>(mosaic_.blank_depth)});
  CellDescription description;
  MainHeader& header = description.header;
  J2K_ASSIGN(header.grid, GridOf(cell, limits));
  // It may be reduced until a cell is one pixel.
  const uint32_t levels = std::bit_width(std::max(header.grid.tile_width, header.grid.tile_height) - 1);
  header.coding = BlankCoding(header.grid.components.size(), levels);
  return description;
}

Result<CellDescription> CellGrid::DescribeBy(uint32_t cell, const Limits& limits, bool with_metadata) const {
  CellDescription description;
  description.cell = cell;
  Boxes& boxes = description.boxes;
  MainHeader& header = description.header;
  ImageInfo* const metadata = with_metadata && planes() == 1 ? &description.metadata : nullptr;
  J2K_ASSIGN(const CellRanges ranges, RangesOf(cell));
  J2K_ASSIGN(Source source, file_.Join(ranges, 0));
  ParsedFile first(std::move(source), limits);
  if (const Status status = first.OpenHeader(metadata); !status.ok())
    return At(status, absl::StrCat("tile ", cell % (count() / planes())));
  if (planes() > 1 && !first.boxes().palette.empty()) return Unsupported("planes of cells that have palettes");

  // What the boxes of one plane say does not describe the picture.
  if (planes() == 1) boxes = first.boxes();
  boxes.image_header.reset();
  boxes.codestreams = 1;
  J2K_ASSIGN(header.grid, GridOf(first.grid(), limits));
  const TileCoding& coding = first.header().coding;
  header.coding.style = coding.style;
  header.coding.style.mct = coding.style.mct && coding.components.size() >= 3;
  for (uint32_t plane = 0; plane < planes(); ++plane)
    header.coding.components.insert(header.coding.components.end(), coding.components.begin(), coding.components.end());
  for (const FileExtent& extent : mosaic_.extents)
    header.codestream_end = SaturatingAdd(header.codestream_end, std::min(extent.size, file_.size()));
  return description;
}

Status CellGrid::CheckSize(const ImageGrid& own, const Rect& place) const {
  const Rect& bounds = own.bounds;
  const auto fits = [](uint32_t size, uint32_t least, uint32_t most) {
    return size >= least && (most == 0 || size <= most);
  };
  if (!fits(bounds.width(), place.width(), mosaic_.cell_width) ||
      !fits(bounds.height(), place.height(), mosaic_.cell_height)) {
    return Malformed("a cell has ", bounds.width(), " x ", bounds.height(), " pixels, and its place has ",
                     place.width(), " x ", place.height());
  }
  const auto is_aligned = [&](const ComponentFormat& c) { return bounds.x0 % c.dx == 0 && bounds.y0 % c.dy == 0; };
  if (std::ranges::all_of(own.components, is_aligned)) return {};
  return Unsupported("a cell whose origin is not a multiple of its subsampling");
}

Result<std::shared_ptr<const ParsedFile>> CellGrid::Open(uint32_t cell, const ParsedFile& whole) const {
  J2K_ASSIGN(Source source, SourceOf(cell));
  const auto file = std::make_shared<ParsedFile>(std::move(source), whole.given_limits());
  J2K_TRY(file->OpenToDecode(nullptr));
  J2K_TRY(CheckFit(cell, *file, whole));
  return std::shared_ptr<const ParsedFile>(file);
}

Status CellGrid::CheckFit(uint32_t cell, const ParsedFile& file, const ParsedFile& whole) const {
  const ImageGrid& grid = whole.grid();
  J2K_TRY(CheckComponents(file.grid().components, std::span(grid.components).first(grid.components.size() / planes())));
  J2K_TRY(CheckSize(file.grid(), grid.TileBounds(cell % grid.tile_count())));
  if (!HasColorsOf(file, whole)) return Malformed("a cell codes its colours otherwise than the picture does");
  return {};
}

}  // namespace j2k
