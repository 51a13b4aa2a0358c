#include "tools/imageio/convert.h"

#include <lcms2.h>

#include <algorithm>
#include <cmath>

#include "tools/imageio/error.h"

namespace j2k::imageio {
namespace {

using Profile = std::unique_ptr<void, decltype(&cmsCloseProfile)>;

[[noreturn]] void Refuse(const std::string& why) { throw Error("cannot convert to sRGB: " + why); }

int64_t MaxOf(uint32_t depth) { return (int64_t{1} << depth) - 1; }
// What a signed channel's samples lack of an unsigned one's.
int64_t BiasOf(const ChannelInfo& channel) { return channel.is_signed ? int64_t{1} << (channel.depth - 1) : 0; }

Profile SourceProfile(const Header& header) {
  if (ModelOf(header) == ColorModel::kLab) {
    if (LabEncodingOf(header).range[0] == 0) Refuse("the CIELab ranges are not known");
    constexpr uint32_t kD50 = 0x00443530;
    if (LabEncodingOf(header).illuminant != kD50) Refuse("the CIELab illuminant is not D50");
    return {cmsCreateLab4Profile(nullptr), cmsCloseProfile};
  }
  const std::vector<uint8_t>& bytes = header.icc_profile;
  if (bytes.empty()) Refuse("the file has no ICC profile that says what its colours look like");
  Profile profile(cmsOpenProfileFromMem(bytes.data(), static_cast<cmsUInt32Number>(bytes.size())), cmsCloseProfile);
  if (!profile) Refuse("the ICC profile is damaged");
  return profile;
}

cmsUInt32Number FloatFormat(ColorModel model) {
  if (model == ColorModel::kGray) return TYPE_GRAY_FLT;
  if (model == ColorModel::kRgb) return TYPE_RGB_FLT;
  return model == ColorModel::kCmyk ? TYPE_CMYK_FLT : TYPE_Lab_FLT;
}

void Rescale(uint32_t depth, std::vector<ChannelInfo>& channels) {
  for (ChannelInfo& channel : channels) {
    channel.depth = depth;
    channel.is_signed = false;
  }
}

void Rescale(uint32_t depth, Picture& picture) {
  for (size_t c = 0; c < picture.channels.size(); ++c) {
    const int64_t from = MaxOf(picture.channels[c].depth);
    const int64_t bias = BiasOf(picture.channels[c]);
    for (int32_t& sample : picture.planes[c]) {
      sample = static_cast<int32_t>(((sample + bias) * MaxOf(depth) + from / 2) / from);
    }
  }
  Rescale(depth, picture.channels);
}

}  // namespace

// Works in floating point: Little CMS's integer paths go through tables that are several levels off in dark colours.
class SrgbTransform {
 public:
  explicit SrgbTransform(const Header& header) : model_(ModelOf(header)) {
    if (model_ == ColorModel::kNone) Refuse("the colour space is not grey, RGB, CMYK or CIELab, or lacks channels");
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
    transform_.reset(cmsCreateTransform(SourceProfile(header).get(), FloatFormat(model_), srgb.get(), TYPE_RGB_FLT,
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
        for (size_t i = 0; i < count; ++i) in[i * inputs_.size() + c] = inputs_[c](picture.planes[c][start + i]);
      }
      cmsDoTransform(transform_.get(), in.data(), out.data(), static_cast<cmsUInt32Number>(count));
      for (size_t c = 0; c < outputs(); ++c) {
        for (size_t i = 0; i < count; ++i) picture.planes[c][start + i] = Quantize(out[i * 3 + c]);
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
    float operator()(int32_t sample) const { return static_cast<float>((sample - offset) * scale); }
  };

  [[nodiscard]] Input InputOf(const Header& header, size_t c) const {
    const ChannelInfo& channel = header.picture.channels[c];
    const auto most = static_cast<double>(MaxOf(channel.depth));
    const auto bias = static_cast<double>(BiasOf(channel));
    if (model_ != ColorModel::kLab) return {.offset = -bias, .scale = (model_ == ColorModel::kCmyk ? 100 : 1) / most};
    const LabEncoding lab = LabEncodingOf(header);
    return {.offset = lab.offset.at(c) - bias, .scale = lab.range.at(c) / most};
  }

  [[nodiscard]] int32_t Quantize(float value) const {
    const double unit = value > 0 ? std::min(value, 1.0F) : 0;  // A damaged profile can give NaN.
    return static_cast<int32_t>(std::lround(unit * static_cast<double>(MaxOf(depth_))));
  }

  // Removes the black of CMYK.
  template <class T>
  void DropSurplus(std::vector<T>& per_channel) const {
    if (model_ == ColorModel::kCmyk) per_channel.erase(per_channel.begin() + 3);
  }

  ColorModel model_;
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
  }
  if (conversions.srgb) header_.icc_profile.clear();
  if (rescale_ != 0) Rescale(rescale_, header_.picture.channels);
}

Converter::~Converter() = default;

Picture Converter::Convert(const Band& band) const {
  Picture picture = ToPicture(source_channels_, band);
  if (to_srgb_) to_srgb_->Apply(picture);
  if (rescale_ != 0) Rescale(rescale_, picture);
  return picture;
}

}  // namespace j2k::imageio
