#include "src/codestream/nlt.h"

#include <algorithm>

#include "src/base/byte_reader.h"
#include "src/codestream/markers.h"

namespace j2k {
namespace {

constexpr uint16_t kNltForAll = 0xFFFF;
constexpr uint8_t kNltSignMagnitude = 3;

const char* NameOfNlt(uint8_t type) {
  if (type == 1) return "a gamma curve";
  if (type == 2) return "a look-up table";
  return type == 4 ? "not standard; OpenEXR's lossy LJ2K writes it" : "unknown";
}

}  // namespace

Status NltSegments::Add(Bytes payload) {
  ByteReader in(payload);
  const uint16_t component = in.U16();
  const uint8_t depth_byte = in.U8();
  const uint8_t type = in.U8();
  if (in.overran()) return Malformed("an NLT segment is too short");
  if (type != 0 && type != kNltSignMagnitude)
    return Unsupported("a non-linear point transform (Part 2, NLT marker) of type ", +type, ": ", NameOfNlt(type));
  const Transform transform{depth_byte, type == kNltSignMagnitude};
  if (component == kNltForAll) {
    default_ = transform;
  } else {
    own_.emplace_back(component, transform);
  }
  return {};
}

Status NltSegments::ApplyTo(std::span<ComponentFormat> components) const {
  if (!default_ && own_.empty()) return {};
  std::vector<Transform> transforms(components.size(), default_.value_or(Transform{}));
  for (const auto& [component, transform] : own_) {
    if (component >= components.size())
      return Malformed("an NLT segment names component ", component, " of ", components.size());
    transforms[component] = transform;
  }
  for (size_t c = 0; c < components.size(); ++c) {
    ComponentFormat& format = components[c];
    if (!transforms[c].sign_magnitude) continue;
    if (transforms[c].depth_byte != format.depth_byte())
      return Unsupported("a non-linear point transform (Part 2, NLT marker) that changes a depth or a sign");
    format.sign_magnitude = format.is_signed;  // It changes only negative samples.
    format.is_float = format.is_float_by_nlt();
  }
  return {};
}

void WriteNlt(std::span<const ComponentFormat> components, ByteWriter& out) {
  const auto write = [&](size_t index, const ComponentFormat& format) {
    out.U16(marker::kNlt).Measured(2, [&] { out.U16(index).U8(format.depth_byte()).U8(kNltSignMagnitude); });
  };
  const auto is_alike = [&](const ComponentFormat& c) { return c.sign_magnitude && c.depth == components[0].depth; };
  if (std::ranges::all_of(components, is_alike)) return write(kNltForAll, components[0]);
  for (size_t c = 0; c < components.size(); ++c) {
    if (components[c].sign_magnitude) write(c, components[c]);
  }
}

}  // namespace j2k
