// What the fields of a Surface mean: which planes it has, and which channels lie in them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "j2k/decode.hpp"
#include "src/base/errors.h"

namespace j2k {

// A program from Context::Compile.
struct PixelProgram {
  // Null for an empty one.
  static const PixelProgram* Of(const PixelFunction& function) { return function.program_.get(); }

  std::weak_ptr<const void> engine;
  uint16_t number = 0;  // For WaveletKey::program.
  size_t parameter_bytes = 0;
};

struct FormatTraits {
  // A letter for each channel, in the order of memory: R, G, B, A, X for padding, L for grey, or Y, U and V.
  std::string_view channels;
  uint32_t dx = 1;  // Of U and V.
  uint32_t dy = 1;
  uint32_t depth = 0;  // Not 0 for those that have one depth only, and U and V in one plane.

  [[nodiscard]] bool is_video() const { return channels.starts_with('Y'); }
  // How many bits up in its sample a value lies.
  [[nodiscard]] uint32_t shift() const { return depth > 8 ? 16 - depth : 0; }
};

// The format must be known.
const FormatTraits& TraitsOf(PixelFormat format);

inline bool IsFloat(SampleType type) { return type >= SampleType::kF32 && type <= SampleType::kBf16; }
inline bool HasFloats(const PictureInfo& picture) {
  return std::ranges::any_of(picture.channels, &ChannelInfo::is_float);
}

// Checks a caller's channel, if it says that it is floating-point, and makes such a one signed.
Status CheckFloat(ChannelInfo& channel);

// Whether it holds anything but the picture's own samples. A picture that has floats is its own in any float type.
inline bool Converts(const Surface& surface, const PictureInfo& picture) {
  return surface.format != PixelFormat::kChannels || surface.depth != 0 || surface.function || !surface.scale.empty() ||
         !surface.offset.empty() || (IsFloat(surface.type) && !HasFloats(picture));
}

// Whether each of the picture's channels keeps its own size there.
inline bool KeepsSubsampling(const Surface& surface) {
  return surface.layout == Layout::kPlanar && surface.format == PixelFormat::kChannels && !surface.function;
}

// Whether every value of the channel fits the type.
bool Holds(SampleType type, const ChannelInfo& channel);
// What SampleType::kAuto stands for.
SampleType TypeFor(std::span<const ChannelInfo> channels);

struct PlaneShape {
  uint32_t samples;  // Side by side in a pixel. They are the surface's next channels.
  uint32_t dx, dy;   // For the chroma of a video format; they count from the picture's top left.
};

// `channels` counts the picture's.
PlaneShape ShapeOf(const Surface& surface, size_t channels, size_t plane);

// Checks all but the memory. Gives the surface with its type and layout settled, its depth too unless it keeps the
// channels' own, and planes that are sized and packed, but have no data.
Result<Surface> ResolveFormat(const Surface& wanted, const PictureInfo& picture);

}  // namespace j2k
