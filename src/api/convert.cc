// What is done with surfaces outside a decode or an encode.
#include <algorithm>

#include "src/batch/access.h"
#include "src/batch/convert_batch.h"
#include "src/batch/surfaces.h"
#include "src/pixels/surface_conversion.h"

namespace j2k {
namespace {

constexpr uint64_t kMostSamples = uint64_t{1} << 48;
constexpr uint64_t kMostConvertedPixels = uint64_t{1} << 31;

// A caller's picture, with the size of each channel that has none.
Result<PictureInfo> CheckPicture(PictureInfo picture) {
  if (picture.width == 0 || picture.height == 0) return InvalidArgument("the picture has no width or height");
  if (picture.channels.empty()) return InvalidArgument("the picture has no channels");
  if (SaturatingMultiply(uint64_t{picture.width} * picture.height, picture.channels.size()) > kMostSamples)
    return InvalidArgument("the picture is too large");
  if (picture.ycbcr) J2K_TRY(CheckYcbcr(*picture.ycbcr));
  for (ChannelInfo& c : picture.channels) {
    if (c.depth < 1 || c.depth > 32) return InvalidArgument("a channel's depth must be from 1 to 32");
    J2K_TRY(CheckFloat(c));
    if (c.dx < 1 || c.dx > 255 || c.dy < 1 || c.dy > 255) return InvalidArgument("subsampling must be from 1 to 255");
    if (c.width > picture.width || c.height > picture.height)
      return InvalidArgument("a channel is larger than its picture");
    if (c.width != 0 || c.height != 0) continue;
    c.width = static_cast<uint32_t>(CeilDiv(picture.width, c.dx));
    c.height = static_cast<uint32_t>(CeilDiv(picture.height, c.dy));
  }
  return picture;
}

Result<Surface> Packed(const Surface& surface, const PictureInfo& given) {
  J2K_ASSIGN(const PictureInfo picture, CheckPicture(given));
  J2K_ASSIGN(Surface packed, ResolveFormat(surface, picture));
  if (surface.format == PixelFormat::kChannels) J2K_TRY(CheckSubsampling(picture, packed));
  return packed;
}

Result<Surface> Reach(const Surface& wanted, const PictureInfo& picture, const Engine& engine) {
  Locator locator(engine.executor());
  J2K_ASSIGN(Surface surface, ResolveSurface(wanted, picture, engine, locator));
  J2K_TRY(CheckSubsampling(picture, surface));
  if (engine.MustStage(surface.memory))
    return InvalidArgument("a CUDA context converts only surfaces in device memory");
  return surface;
}

}  // namespace

Result<size_t> PackedSize(const Surface& surface, const PictureInfo& picture) noexcept {
  return Guarded([&]() -> Result<size_t> {
    J2K_ASSIGN(const Surface packed, Packed(surface, picture));
    return PackedSize(packed);
  });
}

Result<Surface> PackedAt(const Surface& surface, const PictureInfo& picture, void* data, size_t index) noexcept {
  return Guarded([&]() -> Result<Surface> {
    J2K_ASSIGN(Surface packed, Packed(surface, picture));
    const uint64_t offset = SaturatingMultiply(PackedSize(packed), index);
    if (data == nullptr || offset > PTRDIFF_MAX / 2) return InvalidArgument("there is no such place in memory");
    PlaceAt(reinterpret_cast<uintptr_t>(data) + offset, packed);
    packed.memory = surface.memory;
    packed.buffer = surface.buffer;
    return packed;
  });
}

Result<Surface> Context::Convert(const PictureInfo& picture, const Surface& from, const Surface& to,
                                 const BatchOptions& options) const noexcept {
  return Guarded([&]() -> Result<Surface> {
    J2K_TRY(engine_->Admit(options.stream).status());
    J2K_ASSIGN(const PictureInfo sized, CheckPicture(picture));
    if (uint64_t{sized.width} * sized.height > kMostConvertedPixels)
      return InvalidArgument("at most 2^31 pixels can be converted at once");
    J2K_TRY(CheckInput(from, sized));
    J2K_ASSIGN(const Surface source, Reach(from, sized, *engine_));
    J2K_ASSIGN(Surface target, Reach(to, sized, *engine_));
    J2K_ASSIGN(const SurfaceConversion conversion, SurfaceConversion::Make(sized, source, target));
    if (to.planes.empty() && to.buffer.data() == nullptr) {
      J2K_ASSIGN(Buffer buffer, Allocate(target.memory, PackedSize(target)));
      PlaceIn(std::move(buffer), target);
    }
    J2K_TRY(ConvertAndWait(engine_, conversion, target, options));
    target.function = {};
    target.parameters = {};
    return target;
  });
}

Result<PixelFunction> Context::Compile(std::string_view source) const noexcept {
  return Guarded([&]() -> Result<PixelFunction> {
    J2K_TRY(engine_->CheckProcess());
    J2K_ASSIGN(PixelProgram program, engine_->executor().Compile(source));
    program.engine = engine_;
    return Access::MakeFunction(std::make_shared<const PixelProgram>(std::move(program)));
  });
}

}  // namespace j2k
