#include "src/formats/dicom_properties.h"

#include <algorithm>
#include <array>

#include "src/formats/readers.h"

namespace j2k::formats::dicom {
namespace {

enum class ValueKind : uint8_t {
  kText,
  kFrameText,  // A functional group may hold it.
  kWords,
  kPalette,  // Its descriptor's tag is less by 0x100.
};

struct Property {
  Tag tag;
  const char* name;
  ValueKind kind = ValueKind::kText;
};

constexpr std::array<Property, 28> kProperties = {{
    {kTransferSyntax, "transfer_syntax"},
    {kImageType, "image_type"},
    {0x00080016, "sop_class"},
    {0x00080060, "modality"},
    {0x00180050, "slice_thickness", ValueKind::kFrameText},
    {0x00180088, "spacing_between_slices", ValueKind::kFrameText},
    {0x00181164, "imager_pixel_spacing"},
    {kSeriesUid, "series_instance_uid"},
    {kImagePosition, "image_position", ValueKind::kFrameText},
    {kImageOrientation, "image_orientation", ValueKind::kFrameText},
    {kPhotometric, "photometric_interpretation"},
    {kPixelSpacing, "pixel_spacing", ValueKind::kFrameText},
    {kBitsAllocated, "bits_allocated", ValueKind::kWords},
    {0x00280101, "bits_stored", ValueKind::kWords},
    {kPixelRepresentation, "pixel_representation", ValueKind::kWords},
    {0x00281050, "window_center", ValueKind::kFrameText},
    {0x00281051, "window_width", ValueKind::kFrameText},
    {0x00281052, "rescale_intercept", ValueKind::kFrameText},
    {0x00281053, "rescale_slope", ValueKind::kFrameText},
    {0x00281054, "rescale_type", ValueKind::kFrameText},
    {0x00281056, "voi_lut_function", ValueKind::kFrameText},
    {0x00281101, "palette_red_descriptor", ValueKind::kWords},
    {0x00281102, "palette_green_descriptor", ValueKind::kWords},
    {0x00281103, "palette_blue_descriptor", ValueKind::kWords},
    {0x00281201, "palette_red", ValueKind::kPalette},
    {0x00281202, "palette_green", ValueKind::kPalette},
    {0x00281203, "palette_blue", ValueKind::kPalette},
    {0x00282110, "lossy_image_compression"},
}};

// A value that would be repeated for each frame may be this long at most, so that a small file cannot fill the memory.
constexpr size_t kLongestFrameValue = 256;
constexpr uint64_t kLargestProfile = 64 << 20;

// Numbers are parted by backslashes, as in DICOM's own text.
std::string TextOf(const Values& values, const Property& property) {
  if (property.kind == ValueKind::kText || property.kind == ValueKind::kFrameText) return values.Text(property.tag);
  const Bytes bytes = values.BytesOf(property.tag);
  size_t size = 2;
  if (const Bytes descriptor = values.BytesOf(property.tag - 0x100);
      property.kind == ValueKind::kPalette && descriptor.size() == 6) {
    const uint64_t entries = LittleEndian(descriptor.first(2));
    if (bytes.size() < 2 * (entries == 0 ? 65536 : entries)) size = 1;
  }
  std::string text;
  for (size_t at = 0; at + size <= bytes.size(); at += size) {
    absl::StrAppend(&text, at == 0 ? "" : "\\", LittleEndian(bytes.subspan(at, size)));
  }
  return text;
}

// The frames from `first` up to `end` have this value.
struct ValueRun {
  uint64_t first;
  uint64_t end;
  std::string text;
};

std::vector<ValueRun> RunsOf(const Files& files, const Property& property) {
  std::vector<ValueRun> runs;
  const auto extend = [&](uint64_t end, const std::string& text) {
    const uint64_t first = runs.empty() ? 0 : runs.back().end;
    if (end == first) return;
    if (runs.empty() || runs.back().text != text) runs.push_back({first, end, text});
    runs.back().end = end;
  };
  uint64_t first = 0;
  for (const auto& file : files) {
    std::string common = TextOf(file->dataset.values, property);
    if (property.kind == ValueKind::kFrameText && common.size() > kLongestFrameValue) common.clear();
    for (const auto& [frame, values] : file->dataset.frame_values) {
      if (frame >= file->frames() || values.BytesOf(property.tag).empty()) continue;
      extend(first + frame, common);
      extend(first + frame + 1, TextOf(values, property));
    }
    first += file->frames();
    extend(first, common);
  }
  return runs;
}

}  // namespace

bool IsReported(Tag tag) { return std::ranges::count(kProperties, tag, &Property::tag) != 0; }

bool IsReportedForFrames(Tag tag) {
  const auto* found = std::ranges::find(kProperties, tag, &Property::tag);
  return found != kProperties.end() && found->kind == ValueKind::kFrameText;
}

Status Report(const Files& files, ContainerInfo& info) {
  info.format = ContainerFormat::kDicom;
  for (const Property& property : kProperties) {
    const std::vector<ValueRun> runs = RunsOf(files, property);
    for (const ValueRun& run : runs) {
      if (run.text.empty()) continue;
      if (runs.size() == 1) {
        info.properties[absl::StrCat("dicom.", property.name)] = run.text;
      } else if (run.text.size() <= kLongestFrameValue || run.end - run.first == 1) {
        for (uint64_t frame = run.first; frame < run.end; ++frame) {
          info.properties[absl::StrCat("dicom.frame.", frame, ".", property.name)] = run.text;
        }
      }
    }
    if (property.tag != kPixelSpacing || runs.size() != 1) continue;
    // It is in millimetres, and the spacing of the rows comes first.
    const std::vector<double> spacing = DecimalsIn(runs[0].text);
    if (spacing.size() == 2 && spacing[0] > 0 && spacing[1] > 0) {
      info.microns_per_pixel = PixelDensity{.x = 1000 * spacing[1], .y = 1000 * spacing[0]};
    }
  }
  const FileExtent profile = files[0]->dataset.icc_profile;
  if (profile.size > kLargestProfile) Warn(info.warnings, "the ICC profile is too large, and is ignored");
  if (profile.size == 0 || profile.size > kLargestProfile) return {};
  info.icc_profile.resize(profile.size);
  return ReadRange(*files[0]->reader, profile.offset, info.icc_profile);
}

}  // namespace j2k::formats::dicom
