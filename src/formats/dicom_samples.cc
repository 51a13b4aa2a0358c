#include <algorithm>

#include "j2k/dicom.hpp"
#include "src/base/errors.h"
#include "src/base/guard.h"

namespace j2k {
namespace {

constexpr Ycbcr kYbrFull = {YcbcrMatrix::kBt601, YcbcrRange::kFull};
constexpr Ycbcr kYbrPartial = {YcbcrMatrix::kBt601, YcbcrRange::kLimited};

uint32_t LargestOf(const ImageInfo& frame, uint32_t ComponentInfo::* field) {
  uint32_t largest = 0;
  for (const ComponentInfo& component : frame.components) largest = std::max(largest, component.*field);
  return largest;
}

void InterpretDicomColors(const std::string& label, const ImageInfo& frame, DicomSamples& samples) {
  const bool announces_mct = label == "YBR_RCT" || label == "YBR_ICT";
  const bool says_ycbcr = label.starts_with("YBR") && !announces_mct;
  if (frame.mct) {
    if (says_ycbcr) samples.warning = "a " + label + " frame uses the MCT, so its decoded samples are taken as RGB";
    return;
  }
  const bool boxes_say_ycbcr = frame.ycbcr || frame.color_space == ColorSpace::kSycc;
  const auto is_subsampled = [&](size_t c) {
    return frame.components[c].dx != frame.components[0].dx || frame.components[c].dy != frame.components[0].dy;
  };
  if (says_ycbcr) {
    samples.ycbcr = label.starts_with("YBR_PARTIAL") ? kYbrPartial : frame.ycbcr.value_or(kYbrFull);
  } else if (boxes_say_ycbcr || is_subsampled(1) || is_subsampled(2) ||
             (announces_mct && frame.color_space != ColorSpace::kSrgb)) {
    samples.ycbcr = frame.ycbcr.value_or(kYbrFull);
    samples.warning = "a frame that is labelled " + label + " holds YCbCr with no MCT, and is read as such";
  }
}

}  // namespace

Result<DicomSamples> InterpretDicomFrame(const DicomAttributes& attributes, const ImageInfo& frame) noexcept {
  return Guarded([&]() -> Result<DicomSamples> {
    const uint32_t rows = LargestOf(frame, &ComponentInfo::height);
    const uint32_t columns = LargestOf(frame, &ComponentInfo::width);
    const size_t count = frame.components.size();
    if (rows != attributes.rows || columns != attributes.columns || count != attributes.samples_per_pixel) {
      return Malformed("a frame's rows, columns and samples are (", rows, ", ", columns, ", ", count,
                       "), and the dataset's (", attributes.rows, ", ", attributes.columns, ", ",
                       attributes.samples_per_pixel, ")");
    }
    if (std::ranges::any_of(frame.components, &ComponentInfo::is_float))
      return Unsupported("a frame holds floats, which DICOM's JPEG 2000 does not allow");
    DicomSamples samples = {.is_signed = attributes.pixel_representation == 1};
    const uint64_t bits = (uint64_t{std::max(attributes.bits_allocated, 1U)} + 7) / 8 * 8;
    if (LargestOf(frame, &ComponentInfo::depth) > bits) samples.narrow_to = static_cast<uint32_t>(bits);
    if (count >= 3) InterpretDicomColors(attributes.photometric_interpretation, frame, samples);
    return samples;
  });
}

}  // namespace j2k
