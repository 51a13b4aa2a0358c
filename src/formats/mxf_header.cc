#include "src/formats/mxf_header.h"

#include <optional>

#include "src/base/errors.h"

namespace j2k::formats::mxf {
namespace {

// The sets, by the 15th byte of their keys.
constexpr uint8_t kCdciDescriptor = 0x28;
constexpr uint8_t kRgbaDescriptor = 0x29;
constexpr uint8_t kTimelineTrack = 0x3B;
constexpr uint8_t kMpegDescriptor = 0x51;
constexpr uint8_t kStereoDescriptor = 0x63;

constexpr uint16_t kSampleRate = 0x3001;
constexpr uint16_t kContainerLabel = 0x3004;
constexpr uint16_t kCodingLabel = 0x3201;
constexpr uint16_t kFrameLayout = 0x320C;
constexpr uint16_t kTransferLabel = 0x3210;
constexpr uint16_t kPrimariesLabel = 0x3219;
constexpr uint16_t kMatrixLabel = 0x321A;
constexpr uint16_t kComponentDepth = 0x3301;
constexpr uint16_t kBlackLevel = 0x3304;
constexpr uint16_t kWhiteLevel = 0x3305;
constexpr uint16_t kComponentMax = 0x3406;
constexpr uint16_t kComponentMin = 0x3407;
constexpr uint16_t kTrackNumber = 0x4804;
constexpr uint16_t kEditRate = 0x4B01;

constexpr uint8_t kJpeg2000Mapping = 0x0C;
constexpr uint16_t kUnspecifiedCode = 2;
constexpr Cicp kCinemaCodes = {.primaries = 10, .transfer = 17, .matrix = 0, .full_range = true};
// A file that has had so many elements of sound or data before any picture has none.
constexpr uint64_t kMostLeadingElements = 1024;

struct Rate {
  uint64_t numerator = 0;
  uint64_t denominator = 0;
};

Rate RateOf(const LocalSet& set, uint16_t tag) { return {set.Number(tag) >> 32, set.Number(tag) & UINT32_MAX}; }

// The H.273 code point for a label of SMPTE RP 224, by its 14th byte.
uint16_t CodePointOf(const LocalSet& set, uint16_t tag) {
  static constexpr std::array<uint8_t, 14> kTransfers = {2, 4, 1, 7, 1, 12, 8, 17, 11, 14, 16, 18, 2, 13};
  static constexpr std::array<uint8_t, 8> kPrimaries = {2, 6, 5, 1, 9, 10, 12, 2};
  static constexpr std::array<uint8_t, 7> kMatrices = {2, 6, 1, 7, 8, 0, 9};
  const Bytes codes = tag == kTransferLabel    ? Bytes(kTransfers)
                      : tag == kPrimariesLabel ? Bytes(kPrimaries)
                                               : kMatrices;
  const uint8_t label = set.LabelByte(tag, 13);
  return label < codes.size() ? codes[label] : kUnspecifiedCode;
}

const char* NameOfMapping(uint8_t mapping) {
  switch (mapping) {
    case 0x01:
    case 0x04:
      return "MPEG";
    case 0x02:
      return "DV";
    case 0x05:
      return "uncompressed";
    case 0x0F:
    case 0x10:
      return "H.264";
    case 0x11:
      return "VC-3 (DNxHD)";
    case 0x1C:
      return "ProRes";
    case 0x21:
      return "JPEG XS";
    default:
      return "in another coding";
  }
}

class HeaderReader {
 public:
  Status Take(FileWindow& window, const Klv& klv) {
    const uint8_t kind = klv.key[14];
    if (kind == kStereoDescriptor) header_.info.pairing = FramePairing::kStereo;
    const bool describes_pictures = kind == kCdciDescriptor || kind == kRgbaDescriptor || kind == kMpegDescriptor;
    if (!describes_pictures && kind != kTimelineTrack) return {};
    J2K_ASSIGN(const LocalSet set, LocalSet::Read(window, klv));
    if (describes_pictures && mapping_ != kJpeg2000Mapping) {
      mapping_ = set.LabelByte(kContainerLabel, 13);
      TakeDescriptor(set, kind == kRgbaDescriptor);
    } else if (!describes_pictures && set.Number(kTrackNumber) >> 24 == 0x15 && edit_rate_.denominator == 0) {
      edit_rate_ = RateOf(set, kEditRate);
    }
    return {};
  }

  [[nodiscard]] Status Refusal() const {
    if (!mapping_ || mapping_ == kJpeg2000Mapping) return Unsupported("the MXF file holds no JPEG 2000 pictures");
    return Unsupported("the MXF file's pictures are ", NameOfMapping(*mapping_), ", not JPEG 2000");
  }

  Header Finish(const Klv& first_picture) && {
    ContainerInfo& info = header_.info;
    info.format = ContainerFormat::kMxf;
    const Rate rate = edit_rate_.denominator != 0 ? edit_rate_ : sample_rate_;
    if (rate.numerator != 0 && rate.denominator != 0) {
      info.frame_rate = static_cast<double>(rate.numerator) / static_cast<double>(rate.denominator);
      info.properties["mxf.edit_rate"] = absl::StrCat(rate.numerator, "/", rate.denominator);
      // An Interop reel says in no other way that it is stereoscopic.
      const bool is_doubled = sample_rate_.denominator != 0 && sample_rate_.numerator * rate.denominator ==
                                                                   2 * rate.numerator * sample_rate_.denominator;
      if (is_doubled && !header_.has_separate_fields) info.pairing = FramePairing::kStereo;
    }
    // ST 422: a field in each value, both in one, and each as an edit unit.
    if (wrapping_ >= 0x03 && wrapping_ <= 0x05) info.pairing = FramePairing::kFields;
    header_.has_both_fields_in_one = wrapping_ == 0x04;
    header_.first_picture = first_picture;
    return std::move(header_);
  }

 private:
  void TakeDescriptor(const LocalSet& set, bool is_rgba) {
    sample_rate_ = RateOf(set, kSampleRate);
    wrapping_ = set.LabelByte(kContainerLabel, 14);
    header_.has_separate_fields = set.Number(kFrameLayout) == 1;
    auto& properties = header_.info.properties;
    properties.clear();
    const auto report = [&](const char* name, uint16_t tag) {
      if (!set.BytesOf(tag).empty()) properties[name] = absl::StrCat(set.Number(tag));
    };
    const uint16_t black = is_rgba ? kComponentMin : kBlackLevel;
    report("mxf.black_level", black);
    report("mxf.white_level", is_rgba ? kComponentMax : kWhiteLevel);
    report("mxf.component_depth", kComponentDepth);
    const uint8_t profile = set.LabelByte(kCodingLabel, 15);
    const bool is_cinema = is_rgba && set.LabelByte(kCodingLabel, 14) == 0x01 && (profile == 0x03 || profile == 0x04);
    properties["mxf.color"] = is_cinema ? "xyz" : is_rgba ? "rgb" : "ycbcr";
    const bool states_range = !set.BytesOf(black).empty();
    header_.info.cicp = is_cinema ? kCinemaCodes
                                  : Cicp{.primaries = CodePointOf(set, kPrimariesLabel),
                                         .transfer = CodePointOf(set, kTransferLabel),
                                         .matrix = is_rgba ? uint16_t{0} : CodePointOf(set, kMatrixLabel),
                                         .full_range = states_range ? set.Number(black) == 0 : is_rgba};
  }

  Header header_;
  std::optional<uint8_t> mapping_;  // Of the pictures' essence container.
  uint8_t wrapping_ = 0;
  Rate sample_rate_;
  Rate edit_rate_;
};

}  // namespace

Result<Header> ReadHeader(FileWindow& window) {
  HeaderReader reader;
  uint64_t elements = 0;
  for (uint64_t offset = 0; offset != window.file_size() && elements < kMostLeadingElements;) {
    J2K_ASSIGN(const Klv klv, ReadKlv(window, offset));
    if (klv.kind == KlvKind::kPicture) return std::move(reader).Finish(klv);
    if (klv.end() > window.file_size()) return Truncated("the MXF file ends before its first picture");
    if (klv.kind == KlvKind::kMetadata) J2K_TRY(reader.Take(window, klv));
    if (klv.kind == KlvKind::kEssence) ++elements;
    offset = klv.end();
  }
  return reader.Refusal();
}

}  // namespace j2k::formats::mxf
