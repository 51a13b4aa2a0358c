#include "tools/imageio/profiles.h"

#include <lcms2.h>

#include <algorithm>
#include <cmath>
#include <memory>

namespace j2k::imageio {
namespace {

using ToneCurve = std::unique_ptr<cmsToneCurve, decltype(&cmsFreeToneCurve)>;

constexpr double kRestrictedVersion = 2.1;
constexpr double kParametricVersion = 4.3;

constexpr Chromaticity kWhiteC{0.310, 0.316};
constexpr Chromaticity kWhiteDci{0.314, 0.351};

// T.801 M.11.7.4.1 has the codes, and CIE 15 the points.
constexpr std::pair<uint32_t, Chromaticity> kIlluminants[] = {{0x00443530, {0.34567, 0.35850}},   // D50.
                                                              {0x00443635, kWhiteD65},            //
                                                              {0x00443735, {0.29902, 0.31485}},   // D75.
                                                              {0x00005341, {0.44757, 0.40745}},   // A.
                                                              {0x00005343, {0.31006, 0.31616}},   // C.
                                                              {0x00004632, {0.37208, 0.37529}},   // F2.
                                                              {0x00004637, {0.31292, 0.32933}},   // F7.
                                                              {0x00463131, {0.38052, 0.37713}}};  // F11.

// H.273 table 2. X'Y'Z' is taken to have the white of sRGB, as other players of cinema frames take it.
constexpr uint16_t kXyzPrimariesCode = 10;
constexpr std::pair<uint16_t, Primaries> kCodedPrimaries[] = {
    {1, {}},
    {2, {}},  // Unspecified.
    {4, {kWhiteC, {0.67, 0.33}, {0.21, 0.71}, {0.14, 0.08}}},
    {5, {kWhiteD65, {0.64, 0.33}, {0.29, 0.60}, {0.15, 0.06}}},
    {6, {kWhiteD65, {0.630, 0.340}, {0.310, 0.595}, {0.155, 0.070}}},
    {7, {kWhiteD65, {0.630, 0.340}, {0.310, 0.595}, {0.155, 0.070}}},
    {8, {kWhiteC, {0.681, 0.319}, {0.243, 0.692}, {0.145, 0.049}}},
    {9, {kWhiteD65, {0.708, 0.292}, {0.170, 0.797}, {0.131, 0.046}}},
    {kXyzPrimariesCode, {kWhiteD65, {1, 0}, {0, 1}, {0, 0}}},
    {11, {kWhiteDci, {0.680, 0.320}, {0.265, 0.690}, {0.150, 0.060}}},
    {12, {kWhiteD65, {0.680, 0.320}, {0.265, 0.690}, {0.150, 0.060}}},
    {22, {kWhiteD65, {0.630, 0.340}, {0.295, 0.605}, {0.155, 0.077}}}};

// ICC.1 10.18, function type 3: the light of x is (a x + b)^gamma from d upwards, and c x below d.
struct PowerCurve {
  double gamma = 1;
  double a = 1;
  double b = 0;
  double c = 0;
  double d = 0;
};

constexpr PowerCurve kSrgbCurve{2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};

// H.273 table 3.
std::optional<PowerCurve> CodedCurve(uint16_t transfer) {
  switch (transfer) {
    case 1:
    case 6:
    case 11:
    case 12:
    case 14:
    case 15:
      return PowerCurve{1 / 0.45, 1 / 1.099, 0.099 / 1.099, 1 / 4.5, 0.081};
    case 4:
      return PowerCurve{2.2};
    case 5:
      return PowerCurve{2.8};
    case 7:
      return PowerCurve{1 / 0.45, 1 / 1.1115, 0.1115 / 1.1115, 1 / 4.0, 0.0912};
    case 8:
      return PowerCurve{1};
    case 2:  // Unspecified.
    case 13:
      return kSrgbCurve;
    case 17:  // SMPTE ST 428-1, whose white of 48 cd/m2 lies below the greatest code's 52.37.
      return PowerCurve{2.6, std::pow(52.37 / 48, 1 / 2.6)};
    default:
      return std::nullopt;
  }
}

ToneCurve Built(const PowerCurve& curve, double gain = 1) {
  const double inner = std::pow(gain, 1 / curve.gamma);
  const double parameters[] = {curve.gamma, curve.a * inner, curve.b * inner, curve.c * gain, curve.d};
  const bool pure = curve.a * inner == 1 && curve.d == 0;
  return {cmsBuildParametricToneCurve(nullptr, pure ? 1 : 4, parameters), cmsFreeToneCurve};
}

cmsCIExyY WithLuminance(Chromaticity point) { return {point.x, point.y, 1}; }

// `curves` has one for all channels, or one for each.
std::vector<uint8_t> Saved(const Primaries& primaries, const std::vector<ToneCurve>& curves, bool gray,
                           double version) {
  if (!(primaries.white.y > 0) || !std::ranges::all_of(curves, [](const ToneCurve& c) { return c != nullptr; }))
    return {};
  const cmsCIExyY white = WithLuminance(primaries.white);
  const cmsCIExyYTRIPLE corners{WithLuminance(primaries.red), WithLuminance(primaries.green),
                                WithLuminance(primaries.blue)};
  cmsToneCurve* const three[] = {curves.front().get(), curves[curves.size() / 2].get(), curves.back().get()};
  const std::unique_ptr<void, decltype(&cmsCloseProfile)> profile(
      gray ? cmsCreateGrayProfile(cmsD50_xyY(), three[0]) : cmsCreateRGBProfile(&white, &corners, three),
      cmsCloseProfile);
  if (!profile) return {};
  cmsSetProfileVersion(profile.get(), version);
  cmsUInt32Number size = 0;
  if (cmsSaveProfileToMem(profile.get(), nullptr, &size) == 0) return {};
  std::vector<uint8_t> bytes(size);
  if (cmsSaveProfileToMem(profile.get(), bytes.data(), &size) == 0) return {};
  // The header's date (ICC.1 7.2.8) becomes 1 January 2000, so that one input always gives the same file.
  constexpr size_t kDateOffset = 24;
  constexpr uint8_t kDate[12] = {0x07, 0xD0, 0, 1, 0, 1};
  std::ranges::copy(kDate, &bytes[kDateOffset]);
  return bytes;
}

bool IsNear(Chromaticity a, Chromaticity b) { return std::abs(a.x - b.x) < 0.001 && std::abs(a.y - b.y) < 0.001; }

}  // namespace

bool StandsForSrgb(const Colorimetry& colorimetry, bool gray) {
  const Primaries& own = colorimetry.primaries;
  const Primaries srgb;
  const bool same_primaries = IsNear(own.white, srgb.white) && IsNear(own.red, srgb.red) &&
                              IsNear(own.green, srgb.green) && IsNear(own.blue, srgb.blue);
  const bool same_curve = colorimetry.gamma == 0 || std::abs(colorimetry.gamma - 2.2) < 0.03;
  return (gray || same_primaries) && same_curve && colorimetry.tables.empty();
}

std::vector<uint8_t> ProfileOf(const Colorimetry& colorimetry, bool gray) {
  constexpr double kGreatestGamma = 255;  // A profile of version 2 has 8 bits for its whole part.
  if (colorimetry.gamma > kGreatestGamma) return {};
  std::vector<ToneCurve> curves;
  curves.reserve(3);
  for (const std::vector<uint16_t>& table : colorimetry.tables) {
    curves.emplace_back(cmsBuildTabulatedToneCurve16(nullptr, static_cast<cmsUInt32Number>(table.size()), table.data()),
                        cmsFreeToneCurve);
  }
  if (curves.empty()) curves.push_back(Built(colorimetry.gamma != 0 ? PowerCurve{colorimetry.gamma} : kSrgbCurve));
  return Saved(colorimetry.primaries, curves, gray, kRestrictedVersion);
}

std::vector<uint8_t> ProfileOf(const Cicp& cicp, bool gray) {
  const auto* const coded = std::ranges::find(kCodedPrimaries, cicp.primaries, &std::pair<uint16_t, Primaries>::first);
  const std::optional<PowerCurve> curve = CodedCurve(cicp.transfer);
  if (coded == std::end(kCodedPrimaries) || !curve || cicp.matrix != 0 || !cicp.full_range) return {};
  // A profile's white has equal channels, which the X, Y and Z of white are not.
  const Chromaticity white = coded->second.white;
  const bool xyz = cicp.primaries == kXyzPrimariesCode && !gray;
  std::vector<ToneCurve> curves;
  for (const double share : {white.x, white.y, 1 - white.x - white.y}) {
    curves.push_back(Built(*curve, xyz ? white.y / share : 1));
  }
  return Saved(coded->second, curves, gray, kParametricVersion);
}

std::vector<uint8_t> RelativeXyzProfile(Chromaticity white) {
  std::vector<ToneCurve> curves;
  curves.push_back(Built({}));
  return Saved({white, {1, 0}, {0, 1}, {0, 0}}, curves, false, kParametricVersion);
}

std::optional<Chromaticity> WhiteOf(uint32_t illuminant) {
  for (const auto& [code, white] : kIlluminants) {
    if (code == illuminant) return white;
  }
  constexpr uint32_t kTemperatureMark = 0x4354;  // "CT" comes before a temperature in kelvins.
  cmsCIExyY daylight{};
  if (illuminant >> 16 != kTemperatureMark || cmsWhitePointFromTemp(&daylight, illuminant & 0xFFFF) == 0) {
    return std::nullopt;
  }
  return Chromaticity{daylight.x, daylight.y};
}

std::optional<uint32_t> IlluminantOf(Chromaticity white) {
  for (const auto& [code, known] : kIlluminants) {
    if (IsNear(known, white)) return code;
  }
  return std::nullopt;
}

}  // namespace j2k::imageio
