#include "tools/imageio/convert.h"

#include <lcms2.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tools/imageio/error.h"
#include "tools/imageio/profiles.h"
#include "tools/imageio/tiff_metadata.h"

namespace j2k::imageio {
namespace {

using Profile = std::unique_ptr<void, decltype(&cmsCloseProfile)>;

[[noreturn]] void Refuse(const std::string& why) { throw Error("cannot convert to sRGB: " + why); }

// What a signed channel's samples lack of an unsigned one's.
int64_t BiasOf(const ChannelInfo& channel) { return channel.is_signed ? int64_t{1} << (channel.depth - 1) : 0; }

// Little CMS knows CIELab only under D50. Under another white it is first turned into X, Y and Z.
bool GoesThroughXyz(const Header& header) {
  return ModelOf(header) == ColorModel::kLab && LabEncodingOf(header).illuminant != LabEncoding().illuminant;
}

std::vector<uint8_t> SourceProfileBytes(const Header& header) {
  if (GoesThroughXyz(header)) {
    const std::optional<Chromaticity> white = WhiteOf(LabEncodingOf(header).illuminant);
    if (!white) Refuse("the CIELab illuminant is not known");
    return RelativeXyzProfile(*white);
  }
  if (!header.picture.cicp) {
    if (header.icc_profile.empty()) Refuse("the file has no ICC profile that says what its colours look like");
    return header.icc_profile;
  }
  Cicp cicp = *header.picture.cicp;
  cicp.full_range = true;  // The samples are brought to it on their way in.
  std::vector<uint8_t> bytes = ProfileOf(cicp, ModelOf(header) == ColorModel::kGray);
  if (bytes.empty()) {
    Refuse(absl::StrCat("H.273 primaries ", cicp.primaries, " with transfer curve ", cicp.transfer,
                        " are unknown, or are HDR and need tone mapping; a PNG keeps them"));
  }
  return bytes;
}

Profile SourceProfile(const Header& header) {
  if (ModelOf(header) == ColorModel::kLab) {
    if (LabEncodingOf(header).range[0] == 0) Refuse("the CIELab ranges are not known");
    if (!GoesThroughXyz(header)) return {cmsCreateLab4Profile(nullptr), cmsCloseProfile};
  }
  const std::vector<uint8_t> bytes = SourceProfileBytes(header);
  Profile profile(cmsOpenProfileFromMem(bytes.data(), static_cast<cmsUInt32Number>(bytes.size())), cmsCloseProfile);
  if (!profile) Refuse("the ICC profile is damaged");
  return profile;
}

// The results are shares of the white's own X, Y and Z.
void LabToRelativeXyz(std::span<float> pixels) {
  const cmsCIEXYZ white{1, 1, 1};
  for (size_t at = 0; at < pixels.size(); at += 3) {
    const cmsCIELab lab{pixels[at], pixels[at + 1], pixels[at + 2]};
    cmsCIEXYZ xyz{};
    cmsLab2XYZ(&white, &xyz, &lab);
    pixels[at] = static_cast<float>(xyz.X);
    pixels[at + 1] = static_cast<float>(xyz.Y);
    pixels[at + 2] = static_cast<float>(xyz.Z);
  }
}

cmsUInt32Number FloatFormat(ColorModel model) {
  if (model == ColorModel::kGray) return TYPE_GRAY_FLT;
  if (model == ColorModel::kRgb) return TYPE_RGB_FLT;
  return model == ColorModel::kCmyk ? TYPE_CMYK_FLT : TYPE_Lab_FLT;
}

void Rescale(uint32_t depth, std::vector<ChannelInfo>& channels) {
  for (ChannelInfo& channel : channels) {
    channel.depth = depth;
    channel.is_signed = channel.is_float = false;
  }
}

// An unsigned sample of 32 bits may look negative.
int64_t ValueOf(int32_t sample, const ChannelInfo& channel) {
  return channel.is_signed ? int64_t{sample} : int64_t{static_cast<uint32_t>(sample)};
}

// NaN gives 0.
int32_t Quantize(double value, uint32_t depth) {
  const double unit = value > 0 ? std::min(value, 1.0) : 0;
  return static_cast<int32_t>(std::llround(unit * static_cast<double>(GreatestValue(depth))));
}

void Rescale(uint32_t depth, Picture& picture) {
  for (size_t c = 0; c < picture.channels.size(); ++c) {
    const ChannelInfo& channel = picture.channels[c];
    const int64_t from = GreatestValue(channel.depth);
    const int64_t to = GreatestValue(depth);
    const int64_t bias = BiasOf(channel);
    for (int32_t& sample : picture.planes[c]) {
      sample = channel.is_float ? Quantize(FloatOfBits(sample, channel.depth), depth)
                                : static_cast<int32_t>(Scaled(ValueOf(sample, channel) + bias, from, to));
    }
  }
  Rescale(depth, picture.channels);
}

}  // namespace

// Works in floating point: Little CMS's integer paths go through tables that are several levels off in dark colours.
class SrgbTransform {
 public:
  explicit SrgbTransform(const Header& header) : model_(ModelOf(header)), through_xyz_(GoesThroughXyz(header)) {
    if (model_ == ColorModel::kNone) Refuse("the colour space is not grey, RGB, CMYK or CIELab, or lacks channels");
    if (AnyFloat(header.picture)) Refuse("the samples are floating-point numbers");
    const std::vector<ChannelInfo>& channels = header.picture.channels;
    if (std::ranges::count(channels, ChannelRole::kPremultipliedAlpha, &ChannelInfo::role) != 0) {
      Refuse("the colours are premultiplied by alpha");
    }
    for (size_t c = 0; c < ColorCount(model_); ++c) {
      if (channels[c].width != channels[0].width || channels[c].height != channels[0].height) {
        Refuse("the colour channels differ in size");
      }
      inputs_.push_back(InputOf(header, c));
      depth_ = std::max(depth_, channels[c].depth);
    }
    const Profile srgb(cmsCreate_sRGBProfile(), cmsCloseProfile);
    transform_.reset(cmsCreateTransform(SourceProfile(header).get(),
                                        FloatFormat(through_xyz_ ? ColorModel::kRgb : model_), srgb.get(), TYPE_RGB_FLT,
                                        INTENT_PERCEPTUAL, cmsFLAGS_NOCACHE));
    if (!transform_) Refuse("the ICC profile is damaged, or does not describe these channels");
  }

  void Apply(std::vector<ChannelInfo>& channels) const {
    DropSurplus(channels);
    for (ChannelInfo& channel : std::span(channels).first(outputs())) {
      channel.depth = depth_;
      channel.is_signed = false;
    }
  }

  void Apply(Picture& picture) const {
    constexpr size_t kPixelsPerCall = 4096;
    std::vector<float> in(kPixelsPerCall * inputs_.size());
    std::vector<float> out(kPixelsPerCall * 3);
    const size_t pixels = picture.planes[0].size();
    for (size_t start = 0; start < pixels; start += kPixelsPerCall) {
      const size_t count = std::min(kPixelsPerCall, pixels - start);
      for (size_t c = 0; c < inputs_.size(); ++c) {
        for (size_t i = 0; i < count; ++i)
          in[i * inputs_.size() + c] = inputs_[c](ValueOf(picture.planes[c][start + i], picture.channels[c]));
      }
      if (through_xyz_) LabToRelativeXyz(std::span(in).first(3 * count));
      cmsDoTransform(transform_.get(), in.data(), out.data(), static_cast<cmsUInt32Number>(count));
      for (size_t c = 0; c < outputs(); ++c) {
        for (size_t i = 0; i < count; ++i) picture.planes[c][start + i] = Quantize(out[i * 3 + c], depth_);
      }
    }
    DropSurplus(picture.planes);
    Apply(picture.channels);
  }

  [[nodiscard]] size_t outputs() const { return model_ == ColorModel::kGray ? 1 : 3; }

 private:
  // From a sample to Little CMS's units: 0 to 1, per cent of ink, or L*, a* and b* themselves.
  struct Input {
    double offset = 0;
    double scale = 1;
    float operator()(int64_t sample) const {
      return static_cast<float>((static_cast<double>(sample) - offset) * scale);
    }
  };

  [[nodiscard]] Input InputOf(const Header& header, size_t c) const {
    const ChannelInfo& channel = header.picture.channels[c];
    const auto most = static_cast<double>(GreatestValue(channel.depth));
    const auto bias = static_cast<double>(BiasOf(channel));
    if (header.picture.cicp && !header.picture.cicp->full_range) {
      const double unit = (most + 1) / 256;  // At 8 bits, black is 16 and white is 235.
      return {.offset = 16 * unit - bias, .scale = 1 / (219 * unit)};
    }
    if (model_ != ColorModel::kLab) return {.offset = -bias, .scale = (model_ == ColorModel::kCmyk ? 100 : 1) / most};
    const LabEncoding lab = LabEncodingOf(header);
    return {.offset = lab.offset.at(c) - bias, .scale = lab.range.at(c) / most};
  }

  // Removes the black of CMYK.
  template <class T>
  void DropSurplus(std::vector<T>& per_channel) const {
    if (model_ == ColorModel::kCmyk) per_channel.erase(per_channel.begin() + 3);
  }

  ColorModel model_;
  bool through_xyz_;
  std::vector<Input> inputs_;
  uint32_t depth_ = 8;
  std::unique_ptr<void, decltype(&cmsDeleteTransform)> transform_{nullptr, cmsDeleteTransform};
};

Converter::Converter(const Header& source, const Conversions& conversions)
    : source_channels_(source.picture.channels), header_(source), rescale_(conversions.rescale) {
  if (conversions.srgb && DiffersFromSrgb(source.picture.color_space)) {
    to_srgb_ = std::make_unique<SrgbTransform>(source);
    to_srgb_->Apply(header_.picture.channels);
    header_.picture.color_space = to_srgb_->outputs() == 1 ? ColorSpace::kGray : ColorSpace::kSrgb;
    header_.picture.cicp.reset();
    header_.picture.lab.reset();
  }
  if (conversions.srgb) header_.icc_profile.clear();
  if (rescale_ != 0) {
    std::vector<ChannelInfo> channels = header_.picture.channels;
    Rescale(rescale_, channels);
    ChangeDepths(std::move(channels), header_.picture);
  }
  if (changes_samples()) ForgetSamples(header_.metadata.exif);
}

Converter::~Converter() = default;

Picture Converter::Convert(const Band& band) const {
  Picture picture = ToPicture(source_channels_, band);
  if (to_srgb_) to_srgb_->Apply(picture);
  if (rescale_ != 0) Rescale(rescale_, picture);
  return picture;
}

}  // namespace j2k::imageio
