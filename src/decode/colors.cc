#include "src/decode/colors.h"

#include <algorithm>
#include <string_view>

#include "src/codestream/marker_writer.h"
#include "src/pixels/ycbcr.h"
#include "src/tables/h273.h"

namespace j2k {
namespace {

// T.800 table A.10: the scalable 2K and 4K cinema profiles follow the two plain ones.
constexpr uint16_t kScalableCinema4k = 6;

// How the first three channels give R, G and B.
struct ColorMixing {
  Matrix3 matrix;
  YcbcrRange range;
};

YcbcrRange YcbcrRangeOf(const Cicp& cicp) { return cicp.full_range ? YcbcrRange::kFull : YcbcrRange::kLimited; }

ColorMixing MixingOf(Ycbcr ycbcr) { return {RgbFromYcbcr(ycbcr.matrix), ycbcr.range}; }

// H.273 8.3, for the linear matrices that Ycbcr has no name for.
std::optional<ColorMixing> MixingOf(const Cicp& cicp, std::span<const Channel> channels) {
  const YcbcrRange range = YcbcrRangeOf(cicp);
  if (cicp.matrix == h273::kFcc) return ColorMixing{RgbFromLumaWeights({0.30, 0.59, 0.11}), range};
  if (cicp.matrix == h273::kSmpte240) return ColorMixing{RgbFromLumaWeights({0.212, 0.701, 0.087}), range};
  // With deeper chroma, the code point means a reversible YCgCo, which is not linear.
  if (cicp.matrix != h273::kYcgco || channels[1].info.depth != channels[0].info.depth) return std::nullopt;
  const double gain = cicp.full_range ? 1 : 224.0 / 219;  // Its chroma has the scale of luma.
  return ColorMixing{{{{1, -gain, gain}, {1, gain, 0}, {1, -gain, -gain}}}, range};
}

SampleCoding DeliveredCoding(const ChannelInfo& channel, bool inverted) {
  const SampleCoding coding = CodingOf(channel.depth, channel.is_signed);
  return inverted ? SampleCoding{-coding.gain, coding.offset + coding.gain} : coding;
}

// Replaces the first three channels by R, G and B in the format of the first; or, if `inverted`, by C, M and Y.
void MixColors(const ColorMixing& mixing, bool inverted, std::span<Channel> channels) {
  ShareOneGrid(channels);
  const std::array<Channel, 3> ycc = {channels[0], channels[1], channels[2]};
  const SampleCoding rgb = DeliveredCoding(ycc[0].info, inverted);
  for (size_t row = 0; row < 3; ++row) {
    channels[row].info = ycc[0].info;
    channels[row].source_count = 3;
    for (size_t column = 0; column < 3; ++column) {
      const SampleCoding own = CodingOf(ycc[column].info.depth, ycc[column].info.is_signed, mixing.range, column > 0);
      const double gain = rgb.gain / own.gain;
      ChannelSource& source = channels[row].sources[column] = ycc[column].sources[0];
      source.weight = static_cast<float>(mixing.matrix[row][column] * gain);
      source.center = static_cast<float>(own.offset - (column == 0 ? rgb.offset / gain : 0));
    }
  }
}

// Makes one colour or three run the other way. Only a mix of three sources has weights, and all the colours of a mix
// share its sources, so each gives two of them no weight.
void InvertColors(std::span<Channel> colors) {
  std::array<ChannelSource, 3> sources;
  for (size_t i = 0; i < sources.size(); ++i) {
    const Channel& color = colors[i % colors.size()];
    const SampleCoding coding = CodingOf(color.info.depth, color.info.is_signed);
    sources[i] = color.sources[0];
    sources[i].weight = 0;
    sources[i].center = static_cast<float>(2 * coding.offset + coding.gain);
  }
  for (size_t c = 0; c < colors.size(); ++c) {
    colors[c].sources = sources;
    colors[c].source_count = 3;
    colors[c].sources[c].weight = -1;
  }
}

// T.801 M.11.7.4.1: L* runs from 0 to 100, a* from -85 to 85, and b* from -75 to 125.
LabEncoding DefaultLabEncoding(std::span<const Channel> channels) {
  const auto eighths = [&](size_t c, uint64_t n) { return static_cast<uint32_t>((n << channels[c].info.depth) / 8); };
  return {.range = {100, 170, 200}, .offset = {0, eighths(1, 4), eighths(2, 3)}};
}

// Names RGB or grey by its code points, unless it has a plainer name.
void NameCodePoints(const Cicp& cicp, bool is_gray, Picture& picture) {
  if (h273::HasSrgbColors(cicp) && cicp.full_range) {
    picture.color_space = is_gray ? ColorSpace::kGray : ColorSpace::kSrgb;
    picture.cicp.reset();
  } else {
    picture.color_space = cicp == h273::kCinemaXyz && !is_gray ? ColorSpace::kXyz : ColorSpace::kCicp;
    picture.cicp = cicp;
  }
}

bool HasSubsampledColors(const ImageGrid& grid) {
  return grid.components.size() >= 3 && grid.components[1].spacing() != grid.components[0].spacing();
}

// A container's code points refine what the file says, where the two agree on whether it holds YCbCr.
Colors WithCodePoints(const Colors& own, const Cicp& cicp, const ImageGrid& grid) {
  const bool is_unsaid = own.space == ColorSpace::kUnspecified;
  if (grid.components.size() < 3) return own;
  if (cicp.matrix == h273::kRgb) {
    const bool is_rgb = own.space == ColorSpace::kSrgb || (is_unsaid && !HasSubsampledColors(grid));
    if (!is_rgb || h273::HasSrgbColors(cicp)) return own;
    return cicp == h273::kCinemaXyz ? ColorsNamed(ColorSpace::kXyz) : Colors{.space = ColorSpace::kCicp, .cicp = cicp};
  }
  if (own.space == ColorSpace::kSycc) {
    const Ycbcr ycbcr = h273::YcbcrOf(cicp).value_or(Ycbcr{kSyccEncoding.matrix, YcbcrRangeOf(cicp)});
    return {.space = ColorSpace::kCicp, .ycbcr = ycbcr, .cicp = h273::WithYcbcr(cicp, ycbcr)};
  }
  if (!is_unsaid || !HasSubsampledColors(grid)) return own;
  return {.space = ColorSpace::kCicp, .ycbcr = h273::YcbcrOf(cicp), .cicp = cicp, .may_keep_planes = true};
}

// A container's profile names the colours if it is one for their kind.
Colors WithProfile(Colors colors, ColorSpace profile_space, const ImageGrid& grid) {
  if (profile_space == ColorSpace::kUnspecified || colors.cicp || colors.inverted) return colors;
  const bool is_unsaid = colors.space == ColorSpace::kUnspecified;
  if (colors.ycbcr || (is_unsaid && HasSubsampledColors(grid))) {
    colors.has_profile = profile_space == ColorSpace::kSrgb;
    return colors;
  }
  const ColorSpace likely = grid.components.size() >= 3 ? ColorSpace::kSrgb : ColorSpace::kGray;
  if ((is_unsaid ? likely : colors.space) != profile_space) return colors;
  return {.space = ColorSpace::kIcc, .count = ColorsNamed(profile_space).count};
}

Colors ColorsWithoutProfile(const ParsedFile& file) {
  const Colors& boxed = file.boxes().color;
  const ImageGrid& grid = file.grid();
  const Overrides& said = file.overrides();
  if (said.ycbcr && said.ycbcr_unless_mct && file.header().coding.style.mct && grid.components.size() >= 3)
    return ColorsNamed(said.color_space == ColorSpace::kSycc ? ColorSpace::kSrgb
                                                             : said.color_space.value_or(ColorSpace::kSrgb));
  if (said.ycbcr) return {.space = ColorSpace::kSycc, .count = 3, .ycbcr = said.ycbcr};
  if (said.color_space) return ColorsNamed(*said.color_space);
  const bool is_cinema = grid.capabilities >= kCinema2k && grid.capabilities <= kScalableCinema4k;
  if (boxed.space == ColorSpace::kUnspecified && is_cinema && grid.components.size() == 3)
    return ColorsNamed(ColorSpace::kXyz);
  return said.cicp ? WithCodePoints(boxed, *said.cicp, grid) : boxed;
}

}  // namespace

ColorSpace SpaceOfProfile(Bytes profile) {
  constexpr size_t kSpaceOffset = 16;  // ICC.1 7.2.6
  if (profile.size() < kSpaceOffset + 4) return ColorSpace::kUnspecified;
  const auto is = [&](std::string_view name) { return std::ranges::equal(profile.subspan(kSpaceOffset, 4), name); };
  if (is("RGB ")) return ColorSpace::kSrgb;
  if (is("GRAY")) return ColorSpace::kGray;
  return is("CMYK") ? ColorSpace::kCmyk : ColorSpace::kUnspecified;
}

Colors StatedColors(const ParsedFile& file) {
  return WithProfile(ColorsWithoutProfile(file), file.overrides().profile_space, file.grid());
}

PictureInfo DescribeComponents(const ParsedFile& file) {
  const ImageGrid& grid = file.grid();
  PictureInfo picture{.width = grid.bounds.width(),
                      .height = grid.bounds.height(),
                      .color_space = grid.components.size() >= 3 ? ColorSpace::kSrgb : ColorSpace::kGray,
                      .cicp = StatedColors(file).cicp};
  // With no role but kColor, no channel definitions are written, and a further channel stays undescribed.
  for (const ComponentFormat& c : grid.components) {
    picture.channels.push_back({.depth = c.depth,
                                .is_signed = c.is_signed,
                                .role = ChannelRole::kColor,
                                .dx = c.dx,
                                .dy = c.dy,
                                .is_float = c.is_float});
  }
  if (HasSubsampledChroma(picture.channels)) picture.cicp = h273::kUnknownYcbcr;
  if (picture.cicp) picture.color_space = ColorSpace::kCicp;
  return picture;
}

Result<Colors> ChooseColors(const ParsedFile& file, const DecodeOptions& options) {
  const Colors stated = options.raw_components ? Colors() : StatedColors(file);
  if (options.ycbcr) {
    J2K_TRY(CheckYcbcr(*options.ycbcr));
    // The file's primaries and transfer curve still hold.
    return Colors{.space = ColorSpace::kSycc,
                  .count = 3,
                  .ycbcr = options.ycbcr,
                  .cicp = stated.cicp,
                  .has_profile = stated.has_profile};
  }
  if (!options.color_space) return stated;
  // Where a name needs parameters, it keeps the file's.
  const ColorSpace space = *options.color_space;
  if (space == stated.space && (space == ColorSpace::kCicp || !stated.changes_samples())) return stated;
  if (space == ColorSpace::kCicp) return InvalidArgument("that colour space needs code points, and the file has none");
  return ColorsNamed(space);
}

void DeliverColors(const Colors& colors, bool may_guess, bool keeps_planes, const Surface& output, Picture& picture) {
  const std::span<Channel> channels(picture.channels);
  const auto is_color = [](const Channel& channel) { return channel.info.role == ChannelRole::kColor; };
  const bool is_gray = colors.count != 0 ? colors.count < 3 : std::ranges::count_if(channels, is_color) < 3;
  picture.color_space = colors.space;
  picture.cicp = colors.cicp;
  if (colors.space == ColorSpace::kLab) picture.lab = colors.lab.value_or(DefaultLabEncoding(channels));
  if (colors.inverted && !colors.ycbcr) {
    if (!is_gray) ShareOneGrid(channels);
    InvertColors(channels.first(colors.count));
  }

  std::optional<ColorMixing> mixing;
  const bool is_unsaid =
      colors.cicp ? colors.cicp->matrix == h273::kUnspecified : colors.space == ColorSpace::kUnspecified && may_guess;
  if (is_gray) {
    // Luma alone is grey, whatever its matrix.
  } else if (colors.may_keep_planes && keeps_planes) {
    picture.color_space = ColorSpace::kUnspecified;
    return;
  } else if (colors.ycbcr) {
    mixing = MixingOf(*colors.ycbcr);
  } else if (is_unsaid && channels[1].spacing != channels[0].spacing &&
             HasSubsampledChroma(picture.Describe().channels)) {
    // This is YCbCr, but nothing says which. Taking it for that of a video surface leaves the samples as they are.
    picture.color_space = ColorSpace::kUnspecified;
    if (keeps_planes) return;
    const Ycbcr usual = {kSyccEncoding.matrix, YcbcrRangeOf(colors.cicp.value_or(Cicp()))};
    mixing = MixingOf(output.format >= PixelFormat::kYuv444 ? output.ycbcr : usual);
  } else if (colors.cicp && colors.changes_samples()) {
    mixing = MixingOf(*colors.cicp, channels);
    picture.color_space = ColorSpace::kOther;
    if (!mixing) return;
  }

  if (mixing) {
    MixColors(*mixing, colors.inverted, channels);
    picture.color_space = colors.inverted ? ColorSpace::kCmyk : ColorSpace::kSrgb;
    if (colors.has_profile) picture.color_space = ColorSpace::kIcc;
  }
  if (!colors.cicp) return;
  const Cicp& coded = *colors.cicp;
  NameCodePoints({coded.primaries, coded.transfer, h273::kRgb, coded.full_range || mixing}, is_gray, picture);
}

}  // namespace j2k
