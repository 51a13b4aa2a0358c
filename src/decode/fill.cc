#include "src/decode/fill.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "src/coding/sample_formats.h"
#include "src/decode/colors.h"
#include "src/pixels/ycbcr.h"

namespace j2k {
namespace {

double FillOfChannel(const ChannelInfo& channel, float share) {
  if (channel.role != ChannelRole::kColor) return 0;
  if (channel.is_float) return share;
  return std::round(share * (Levels(channel.depth) / (channel.is_signed ? 2 : 1) - 1));
}

// Whether the second and third components are delivered as colour differences, of which grey has none.
bool DeliversChroma(const DecodeOptions& options, const Picture& picture) {
  const std::span<const Channel> channels = picture.channels;
  if (channels.size() < 3 || channels[0].source_count > 1) return false;
  if (options.skip_mct && picture.file->header().coding.style.mct) return true;
  if (options.raw_components && StatedColors(*picture.file).ycbcr) return true;
  return picture.color_space == ColorSpace::kUnspecified && HasSubsampledChroma(picture.Describe().channels);
}

// Computed colours share their sources. The first that has a weight in a colour makes all of it, as luma does of grey.
void FillMixedSources(std::span<Channel> channels, float share) {
  std::array<std::optional<double>, 3> fills;
  for (const Channel& channel : channels) {
    const auto* main = std::ranges::find_if(channel.sources, [](const ChannelSource& s) { return s.weight != 0; });
    if (channel.source_count == 1 || main == channel.sources.end()) continue;
    fills[main - channel.sources.begin()] = main->center + FillOfChannel(channel.info, share) / main->weight;
  }
  for (Channel& channel : channels) {
    for (size_t s = 0; channel.source_count > 1 && s < fills.size(); ++s)
      channel.sources[s].fill = std::round(fills[s].value_or(channel.sources[s].center));
  }
}

// Gives the index of the palette's entry that comes nearest to the fills of the sources that the component indexes.
int32_t NearestEntry(const Picture& picture, uint32_t component) {
  std::vector<double> distances(picture.file->boxes().palette[0].entries.size());
  for (const Channel& channel : picture.channels) {
    for (const ChannelSource& source : std::span(channel.sources).first(channel.source_count)) {
      if (source.component != component || source.palette == nullptr) continue;
      for (size_t i = 0; i < distances.size(); ++i) distances[i] += std::abs(source.palette->entries[i] - source.fill);
    }
  }
  return static_cast<int32_t>(std::ranges::min_element(distances) - distances.begin());
}

void FillComponents(Picture& picture) {
  const size_t components = picture.file->grid().components.size();
  picture.fill.assign(components, 0);
  PerComponent<uint8_t> done(components, 0);
  for (const Channel& channel : picture.channels) {
    for (const ChannelSource& source : std::span(channel.sources).first(channel.source_count)) {
      if (std::exchange(done[source.component], 1) != 0) continue;
      picture.fill[source.component] =
          source.palette != nullptr ? NearestEntry(picture, source.component) : BitsOfFill(channel.info, source.fill);
    }
  }
}

}  // namespace

// No fill of a float is negative, so its bits are also what is coded.
int32_t BitsOfFill(const ChannelInfo& channel, double fill) {
  if (!channel.is_float) return static_cast<int32_t>(static_cast<int64_t>(std::clamp(fill, -0x1p31, 0x1p32 - 1)));
  const auto value = static_cast<float>(fill);
  return static_cast<int32_t>(channel.depth == 16 ? ToFloat16(value) : std::bit_cast<uint32_t>(value));
}

void ChooseFill(const DecodeOptions& options, Picture& picture) {
  const float share = picture.file->overrides().fill;
  const bool has_chroma = DeliversChroma(options, picture);
  for (Channel& channel : picture.channels) {
    ChannelSource& source = channel.sources[0];
    const bool is_chroma = has_chroma && (source.component == 1 || source.component == 2);
    source.fill = is_chroma ? CodingOf(channel.info.depth, channel.info.is_signed, YcbcrRange::kFull, true).offset
                            : FillOfChannel(channel.info, share);
  }
  FillMixedSources(picture.channels, share);
  if (picture.file->cells() != nullptr) FillComponents(picture);
}

}  // namespace j2k
