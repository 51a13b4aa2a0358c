#include "tools/cli/decoded_part.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "tools/imageio/position.h"
#include "tools/imageio/tiff_metadata.h"

namespace j2k::cli {
namespace {

// One axis of a decode, on the reference grid.
struct GridAxis {
  int64_t origin = 0;  // Where the image starts.
  int64_t start = 0;   // Where the area starts within the image.
  uint32_t length = 0;
  uint32_t ComponentInfo::* subsampling = nullptr;
};

// The picture's `pixels` lie on the grid that all components share or, if --channels has picked some, on a coarser one.
imageio::AxisPart PartAlong(const GridAxis& axis, uint32_t pixels, const ImageInfo& info, uint32_t reduce) {
  std::vector<uint32_t> spacings = {0};
  for (const ComponentInfo& component : info.components) {
    spacings[0] = std::gcd(spacings[0], component.*axis.subsampling);
    spacings.push_back(component.*axis.subsampling);
  }
  const auto first_from = [&](int64_t edge, int64_t step) {
    const int64_t on_grid = axis.origin + edge;
    return on_grid / step + (on_grid % step > 0 ? 1 : 0);
  };
  const auto found = std::ranges::find_if(spacings, [&](int64_t spacing) {
    return first_from(axis.start + axis.length, spacing << reduce) - first_from(axis.start, spacing << reduce) ==
           pixels;
  });
  const int64_t step = int64_t{found != spacings.end() ? *found : spacings[0]} << reduce;
  return {.start = static_cast<double>(first_from(axis.start, step) * step - axis.origin),
          .step = static_cast<double>(step)};
}

}  // namespace

PaddedRegion AreaOf(const ImageInfo& info, const DecodeOptions& options) {
  if (options.padded_region) return *options.padded_region;
  if (const auto& region = options.region) return {region->x, region->y, region->width, region->height};
  if (!options.tile) return {.width = info.width, .height = info.height};
  const auto edge = [](uint64_t on_grid, uint64_t origin, uint32_t size) {
    return static_cast<uint32_t>(std::clamp(on_grid, origin, origin + size) - origin);
  };
  const uint64_t left = info.tile_x0 + uint64_t{*options.tile % info.tiles_across} * info.tile_width;
  const uint64_t top = info.tile_y0 + uint64_t{*options.tile / info.tiles_across} * info.tile_height;
  const uint32_t x = edge(left, info.x0, info.width);
  const uint32_t y = edge(top, info.y0, info.height);
  return {x, y, edge(left + info.tile_width, info.x0, info.width) - x,
          edge(top + info.tile_height, info.y0, info.height) - y};
}

void CarryMetadata(const ImageInfo& info, const DecodeOptions& options, const std::optional<PixelDensity>& outer,
                   imageio::Header& header) {
  const PictureInfo& picture = header.picture;
  const PaddedRegion area = AreaOf(info, options);
  const auto x = PartAlong({info.x0, area.x, area.width, &ComponentInfo::dx}, picture.width, info, options.reduce);
  const auto y = PartAlong({info.y0, area.y, area.height, &ComponentInfo::dy}, picture.height, info, options.reduce);
  const auto& own = info.capture_density ? info.capture_density : info.display_density;
  if (const auto& density = outer ? outer : own) {
    header.density = {.x = density->x / x.step, .y = density->y / y.step};
  }
  header.metadata = imageio::MetadataOf(info);
  const auto& captured = info.capture_density;
  const auto& shown = info.display_density;
  if (captured && shown && (captured->x != shown->x || captured->y != shown->y)) {
    header.metadata.others.emplace_back("the display resolution, beside that of capture");
  }
  if (picture.width != info.width || picture.height != info.height || area.x != 0 || area.y != 0) {
    imageio::MovePosition(x, y, header.metadata.position);
    imageio::ForgetSize(header.metadata.exif);
  }
  if (!options.channels.empty()) imageio::ForgetSamples(header.metadata.exif);
}

}  // namespace j2k::cli
