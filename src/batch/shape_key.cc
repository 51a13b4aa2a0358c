#include "src/batch/shape_key.h"

#include "src/batch/access.h"
#include "src/pixels/surface_format.h"

namespace j2k {

// These functions name every field, so that a new one cannot be left out of the key.
void ShapeKey::AddKindOf(const Surface& surface) {
  const auto& [memory, type, layout, planes, buffer, format, depth, ycbcr, alpha, scale, offset, function, parameters] =
      surface;
  const Allocation* allocation = Access::AllocationOf(buffer);
  Add(memory == Memory::kAuto && allocation != nullptr ? allocation->memory() : memory, type, layout, format, depth,
      ycbcr, alpha, scale, offset, reinterpret_cast<uintptr_t>(PixelProgram::Of(function)), parameters);
}

void ShapeKey::AddBoxes(const Boxes& boxes) {
  const auto& [format, begin, end, codestreams, header, color, suits_jp2, last_role, palette, mapping, definitions,
               numbers, damage] = boxes;
  Add(format);
  if (format == FileFormat::kCodestream) return;
  const auto& [space, count, ycbcr, cicp, lab, inverted, has_profile, may_keep_planes] = color;
  const auto [height, width, components, depth_byte] = header.value_or(ImageHeader());
  Add(codestreams, header.has_value(), height, width, components, depth_byte, space, count, ycbcr, cicp, lab, inverted,
      has_profile, may_keep_planes, last_role, palette.size(), mapping.size(), definitions.size(), numbers.size());
  for (const auto& [depth, is_signed, entries] : palette) Add(depth, is_signed, entries);
  for (const auto& [component, column] : mapping) Add(component, column);
  for (const auto& [channel, type, association] : definitions) Add(channel, type, association);
  for (const auto& [channel, kind] : numbers) Add(channel, kind);
}

bool ShapeKey::AddFile(const Source& source, const Limits& limits, PlainStream& stream) {
  Warnings warnings;
  const Result<Boxes> boxes = ReadBoxes(source, limits, nullptr, warnings);
  if (!boxes.ok() || !warnings.empty() || !boxes->channel_damage.ok()) return false;
  Add(limits);
  AddBoxes(*boxes);
  return stream.ReadHeader(source, {boxes->codestream_begin, boxes->codestream_end}, bytes_);
}

}  // namespace j2k
