#include "src/encode/input_channels.h"

#include <tuple>

#include "src/pixels/surface_conversion.h"

namespace j2k {
namespace {

// Adds the surface's planes to the wave's inputs. They then have offsets for addresses, from the base that this gives.
Base StageInput(Surface& surface, size_t channels, JobTables& tables) {
  const size_t first = tables.inputs.size();
  bool sent = surface.memory == Memory::kPinned;
  for (size_t p = 0; p < surface.planes.size(); ++p) {
    const Plane& plane = surface.planes[p];
    if (plane.data == nullptr) continue;
    const auto stride = static_cast<uint32_t>(SizeOf(surface.type) * ShapeOf(surface, channels, p).samples);
    const PlanePart part{.data = static_cast<uint8_t*>(plane.data),
                         .pitch = plane.pitch,
                         .row_bytes = size_t{plane.width} * stride,
                         .rows = plane.height,
                         .pixel_stride = stride};
    sent = sent && part.pitch == part.row_bytes && part.staging_bytes() >= kLeastDirectCopy;
    tables.inputs.push_back({part, Base::kStagedInput, 0});
  }
  const Base base = sent ? Base::kSentInput : Base::kStagedInput;
  JobTables::Input* input = tables.inputs.data() + first;
  for (Plane& plane : surface.planes) {
    if (plane.data == nullptr) continue;
    input->base = base;
    input->offset =
        JobTables::Take(sent ? tables.needs.sent_input : tables.needs.staged_input, input->part.staging_bytes());
    plane.data = reinterpret_cast<void*>(uintptr_t{input->offset});
    plane.pitch = input++->part.row_bytes;
  }
  return base;
}

Result<InputChannels> ConvertToPlanes(const PictureInfo& part, const Rect& area, const Surface& from,
                                      InputChannels as_it_is, JobTables& tables) {
  J2K_ASSIGN(Surface planes, ResolveFormat({.type = HasFloats(part) ? SampleType::kF32 : TypeFor(part.channels),
                                            .layout = Layout::kPlanar},
                                           part));
  J2K_ASSIGN(const SurfaceConversion conversion, SurfaceConversion::Make(part, from, planes));
  for (const ChannelInfo& channel : part.channels) {
    if (from.format != PixelFormat::kChannels && (area.x0 % channel.dx != 0 || area.y0 % channel.dy != 0))
      return Unsupported("a pixel format for a subsampled picture, or tile, that begins at an odd offset");
  }
  if (auto rows = conversion.AsTheyLie()) {
    as_it_is.rows = std::move(*rows);
    return as_it_is;
  }
  if (HasFloats(part))
    return Unsupported("converting samples to floats as they are encoded; only their order can be changed");
  for (Plane& plane : planes.planes) {
    plane.pitch = RoundUp(plane.pitch, 32);
    plane.data = reinterpret_cast<void*>(uintptr_t{tables.Allocate(plane.pitch * plane.height)});
  }
  for (const ConvertJob& job : conversion.Jobs(planes)) {
    tables.AddPass(
        {.job = job, .from = as_it_is.base, .to = Base::kScratch, .request = tables.coders.back().piece->request},
        kPlainConversion, {});
  }
  return InputChannels{RowsOf(planes, part.channels.size()), planes.type, Base::kScratch};
}

// Maps the channels of a picture that has floats to planes of the integers that are coded.
InputChannels MapToPlanes(const PictureInfo& part, const InputChannels& from, JobTables& tables) {
  const std::span<const ChannelInfo> channels = part.channels;
  const bool all_halves = TypeFor(channels) == SampleType::kF16;
  const uint32_t bytes = all_halves ? 2 : 4;
  InputChannels planes{{}, all_halves ? SampleType::kI16 : SampleType::kI32, Base::kScratch};
  for (const ChannelInfo& channel : channels) {
    const uint64_t pitch = RoundUp(uint64_t{bytes} * channel.width, 32);
    planes.rows.push_back({tables.Allocate(pitch * channel.height), pitch, bytes});
  }
  const auto format_of = [](const ChannelInfo& c) {
    return std::tie(c.width, c.height, c.depth, c.is_signed, c.is_float);
  };
  for (size_t first = 0, end = 0; first < channels.size(); first = end) {
    const ChannelInfo& channel = channels[first];
    while (end < channels.size() && end - first < kMostMixed && format_of(channels[end]) == format_of(channel)) ++end;
    if (channel.width == 0 || channel.height == 0) continue;
    ConvertJob job = MakeMapJob(MapDirection::kToCoded, channel, channel.is_float, from.type,
                                std::span(planes.rows).subspan(first, end - first), bytes);
    for (size_t c = first; c < end; ++c) job.inputs[c - first] = MakeInput(from.rows[c], channel.width, channel.height);
    tables.AddPass(
        {.job = job, .from = from.base, .to = Base::kScratch, .request = tables.coders.back().piece->request}, kMapping,
        {});
  }
  return planes;
}

}  // namespace

PictureInfo PartOfPicture(const PictureInfo& picture, const Rect& area) {
  PictureInfo part = picture;
  part.width = area.width();
  part.height = area.height();
  for (ChannelInfo& channel : part.channels) {
    const Rect bounds = Subsample(area, {channel.dx, channel.dy});
    channel.width = bounds.width();
    channel.height = bounds.height();
  }
  return part;
}

Surface Crop(Surface surface, const PictureInfo& picture, const Rect& from, const Rect& to, uint32_t reduce,
             uint32_t words) {
  for (size_t p = 0; p < surface.planes.size(); ++p) {
    const PlaneShape shape = ShapeOf(surface, picture.channels.size(), p);
    // A channel's samples lie on the reference grid, and a pixel format's count from the surface's corner.
    const bool on_grid = surface.format == PixelFormat::kChannels;
    const Spacing spacing =
        on_grid ? Spacing{picture.channels[p].dx, picture.channels[p].dy}.Reduced(reduce) : Spacing();
    const Rect whole = Subsample(from, spacing);
    const Rect own = Subsample(to, spacing);
    const Rect part =
        Subsample({own.x0 - whole.x0, own.y0 - whole.y0, own.x1 - whole.x0, own.y1 - whole.y0}, {shape.dx, shape.dy});
    Plane& plane = surface.planes[p];
    const size_t offset = part.y0 * plane.pitch + part.x0 * SizeOf(surface.type) * shape.samples * words;
    plane.data = part.empty() ? nullptr : static_cast<uint8_t*>(plane.data) + offset;
    plane.width = part.width() * words;
    plane.height = part.height();
  }
  return surface;
}

InputChannels PlaceLowBand(Surface planes, uint32_t sample_bytes, bool staged, JobTables& tables) {
  const size_t channels = planes.planes.size();
  const Base base = staged ? StageInput(planes, channels, tables) : Base::kCaller;
  tables.uses_surfaces = tables.uses_surfaces || !staged;
  InputChannels low{RowsOf(planes, channels), planes.type, base};
  for (SampleRows& rows : low.rows) rows.stride = sample_bytes;
  return low;
}

Result<InputChannels> PlaceInput(const PictureInfo& picture, const Rect& area, const Surface& surface, bool staged,
                                 JobTables& tables) {
  const size_t channels = picture.channels.size();
  Surface& copy = tables.staged_surface;
  if (staged) {
    copy = surface;
    copy.buffer = {};
  }
  const Base base = staged ? StageInput(copy, channels, tables) : Base::kCaller;
  const Surface& reached = staged ? copy : surface;
  tables.uses_surfaces = tables.uses_surfaces || !staged;
  InputChannels as_it_is{RowsOf(reached, channels), surface.type, base};
  const bool converts = Converts(surface, picture);
  if (!converts && !HasFloats(picture)) return as_it_is;
  const PictureInfo part = PartOfPicture(picture, area);
  if (converts) {
    J2K_ASSIGN(as_it_is, ConvertToPlanes(part, area, reached, std::move(as_it_is), tables));
  }
  return HasFloats(picture) ? MapToPlanes(part, as_it_is, tables) : std::move(as_it_is);
}

}  // namespace j2k
