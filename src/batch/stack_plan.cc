#include "src/batch/stack_plan.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "src/batch/access.h"
#include "src/batch/surfaces.h"
#include "src/decode/stored_picture.h"
#include "src/pixels/surface_format.h"

namespace j2k {
namespace {

// A resampled picture passes through one arena as floats.
constexpr uint64_t kMostResampledPixels = uint64_t{1} << 28;

// Gives the most that a region can be reduced and still have that size. Cells are reduced one by one, so theirs must
// stay whole.
uint32_t ReductionFor(const PlannedRegion& region, Size size, uint32_t least) {
  const ImageGrid& grid = region.file->grid();
  uint32_t most = region.source->most_reduce;
  if (region.file->cells() != nullptr) {
    if (grid.tiles_across > 1) most = std::min<uint32_t>(most, std::countr_zero(grid.tile_width));
    if (grid.tiles_down > 1) most = std::min<uint32_t>(most, std::countr_zero(grid.tile_height));
  }
  const auto width = static_cast<uint64_t>(region.frame.x1 - region.frame.x0);
  const auto height = static_cast<uint64_t>(region.frame.y1 - region.frame.y0);
  const Spacing spacing = region.source->spacing;
  uint32_t reduce = least;
  while (reduce < most && width >> (reduce + 1) >= size.width * spacing.x &&
         height >> (reduce + 1) >= size.height * spacing.y) {
    ++reduce;
  }
  return reduce;
}

}  // namespace

Surface StackPlace::At(size_t index) const {
  Surface surface = first;
  for (Plane& plane : surface.planes) plane.data = static_cast<uint8_t*>(plane.data) + index * step;
  return surface;
}

PictureInfo WithSize(PictureInfo picture, Size size) {
  picture.width = size.width;
  picture.height = size.height;
  for (ChannelInfo& channel : picture.channels) {
    channel.width = size.width;
    channel.height = size.height;
  }
  return picture;
}

const StackSource& StackPlan::SourceOf(const ParsedFile& file, const StackOptions& options) {
  if (&file == last_file_) return *last_source_;
  const std::string_view kind = file.stored() != nullptr ? std::string_view(file.stored()->kind) : std::string_view();
  const auto [entry, is_new] = sources_.try_emplace({kind, kind.empty() ? &file : nullptr});
  StackSource& source = entry->second;
  last_file_ = &file;
  last_source_ = &source;
  if (!is_new) return source;

  DecodeOptions corner = decoding;
  corner.region = {0, 0, 1, 1};
  Warnings unread;
  const Result<Picture> picture =
      ResolvePicture(file, corner, Layout::kInterleaved, unread, options.size ? Surface() : options.output);
  source.status = picture.status();
  if (!picture.ok()) return source;
  source.picture = picture->Describe();
  source.spacing = {picture->channels[0].spacing.x >> decoding.reduce,
                    picture->channels[0].spacing.y >> decoding.reduce};
  // A reduction picks a palette's indices, which would alias, and filters the bits of floats, which gives no mean.
  source.most_reduce = file.boxes().palette.empty() && !HasFloats(source.picture) ? UINT8_MAX : 0;
  for (const ComponentCoding& component : file.header().coding.components)
    source.most_reduce = std::min<uint32_t>(source.most_reduce, component.style.levels);
  return source;
}

Status StackPlan::PlanRegion(const Result<Image>& image, const StackRegion& wanted, const StackOptions& options,
                             PlannedRegion& region) {
  if (!image.ok()) return image.status();
  region.image = &*image;
  region.file = Access::FileOf(*image);
  if (region.file == nullptr) return InvalidArgument("the image has been moved from");
  region.source = &SourceOf(*region.file, options);
  if (!region.source->status.ok()) return region.source->status;
  const Rect& bounds = region.file->grid().bounds;
  J2K_ASSIGN(region.frame,
             FrameOf(wanted.region.value_or(PaddedRegion{0, 0, bounds.width(), bounds.height()}), bounds));
  region.reduce = options.size ? ReductionFor(region, *options.size, decoding.reduce) : decoding.reduce;
  region.size = region.frame.SizeIn(region.source->spacing.Reduced(region.reduce));
  if (region.size.width != 0 && region.size.height != 0) return {};
  return InvalidArgument("the region has no pixels at that reduction");
}

void StackPlan::ReduceLess(size_t index) {
  PlannedRegion& region = regions[index];
  region.size = region.frame.SizeIn(region.source->spacing.Reduced(--region.reduce));
  results[index].status = {};
}

Status StackPlan::Place(const PictureInfo& picture, const StackOptions& options, const Engine& engine) {
  Locator locator(engine.executor());
  J2K_ASSIGN(place.first, ResolveSurface(options.output, picture, engine, locator));
  place.step = options.step != 0 ? options.step : PackedSize(place.first);
  if (place.step % SizeOf(place.first.type) != 0)
    return InvalidArgument("a stack's step must be a multiple of its sample size, ", SizeOf(place.first.type));
  if (SaturatingMultiply(place.step, regions.size()) > PTRDIFF_MAX / 2)
    return InvalidArgument("a step of ", place.step, " bytes is too large");
  const Status last = ResolveSurface(place.At(regions.size() - 1), picture, engine, locator).status();
  return last.ok() ? last : At(last, absl::StrCat("the last of ", regions.size(), " pictures"));
}

Status StackPlan::Make(std::span<const Result<Image>> images, std::span<const StackRegion> wanted,
                       const StackOptions& options, const Engine& engine) {
  decoding = options.decoding;
  decoding.upsample = true;
  if (decoding.region || decoding.padded_region || decoding.tile)
    return InvalidArgument("the options of a stack take no region or tile; each picture has its own");
  if (options.output.planes.empty() && options.output.buffer.data() == nullptr)
    return InvalidArgument("the surface of a stack has neither planes nor a buffer");
  if (const uint64_t pixels = options.size ? uint64_t{options.size->width} * options.size->height : 1;
      pixels == 0 || pixels > kMostResampledPixels) {
    return InvalidArgument("the size to resample to must have from 1 to ", kMostResampledPixels, " pixels");
  }
  if (wanted.size() > UINT32_MAX) return InvalidArgument("a stack has at most 2^32 - 1 pictures");

  regions.resize(wanted.size());
  results.resize(wanted.size());
  std::optional<Size> size = options.size;
  if (!size && !options.output.planes.empty()) size = {options.output.planes[0].width, options.output.planes[0].height};
  const PictureInfo* first = nullptr;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i].image >= images.size())
      return InvalidArgument("region ", i, " is of image ", wanted[i].image, ", and there are ", images.size());
    PlannedRegion& region = regions[i];
    results[i].backend = engine.executor().traits().backend;
    Status& status = results[i].status = PlanRegion(images[wanted[i].image], wanted[i], options, region);
    if (!status.ok()) continue;
    const Size stacked = size ? *size : size.emplace(region.size);
    const PictureInfo& picture = region.source->picture;
    if (!options.size && (region.size.width != stacked.width || region.size.height != stacked.height)) {
      status = InvalidArgument("the picture has ", region.size.height, " rows and ", region.size.width,
                               " columns, but its array has ", stacked.height, " rows and ", stacked.width, " columns");
    } else if (first == nullptr) {
      first = &picture;
      J2K_TRY(Place(WithSize(picture, stacked), options, engine));
    } else if (options.output.format == PixelFormat::kChannels && picture.channels.size() != first->channels.size()) {
      status = InvalidArgument("the picture has ", picture.channels.size(), " channels, but its array has ",
                               first->channels.size());
    } else if (options.output.type == SampleType::kAuto && place.first.depth == 0 && picture.type != first->type &&
               !std::ranges::all_of(picture.channels, std::bind_front(Holds, place.first.type))) {
      status = InvalidArgument("the picture's samples do not fit the first picture's type; give the stack a type");
    }
  }
  return {};
}

}  // namespace j2k
