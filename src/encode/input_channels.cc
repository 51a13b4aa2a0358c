#include "src/encode/input_channels.h"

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
  J2K_ASSIGN(Surface planes, ResolveFormat({.type = TypeFor(part.channels), .layout = Layout::kPlanar}, part));
  J2K_ASSIGN(const SurfaceConversion conversion, SurfaceConversion::Make(part, from, planes));
  for (const ChannelInfo& channel : part.channels) {
    if (from.format != PixelFormat::kChannels && (area.x0 % channel.dx != 0 || area.y0 % channel.dy != 0))
      return Unsupported("a pixel format for a subsampled picture, or tile, that begins at an odd offset");
  }
  if (auto rows = conversion.AsTheyLie()) {
    as_it_is.rows = std::move(*rows);
    return as_it_is;
  }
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

Surface Crop(Surface surface, const PictureInfo& picture, const Rect& from, const Rect& to, uint32_t reduce) {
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
    const size_t offset = part.y0 * plane.pitch + part.x0 * SizeOf(surface.type) * shape.samples;
    plane.data = part.empty() ? nullptr : static_cast<uint8_t*>(plane.data) + offset;
    plane.width = part.width();
    plane.height = part.height();
  }
  return surface;
}

Result<InputChannels> PlaceInput(const PictureInfo& picture, const Rect& area, const Surface& surface, bool staged,
                                 JobTables& tables) {
  const size_t channels = picture.channels.size();
  Surface copy = staged ? surface : Surface();
  const Base base = staged ? StageInput(copy, channels, tables) : Base::kCaller;
  const Surface& reached = staged ? copy : surface;
  tables.uses_surfaces = tables.uses_surfaces || !staged;
  InputChannels as_it_is{RowsOf(reached, channels), surface.type, base};
  if (!Converts(surface)) return as_it_is;
  return ConvertToPlanes(PartOfPicture(picture, area), area, reached, std::move(as_it_is), tables);
}

}  // namespace j2k
