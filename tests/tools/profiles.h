// ICC profiles whose effect can be worked out by hand.
#pragma once

#include <lcms2.h>

#include <cmath>
#include <cstdint>
#include <vector>

namespace j2k::test {

inline std::vector<uint8_t> SaveAndClose(cmsHPROFILE profile) {
  cmsUInt32Number size = 0;
  cmsSaveProfileToMem(profile, nullptr, &size);
  std::vector<uint8_t> bytes(size);
  cmsSaveProfileToMem(profile, bytes.data(), &size);
  cmsCloseProfile(profile);
  return bytes;
}

// Linear light: grey, or else sRGB's primaries in the order green, blue, red.
inline std::vector<uint8_t> LinearProfile(bool gray) {
  cmsToneCurve* line = cmsBuildGamma(nullptr, 1);
  cmsToneCurve* const curves[] = {line, line, line};
  const cmsCIExyY white{0.3127, 0.3290, 1};
  const cmsCIExyYTRIPLE primaries{{0.30, 0.60, 1}, {0.15, 0.06, 1}, {0.64, 0.33, 1}};
  cmsHPROFILE profile =
      gray ? cmsCreateGrayProfile(cmsD50_xyY(), line) : cmsCreateRGBProfile(&white, &primaries, curves);
  cmsFreeToneCurve(line);
  return SaveAndClose(profile);
}

// IEC 61966-2-1, from linear samples to sRGB ones of the same depth.
inline std::vector<int32_t> WithSrgbCurve(std::vector<int32_t> samples, uint32_t depth) {
  const double most = (1 << depth) - 1;
  for (int32_t& sample : samples) {
    const double x = sample / most;
    sample =
        static_cast<int32_t>(std::lround(most * (x <= 0.0031308 ? 12.92 * x : 1.055 * std::pow(x, 1 / 2.4) - 0.055)));
  }
  return samples;
}

}  // namespace j2k::test
