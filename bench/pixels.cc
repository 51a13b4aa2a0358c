#include "bench/pixels.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace j2k::bench {
namespace {

template <class Sample>
Distortion DistortionAs(const Reference& reference, const PictureInfo& picture, const Surface& surface) {
  const bool planar = surface.layout == Layout::kPlanar;
  const size_t step = planar ? 1 : reference.size();
  Distortion distortion = {.samples = SampleCount(picture)};
  for (size_t c = 0; c < reference.size(); ++c) {
    const Plane& plane = surface.planes.at(planar ? c : 0);
    const int32_t* expected = reference[c].samples.data();
    double squares = 0;
    for (size_t y = 0; y < reference[c].height; ++y) {
      const Sample* row =
          static_cast<const Sample*>(plane.data) + (y * plane.pitch / sizeof(Sample)) + (planar ? 0 : c);
      for (size_t x = 0; x < reference[c].width; ++x) {
        const int64_t error = std::abs(int64_t{row[x * step]} - *expected++);
        distortion.peak = std::max(distortion.peak, error);
        squares += static_cast<double>(error) * static_cast<double>(error);
      }
    }
    const double range = std::ldexp(1, static_cast<int>(picture.channels[c].depth)) - 1;
    distortion.squares += squares / (range * range);
  }
  return distortion;
}

}  // namespace

double Distortion::Psnr() const { return 10 * std::log10(static_cast<double>(samples) / squares); }

Distortion Total(std::span<const Distortion> parts) {
  Distortion total;
  for (const Distortion& part : parts) {
    total = {std::max(total.peak, part.peak), total.squares + part.squares, total.samples + part.samples};
  }
  return total;
}

Distortion MeasureDistortion(const Reference& reference, const PictureInfo& picture, const Surface& surface) {
  const auto same_size = [](const ReferenceChannel& a, const ChannelInfo& b) {
    return a.width == b.width && a.height == b.height;
  };
  if (!std::ranges::equal(reference, picture.channels, same_size)) {
    throw NoReference("OpenJPEG's channels differ in number or size");
  }
  switch (surface.type) {
    case SampleType::kU8:
      return DistortionAs<uint8_t>(reference, picture, surface);
    case SampleType::kU16:
      return DistortionAs<uint16_t>(reference, picture, surface);
    case SampleType::kI16:
    case SampleType::kF16:
      return DistortionAs<int16_t>(reference, picture, surface);
    default:
      return DistortionAs<int32_t>(reference, picture, surface);
  }
}

int64_t Tolerance(const ImageInfo& info) {
  return std::ranges::all_of(info.components, &ComponentInfo::reversible) ? 0 : 1;
}

}  // namespace j2k::bench
