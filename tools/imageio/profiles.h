// ICC profiles, made with Little CMS, for colours that a file describes in another way.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "j2k/image.hpp"

namespace j2k::imageio {

// A point of the CIE 1931 diagram.
struct Chromaticity {
  double x = 0;
  double y = 0;
};

inline constexpr Chromaticity kWhiteD65{0.3127, 0.3290};

// The defaults are those of sRGB.
struct Primaries {
  Chromaticity white = kWhiteD65;
  Chromaticity red{0.64, 0.33};
  Chromaticity green{0.30, 0.60};
  Chromaticity blue{0.15, 0.06};
};

// The light of a sample is its share of the range to the power of `gamma`, or is looked up in `tables`, which hold one
// curve for all channels or one for each. With neither, the curve is that of sRGB.
struct Colorimetry {
  Primaries primaries{};
  double gamma = 0;
  std::vector<std::vector<uint16_t>> tables{};
};

// Whether the numbers are those that programs write when they mean sRGB, such as a gamma of 2.2.
bool StandsForSrgb(const Colorimetry& colorimetry, bool gray);

// These give no bytes if the description is impossible, or if no such profile can stand for it, as with HDR curves.
// The first makes a profile of the restricted kind that JP2 allows.
std::vector<uint8_t> ProfileOf(const Colorimetry& colorimetry, bool gray);
std::vector<uint8_t> ProfileOf(const Cicp& cicp, bool gray);
// The samples are X, Y and Z, each as a share of that of `white`.
std::vector<uint8_t> RelativeXyzProfile(Chromaticity white);

// These convert between a white point and its code in LabEncoding::illuminant.
std::optional<Chromaticity> WhiteOf(uint32_t illuminant);
std::optional<uint32_t> IlluminantOf(Chromaticity white);

}  // namespace j2k::imageio
