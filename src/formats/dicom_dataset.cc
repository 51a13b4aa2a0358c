#include "src/formats/dicom_dataset.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "src/base/errors.h"
#include "src/formats/dicom_properties.h"

namespace j2k::formats::dicom {
namespace {

constexpr Tag kIccProfile = 0x00282000;
constexpr Tag kTileDepth = 0x0040074A;
constexpr Tag kOpticalPaths = 0x00480105;
constexpr Tag kOpticalPathId = 0x00480106;
constexpr Tag kTileColumn = 0x0048021E;
constexpr Tag kTileRow = 0x0048021F;
constexpr Tag kSharedGroups = 0x52009229;
constexpr Tag kPerFrameGroups = 0x52009230;

// The functional groups for position, orientation, pixel measures, window, rescale, optical path and place on a slide.
constexpr std::array<Tag, 7> kUsefulGroups = {0x00209113, 0x00209116, 0x00289110, 0x00289132,
                                              0x00289145, 0x00480207, 0x0048021A};

// Those that are reported are kept too.
constexpr std::array kIndexedTags = {kInstanceUid,
                                     kPyramidUid,
                                     kInstanceNumber,
                                     kConcatenationUid,
                                     kConcatenationNumber,
                                     kConcatenationTotal,
                                     kConcatenationFrameOffset,
                                     kDimensionOrganization,
                                     kSamplesPerPixel,
                                     kNumberOfFrames,
                                     kRows,
                                     kColumns,
                                     kMatrixColumns,
                                     kMatrixRows,
                                     kOpticalPathCount,
                                     kFocalPlaneCount};

// A palette of 65536 words is the longest of the values that are kept.
constexpr uint32_t kLongestValue = 1 << 17;

// The entry for a transfer syntax that begins with `uid`. The first that matches holds.
struct OtherSyntax {
  std::string_view uid;
  const char* name;
};

constexpr std::string_view kDeflated = "1.2.840.10008.1.2.1.99";
constexpr std::string_view kBigEndian = "1.2.840.10008.1.2.2";
constexpr std::array<OtherSyntax, 16> kOtherSyntaxes = {{
    {kPart2Lossless, "JPEG 2000 Part 2 multi-component"},
    {kPart2Any, "JPEG 2000 Part 2 multi-component"},
    {"1.2.840.10008.1.2.4.9", "JPIP referenced"},
    {"1.2.840.10008.1.2.4.20", "JPIP referenced"},
    {"1.2.840.10008.1.2.4.8", "JPEG-LS"},
    {"1.2.840.10008.1.2.4.10", "MPEG or HEVC video"},
    {"1.2.840.10008.1.2.4.11", "JPEG XL"},
    {"1.2.840.10008.1.2.4.50", "JPEG Baseline"},
    {"1.2.840.10008.1.2.4.57", "JPEG Lossless"},
    {"1.2.840.10008.1.2.4.70", "JPEG Lossless"},
    {"1.2.840.10008.1.2.4.5", "JPEG"},
    {"1.2.840.10008.1.2.4.6", "JPEG"},
    {"1.2.840.10008.1.2.5", "RLE Lossless"},
    {kDeflated, "Deflated Explicit VR Little Endian"},
    {"1.2.840.10008.1.2.1", "uncompressed, Explicit VR Little Endian"},
    {kBigEndian, "uncompressed, Explicit VR Big Endian"},
}};

std::string Unpadded(Bytes bytes) {
  const auto is_padding = [](uint8_t byte) { return byte == ' ' || byte == 0; };
  while (!bytes.empty() && is_padding(bytes.back())) bytes = bytes.first(bytes.size() - 1);
  while (!bytes.empty() && is_padding(bytes.front())) bytes = bytes.subspan(1);
  return {bytes.begin(), bytes.end()};
}

class DatasetReader {
 public:
  DatasetReader(FileWindow& window, const ContainerLimits& limits) : window_(window), limits_(limits) {}

  Result<Dataset> Read(const std::string* series) && {
    J2K_ASSIGN(const uint64_t start, ReadMetaGroup());
    const std::string syntax = dataset_.values.Text(kTransferSyntax);
    if (syntax.empty() || syntax == kDeflated || syntax == kBigEndian) return CheckSyntax(dataset_);
    Walker walker(window_, start, syntax != kImplicitVr, limits_.max_nesting);
    while (!dataset_.pixel_data) {
      J2K_ASSIGN(const std::optional<Element> element, walker.Next());
      if (!element) break;
      const bool is_top = walker.around().empty();
      if (is_top && series != nullptr && element->tag > kSeriesUid) {
        if (dataset_.values.Text(kSeriesUid) != *series) break;
        series = nullptr;
      }
      J2K_TRY(is_top ? TakeTop(*element, walker) : TakeNested(*element, walker));
    }
    return std::move(dataset_);
  }

 private:
  // Gives the offset of what follows the group.
  Result<uint64_t> ReadMetaGroup() {
    Walker walker(window_, kFirstElement, /*is_explicit=*/true, limits_.max_nesting);
    for (uint64_t offset = kFirstElement;;) {
      J2K_ASSIGN(const Bytes group, window_.At(offset, 2));
      if (LittleEndian(group) != 2) return offset;
      J2K_ASSIGN(const std::optional<Element> element, walker.Next());
      if (!element || !element->has_length()) return Malformed("the DICOM file's meta group holds a sequence");
      if (element->tag == kTransferSyntax) J2K_TRY(Keep(*element, dataset_.values));
      offset = element->end();
    }
  }

  Result<Bytes> ValueOf(const Element& element) {
    return element.length <= kLongestValue ? window_.At(element.value, element.length) : Bytes();
  }

  Status Keep(const Element& element, Values& values) {
    J2K_ASSIGN(const Bytes bytes, ValueOf(element));
    values.Set(element.tag, bytes);
    return {};
  }

  Status TakeTop(const Element& element, Walker& walker) {
    const Tag tag = element.tag;
    if (tag == kPixelData) {
      dataset_.pixel_data = element;
    } else if (tag == kPerFrameGroups) {
      is_tiled_ = dataset_.is_tiled();
      reads_frames_ = !is_tiled_ || !dataset_.is_tiled_full();
      if (reads_frames_) walker.Enter();
    } else if (tag == kSharedGroups || tag == kOpticalPaths) {
      walker.Enter();
    } else if (tag == kExtendedOffsets && element.has_length()) {
      dataset_.extended_offsets = {element.value, element.length};
    } else if (tag == kIccProfile) {
      TakeProfile(element);
    } else if (tag != kTransferSyntax && (IsReported(tag) || std::ranges::count(kIndexedTags, tag) != 0)) {
      return Keep(element, dataset_.values);
    }
    return {};
  }

  // Sequences and items alternate around an element, so one that is in an item of a top-level sequence has two.
  Status TakeNested(const Element& element, Walker& walker) {
    const std::span<const Element> around = walker.around();
    const Tag top = around[0].tag;
    if (top == kOpticalPaths && around.size() == 2) {
      if (element.tag == kIccProfile) TakeProfile(element);
      return element.tag == kOpticalPathId ? NumberOfPath(element).status() : Status();
    }
    const bool is_per_frame = top == kPerFrameGroups && reads_frames_;
    if (!is_per_frame && top != kSharedGroups) return {};
    if (around.size() == 1 && is_per_frame) {
      return is_tiled_ ? CheckLimit(++frames_, limits_.max_cells, "tiles", "max_cells")
                       : CheckLimit(++frames_, limits_.max_frames, "frames", "max_frames");
    }
    if (around.size() == 2 && std::ranges::count(kUsefulGroups, element.tag) != 0) walker.Enter();
    if (around.size() != 4 || std::ranges::count(kUsefulGroups, around[2].tag) == 0) return {};
    if (is_per_frame && is_tiled_) {
      dataset_.places.resize(frames_, dataset_.shared_place);
      J2K_TRY(TakePlace(element, dataset_.places.back()));
    } else if (!is_per_frame) {
      J2K_TRY(TakePlace(element, dataset_.shared_place));
    }
    if (!IsReportedForFrames(element.tag)) return {};
    // All tiles of a level have one spacing, which some writers repeat for each.
    if (!is_per_frame || (is_tiled_ && frames_ == 1)) return Keep(element, dataset_.values);
    return is_tiled_ ? Status() : Keep(element, dataset_.frame_values[frames_ - 1]);
  }

  void TakeProfile(const Element& element) {
    if (dataset_.icc_profile.size == 0 && element.has_length()) dataset_.icc_profile = {element.value, element.length};
  }

  Status TakePlace(const Element& element, TilePlace& place) {
    if (element.tag == kOpticalPathId) {
      J2K_ASSIGN(place.optical_path, NumberOfPath(element));
    } else if (element.tag == kTileDepth) {
      J2K_ASSIGN(const Bytes bytes, ValueOf(element));
      const std::vector<double> depth = DecimalsIn(Unpadded(bytes));
      if (!depth.empty()) place.depth = depth[0];
    } else if ((element.tag == kTileColumn || element.tag == kTileRow) && element.length == 4) {
      J2K_ASSIGN(const Bytes bytes, ValueOf(element));
      (element.tag == kTileColumn ? place.column : place.row) = static_cast<int32_t>(LittleEndian(bytes));
    }
    return {};
  }

  Result<uint32_t> NumberOfPath(const Element& element) {
    J2K_ASSIGN(const Bytes bytes, ValueOf(element));
    const auto [entry, is_new] = path_numbers_.emplace(Unpadded(bytes), path_numbers_.size());
    if (is_new) dataset_.optical_paths.push_back(entry->first);
    J2K_TRY(CheckLimit(path_numbers_.size(), limits_.max_frames, "optical paths", "max_frames"));
    return entry->second;
  }

  FileWindow& window_;
  const ContainerLimits& limits_;
  Dataset dataset_;
  bool is_tiled_ = false;
  bool reads_frames_ = false;
  uint64_t frames_ = 0;  // The items of the per-frame functional groups so far.
  std::map<std::string, uint32_t> path_numbers_;
};

}  // namespace

std::vector<double> DecimalsIn(const std::string& text) {
  std::vector<double> numbers;
  for (const absl::string_view word : absl::StrSplit(text, '\\')) {
    if (!absl::SimpleAtod(word, &numbers.emplace_back()) || !std::isfinite(numbers.back())) return {};
  }
  return numbers;
}

Bytes Values::BytesOf(Tag tag) const {
  const auto found = bytes_.find(tag);
  return found == bytes_.end() ? Bytes() : Bytes(found->second);
}

std::string Values::Text(Tag tag) const { return Unpadded(BytesOf(tag)); }

std::optional<uint32_t> Values::Binary(Tag tag) const {
  const Bytes bytes = BytesOf(tag);
  if (bytes.size() != 2 && bytes.size() != 4) return std::nullopt;
  return static_cast<uint32_t>(LittleEndian(bytes));
}

std::vector<double> Values::Decimals(Tag tag) const { return DecimalsIn(Text(tag)); }

Result<Dataset> ReadDataset(FileWindow& window, const ContainerLimits& limits, const std::string* series) {
  return DatasetReader(window, limits).Read(series);
}

Status CheckSyntax(const Dataset& dataset) {
  const std::string syntax = dataset.values.Text(kTransferSyntax);
  if (syntax.empty()) return Malformed("the DICOM file names no transfer syntax");
  for (const std::string_view known : {kClassicLossless, kClassicAny, kHtLossless, kHtLosslessRpcl, kHtAny}) {
    if (syntax == known) return {};
  }
  const auto* other = std::ranges::find_if(kOtherSyntaxes, [&](const auto& s) { return syntax.starts_with(s.uid); });
  const char* name = other != kOtherSyntaxes.end() ? other->name : "unknown";
  if (syntax == kImplicitVr) name = "uncompressed, Implicit VR Little Endian";
  return Unsupported("the DICOM transfer syntax is ", Printable(syntax), " (", name,
                     "); only JPEG 2000 Part 1 and HTJ2K are read");
}

Result<DicomAttributes> AttributesOf(const Dataset& dataset) {
  DicomAttributes attributes = {.photometric_interpretation = Printable(dataset.values.Text(kPhotometric))};
  const auto take = [&](Tag tag, const char* name, uint32_t least, uint32_t& field) {
    const std::optional<uint32_t> value = dataset.values.Binary(tag);
    if (!value || *value < least || *value > UINT16_MAX) return Malformed("the DICOM file has no valid ", name);
    field = *value;
    return Status();
  };
  J2K_TRY(take(kRows, "Rows", 1, attributes.rows));
  J2K_TRY(take(kColumns, "Columns", 1, attributes.columns));
  J2K_TRY(take(kSamplesPerPixel, "Samples per Pixel", 1, attributes.samples_per_pixel));
  J2K_TRY(take(kBitsAllocated, "Bits Allocated", 1, attributes.bits_allocated));
  J2K_TRY(take(kPixelRepresentation, "Pixel Representation", 0, attributes.pixel_representation));
  if (attributes.photometric_interpretation.empty()) {
    return Malformed("the DICOM file has no Photometric Interpretation");
  }
  return attributes;
}

std::string Printable(std::string_view text) { return absl::CHexEscape(std::string(text.substr(0, 255))); }

}  // namespace j2k::formats::dicom
