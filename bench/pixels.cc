#include "bench/pixels.h"

#include <algorithm>
#include <cstdlib>

namespace j2k::bench {
namespace {

template <class Sample>
int64_t PeakErrorAs(const Reference& reference, const Surface& surface) {
  const bool planar = surface.layout == Layout::kPlanar;
  const size_t step = planar ? 1 : reference.size();
  int64_t peak = 0;
  for (size_t c = 0; c < reference.size(); ++c) {
    const Plane& plane = surface.planes.at(planar ? c : 0);
    const int32_t* expected = reference[c].samples.data();
    for (size_t y = 0; y < reference[c].height; ++y) {
      const Sample* row =
          static_cast<const Sample*>(plane.data) + (y * plane.pitch / sizeof(Sample)) + (planar ? 0 : c);
      for (size_t x = 0; x < reference[c].width; ++x) {
        peak = std::max(peak, std::abs(int64_t{row[x * step]} - *expected++));
      }
    }
  }
  return peak;
}

}  // namespace

int64_t PeakError(const Reference& reference, const PictureInfo& picture, const Surface& surface) {
  const auto same_size = [](const ReferenceChannel& a, const ChannelInfo& b) {
    return a.width == b.width && a.height == b.height;
  };
  if (!std::ranges::equal(reference, picture.channels, same_size)) {
    throw NoReference("OpenJPEG's channels differ in number or size");
  }
  switch (surface.type) {
    case SampleType::kU8:
      return PeakErrorAs<uint8_t>(reference, surface);
    case SampleType::kU16:
      return PeakErrorAs<uint16_t>(reference, surface);
    case SampleType::kI16:
      return PeakErrorAs<int16_t>(reference, surface);
    default:
      return PeakErrorAs<int32_t>(reference, surface);
  }
}

int64_t Tolerance(const ImageInfo& info) {
  return std::ranges::all_of(info.components, &ComponentInfo::reversible) ? 0 : 1;
}

}  // namespace j2k::bench
