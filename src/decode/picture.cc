#include "src/decode/picture.h"

#include <algorithm>
#include <numeric>

#include "src/codestream/expansion.h"
#include "src/decode/colors.h"
#include "src/decode/fill.h"
#include "src/pixels/surface_format.h"

namespace j2k {
namespace {

using Channels = PerComponent<Channel>;

// Coordinates up to this size leave room for any sum with a width or a spacing.
constexpr int64_t kFarthestRegion = int64_t{1} << 62;

// Gives the number of the first sample at or after a point, as Subsample does.
int64_t FirstSampleFrom(int64_t point, uint64_t spacing) {
  const auto step = static_cast<int64_t>(spacing);
  return point / step + (point % step > 0 ? 1 : 0);
}

Result<Rect> ResolveRegion(const ImageGrid& grid, const DecodeOptions& options) {
  if (options.tile && options.region) return InvalidArgument("ask for either a region or a tile, not both");
  if (options.tile) {
    if (*options.tile < grid.tile_count()) return grid.TileBounds(*options.tile);
    return InvalidArgument("there is no tile ", *options.tile, "; the file has ", grid.tile_count(), ", from 0");
  }
  if (!options.region) return grid.bounds;
  const auto [x, y, width, height] = *options.region;
  if (width == 0 || height == 0) return InvalidArgument("the region is empty");
  const Rect& bounds = grid.bounds;
  if (uint64_t{x} + width > bounds.width() || uint64_t{y} + height > bounds.height()) {
    return InvalidArgument("the region of ", width, " x ", height, " at (", x, ", ", y,
                           ") reaches outside the image of ", bounds.width(), " x ", bounds.height());
  }
  return Rect{bounds.x0 + x, bounds.y0 + y, bounds.x0 + x + width, bounds.y0 + y + height};
}

Status ResolveFrame(const DecodeOptions& options, Picture& picture) {
  const ImageGrid& grid = picture.file->grid();
  if (!options.padded_region) {
    J2K_ASSIGN(picture.region, ResolveRegion(grid, options));
    picture.frame = {picture.region.x0, picture.region.y0, picture.region.x1, picture.region.y1};
    return {};
  }
  if (options.region || options.tile) return InvalidArgument("a padded region takes the place of a region or a tile");
  J2K_ASSIGN(const Frame frame, FrameOf(*options.padded_region, grid.bounds));
  const auto from_zero = [](int64_t point) { return static_cast<uint64_t>(std::max<int64_t>(point, 0)); };
  const Rect inside =
      Clip(from_zero(frame.x0), from_zero(frame.y0), from_zero(frame.x1), from_zero(frame.y1), grid.bounds);
  picture.frame = frame;
  picture.region = inside.empty() ? Rect() : inside;
  return {};
}

Channel MakeChannel(const Picture& picture, uint32_t component, const PaletteColumn* palette) {
  const ComponentFormat& format = picture.file->grid().components[component];
  Channel channel;
  channel.info.depth = palette != nullptr ? palette->depth : format.depth;
  channel.info.is_float = palette == nullptr && format.is_float;
  channel.info.is_signed = palette != nullptr ? palette->is_signed : format.is_float || picture.IsSigned(component);
  channel.spacing = format.spacing();
  channel.sources[0] = {component, palette};
  return channel;
}

// Some writers leave cmap out, or send only its first channel through the palette.
bool MappingNeedsRepair(const Boxes& boxes, size_t components) {
  if (boxes.mapping.empty()) return true;
  if (boxes.mapping.size() != boxes.palette.size() + components - 1) return false;
  const auto columns = std::span(boxes.mapping).first(boxes.palette.size());
  const auto is_looked_up = [](const ChannelMapping& m) { return m.palette_column.has_value(); };
  if (components > 1 && (!is_looked_up(columns[0]) ||
                         std::ranges::any_of(columns, [](const ChannelMapping& m) { return m.component != 0; }))) {
    return false;
  }
  return !std::ranges::all_of(columns, is_looked_up);
}

Result<Channels> MapComponents(const Picture& picture, bool raw, Warnings& warnings) {
  const Boxes& boxes = picture.file->boxes();
  const size_t components = picture.file->grid().components.size();
  Channels channels;
  if (!raw) J2K_TRY(boxes.channel_damage);
  if (raw || boxes.palette.empty()) {
    if (!raw && !boxes.mapping.empty())
      Warn(warnings, "a component mapping box comes without a palette, and is ignored");
    for (uint32_t c = 0; c < components; ++c) channels.push_back(MakeChannel(picture, c, nullptr));
    return channels;
  }
  if (MappingNeedsRepair(boxes, components)) {
    Warn(warnings,
         "the component mapping box does not fit the palette; all its columns are looked up with component 0");
    for (const PaletteColumn& column : boxes.palette) channels.push_back(MakeChannel(picture, 0, &column));
    for (uint32_t c = 1; c < components; ++c) channels.push_back(MakeChannel(picture, c, nullptr));
    return channels;
  }
  for (const auto& [component, column] : boxes.mapping) {
    if (component >= components || column.value_or(0) >= boxes.palette.size()) {
      return Malformed("the component mapping box names a component or palette column that does not exist");
    }
    channels.push_back(MakeChannel(picture, component, column ? &boxes.palette[*column] : nullptr));
  }
  return channels;
}

// Gives the channels their roles, and sorts them: colours by association, then alpha, then the rest.
void ApplyDefinitions(const Boxes& boxes, uint32_t colors, Channels& channels, Warnings& warnings) {
  constexpr uint32_t kAlphaRank = 1 << 16;
  constexpr uint32_t kOtherRank = kAlphaRank + 1;
  PerComponent<std::pair<uint32_t, uint32_t>> ranks;  // Each rank is paired with its channel's place.
  for (uint32_t i = 0; i < channels.size(); ++i) ranks.emplace_back(kOtherRank, i);
  bool has_color = false;
  for (const auto& [index, type, association] : boxes.definitions) {
    if (index >= channels.size()) {
      Warn(warnings, "the channel definition box names a channel that does not exist");
    } else if (ranks[index].first == kOtherRank) {
      channels[index].info.role = type <= 2 ? static_cast<ChannelRole>(type) : ChannelRole::kOther;
      if (type <= 2) ranks[index].first = type == 0 ? association : kAlphaRank;
      has_color = has_color || type == 0;
    }
  }
  if (boxes.last_role && boxes.definitions.empty() && channels.size() > std::max(colors, 1U)) {
    channels.back().info.role = *boxes.last_role;
    ranks.back().first = kAlphaRank;
  }
  if (colors == 0) colors = channels.size() >= 3 ? 3 : 1;
  for (uint32_t i = 0, color = 0; !has_color && i < channels.size() && color < colors; ++i) {
    if (ranks[i].first != kOtherRank) continue;
    channels[i].info.role = ChannelRole::kColor;
    ranks[i].first = ++color;
  }
  if (std::ranges::is_sorted(ranks)) return;
  std::ranges::sort(ranks);
  const Channels unsorted = channels;
  for (size_t i = 0; i < ranks.size(); ++i) channels[i] = unsorted[ranks[i].second];
}

// Gives the coarsest grid that holds the samples of them all.
Spacing CommonGrid(std::span<const Channel> channels) {
  Spacing common = channels[0].spacing;
  for (const Channel& c : channels) common = {std::gcd(common.x, c.spacing.x), std::gcd(common.y, c.spacing.y)};
  return common;
}

// The colour space still holds only if its colours stay in their places.
Status KeepOnly(std::span<const uint32_t> wanted, Picture& picture) {
  Channels& channels = picture.channels;
  for (uint32_t i = 0; i < channels.size() && channels[i].info.role == ChannelRole::kColor; ++i) {
    if (i < wanted.size() && wanted[i] == i) continue;
    if (picture.color_space != ColorSpace::kOther) picture.color_space = ColorSpace::kUnspecified;
    picture.cicp.reset();
    picture.lab.reset();
  }
  Channels kept;
  for (const uint32_t index : wanted) {
    if (index >= channels.size()) {
      return InvalidArgument("there is no channel ", index, "; the picture has ", channels.size(), ", from 0");
    }
    kept.push_back(channels[index]);
  }
  channels = std::move(kept);
  return {};
}

Status ResolveChannels(const DecodeOptions& options, Layout layout, const Surface& output, Picture& picture,
                       Warnings& warnings) {
  const bool raw = options.raw_components;
  Channels& channels = picture.channels;
  J2K_ASSIGN(channels, MapComponents(picture, raw, warnings));
  J2K_ASSIGN(Colors colors, ChooseColors(*picture.file, options));
  const Boxes none;
  ApplyDefinitions(raw ? none : picture.file->boxes(), colors.count, channels, warnings);
  if (colors.count > channels.size()) {
    if (options.color_space || options.ycbcr)
      return InvalidArgument("that colour space needs ", colors.count, " channels, and there are ", channels.size());
    Warn(warnings, "the colour space has more colours than the image has channels, and is ignored");
    colors = {};
  }
  const bool keeps_planes = !options.upsample && layout != Layout::kInterleaved;
  // The bare components are left alone, unless a pixel format asks for their colours.
  const bool may_guess = !options.color_space && (!raw || output.format != PixelFormat::kChannels);
  DeliverColors(colors, may_guess, keeps_planes, output, picture);
  if (picture.color_space == ColorSpace::kOther && !options.color_space)
    Warn(warnings, "the colour space is unknown, and is not converted");
  if (options.padded_region || picture.file->cells() != nullptr) ChooseFill(options, picture);
  if (!options.channels.empty()) J2K_TRY(KeepOnly(options.channels, picture));
  if (!keeps_planes) ShareOneGrid(channels);
  return {};
}

// Sizes the channels, decides how they are made, and checks what the components that they need would cost.
Status ResolveComponents(uint32_t reduce, Picture& picture) {
  const MainHeader& header = picture.file->header();
  const auto has_palette = [](const Channel& c) { return c.sources[0].palette != nullptr; };
  picture.reduce = std::ranges::any_of(picture.channels, has_palette) ? 0 : reduce;
  PerComponent<uint8_t> used(header.grid.components.size(), 0);
  uint64_t delivered = 0;
  uint64_t with_padding = 0;
  uint64_t decoded = 0;
  uint64_t blocks = 0;
  uint64_t rows = 0;
  bool passes_i32 = false;
  for (Channel& channel : picture.channels) {
    picture.composed = picture.composed || channel.source_count > 1 || has_palette(channel) ||
                       used[channel.sources[0].component] != 0 ||
                       channel.spacing != header.grid.components[channel.sources[0].component].spacing();
    for (const ChannelSource& source : std::span(channel.sources).first(channel.source_count)) {
      const uint32_t c = source.component;
      if (std::exchange(used[c], 1) != 0) continue;
      const CodingStyle& style = header.coding.components[c].style;
      const uint32_t depth = header.grid.components[c].depth;
      if (depth > 32) return Unsupported("samples of ", depth, " bits, which do not fit 32");
      picture.maps = picture.maps || header.grid.components[c].is_mapped();
      passes_i32 = passes_i32 || (depth == 32 && !picture.IsSigned(c));
      if (reduce > style.levels) {
        return InvalidArgument("cannot reduce ", reduce, " times: component ", c, " has ", +style.levels,
                               " wavelet levels");
      }
      const Rect samples = Subsample(picture.region, picture.SpacingOf(c));
      decoded = SaturatingAdd(decoded, samples.area());
      rows += samples.height();
      // A strip that is thinner than a block still takes whole ones.
      const auto across = [](uint32_t size, uint32_t shift) { return std::max(size >> shift, std::min(size, 1U)); };
      blocks = SaturatingAdd(
          blocks, uint64_t{across(samples.width(), style.block.x)} * across(samples.height(), style.block.y));
    }
    channel.spacing = channel.spacing.Reduced(reduce);
    const Size size = picture.frame.SizeIn(channel.spacing);
    channel.info.width = size.width;
    channel.info.height = size.height;
    with_padding = SaturatingAdd(with_padding, uint64_t{channel.info.width} * channel.info.height);
    delivered = SaturatingAdd(delivered, Subsample(picture.region, channel.spacing).area());
  }
  const auto is_computed = [&](const Channel& c) { return c.source_count > 1 || has_palette(c); };
  if ((picture.maps || passes_i32) && std::ranges::any_of(picture.channels, is_computed)) {
    return Unsupported(
        "a palette or a change of colours in a picture with floats, an NLT or unsigned 32-bit samples; its raw "
        "components can be decoded");
  }
  picture.composed = picture.composed || picture.maps;
  picture.needs_all_packets = picture.region == header.grid.bounds && picture.reduce == 0 &&
                              picture.layers >= header.coding.style.layers && std::ranges::count(used, 0) == 0;

  const Limits& limits = picture.file->limits();
  // Whatever the limit, sizes in bytes must stay far from overflow.
  J2K_TRY(CheckLimit(std::max(with_padding, decoded), std::min(limits.max_samples, uint64_t{1} << 48), "samples",
                     "max_samples"));
  const Rect tiles = header.grid.TilesOf(picture.region);
  // In a mosaic, that limit is on the tiles of each cell.
  if (picture.file->cells() == nullptr) J2K_TRY(CheckLimit(tiles.area(), limits.max_tiles, "tiles", "max_tiles"));
  J2K_TRY(CheckLimit(tiles.area() * used.size(), limits.max_tile_components, "tile-components", "max_tile_components"));
  uint64_t resolutions = 0;
  for (const ComponentCoding& component : header.coding.components) resolutions += component.style.levels + 1U;
  picture.expansion_cost = Allowance::CostOf(std::max(delivered, decoded), SaturatingMultiply(rows, tiles.width()),
                                             resolutions * tiles.area());
  J2K_TRY(Allowance(picture.file->source().size(), limits).Check(picture.expansion_cost));
  return CheckLimit(blocks, limits.max_blocks, "code-blocks", kBlocksLimit);
}

}  // namespace

Size Frame::SizeIn(Spacing spacing) const {
  const auto count = [](int64_t begin, int64_t end, uint64_t step) {
    return static_cast<uint32_t>(step == 1 ? end - begin : FirstSampleFrom(end, step) - FirstSampleFrom(begin, step));
  };
  return {count(x0, x1, spacing.x), count(y0, y1, spacing.y)};
}

Result<Frame> FrameOf(const PaddedRegion& region, const Rect& bounds) {
  const auto [x, y, width, height] = region;
  if (width == 0 || height == 0) return InvalidArgument("the region is empty");
  if (std::min(x, y) < -kFarthestRegion || std::max(x, y) > kFarthestRegion)
    return InvalidArgument("the region lies too far from the image");
  return Frame{bounds.x0 + x, bounds.y0 + y, bounds.x0 + x + width, bounds.y0 + y + height};
}

void ShareOneGrid(std::span<Channel> channels) {
  const Spacing common = CommonGrid(channels);
  for (Channel& channel : channels) channel.spacing = common;
}

void CheckImageHeader(const ParsedFile& file, Warnings& warnings) {
  const std::optional<ImageHeader>& header = file.boxes().image_header;
  if (!header) return;
  const ImageGrid& grid = file.grid();
  if (header->width != grid.bounds.width() || header->height != grid.bounds.height())
    Warn(warnings, "the image header box gives another size than the codestream, whose SIZ is used");
  const auto agrees = [&](const ComponentFormat& c) {
    return header->depth_byte == 255 || header->depth_byte == ((c.depth - 1) | (c.is_signed ? 0x80 : 0));
  };
  if (header->components != grid.components.size() || !std::ranges::all_of(grid.components, agrees))
    Warn(warnings, "the image header box gives other components or depths than the codestream, whose SIZ is used");
}

Result<Picture> ResolvePicture(const ParsedFile& file, const DecodeOptions& options, Layout layout, Warnings& warnings,
                               const Surface& output) {
  CheckImageHeader(file, warnings);
  Picture picture;
  picture.file = &file;
  picture.layers = options.layers == 0 ? UINT32_MAX : options.layers;
  picture.skip_mct = options.skip_mct;
  picture.allow_truncated = options.allow_truncated;
  picture.is_signed = options.is_signed ? options.is_signed : file.overrides().is_signed;
  J2K_TRY(ResolveFrame(options, picture));
  J2K_TRY(ResolveChannels(options, layout, output, picture, warnings));
  J2K_TRY(ResolveComponents(options.reduce, picture));
  return picture;
}

Rect Picture::PlaceOf(const Rect& area, Spacing spacing) const {
  if (region.empty()) return {};
  const Shift from_frame{static_cast<uint32_t>(-FirstSampleFrom(frame.x0, spacing.x)),
                         static_cast<uint32_t>(-FirstSampleFrom(frame.y0, spacing.y))};
  return from_frame(Subsample(area, spacing));
}

PictureInfo Picture::Describe() const {
  PictureInfo info;
  info.color_space = color_space;
  info.cicp = cicp;
  info.lab = lab;
  info.channels.reserve(channels.size());
  const Spacing common = CommonGrid(channels);
  for (const Channel& channel : channels) {
    ChannelInfo& added = info.channels.emplace_back(channel.info);
    added.dx = static_cast<uint32_t>(channel.spacing.x / common.x);
    added.dy = static_cast<uint32_t>(channel.spacing.y / common.y);
    info.width = std::max(info.width, channel.info.width);
    info.height = std::max(info.height, channel.info.height);
  }
  info.type = TypeFor(info.channels);
  return info;
}

}  // namespace j2k
