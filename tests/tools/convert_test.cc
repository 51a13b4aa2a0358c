#include "tools/imageio/convert.h"

#include "tests/support/catch.h"
#include "tests/tools/pictures.h"
#include "tests/tools/profiles.h"

namespace j2k::test {
namespace {

using imageio::Header;
using imageio::Picture;

Planes ToSrgb(const Header& header, const Picture& picture) {
  const imageio::Converter converter(header, {.srgb = true});
  Picture converted = converter.Convert(imageio::BandOf(picture));
  CHECK(converter.header().icc_profile.empty());
  CHECK(converter.header().picture.channels.size() == converted.planes.size());
  return converted.planes;
}

Header WithProfile(const Picture& picture, std::vector<uint8_t> profile) {
  Header header = HeaderOf(picture, ColorSpace::kIcc);
  header.icc_profile = std::move(profile);
  return header;
}

// A press whose black ink alone shows: L* falls evenly from 100 to 0.
std::vector<uint8_t> BlackOnlyProfile() {
  std::vector<cmsUInt16Number> grid;
  for (int corner = 0; corner < 16; ++corner) {
    grid.insert(grid.end(), {static_cast<cmsUInt16Number>(corner % 2 == 0 ? 0xFFFF : 0), 0x8080, 0x8080});
  }
  cmsPipeline* table = cmsPipelineAlloc(nullptr, 4, 3);
  cmsPipelineInsertStage(table, cmsAT_END, cmsStageAllocToneCurves(nullptr, 4, nullptr));
  cmsPipelineInsertStage(table, cmsAT_END, cmsStageAllocCLut16bit(nullptr, 2, 4, 3, grid.data()));
  cmsPipelineInsertStage(table, cmsAT_END, cmsStageAllocToneCurves(nullptr, 3, nullptr));
  cmsHPROFILE profile = cmsCreateProfilePlaceholder(nullptr);
  cmsSetProfileVersion(profile, 4.3);
  cmsSetDeviceClass(profile, cmsSigOutputClass);
  cmsSetColorSpace(profile, cmsSigCmykData);
  cmsSetPCS(profile, cmsSigLabData);
  cmsWriteTag(profile, cmsSigAToB0Tag, table);
  cmsPipelineFree(table);
  return SaveAndClose(profile);
}

TEST_CASE("grey and RGB profiles convert to sRGB, and alpha stays", "[imageio]") {
  const uint32_t depth = GENERATE(8, 10);
  const Picture four = Noise(std::vector(4, ChannelInfo{90, 50, depth}));
  const auto curved = [&](size_t c) { return WithSrgbCurve(four.planes[c], depth); };
  CHECK(PeakError(ToSrgb(WithProfile(four, LinearProfile(false)), four),
                  {curved(2), curved(0), curved(1), four.planes[3]}) <= 1);
  const Picture two = {.channels = std::vector(2, four.channels[0]), .planes = {four.planes[0], four.planes[1]}};
  CHECK(PeakError(ToSrgb(WithProfile(two, LinearProfile(true)), two), {curved(0), two.planes[1]}) <= 1);
}

TEST_CASE("CMYK with a profile converts to three channels", "[imageio]") {
  const Picture picture{.channels = std::vector(5, ChannelInfo{3, 1, 8}),
                        .planes = {{9, 9, 9}, {0, 0, 0}, {0, 0, 0}, {0, 128, 255}, {1, 2, 3}}};
  const std::vector<int32_t> gray = {255, 118, 0};  // L* = 100, 49.8 and 0.
  CHECK(PeakError(ToSrgb(WithProfile(picture, BlackOnlyProfile()), picture), {gray, gray, gray, {1, 2, 3}}) <= 1);
}

TEST_CASE("CIELab converts by its ranges and offsets", "[imageio]") {
  // White, and L*a*b* = (60, 30, 40), which is sRGB (205, 122, 76).
  const Planes expected = {{255, 205}, {255, 122}, {255, 76}};
  Picture picture{.channels = std::vector(3, ChannelInfo{2, 1, 8}), .planes = {{255, 153}, {128, 173}, {96, 147}}};
  Header header = HeaderOf(picture, ColorSpace::kLab);
  CHECK(PeakError(ToSrgb(header, picture), expected) <= 1);

  picture.planes = {{255, 153}, {128, 158}, {128, 168}};
  header.picture.lab = {.range = {100, 255, 255}, .offset = {0, 128, 128}};
  CHECK(PeakError(ToSrgb(header, picture), expected) <= 1);
  header.picture.lab->illuminant = 0x00443635;  // Under D65, the CIE's formulas give (210, 122, 75).
  CHECK(PeakError(ToSrgb(header, picture), {{255, 210}, {255, 122}, {255, 75}}) <= 1);
  header.picture.lab->illuminant = 0x00005341;  // The white of any illuminant stays white.
  CHECK(ToSrgb(header, picture).at(2).at(0) == 255);
  header.picture.lab->illuminant = 1;
  CHECK_THROWS_WITH(ToSrgb(header, picture), HasSubstring("illuminant"));
  header.picture.lab.emplace();
  CHECK_THROWS_WITH(ToSrgb(header, picture), HasSubstring("ranges"));
}

TEST_CASE("code points and cinema's X'Y'Z' convert to sRGB", "[imageio]") {
  const Picture linear = Noise(std::vector(3, ChannelInfo{20, 10, 8}));
  Header header = HeaderOf(linear, ColorSpace::kCicp);
  header.picture.cicp = {.transfer = 8};
  CHECK(PeakError(ToSrgb(header, linear), {WithSrgbCurve(linear.planes[0], 8), WithSrgbCurve(linear.planes[1], 8),
                                           WithSrgbCurve(linear.planes[2], 8)}) <= 1);
  header.picture.cicp = {.full_range = false};
  const Picture narrow{std::vector(3, ChannelInfo{2, 1, 8}), Planes(3, {16, 235})};
  CHECK(ToSrgb(header, narrow) == Planes(3, {0, 255}));
  header.picture.cicp = {.primaries = 9, .transfer = 16};
  CHECK_THROWS_WITH(ToSrgb(header, linear), HasSubstring("HDR"));

  // The X, Y and Z of sRGB's (0.6, 0.3, 0.1) in linear light.
  Picture frame{std::vector(3, ChannelInfo{1, 1, 12}), {}};
  for (const double light : {0.37277, 0.34934, 0.14239}) {
    frame.planes.push_back({static_cast<int32_t>(std::lround(4095 * std::pow(light * 48 / 52.37, 1 / 2.6)))});
  }
  header = HeaderOf(frame, ColorSpace::kXyz);
  header.picture.cicp = {.primaries = 10, .transfer = 17};
  CHECK(PeakError(ToSrgb(header, frame),
                  {WithSrgbCurve({2457}, 12), WithSrgbCurve({1229}, 12), WithSrgbCurve({410}, 12)}) <= 4);
}

TEST_CASE("sRGB is left alone, and what cannot be converted is an error", "[imageio]") {
  const Picture picture = Noise(std::vector(4, ChannelInfo{4, 4, 5}));
  CHECK(ToSrgb(HeaderOf(picture, ColorSpace::kSrgb), picture) == picture.planes);
  CHECK(ToSrgb(HeaderOf(picture), picture) == picture.planes);
  CHECK_THROWS_WITH(ToSrgb(HeaderOf(picture, ColorSpace::kCmyk), picture), HasSubstring("no ICC profile"));
  CHECK_THROWS_WITH(ToSrgb(HeaderOf(picture, ColorSpace::kOther), picture), HasSubstring("colour space"));
  std::vector<uint8_t> cut = LinearProfile(false);
  cut.resize(140);
  CHECK_THROWS_WITH(ToSrgb(WithProfile(picture, cut), picture), HasSubstring("damaged"));
}

TEST_CASE("rescaling stretches each channel's own range", "[imageio]") {
  const Picture picture{.channels = {{3, 1, 1}, {3, 1, 12, true}, {3, 1, 31}},
                        .planes = {{0, 1, 1}, {-2048, 0, 2047}, {0, 1 << 29, INT32_MAX}}};
  const imageio::Converter converter(HeaderOf(picture), {.rescale = 8});
  CHECK(converter.Convert(imageio::BandOf(picture)).planes == Planes{{0, 255, 255}, {0, 128, 255}, {0, 64, 255}});
  CHECK_FALSE(converter.header().picture.channels[1].is_signed);

  Header lab = HeaderOf(Noise(std::vector(3, ChannelInfo{1, 1, 16})), ColorSpace::kLab);
  lab.picture.lab = imageio::LabEncodingOf(lab);
  CHECK(imageio::Converter(lab, {.rescale = 8}).header().picture.lab.value().offset == std::array{0U, 128U, 96U});
}

}  // namespace
}  // namespace j2k::test
