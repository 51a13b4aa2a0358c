// The code points of ITU-T H.273 that the library acts on.
#pragma once

#include <cstdint>
#include <optional>

#include "j2k/image.hpp"

namespace j2k::h273 {

inline constexpr uint16_t kUnspecified = 2;  // This has the same number as primaries, transfer curve and matrix.

// These are matrices, from table 4.
inline constexpr uint16_t kRgb = 0;
inline constexpr uint16_t kBt709 = 1;
inline constexpr uint16_t kFcc = 4;
inline constexpr uint16_t kBt470 = 5;  // It has the numbers of BT.601.
inline constexpr uint16_t kBt601 = 6;
inline constexpr uint16_t kSmpte240 = 7;
inline constexpr uint16_t kYcgco = 8;
inline constexpr uint16_t kBt2020 = 9;

inline constexpr Cicp kCinemaXyz = {.primaries = 10, .transfer = 17};
inline constexpr Cicp kUnknownYcbcr = {.primaries = kUnspecified, .transfer = kUnspecified, .matrix = kUnspecified};

// Gives the YCbCr that the matrix and range stand for, if the public types have a name for it.
constexpr std::optional<Ycbcr> YcbcrOf(const Cicp& cicp) {
  const YcbcrRange range = cicp.full_range ? YcbcrRange::kFull : YcbcrRange::kLimited;
  if (cicp.matrix == kBt709) return Ycbcr{YcbcrMatrix::kBt709, range};
  if (cicp.matrix == kBt470 || cicp.matrix == kBt601) return Ycbcr{YcbcrMatrix::kBt601, range};
  if (cicp.matrix == kBt2020) return Ycbcr{YcbcrMatrix::kBt2020, range};
  return std::nullopt;
}

// Replaces the matrix and the range.
constexpr Cicp WithYcbcr(Cicp cicp, Ycbcr ycbcr) {
  cicp.matrix = ycbcr.matrix == YcbcrMatrix::kBt601 ? kBt601 : ycbcr.matrix == YcbcrMatrix::kBt709 ? kBt709 : kBt2020;
  cicp.full_range = ycbcr.range == YcbcrRange::kFull;
  return cicp;
}

// Tells whether the primaries and the transfer curve are those of sRGB, which is also what unspecified ones are taken
// for.
constexpr bool HasSrgbColors(const Cicp& cicp) {
  return (cicp.primaries == Cicp().primaries || cicp.primaries == kUnspecified) &&
         (cicp.transfer == Cicp().transfer || cicp.transfer == kUnspecified);
}

}  // namespace j2k::h273
