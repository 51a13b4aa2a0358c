#include "tools/imageio/picture.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <string_view>
#include <utility>

#include "tools/imageio/profiles.h"

namespace j2k::imageio {
namespace {

static_assert(std::endian::native == std::endian::little);

// ICC.1 7.2.6: the data colour space of a profile's header.
ColorModel ProfileModel(std::span<const uint8_t> profile) {
  if (profile.size() < 20) return ColorModel::kNone;
  const std::string_view space(reinterpret_cast<const char*>(profile.data()) + 16, 4);
  if (space == "GRAY") return ColorModel::kGray;
  if (space == "RGB ") return ColorModel::kRgb;
  if (space == "CMYK") return ColorModel::kCmyk;
  return ColorModel::kNone;
}

template <class From, class To, bool kSwap>
void Convert(const uint8_t* from, size_t from_step, uint32_t count, uint8_t* to, size_t to_step) {
  for (uint32_t x = 0; x < count; ++x) {
    From sample;
    std::memcpy(&sample, from + x * from_step, sizeof(sample));
    auto word = static_cast<To>(sample);
    if constexpr (kSwap && sizeof(To) == 2) word = __builtin_bswap16(word);
    if constexpr (kSwap && sizeof(To) == 4) word = __builtin_bswap32(word);
    std::memcpy(to + x * to_step, &word, sizeof(word));
  }
}

template <class From>
auto ConverterTo(Packing packing) {
  if (packing.bytes == 1) return Convert<From, uint8_t, false>;
  if (packing.bytes == 2) return packing.big_endian ? Convert<From, uint16_t, true> : Convert<From, uint16_t, false>;
  return packing.big_endian ? Convert<From, uint32_t, true> : Convert<From, uint32_t, false>;
}

void ConvertRow(const Rows& rows, uint32_t y, Packing packing, uint8_t* to, size_t to_step) {
  const auto convert = rows.type == SampleType::kU8    ? ConverterTo<uint8_t>(packing)
                       : rows.type == SampleType::kI16 ? ConverterTo<int16_t>(packing)
                       : SizeOf(rows.type) == 2        ? ConverterTo<uint16_t>(packing)
                                                       : ConverterTo<int32_t>(packing);
  convert(rows.data + y * rows.pitch, rows.step, rows.width, to, to_step);
}

bool AlreadyPacked(std::span<const Rows> channels, Packing packing) {
  if (packing.big_endian && packing.bytes > 1) return false;
  for (size_t c = 0; c < channels.size(); ++c) {
    const Rows& rows = channels[c];
    if (SizeOf(rows.type) != packing.bytes || rows.step != channels.size() * packing.bytes ||
        rows.pitch != channels[0].pitch || rows.data != channels[0].data + c * packing.bytes) {
      return false;
    }
  }
  return true;
}

}  // namespace

Header MakeHeader(const ImageInfo& image, const DecodeOptions& options, PictureInfo picture) {
  Header header{
      .picture = std::move(picture), .icc_profile = image.icc_profile, .bare_numbers = options.raw_components};
  ColorSpace& space = header.picture.color_space;
  const ColorSpace stated =
      options.color_space.value_or(options.raw_components ? ColorSpace::kUnspecified : image.color_space);
  // Channels that were picked out of a space, or left as coded, are not in it, but nor may they pass for sRGB.
  if (space == ColorSpace::kUnspecified || (options.skip_mct && image.mct)) {
    space = DiffersFromSrgb(stated) ? ColorSpace::kOther : ColorSpace::kUnspecified;
  }
  if (space != ColorSpace::kIcc) header.icc_profile.clear();
  if (space != ColorSpace::kCicp && space != ColorSpace::kXyz) header.picture.cicp.reset();
  return header;
}

bool IsAlpha(const ChannelInfo& channel) {
  return channel.role == ChannelRole::kAlpha || channel.role == ChannelRole::kPremultipliedAlpha;
}

int64_t GreatestValue(uint32_t depth, bool is_signed) { return (int64_t{1} << (depth - (is_signed ? 1 : 0))) - 1; }

bool AnyFloat(const PictureInfo& picture) { return std::ranges::any_of(picture.channels, &ChannelInfo::is_float); }

double FloatOfBits(int32_t bits, uint32_t depth) {
  if (depth == 32) return std::bit_cast<float>(bits);
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  if (exponent == 31 && fraction != 0) return NAN;
  const double size =
      exponent == 31 ? HUGE_VAL : std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
  return (bits & 0x8000) != 0 ? -size : size;
}

int32_t BitsOfFloat(double value, uint32_t depth) {
  const double greatest = depth == 32 ? FLT_MAX : 65504;
  if (std::isfinite(value)) value = std::clamp(value, -greatest, greatest);
  if (depth == 32) return std::bit_cast<int32_t>(static_cast<float>(value));
  const int32_t sign = std::signbit(value) ? 0x8000 : 0;
  if (!std::isfinite(value)) return sign | (std::isnan(value) ? 0x7E00 : 0x7C00);
  const int exponent = std::max(std::ilogb(value), -14);
  return sign |
         (((exponent + 14) << 10) + static_cast<int32_t>(std::lrint(std::ldexp(std::abs(value), 10 - exponent))));
}

uint64_t SampleCount(const PictureInfo& picture) {
  uint64_t samples = 0;
  for (const ChannelInfo& channel : picture.channels) samples += uint64_t{channel.width} * channel.height;
  return samples;
}

uint64_t ByteCount(const PictureInfo& picture) { return SampleCount(picture) * SizeOf(picture.type); }

bool DiffersFromSrgb(ColorSpace space) {
  return space != ColorSpace::kUnspecified && space != ColorSpace::kGray && space != ColorSpace::kSrgb &&
         space != ColorSpace::kSycc;
}

ColorModel ModelOf(ColorSpace space) {
  switch (space) {
    case ColorSpace::kGray:
      return ColorModel::kGray;
    case ColorSpace::kSrgb:
    case ColorSpace::kXyz:
      return ColorModel::kRgb;
    case ColorSpace::kCmyk:
      return ColorModel::kCmyk;
    case ColorSpace::kLab:
      return ColorModel::kLab;
    default:
      return ColorModel::kNone;
  }
}

ColorModel ModelOf(const Header& header) {
  const ColorSpace space = header.picture.color_space;
  if (space == ColorSpace::kCicp) {
    const std::vector<ChannelInfo>& channels = header.picture.channels;
    const bool gray = channels.size() < 3 || IsAlpha(channels[1]) || channels[1].role == ChannelRole::kOther;
    return gray ? ColorModel::kGray : ColorModel::kRgb;
  }
  const ColorModel model = space == ColorSpace::kIcc ? ProfileModel(header.icc_profile) : ModelOf(space);
  return ColorCount(model) <= header.picture.channels.size() ? model : ColorModel::kNone;
}

size_t ColorCount(ColorModel model) {
  switch (model) {
    case ColorModel::kNone:
      return 0;
    case ColorModel::kGray:
      return 1;
    case ColorModel::kCmyk:
      return 4;
    default:
      return 3;
  }
}

bool TakeProfile(std::span<const uint8_t> profile, Header& header) {
  const ColorModel model = ProfileModel(profile);
  if (model == ColorModel::kNone || ColorCount(model) > header.picture.channels.size()) return false;
  if (header.picture.color_space != ColorSpace::kUnspecified && ModelOf(header) != model) return false;
  header.picture.color_space = ColorSpace::kIcc;
  header.picture.cicp.reset();
  header.icc_profile.assign(profile.begin(), profile.end());
  return true;
}

std::vector<uint8_t> ProfileOf(const Header& header) {
  if (!header.picture.cicp) return header.icc_profile;
  return ProfileOf(*header.picture.cicp, ModelOf(header) == ColorModel::kGray);
}

void ChangeDepths(std::vector<ChannelInfo> channels, PictureInfo& picture) {
  for (size_t c = 0; picture.lab && c < std::min<size_t>(channels.size(), 3); ++c) {
    uint32_t& offset = picture.lab->offset[c];
    offset = static_cast<uint32_t>(uint64_t{offset} << channels[c].depth >> picture.channels[c].depth);
  }
  picture.channels = std::move(channels);
}

LabEncoding LabEncodingOf(const Header& header) {
  if (header.picture.lab) return *header.picture.lab;
  // T.801 M.11.7.4.1: L from 0 to 100, a from -85 to 85, b from -75 to 125.
  const auto eighths = [&](size_t c, uint64_t n) {
    return static_cast<uint32_t>((n << header.picture.channels.at(c).depth) / 8);
  };
  return {.range = {100, 170, 200}, .offset = {0, eighths(1, 4), eighths(2, 3)}};
}

Band BandOf(const DecodedImage& image) {
  const Surface& surface = image.surface;
  const bool planar = surface.layout == Layout::kPlanar;
  const size_t size = SizeOf(surface.type);
  const size_t step = planar ? size : size * image.picture.channels.size();
  Band band;
  for (size_t c = 0; c < image.picture.channels.size(); ++c) {
    const ChannelInfo& channel = image.picture.channels[c];
    const Plane& plane = surface.planes.at(planar ? c : 0);
    band.push_back({.data = static_cast<const uint8_t*>(plane.data) + (planar ? 0 : c * size),
                    .type = surface.type,
                    .step = step,
                    .pitch = plane.pitch != 0 ? plane.pitch : plane.width * step,
                    .width = channel.width,
                    .height = channel.height});
  }
  return band;
}

Band Slice(const Band& band, uint32_t y, uint32_t count) {
  Band slice = band;
  for (Rows& rows : slice) {
    const uint32_t first = std::min(y, rows.height);
    rows.data += first * rows.pitch;
    rows.height = std::min(count, rows.height - first);
  }
  return slice;
}

std::vector<Band> SmallSlices(const Band& band) {
  constexpr uint64_t kSamplesPerSlice = uint64_t{1} << 18;
  const uint64_t per_row = uint64_t{std::max(std::ranges::max(band, {}, &Rows::width).width, 1U)} * band.size();
  const auto rows = static_cast<uint32_t>(std::max<uint64_t>(kSamplesPerSlice / per_row, 1));
  const uint32_t height = std::ranges::max(band, {}, &Rows::height).height;
  std::vector<Band> slices;
  for (uint64_t y = 0; y < height; y += rows) slices.push_back(Slice(band, static_cast<uint32_t>(y), rows));
  return slices;
}

void PackRow(std::span<const Rows> channels, uint32_t y, Packing packing, std::vector<uint8_t>& out) {
  const size_t pixel = channels.size() * packing.bytes;
  const size_t size = channels[0].width * pixel;
  if (size == 0) return;
  if (AlreadyPacked(channels, packing)) {
    const uint8_t* row = channels[0].data + y * channels[0].pitch;
    out.insert(out.end(), row, row + size);
    return;
  }
  const size_t start = out.size();
  out.resize(start + size);
  for (size_t c = 0; c < channels.size(); ++c) {
    ConvertRow(channels[c], y, packing, &out[start + c * packing.bytes], pixel);
  }
}

void PackBits(uint32_t depth, std::vector<uint8_t>& row) {
  const size_t per_byte = 8 / depth;
  const size_t size = (row.size() + per_byte - 1) / per_byte;
  row.resize(size * per_byte);
  for (size_t i = 0; i < size; ++i) {
    uint32_t byte = 0;
    for (size_t k = 0; k < per_byte; ++k) byte = byte << depth | row[i * per_byte + k];
    row[i] = static_cast<uint8_t>(byte);
  }
  row.resize(size);
}

Picture ToPicture(std::vector<ChannelInfo> channels, const Band& band) {
  Picture picture{.channels = std::move(channels), .planes = {}};
  for (size_t c = 0; c < band.size(); ++c) {
    const Rows& rows = band[c];
    picture.channels.at(c).width = rows.width;
    picture.channels.at(c).height = rows.height;
    std::vector<int32_t>& plane = picture.planes.emplace_back(size_t{rows.width} * rows.height);
    for (uint32_t y = 0; y < rows.height; ++y) {
      ConvertRow(rows, y, {.bytes = 4}, reinterpret_cast<uint8_t*>(plane.data() + size_t{y} * rows.width), 4);
    }
  }
  return picture;
}

Band BandOf(const Picture& picture) {
  Band band;
  for (size_t c = 0; c < picture.channels.size(); ++c) {
    const ChannelInfo& channel = picture.channels[c];
    band.push_back({.data = reinterpret_cast<const uint8_t*>(picture.planes[c].data()),
                    .type = SampleType::kI32,
                    .step = sizeof(int32_t),
                    .pitch = channel.width * sizeof(int32_t),
                    .width = channel.width,
                    .height = channel.height});
  }
  return band;
}

}  // namespace j2k::imageio
