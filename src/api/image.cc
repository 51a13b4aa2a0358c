#include "src/base/file_source.h"
#include "src/batch/access.h"
#include "src/decode/cell_grid.h"
#include "src/decode/colors.h"

namespace j2k {
namespace {

Coder CoderOf(const TileCoding& coding) {
  const auto coder_of = [](const ComponentCoding& component) {
    if ((component.style.block_style & style::kMixed) != 0) return Coder::kMixed;
    return (component.style.block_style & style::kHt) != 0 ? Coder::kHt : Coder::kClassic;
  };
  const Coder first = coder_of(coding.components[0]);
  const bool alike = std::ranges::all_of(coding.components, [&](const auto& c) { return coder_of(c) == first; });
  return alike ? first : Coder::kMixed;
}

void Summarize(const ParsedFile& file, ImageInfo& info) {
  const ImageGrid& grid = file.grid();
  const TileCoding& coding = file.header().coding;
  info.format = file.boxes().format;
  info.width = grid.bounds.width();
  info.height = grid.bounds.height();
  info.x0 = grid.bounds.x0;
  info.y0 = grid.bounds.y0;
  info.tile_width = grid.tile_width;
  info.tile_height = grid.tile_height;
  info.tile_x0 = grid.tile_x0;
  info.tile_y0 = grid.tile_y0;
  info.tiles_across = grid.tiles_across;
  info.tiles_down = grid.tiles_down;
  for (size_t c = 0; c < grid.components.size(); ++c) {
    const ComponentFormat& format = grid.components[c];
    const CodingStyle& style = coding.components[c].style;
    const Rect bounds = Subsample(grid.bounds, format.spacing());
    info.components.push_back({bounds.width(), bounds.height(), format.depth,
                               format.is_float || format.IsReadAsSigned(file.overrides().is_signed), format.dx,
                               format.dy, style.levels, style.reversible, 1U << style.block.x, 1U << style.block.y,
                               format.is_float});
  }
  info.coder = CoderOf(coding);
  info.progression = coding.style.order;
  info.layers = coding.style.layers;
  info.mct = coding.style.mct && grid.components.size() >= 3;
  const Colors colors = StatedColors(file);
  info.color_space = colors.space;
  info.lab = colors.lab;
  info.cicp = colors.cicp;
  info.ycbcr = colors.ycbcr;
  info.codestreams = file.boxes().codestreams;
  info.has_palette = !file.boxes().palette.empty();
  info.warnings = file.warnings();
  CheckImageHeader(file, info.warnings);
}

using OpenedImage = Result<std::shared_ptr<Access::ImageState>>;

OpenedImage OpenState(Source source, const Limits& limits, const Overrides& overrides) {
  auto state = std::make_shared<Access::ImageState>(std::move(source), limits, overrides);
  J2K_TRY(state->file.OpenToDecode(&state->info));
  Summarize(state->file, state->info);
  return state;
}

Result<Image> OpenSource(Source source, const Limits& limits) {
  J2K_ASSIGN(auto state, OpenState(std::move(source), limits, {}));
  return Access::MakeImage(std::move(state));
}

// A mosaic that is no more than its one cell is an ordinary file.
OpenedImage OpenCells(const std::shared_ptr<RangeReader>& reader, Mosaic mosaic, Bytes profile, const Limits& limits) {
  const Overrides overrides{mosaic.color_space, mosaic.ycbcr, mosaic.ycbcr_unless_mct, mosaic.is_signed,
                            mosaic.fill,        mosaic.cicp,  SpaceOfProfile(profile)};
  J2K_ASSIGN(std::unique_ptr<CellGrid> cells, CellGrid::Make(Source(reader), std::move(mosaic)));
  if (cells->count() == 1 && !cells->IsMissing(0)) {
    J2K_ASSIGN(Source source, cells->SourceOf(0));
    J2K_ASSIGN(auto only, OpenState(std::move(source), limits, overrides));
    if (cells->IsJust(only->file.grid().bounds)) return only;
  }
  // The source holds no memory, so that nothing takes the container's bytes for a JPEG 2000 file's.
  auto state = std::make_shared<Access::ImageState>(Source({}, reader), limits, overrides);
  J2K_TRY(state->file.OpenCells(std::move(cells), &state->info));
  Summarize(state->file, state->info);
  return state;
}

}  // namespace

Result<Image> Image::Open(std::span<const uint8_t> bytes, const Limits& limits) noexcept {
  return Guarded([&] { return OpenSource(Source(bytes), limits); });
}

Result<Image> Image::Open(std::shared_ptr<RangeReader> reader, const Limits& limits) noexcept {
  return Guarded([&]() -> Result<Image> {
    if (reader == nullptr) return InvalidArgument("the reader is null");
    return OpenSource(Source(std::move(reader)), limits);
  });
}

Result<Image> Image::OpenMosaic(const std::shared_ptr<RangeReader>& reader, Mosaic& mosaic,
                                const Limits& limits) noexcept {
  return Guarded([&]() -> Result<Image> {
    if (reader == nullptr) return InvalidArgument("the reader is null");
    std::vector<uint8_t> profile = std::move(mosaic.icc_profile);
    J2K_ASSIGN(auto state, OpenCells(reader, std::move(mosaic), profile, limits));
    if (!profile.empty()) state->info.icc_profile = std::move(profile);
    return Access::MakeImage(std::move(state));
  });
}

Result<Image> Image::OpenFile(const std::string& path, const Limits& limits) noexcept {
  return Guarded([&]() -> Result<Image> {
    J2K_ASSIGN(Source source, OpenFileSource(path));
    return OpenSource(std::move(source), limits);
  });
}

const ImageInfo& Image::info() const noexcept { return state_->info; }

Result<PictureInfo> Describe(const Image& image, const DecodeOptions& options, Layout layout) noexcept {
  return Guarded([&]() -> Result<PictureInfo> {
    const ParsedFile* file = Access::FileOf(image);
    if (file == nullptr) return InvalidArgument("the image has been moved from");
    Warnings warnings;
    J2K_ASSIGN(const Picture picture, ResolvePicture(*file, options, layout, warnings));
    return picture.Describe();
  });
}

}  // namespace j2k
