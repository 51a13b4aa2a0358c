#include "src/encode/picture_colors.h"

#include <algorithm>

#include "src/boxes/color_box.h"
#include "src/encode/presets.h"
#include "src/pixels/conversion.h"
#include "src/tables/h273.h"

namespace j2k {
namespace {

uint32_t CountRole(const PictureInfo& picture, ChannelRole role) {
  return static_cast<uint32_t>(std::ranges::count(picture.channels, role, &ChannelInfo::role));
}

uint32_t CountPossibleColors(const PictureInfo& picture) {
  return CountRole(picture, ChannelRole::kColor) + CountRole(picture, ChannelRole::kUnspecified);
}

// Fills in what the picture leaves open from its preset, its subsampling and the surface that holds it.
void InferColors(const Surface& input, const EncodeOptions& options, PictureInfo& picture) {
  if (picture.ycbcr || picture.cicp) return;
  const bool is_video = input.format >= PixelFormat::kYuv444;
  // Converting video to sYCC would round and clip it.
  if (picture.color_space == ColorSpace::kSycc && is_video && CountRates(options) == 0) picture.ycbcr = input.ycbcr;
  if (picture.color_space != ColorSpace::kUnspecified) return;
  if (IsCinema(options.preset)) picture.color_space = ColorSpace::kXyz;
  if (CountPossibleColors(picture) < 3 || !HasSubsampledChroma(picture.channels)) return;
  if (is_video) {
    picture.ycbcr = input.ycbcr;
  } else {
    picture.cicp = h273::kUnknownYcbcr;
  }
}

// Brings the space, `ycbcr` and `cicp` to agree, and drops code points that a plainer name makes needless.
Status SettleCodePoints(PictureInfo& picture) {
  ColorSpace& space = picture.color_space;
  std::optional<Cicp>& cicp = picture.cicp;
  const bool takes_code_points = space == ColorSpace::kUnspecified || space == ColorSpace::kCicp ||
                                 space == ColorSpace::kOther || space == ColorSpace::kSycc;
  if (!takes_code_points) cicp = ColorsNamed(space).cicp;
  if (!picture.ycbcr && cicp && CountPossibleColors(picture) >= 3) picture.ycbcr = h273::YcbcrOf(*cicp);
  if (picture.ycbcr || space == ColorSpace::kSycc) {
    const Ycbcr ycbcr = picture.ycbcr.value_or(kSyccEncoding);
    J2K_TRY(CheckYcbcr(ycbcr));
    picture.ycbcr = ycbcr;
    space = ColorSpace::kSycc;
    cicp = h273::WithYcbcr(cicp.value_or(h273::kUnknownYcbcr), ycbcr);
    if (ycbcr == kSyccEncoding && h273::HasSrgbColors(*cicp)) cicp.reset();
  } else if (cicp == Cicp()) {
    space = ColorSpace::kUnspecified;
    cicp.reset();
  } else if (cicp) {
    space = cicp == h273::kCinemaXyz ? ColorSpace::kXyz : ColorSpace::kCicp;
  } else if (space == ColorSpace::kCicp) {
    return InvalidArgument("that colour space needs the picture's cicp");
  }
  return {};
}

// Tells whether a decode of the bare codestream gives the right colours without being told.
bool NeedsNoColorBox(const PictureInfo& picture, Preset preset) {
  // DICOM's attributes name the colours.
  if (preset == Preset::kDicomLosslessRpcl) return true;
  if (picture.color_space == ColorSpace::kXyz) return IsCinema(preset);
  if (picture.color_space == ColorSpace::kSycc) return !picture.cicp && HasSubsampledChroma(picture.channels);
  return picture.color_space <= ColorSpace::kSrgb || picture.cicp == h273::kUnknownYcbcr;
}

Status SettleRoles(uint32_t colors, const Surface& input, PictureInfo& picture) {
  if (const uint32_t possible = CountPossibleColors(picture); possible < colors)
    return InvalidArgument("the colour space or profile needs ", colors, " colour channels, and there are ", possible);
  const auto alphas = std::ranges::count_if(picture.channels, IsAlpha);
  if (alphas > 1) return InvalidArgument("a file can have one alpha channel");
  // A pixel format fills a lone further channel with its alpha.
  const bool gets_alpha =
      input.format != PixelFormat::kChannels && alphas == 0 && picture.channels.size() == colors + 1;
  uint32_t missing = colors - std::min(colors, CountRole(picture, ChannelRole::kColor));
  uint32_t seen = 0;
  for (ChannelInfo& channel : picture.channels) {
    if (channel.role == ChannelRole::kUnspecified && missing > 0) {
      channel.role = ChannelRole::kColor;
      --missing;
    }
    if (channel.role == ChannelRole::kColor && ++seen > colors) channel.role = ChannelRole::kUnspecified;
    if (channel.role == ChannelRole::kUnspecified && gets_alpha) channel.role = ChannelRole::kAlpha;
  }
  return {};
}

const char* NounForColors(const PictureInfo& picture) {
  switch (picture.color_space) {
    case ColorSpace::kCmyk:
      return "CMYK";
    case ColorSpace::kLab:
      return "CIELab";
    case ColorSpace::kIcc:
      return "this ICC profile";
    case ColorSpace::kXyz:
      return "X'Y'Z'";
    case ColorSpace::kSycc:
      return "this YCbCr";
    default:
      return picture.cicp == h273::kUnknownYcbcr ? "YCbCr of no stated kind" : "these H.273 code points";
  }
}

}  // namespace

Status SettleColors(const Surface& input, EncodeSettings& settings) {
  PictureInfo& picture = settings.picture;
  const EncodeOptions& options = settings.options;
  ColorSpace& space = picture.color_space;
  if (space > ColorSpace::kXyz) return InvalidArgument("unknown colour space");
  if (!options.icc_profile.empty()) {
    if (picture.ycbcr) return InvalidArgument("an icc_profile cannot describe YCbCr; leave out one of the two");
    space = ColorSpace::kIcc;
    picture.cicp.reset();
    return SettleRoles(ProfileColorCount(options.icc_profile), input, picture);
  }
  InferColors(input, options, picture);
  J2K_TRY(SettleCodePoints(picture));
  if (options.format != FileFormat::kCodestream) {
    if (space == ColorSpace::kIcc || space == ColorSpace::kOther)
      return InvalidArgument("the picture's colours need an icc_profile; give one, or name another colour space");
  } else if (!NeedsNoColorBox(picture, options.preset)) {
    Warn(settings.warnings, "a bare codestream does not record the colour space, so its reader has to be told");
  }
  const uint32_t usual = CountPossibleColors(picture) >= 3 ? 3 : 1;
  if (ColorCount(space) == 0 && !picture.cicp) space = usual == 3 ? ColorSpace::kSrgb : ColorSpace::kGray;
  return SettleRoles(space == ColorSpace::kCicp ? usual : ColorCount(space), input, picture);
}

void FitFormatToColors(bool chose, EncodeSettings& settings) {
  EncodeOptions& options = settings.options;
  const FileFormat wanted = *options.format;
  options.format = FormatThatNames(settings.picture, options.icc_profile, wanted);
  if (!chose || options.format == wanted) return;
  Warn(settings.warnings, absl::StrCat(wanted == FileFormat::kJp2 ? "JP2" : "JPH", " cannot name the colours (",
                                       NounForColors(settings.picture), "), so the file is JPX"));
}

}  // namespace j2k
