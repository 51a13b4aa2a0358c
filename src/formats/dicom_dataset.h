// The few attributes of a DICOM file that an index needs.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "j2k/dicom.hpp"
#include "j2k/formats.hpp"
#include "j2k/mosaic.hpp"
#include "src/formats/dicom_elements.h"

namespace j2k::formats::dicom {

inline constexpr Tag kTransferSyntax = 0x00020010;
inline constexpr Tag kImageType = 0x00080008;
inline constexpr Tag kInstanceUid = 0x00080018;
inline constexpr Tag kPyramidUid = 0x00080019;
inline constexpr Tag kSeriesUid = 0x0020000E;
inline constexpr Tag kInstanceNumber = 0x00200013;
inline constexpr Tag kImagePosition = 0x00200032;
inline constexpr Tag kImageOrientation = 0x00200037;
inline constexpr Tag kConcatenationUid = 0x00209161;
inline constexpr Tag kConcatenationNumber = 0x00209162;
inline constexpr Tag kConcatenationTotal = 0x00209163;
inline constexpr Tag kConcatenationFrameOffset = 0x00209228;
inline constexpr Tag kDimensionOrganization = 0x00209311;
inline constexpr Tag kSamplesPerPixel = 0x00280002;
inline constexpr Tag kPhotometric = 0x00280004;
inline constexpr Tag kNumberOfFrames = 0x00280008;
inline constexpr Tag kRows = 0x00280010;
inline constexpr Tag kColumns = 0x00280011;
inline constexpr Tag kPixelSpacing = 0x00280030;
inline constexpr Tag kBitsAllocated = 0x00280100;
inline constexpr Tag kPixelRepresentation = 0x00280103;
inline constexpr Tag kMatrixColumns = 0x00480006;
inline constexpr Tag kMatrixRows = 0x00480007;
inline constexpr Tag kOpticalPathCount = 0x00480302;
inline constexpr Tag kFocalPlaneCount = 0x00480303;

// Transfer syntaxes. The first five are those that are read.
inline constexpr std::string_view kClassicLossless = "1.2.840.10008.1.2.4.90";
inline constexpr std::string_view kClassicAny = "1.2.840.10008.1.2.4.91";
inline constexpr std::string_view kHtLossless = "1.2.840.10008.1.2.4.201";
inline constexpr std::string_view kHtLosslessRpcl = "1.2.840.10008.1.2.4.202";
inline constexpr std::string_view kHtAny = "1.2.840.10008.1.2.4.203";
inline constexpr std::string_view kPart2Lossless = "1.2.840.10008.1.2.4.92";
inline constexpr std::string_view kPart2Any = "1.2.840.10008.1.2.4.93";
inline constexpr std::string_view kImplicitVr = "1.2.840.10008.1.2";

// The numbers of a text, which backslashes part; or none, if any is not a number.
std::vector<double> DecimalsIn(const std::string& text);

// Attributes by tag, as their bytes. The tag tells how to read one, since the file's VR may be UN.
class Values {
 public:
  void Set(Tag tag, Bytes bytes) { bytes_[tag].assign(bytes.begin(), bytes.end()); }

  [[nodiscard]] Bytes BytesOf(Tag tag) const;
  // These give nothing for an attribute that is absent, or is not of that kind.
  [[nodiscard]] std::string Text(Tag tag) const;  // Without its padding.
  [[nodiscard]] std::optional<uint32_t> Binary(Tag tag) const;
  [[nodiscard]] std::vector<double> Decimals(Tag tag) const;

 private:
  std::map<Tag, std::vector<uint8_t>> bytes_;
};

// Where a tile of a sparse slide lies. Its column and row are pixels, counted from 1.
struct TilePlace {
  std::optional<int32_t> column;
  std::optional<int32_t> row;
  double depth = 0;
  uint32_t optical_path = 0;  // An index into Dataset::optical_paths.
};

struct Dataset {
  Values values;                            // Those of the top level, and of the shared functional groups.
  std::map<uint64_t, Values> frame_values;  // Of the per-frame functional groups, unless the frames are tiles.
  TilePlace shared_place;
  std::vector<TilePlace> places;  // By frame. Those at the end may be missing.
  std::vector<std::string> optical_paths;
  FileExtent icc_profile;
  FileExtent extended_offsets;
  std::optional<Element> pixel_data;

  [[nodiscard]] bool is_tiled() const { return values.Binary(kMatrixColumns) && values.Binary(kMatrixRows); }
  [[nodiscard]] bool is_tiled_full() const { return values.Text(kDimensionOrganization) == "TILED_FULL"; }
};

// Reads up to the Pixel Data. If `series` is given and the file is of another, it stops as soon as it knows.
Result<Dataset> ReadDataset(FileWindow& window, const ContainerLimits& limits, const std::string* series = nullptr);

// Refuses, by name, a transfer syntax that is not one of the five.
Status CheckSyntax(const Dataset& dataset);

Result<DicomAttributes> AttributesOf(const Dataset& dataset);

// Makes text from a file fit for a message.
std::string Printable(std::string_view text);

}  // namespace j2k::formats::dicom
