// What conversions must give, in double precision, from the formulas of ITU-T H.273. It shares nothing with the
// library.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "j2k/j2k.hpp"

namespace j2k::test {

struct Grid {
  uint32_t width = 0;
  uint32_t height = 0;
  std::vector<double> values = std::vector<double>(size_t{width} * height);

  double& at(uint32_t x, uint32_t y) { return values[size_t{y} * width + x]; }
  [[nodiscard]] double at(uint32_t x, uint32_t y) const { return values[size_t{y} * width + x]; }
};
using Grids = std::vector<Grid>;

inline uint32_t Halved(uint32_t size, uint32_t by) { return (size + by - 1) / by; }

// What the numbers of a channel stand for.
struct Meaning {
  char letter = '?';  // R, G, B, A, X, L for grey, or Y, U, V.
  uint32_t depth = 8;
  bool is_signed = false;
  uint32_t dx = 1;
  uint32_t dy = 1;
  Ycbcr ycbcr{};
  double scale = 1;
  double offset = 0;

  [[nodiscard]] double half() const { return std::ldexp(1.0, static_cast<int>(depth) - 1); }
  [[nodiscard]] double top() const { return 2 * half() - 1; }

  [[nodiscard]] double Unsigned(double unit) const {
    const bool chroma = letter == 'U' || letter == 'V';
    if (ycbcr.range == YcbcrRange::kLimited && (chroma || letter == 'Y'))
      return std::ldexp(chroma ? 224 * unit + 128 : 219 * unit + 16, static_cast<int>(depth) - 8);
    return top() * unit + (chroma ? half() : 0);
  }
  [[nodiscard]] double Sample(double level) const { return (level - (is_signed ? half() : 0)) * scale + offset; }
  [[nodiscard]] double Write(double unit) const { return Sample(std::clamp(Unsigned(unit), 0.0, top())); }
  [[nodiscard]] double Read(double sample) const {
    return ((sample - offset) / scale + (is_signed ? half() : 0) - Unsigned(0)) / (Unsigned(1) - Unsigned(0));
  }
};
using Meanings = std::vector<Meaning>;

inline Meanings MeaningsOf(const std::string& letters, const PictureInfo& picture, Ycbcr ycbcr) {
  Meanings meanings;
  for (const ChannelInfo& c : picture.channels)
    meanings.push_back({letters.at(meanings.size()), c.depth, c.is_signed, c.dx, c.dy, ycbcr});
  return meanings;
}

// `own` are the picture's channels.
inline Meanings MeaningsOf(const Surface& surface, Meanings own) {
  static const std::array<std::string, 13> kLetters = {"",     "L",   "RGB", "BGR", "RGBA", "BGRA", "RGBX",
                                                       "BGRX", "YUV", "YUV", "YUV", "YUV",  "YUV"};
  const PixelFormat format = surface.format;
  uint32_t depth = surface.depth != 0 ? surface.depth : own[0].depth;
  if (format >= PixelFormat::kNv12) depth = format == PixelFormat::kNv12 ? 8 : 10;
  if (format != PixelFormat::kChannels) own.clear();
  for (const char letter : kLetters.at(static_cast<size_t>(format))) {
    const bool chroma = letter == 'U' || letter == 'V';
    own.push_back({letter, depth, false, chroma && format >= PixelFormat::kYuv422 ? 2U : 1U,
                   chroma && format >= PixelFormat::kYuv420 ? 2U : 1U, surface.ycbcr});
  }
  for (size_t c = 0; c < own.size(); ++c) {
    if (surface.depth != 0) own[c].depth = depth;
    if (surface.depth != 0) own[c].is_signed = false;
    if (!surface.scale.empty()) own[c].scale = surface.scale[c % surface.scale.size()];
    if (!surface.offset.empty()) own[c].offset = surface.offset[c % surface.offset.size()];
  }
  return own;
}

// Kr and Kb.
inline std::pair<double, double> Weights(YcbcrMatrix matrix) {
  if (matrix == YcbcrMatrix::kBt601) return {0.299, 0.114};
  return matrix == YcbcrMatrix::kBt709 ? std::pair(0.2126, 0.0722) : std::pair(0.2627, 0.0593);
}

// One pixel's value for the channel `to`. `surface` is the one with a pixel format.
inline double Recolored(const Grids& grids, const Meanings& from, uint32_t x, uint32_t y, const Meaning& to,
                        const Surface& surface) {
  std::array<double, 128> of{};
  of['A'] = surface.alpha;
  for (size_t c = 0; c < from.size(); ++c)
    of.at(from[c].letter) = from[c].Read(grids[c].at(x / from[c].dx, y / from[c].dy));
  of['X'] = surface.alpha;
  if (from[0].letter == 'L') of['R'] = of['G'] = of['B'] = of['L'];
  if (from[0].letter == 'Y') {
    const auto [kr, kb] = Weights(from[0].ycbcr.matrix);
    of['R'] = of['Y'] + 2 * (1 - kr) * of['V'];
    of['B'] = of['Y'] + 2 * (1 - kb) * of['U'];
    of['G'] = (of['Y'] - kr * of['R'] - kb * of['B']) / (1 - kr - kb);
  }
  const auto [kr, kb] = Weights(to.letter == 'L' ? surface.ycbcr.matrix : to.ycbcr.matrix);
  of['L'] = of['Y'] = kr * of['R'] + (1 - kr - kb) * of['G'] + kb * of['B'];
  of['U'] = (of['B'] - of['Y']) / (2 * (1 - kb));
  of['V'] = (of['R'] - of['Y']) / (2 * (1 - kr));
  return of.at(to.letter);
}

// Unrounded. Channels whose letter is '?' keep their places and sizes.
inline Grids Reference(const Grids& grids, const Meanings& from, const Meanings& to, const Surface& surface) {
  Grids results;
  const uint32_t width = grids[0].width;
  const uint32_t height = grids[0].height;
  for (const Meaning& channel : to) {
    if (const size_t c = results.size(); channel.letter == '?') {
      for (double& value : results.emplace_back(grids[c]).values) value = channel.Write(from[c].Read(value));
      continue;
    }
    Grid& grid = results.emplace_back(Grid{Halved(width, channel.dx), Halved(height, channel.dy)});
    for (uint32_t i = 0; i < grid.values.size(); ++i) {
      double sum = 0;
      double count = 0;
      for (uint32_t k = 0; k < channel.dx * channel.dy; ++k) {
        const uint32_t x = i % grid.width * channel.dx + k % channel.dx;
        const uint32_t y = i / grid.width * channel.dy + k / channel.dx;
        if (x >= width || y >= height) continue;
        sum += Recolored(grids, from, x, y, channel, surface);
        ++count;
      }
      grid.values[i] = channel.Write(sum / count);
    }
  }
  return results;
}

}  // namespace j2k::test
