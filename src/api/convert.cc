// Conversions that belong to no decode or encode.
#include "src/api/access.h"

namespace j2k {

Result<size_t> PackedSize(const Surface& /*surface*/, const PictureInfo& /*picture*/) noexcept {
  return Unsupported("converting samples");
}

Result<Surface> PackedAt(const Surface& /*surface*/, const PictureInfo& /*picture*/, void* /*data*/,
                         size_t /*index*/) noexcept {
  return Unsupported("converting samples");
}

Result<Surface> Context::Convert(const PictureInfo& /*picture*/, const Surface& /*from*/, const Surface& /*to*/,
                                 const BatchOptions& /*options*/) const noexcept {
  return Unsupported("converting samples");
}

Result<PixelFunction> Context::Compile(std::string_view /*source*/) const noexcept {
  return Unsupported("pixel functions");
}

}  // namespace j2k
