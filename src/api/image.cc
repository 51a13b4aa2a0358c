#include "src/base/file_source.h"
#include "src/batch/access.h"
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
    info.components.push_back({bounds.width(), bounds.height(), format.depth, format.is_signed, format.dx, format.dy,
                               style.levels, style.reversible, 1U << style.block.x, 1U << style.block.y});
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

Result<Image> OpenSource(Source source, const Limits& limits) {
  auto state = std::make_shared<Access::ImageState>(std::move(source), limits);
  J2K_TRY(state->file.Open(&state->info));
  Summarize(state->file, state->info);
  return Access::MakeImage(std::move(state));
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
