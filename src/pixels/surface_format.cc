#include "src/pixels/surface_format.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "src/pixels/conversion.h"

namespace j2k {
namespace {

constexpr uint32_t kDeepestConverted = 16;

constexpr std::array<FormatTraits, 13> kFormats = {{{""},
                                                    {"L"},
                                                    {"RGB"},
                                                    {"BGR"},
                                                    {"RGBA"},
                                                    {"BGRA"},
                                                    {"RGBX"},
                                                    {"BGRX"},
                                                    {"YUV"},
                                                    {"YUV", 2, 1},
                                                    {"YUV", 2, 2},
                                                    {"YUV", 2, 2, 8},
                                                    {"YUV", 2, 2, 10}}};

size_t ChannelCount(const Surface& surface, size_t channels) {
  return surface.format == PixelFormat::kChannels ? channels : TraitsOf(surface.format).channels.size();
}

Status CheckNumbers(const Surface& wanted, const PictureInfo& picture, size_t channels) {
  const bool holds_floats = IsFloat(wanted.type) || (wanted.type == SampleType::kAuto && wanted.depth == 0 &&
                                                     HasFloats(picture) && !TraitsOf(wanted.format).is_video());
  J2K_TRY(CheckYcbcr(wanted.ycbcr));
  if (wanted.depth > kDeepestConverted) return InvalidArgument("a surface's depth must be from 1 to 16, or 0");
  if (!(wanted.alpha >= 0 && wanted.alpha <= 1)) return InvalidArgument("a surface's alpha must be from 0 to 1");
  for (const std::vector<float>* numbers : {&wanted.scale, &wanted.offset}) {
    if (numbers->empty()) continue;
    if (!holds_floats) return InvalidArgument("a scale or an offset needs a floating-point sample type");
    if (numbers->size() != 1 && numbers->size() != channels)
      return InvalidArgument("a scale or an offset needs one number, or one for each of the ", channels, " channels");
    if (!std::ranges::all_of(*numbers, [](float v) { return std::isfinite(v); }))
      return InvalidArgument("a scale or an offset must be finite");
  }
  return {};
}

Result<uint32_t> ResolveDepth(const Surface& wanted, const PictureInfo& picture) {
  if (const uint32_t own = TraitsOf(wanted.format).depth; own != 0) {
    const SampleType type = own > 8 ? SampleType::kU16 : SampleType::kU8;
    if ((wanted.depth != 0 && wanted.depth != own) || (wanted.type != SampleType::kAuto && wanted.type != type))
      return InvalidArgument("NV12 has 8 bits in u8, and P010 has 10 bits in u16");
    return own;
  }
  if (wanted.depth != 0) return wanted.depth;
  if (wanted.function && (wanted.type == SampleType::kU8 || wanted.type == SampleType::kU16))
    return static_cast<uint32_t>(8 * SizeOf(wanted.type));
  if (wanted.format == PixelFormat::kChannels) return 0U;
  const auto color = std::ranges::find_if_not(picture.channels, IsAlpha);
  const ChannelInfo& first = color != picture.channels.end() ? *color : picture.channels[0];
  if (first.is_float) {
    if (!TraitsOf(wanted.format).is_video() && (wanted.type == SampleType::kAuto || IsFloat(wanted.type))) return 0U;
    return InvalidArgument("the picture has floats; give the surface a depth, to which 0 to 1 is stretched");
  }
  const uint32_t depth = first.depth;
  if (depth <= kDeepestConverted) return depth;
  return InvalidArgument("that pixel format holds at most 16 bits, and the picture has ", depth,
                         "; give the surface a depth");
}

Status ResolveType(const PictureInfo& picture, Surface& surface) {
  const ChannelInfo stretched{.depth = surface.depth};
  const auto channels = surface.depth != 0 ? std::span(&stretched, 1) : std::span(picture.channels);
  if (surface.type == SampleType::kAuto) {
    surface.type = surface.depth != 0 || picture.type == SampleType::kAuto ? TypeFor(channels) : picture.type;
    if (surface.type == SampleType::kU32 && Converts(surface, picture)) surface.type = SampleType::kF32;
  }
  if (surface.type > SampleType::kU32) return InvalidArgument("unknown sample type");
  if (IsFloat(surface.type) || (surface.function && surface.depth == 0)) return {};
  if (surface.type == SampleType::kU32 && (HasFloats(picture) || TypeFor(channels) == SampleType::kU32)) return {};
  for (const ChannelInfo& channel : channels) {
    if (Holds(surface.type, channel)) continue;
    if (channel.is_float)
      return InvalidArgument("the picture has floats; give the surface a floating-point sample type, or a depth");
    return InvalidArgument("the surface's sample type cannot hold ", channel.is_signed ? "signed" : "unsigned",
                           " samples of ", channel.depth, " bits, and values are never rescaled without a depth");
  }
  return {};
}

}  // namespace

const FormatTraits& TraitsOf(PixelFormat format) { return kFormats[static_cast<size_t>(format)]; }

Status CheckFloat(ChannelInfo& channel) {
  if (!channel.is_float) return {};
  channel.is_signed = true;
  if (channel.depth == 16 || channel.depth == 32) return {};
  return InvalidArgument("a floating-point channel's depth must be 16 or 32");
}

bool Holds(SampleType type, const ChannelInfo& channel) {
  if (channel.is_float) return type == SampleType::kF32 || (type == SampleType::kF16 && channel.depth == 16);
  switch (type) {
    case SampleType::kU8:
      return !channel.is_signed && channel.depth <= 8;
    case SampleType::kU16:
      return !channel.is_signed && channel.depth <= 16;
    case SampleType::kI16:
      return channel.depth <= (channel.is_signed ? 16U : 15U);
    case SampleType::kI32:
      return channel.depth <= (channel.is_signed ? 32U : 31U);
    case SampleType::kU32:
      return !channel.is_signed;
    default:
      return type == SampleType::kF32 && channel.depth <= 24;
  }
}

SampleType TypeFor(std::span<const ChannelInfo> channels) {
  using enum SampleType;
  for (const SampleType type : {kU8, kU16, kI16, kI32, kF16, kF32}) {
    if (std::ranges::all_of(channels, [type](const ChannelInfo& c) { return Holds(type, c); })) return type;
  }
  return kU32;
}

PlaneShape ShapeOf(const Surface& surface, size_t channels, size_t plane) {
  const FormatTraits& traits = TraitsOf(surface.format);
  if (traits.is_video() && plane > 0) return {traits.depth != 0 ? 2U : 1U, traits.dx, traits.dy};
  return {surface.layout == Layout::kPlanar ? 1 : static_cast<uint32_t>(ChannelCount(surface, channels)), 1, 1};
}

Result<Surface> ResolveFormat(const Surface& wanted, const PictureInfo& picture) {
  if (wanted.layout > Layout::kPlanar) return InvalidArgument("unknown layout");
  if (wanted.format > PixelFormat::kP010) return InvalidArgument("unknown pixel format");
  const size_t channels = ChannelCount(wanted, picture.channels.size());
  J2K_TRY(CheckNumbers(wanted, picture, channels));
  Surface surface{.type = wanted.type,
                  .layout = TraitsOf(wanted.format).is_video() ? Layout::kPlanar : wanted.layout,
                  .format = wanted.format,
                  .ycbcr = wanted.ycbcr,
                  .alpha = wanted.alpha,
                  .scale = wanted.scale,
                  .offset = wanted.offset,
                  .function = wanted.function,
                  .parameters = wanted.parameters};
  J2K_ASSIGN(surface.depth, ResolveDepth(wanted, picture));
  J2K_TRY(ResolveType(picture, surface));

  surface.planes.reserve(surface.layout == Layout::kPlanar ? channels : 1);
  for (size_t channel = 0; channel < channels;) {
    const auto [samples, dx, dy] = ShapeOf(surface, picture.channels.size(), surface.planes.size());
    const bool own = surface.format == PixelFormat::kChannels && !surface.function;
    const auto width = static_cast<uint32_t>(own ? picture.channels[channel].width : CeilDiv(picture.width, dx));
    const auto height = static_cast<uint32_t>(own ? picture.channels[channel].height : CeilDiv(picture.height, dy));
    surface.planes.push_back({nullptr, width * SizeOf(surface.type) * samples, width, height});
    channel += samples;
  }
  return surface;
}

}  // namespace j2k
