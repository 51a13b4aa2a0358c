#include "src/pixels/conversion.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "src/tables/h273.h"

namespace j2k {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kFloatLimit = std::numeric_limits<float>::max();
constexpr size_t kMostParameterBytes = size_t{1} << 20;

// A channel as a picture or a surface holds it.
struct Held {
  char letter;  // As in FormatTraits; '?' for one of no known meaning.
  SampleCoding coding;
  double low, high;
  Spacing spacing;

  void Map(double factor, double addend) {
    coding = {coding.gain * factor, coding.offset * factor + addend};
    const double first = low * factor + addend;
    const double last = high * factor + addend;
    low = std::min(first, last);
    high = std::max(first, last);
  }
};

struct Side {
  PerComponent<Held> channels;
  YcbcrMatrix matrix = YcbcrMatrix::kBt709;
};

Held Hold(char letter, uint32_t depth, bool is_signed, YcbcrRange range, Spacing spacing) {
  const bool chroma = letter == 'U' || letter == 'V';
  const double low = is_signed ? -Levels(depth) / 2 : 0;
  return {letter, CodingOf(depth, is_signed, chroma || letter == 'Y' ? range : YcbcrRange::kFull, chroma), low,
          low + Levels(depth) - 1, spacing};
}

// A float is its own value, so that 0 to 1 is the whole range of an integer.
Held HoldFloat(char letter, Spacing spacing) {
  return {letter, {.gain = 1, .offset = 0}, -kFloatLimit, kFloatLimit, spacing};
}

// The channels that are not alpha are the colours, as far as there are any. If none is alpha, one that is left over is,
// unless it is said to be something else.
Side PictureSide(const PictureInfo& picture) {
  const std::span<const ChannelInfo> channels = picture.channels;
  const size_t alphas = std::ranges::count_if(channels, IsAlpha);
  const Ycbcr ycbcr = picture.ycbcr.value_or(kSyccEncoding);
  std::string_view colors = picture.ycbcr || picture.color_space == ColorSpace::kSycc ? "YUV" : "RGB";
  if (channels.size() - alphas < 3 || picture.color_space == ColorSpace::kGray) colors = "L";
  bool needs_alpha = alphas == 0 ? channels.size() == colors.size() + 1 : alphas < channels.size();
  Side side{.channels = {}, .matrix = ycbcr.matrix};
  for (const ChannelInfo& channel : channels) {
    char letter = '?';
    if (!colors.empty() && (!IsAlpha(channel) || alphas == channels.size())) {
      letter = colors[0];
      colors.remove_prefix(1);
    } else if ((alphas == 0 ? channel.role != ChannelRole::kOther : IsAlpha(channel)) &&
               std::exchange(needs_alpha, false)) {
      letter = 'A';
    }
    const Spacing spacing{channel.dx, channel.dy};
    side.channels.push_back(channel.is_float ? HoldFloat(letter, spacing)
                                             : Hold(letter, channel.depth, channel.is_signed, ycbcr.range, spacing));
  }
  return side;
}

// A pixel format takes grey, RGB, and the kinds of YCbCr that Ycbcr can name.
Status CheckColorsConvert(const PictureInfo& picture) {
  if (picture.color_space == ColorSpace::kCmyk || picture.color_space == ColorSpace::kLab)
    return Unsupported("a pixel format for a picture in CMYK or CIELab");
  if (picture.ycbcr || picture.color_space == ColorSpace::kSycc || !picture.cicp) return {};
  const uint16_t matrix = picture.cicp->matrix;
  if (matrix == h273::kRgb || matrix == h273::kUnspecified || picture.channels.size() < 3) return {};
  return Unsupported("a pixel format for a picture with H.273 matrix ", matrix);
}

// This describes the side before any scale and offset. A pixel format has no depth only if it keeps floats.
Side SideOf(const PictureInfo& picture, PixelFormat format, uint32_t depth, Ycbcr ycbcr) {
  if (format == PixelFormat::kChannels) {
    Side side = PictureSide(picture);
    for (size_t c = 0; depth != 0 && c < side.channels.size(); ++c) {
      Held& channel = side.channels[c];
      if (picture.channels[c].is_float) {
        channel.low = 0;
        channel.high = 1;
      }
      const double factor = (Levels(depth) - 1) / (channel.high - channel.low);
      channel.Map(factor, -channel.low * factor);
    }
    return side;
  }
  const FormatTraits& traits = TraitsOf(format);
  Side side{.channels = {}, .matrix = ycbcr.matrix};
  for (const char letter : traits.channels) {
    const bool chroma = letter == 'U' || letter == 'V';
    const Spacing spacing = chroma ? Spacing{traits.dx, traits.dy} : Spacing{};
    side.channels.push_back(depth == 0 ? HoldFloat(letter, spacing) : Hold(letter, depth, false, ycbcr.range, spacing));
  }
  return side;
}

Side SideOf(const PictureInfo& picture, const Surface& surface) {
  Side side = SideOf(picture, surface.format, surface.depth, surface.ycbcr);
  const auto number = [](const std::vector<float>& numbers, size_t c, double otherwise) {
    return numbers.empty() ? otherwise : numbers[std::min(c, numbers.size() - 1)];
  };
  for (size_t c = 0; IsFloat(surface.type) && c < side.channels.size(); ++c)
    side.channels[c].Map(number(surface.scale, c, 1), number(surface.offset, c, 0));
  return side;
}

Linear Decoded(const Linear& sample, SampleCoding coding) {
  Linear value{{}, -coding.offset / coding.gain};
  return value.Add(1 / coding.gain, sample);
}

Linear Coded(const Linear& value, SampleCoding coding) {
  Linear sample{{}, coding.offset};
  return sample.Add(coding.gain, value);
}

Linear Weighed(const std::array<double, 3>& weights, const std::array<Linear, 3>& values) {
  Linear sum;
  for (size_t i = 0; i < 3; ++i) sum.Add(weights[i], values[i]);
  return sum;
}

// The value of each channel of `to`, by what it means.
Result<PerComponent<Linear>> Recolor(const Side& from, std::span<const Linear> values, const Side& to,
                                     YcbcrMatrix gray_matrix, double constant_alpha) {
  std::array<Linear, 3> rgb;
  Linear alpha{{}, constant_alpha};
  bool is_ycbcr = false;
  for (size_t c = 0; c < values.size(); ++c) {
    const char letter = from.channels[c].letter;
    is_ycbcr = is_ycbcr || letter == 'Y';
    if (letter == 'L') rgb.fill(values[c]);
    if (letter == 'A') alpha = values[c];
    if (const size_t i = std::string_view("RGBYUV").find(letter); i != std::string_view::npos) rgb[i % 3] = values[c];
  }
  if (is_ycbcr) {
    const Matrix3 m = RgbFromYcbcr(from.matrix);
    rgb = {Weighed(m[0], rgb), Weighed(m[1], rgb), Weighed(m[2], rgb)};
  }
  PerComponent<Linear> results;
  for (const Held& channel : to.channels) {
    const size_t i = std::string_view("RGBYUV").find(channel.letter);
    if (i != std::string_view::npos) {
      results.push_back(i < 3 ? rgb[i] : Weighed(YcbcrFromRgb(to.matrix)[i - 3], rgb));
    } else if (channel.letter == 'L') {
      results.push_back(Weighed(LumaWeights(gray_matrix), rgb));
    } else if (channel.letter != '?') {
      results.push_back(channel.letter == 'A' ? alpha : Linear{{}, constant_alpha});
    } else {
      return InvalidArgument("the picture has more channels than the pixel format's colours and alpha");
    }
  }
  return results;
}

// Channel by channel, or by their meanings if one side is the surface `colored`.
Result<PerComponent<ConvertedChannel>> Between(const Side& from, std::span<const Linear> samples, const Side& to,
                                               const Surface* colored) {
  PerComponent<Linear> values;
  for (size_t c = 0; c < samples.size(); ++c) {
    if (from.channels[c].coding.gain == 0) return InvalidArgument("samples with a scale of 0 cannot be read");
    values.push_back(Decoded(samples[c], from.channels[c].coding));
  }
  if (colored != nullptr) {
    J2K_ASSIGN(values, Recolor(from, values, to, colored->ycbcr.matrix, colored->alpha));
  }
  PerComponent<ConvertedChannel> channels;
  for (size_t c = 0; c < values.size(); ++c) {
    const Held& held = to.channels[c];
    channels.push_back({Coded(values[c], held.coding), held.low, held.high, held.spacing});
  }
  return channels;
}

// The function stands between the picture and the format.
Status AddFunction(const PictureInfo& picture, const Surface& to, Conversion& conversion) {
  const PixelProgram& program = *PixelProgram::Of(to.function);
  if (picture.channels.size() > kMostMixed)
    return InvalidArgument("a pixel function takes at most 4 channels, and there are ", picture.channels.size());
  if (to.parameters.size() != program.parameter_bytes) {
    return InvalidArgument("the pixel function's Parameters take ", program.parameter_bytes, " bytes, and ",
                           to.parameters.size(), " are given");
  }
  if (to.parameters.size() > kMostParameterBytes)
    return InvalidArgument("a pixel function's Parameters may take at most 1 MiB");
  conversion.program = program.number;
  conversion.parameters = to.parameters;

  const bool own = to.format == PixelFormat::kChannels;
  const Side results =
      SideOf(picture, own || to.format == PixelFormat::kGray ? to.format : PixelFormat::kRgba, to.depth, {});
  const std::array numbers = {Linear::Of(0), Linear::Of(1), Linear::Of(2), Linear::Of(3)};
  J2K_ASSIGN(conversion.outputs, Between(results, std::span(numbers).first(results.channels.size()),
                                         SideOf(picture, to), own ? nullptr : &to));
  for (ConvertedChannel& output : conversion.outputs) {
    if (own) output.spacing = {};
    if (to.depth != 0 && !IsFloat(to.type)) continue;
    const double levels = to.type > SampleType::kI16 ? kInfinity : Levels(8 * SizeOf(to.type));
    output.low = to.type >= SampleType::kI16 ? -levels / 2 : 0;
    output.high = (to.type >= SampleType::kI16 ? levels / 2 : levels) - 1;
  }
  return {};
}

// The nearest float may lie past a bound of more than 24 bits.
float Inwards(double bound) {
  const auto rounded = static_cast<float>(std::clamp(bound, -kFloatLimit, kFloatLimit));
  return bound > 0x1p24 && rounded > bound ? std::nextafter(rounded, 0.0F) : rounded;
}

Mix MakeMix(const ConvertedChannel& channel, std::span<const uint32_t> inputs, std::span<const uint32_t> slots) {
  const auto narrow = [](double value) { return static_cast<float>(std::clamp(value, -kFloatLimit, kFloatLimit)); };
  Mix mix{{}, narrow(channel.value.offset), Inwards(channel.low), Inwards(channel.high)};
  for (const auto [input, weight] : channel.value.terms)
    mix.weights[slots[std::ranges::find(inputs, input) - inputs.begin()]] += narrow(weight);
  return mix;
}

void AddInputs(const ConvertedChannel& channel, ConvertGroup& group) {
  for (const Linear::Term& term : channel.value.terms) {
    if (std::ranges::find(group.inputs, term.input) == group.inputs.end()) group.inputs.push_back(term.input);
  }
}

}  // namespace

Linear& Linear::Add(double factor, const Linear& other) {
  offset += factor * other.offset;
  if (std::abs(offset) < 1e-12 * std::abs(factor * other.offset)) offset = 0;
  for (const auto [input, weight] : other.terms) {
    const double added = factor * weight;
    auto* const found = std::ranges::find(terms, input, &Term::input);
    if (found == terms.end()) {
      if (added != 0) terms.push_back({input, added});
      continue;
    }
    found->weight += added;
    if (std::abs(found->weight) < 1e-5 * std::abs(added)) terms.erase(found);
  }
  return *this;
}

Result<Conversion> MakeConversion(const PictureInfo& picture, const Surface& from, std::span<const Linear> samples,
                                  const Surface& to) {
  if (from.function) return InvalidArgument("a surface with a pixel function can only be written");
  if (from.type == SampleType::kU32 || to.type == SampleType::kU32)
    return InvalidArgument("unsigned 32-bit samples are kept as they are, and nothing is converted to or from them");
  const bool from_colors = from.format != PixelFormat::kChannels;
  const bool to_colors = to.format != PixelFormat::kChannels;
  if (from_colors || (to_colors && !to.function)) J2K_TRY(CheckColorsConvert(picture));
  Conversion conversion;
  conversion.type = to.type;
  conversion.shift = TraitsOf(to.format).shift();
  Side read = SideOf(picture, from);
  for (Held& channel : read.channels) channel.Map(Levels(TraitsOf(from.format).shift()), 0);
  if (to.function) {
    J2K_ASSIGN(conversion.arguments, Between(read, samples, PictureSide(picture), from_colors ? &from : nullptr));
    J2K_TRY(AddFunction(picture, to, conversion));
    return conversion;
  }
  conversion.keeps_floats =
      IsFloat(to.type) && to.depth == 0 && std::ranges::any_of(picture.channels, &ChannelInfo::is_float);
  const Surface* colored = to_colors ? &to : &from;
  J2K_ASSIGN(conversion.outputs,
             Between(read, samples, SideOf(picture, to), to_colors || from_colors ? colored : nullptr));
  return conversion;
}

Result<PerComponent<ConvertGroup>> GroupOutputs(const Conversion& conversion, bool mixes_colors) {
  const std::span<const ConvertedChannel> outputs = conversion.outputs;
  const bool together = mixes_colors || conversion.program != kPlainConversion;
  if (outputs.size() <= kMostMixed) {
    ConvertGroup all;
    for (uint32_t o = 0; o < outputs.size(); ++o) all.outputs.push_back(o);
    for (const ConvertedChannel& channel : conversion.first_step()) AddInputs(channel, all);
    const auto is_whole = [&](uint32_t o) { return outputs[o].spacing == Spacing(); };
    const auto halved = std::ranges::stable_partition(all.outputs, is_whole);
    if (halved.empty() && all.inputs.size() <= kMostMixed) return PerComponent<ConvertGroup>{all};
    if (together) {
      if (all.inputs.size() > kMostMixed) return Unsupported("a pixel function on channels made of over 4 components");
      const Spacing chroma = outputs[halved[0]].spacing;
      if (halved.size() != 2 || outputs[halved[1]].spacing != chroma || chroma.x != 2 || chroma.y > 2)
        return Unsupported("converting colours to other subsampling than 4:4:4, 4:2:2 or 4:2:0");
      all.averages = true;
      return PerComponent<ConvertGroup>{all};
    }
  }
  PerComponent<ConvertGroup> groups(outputs.size());
  for (uint32_t o = 0; o < outputs.size(); ++o) {
    groups[o].outputs = {o};
    AddInputs(outputs[o], groups[o]);
  }
  return groups;
}

bool Interleaved(std::span<const SampleRows> rows, uint32_t sample_bytes) {
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].address != rows[0].address + i * sample_bytes || rows[i].pitch != rows[0].pitch ||
        rows[i].stride != rows.size() * sample_bytes)
      return false;
  }
  return true;
}

PixelStore MakeStore(const Conversion& conversion, const ConvertGroup& group, std::span<const SampleRows> rows,
                     std::span<const uint32_t> slots) {
  const bool plain = conversion.program == kPlainConversion;
  PixelStore store{};
  for (size_t i = 0; i < group.outputs.size(); ++i) {
    const ConvertedChannel& output = conversion.outputs[group.outputs[i]];
    store.mixes[i] = plain ? MakeMix(output, group.inputs, slots) : MakeMix(output, kInOrder, kInOrder);
    store.outputs[i] = rows[i];
  }
  for (size_t i = 0; i < conversion.arguments.size(); ++i) {
    const Mix& mix = store.before[i] = MakeMix(conversion.arguments[i], group.inputs, slots);
    for (size_t n = 0; n < kMostMixed; ++n)
      store.mixes_before =
          store.mixes_before || mix.weights[n] != (n == i ? 1.0F : 0.0F) || std::abs(mix.offset) > 1e-6;
  }
  // What is mixed for a surface of unsigned words has the same bits in either type.
  store.format = static_cast<SampleFormat>(conversion.type == SampleType::kU32 ? SampleType::kI32 : conversion.type);
  store.sample_bytes = static_cast<uint8_t>(SizeOf(conversion.type));
  store.shift = static_cast<uint8_t>(conversion.shift);
  store.keeps_floats = conversion.keeps_floats && !group.averages;
  store.whole = static_cast<uint8_t>(rows.size() - (group.averages ? 2 : 0));
  store.packed = store.whole >= 3 && Interleaved(rows.first(store.whole), store.sample_bytes);
  if (group.averages) {
    store.chroma = conversion.outputs[group.outputs.back()].spacing.y == 2 ? Chroma::kTwoByTwo : Chroma::kTwoAcross;
    store.paired = Interleaved(rows.last(2), store.sample_bytes);
  }
  return store;
}

}  // namespace j2k
