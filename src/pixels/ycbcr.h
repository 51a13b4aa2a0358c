// The numbers of ITU-T H.273. R, G, B and Y run from 0 to 1, and Cb and Cr from -1/2 to 1/2.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "j2k/decode.hpp"
#include "src/base/errors.h"

namespace j2k {

inline constexpr Ycbcr kSyccEncoding = {YcbcrMatrix::kBt601, YcbcrRange::kFull};

inline Status CheckYcbcr(Ycbcr ycbcr) {
  if (ycbcr.matrix <= YcbcrMatrix::kBt2020 && ycbcr.range <= YcbcrRange::kFull) return {};
  return InvalidArgument("unknown YCbCr matrix or range");
}

using Matrix3 = std::array<std::array<double, 3>, 3>;

inline std::array<double, 3> LumaWeights(YcbcrMatrix matrix) {
  if (matrix == YcbcrMatrix::kBt601) return {0.299, 0.587, 0.114};
  if (matrix == YcbcrMatrix::kBt709) return {0.2126, 0.7152, 0.0722};
  return {0.2627, 0.6780, 0.0593};
}

inline Matrix3 YcbcrFromRgb(YcbcrMatrix matrix) {
  const auto [r, g, b] = LumaWeights(matrix);
  return {{{r, g, b}, {-r / (2 - 2 * b), -g / (2 - 2 * b), 0.5}, {0.5, -g / (2 - 2 * r), -b / (2 - 2 * r)}}};
}

inline Matrix3 RgbFromLumaWeights(const std::array<double, 3>& weights) {
  const auto [r, g, b] = weights;
  return {{{1, 0, 2 - 2 * r}, {1, -b * (2 - 2 * b) / g, -r * (2 - 2 * r) / g}, {1, 2 - 2 * b, 0}}};
}

inline Matrix3 RgbFromYcbcr(YcbcrMatrix matrix) { return RgbFromLumaWeights(LumaWeights(matrix)); }

// Only YCbCr, with or without a fourth channel, has its second and third channels on a coarser grid than its first.
inline bool HasSubsampledChroma(std::span<const ChannelInfo> channels) {
  if (channels.size() < 3 || channels.size() > 4 || channels[0].is_float) return false;
  const ChannelInfo& luma = channels[0];
  const ChannelInfo& chroma = channels[1];
  return chroma.dx == channels[2].dx && chroma.dy == channels[2].dy && chroma.dx % luma.dx == 0 &&
         chroma.dy % luma.dy == 0 && (chroma.dx > luma.dx || chroma.dy > luma.dy);
}

// sample = gain * value + offset
struct SampleCoding {
  double gain;
  double offset;
};

inline double Levels(uint32_t depth) { return static_cast<double>(uint64_t{1} << depth); }

// A signed sample is the unsigned one less half its levels.
inline SampleCoding CodingOf(uint32_t depth, bool is_signed, YcbcrRange range = YcbcrRange::kFull,
                             bool chroma = false) {
  const double half = Levels(depth) / 2;
  const double bias = is_signed ? -half : 0;
  if (range == YcbcrRange::kFull) return {Levels(depth) - 1, bias + (chroma ? half : 0)};
  return {(chroma ? 224 : 219) * half / 128, bias + (chroma ? half : half / 8)};
}

}  // namespace j2k
