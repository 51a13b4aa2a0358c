#include "src/encode/input_channels.h"

#include "src/pixels/surface_conversion.h"

namespace j2k {
namespace {

using Component = EncodeTables::Component;

// The surface as it will lie in the item's input, with offsets for addresses.
Surface Staged(Surface surface, size_t channels, EncodeTables& tables) {
  for (size_t p = 0; p < surface.planes.size(); ++p) {
    Plane& plane = surface.planes[p];
    if (plane.data == nullptr) continue;
    const auto stride = static_cast<uint32_t>(SizeOf(surface.type) * ShapeOf(surface, channels, p).samples);
    const PlanePart part{static_cast<uint8_t*>(plane.data), plane.pitch, size_t{plane.width} * stride, plane.height,
                         stride};
    const uint32_t offset = EncodeTables::Take(tables.input_bytes, part.staging_bytes());
    tables.inputs.push_back({part, offset, surface.memory == Memory::kPinned});
    plane.data = reinterpret_cast<void*>(uintptr_t{offset});
    plane.pitch = part.row_bytes;
  }
  return surface;
}

Result<InputChannels> ConvertToPlanes(const PictureInfo& part, const Rect& area, const Surface& from,
                                      InputChannels as_it_is, EncodeTables& tables) {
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
    plane.data =
        reinterpret_cast<void*>(uintptr_t{EncodeTables::Take(tables.coefficient_bytes, plane.pitch * plane.height)});
  }
  for (const ConvertJob& job : conversion.Jobs(planes)) {
    WaveletJob pass{};
    pass.conversion = static_cast<uint32_t>(tables.conversions.size() * sizeof(ConvertJob));
    tables.analysis.push_back({pass, {0, {}, kPlainConversion}, ConvertSlices(job)});
    tables.conversions.push_back(job);
  }
  return InputChannels{RowsOf(planes, part.channels.size()), planes.type, Component::kCoefficients};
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

Result<InputChannels> PlaceInput(const PictureInfo& picture, const Rect& area, const Surface& surface, bool staged,
                                 EncodeTables& tables) {
  const size_t channels = picture.channels.size();
  const Surface copy = staged ? Staged(surface, channels, tables) : Surface();
  const Surface& reached = staged ? copy : surface;
  InputChannels as_it_is{RowsOf(reached, channels), surface.type, staged ? Component::kInput : Component::kCaller};
  if (!Converts(surface)) return as_it_is;
  return ConvertToPlanes(PartOfPicture(picture, area), area, reached, std::move(as_it_is), tables);
}

}  // namespace j2k
