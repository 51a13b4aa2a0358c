// The frames of one DICOM file, or the slices of a series in their order.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <tuple>

#include "src/formats/dicom_index.h"
#include "src/formats/dicom_properties.h"

namespace j2k::formats::dicom {
namespace {

// Writers round positions and direction cosines to a few decimals.
constexpr double kSamePosition = 1e-4;  // In millimetres.
constexpr double kSameCosine = 1e-3;
constexpr double kEvenSpacing = 0.05;  // As a share of the mean spacing.

class SequenceIndex final : public DicomIndex {
 public:
  explicit SequenceIndex(Files files) : files_(std::move(files)) {
    for (const auto& file : files_) first_frames_.push_back(first_frames_.back() + file->frames());
  }

  [[nodiscard]] Result<IndexedPicture> PictureOf(uint32_t /*level*/, uint64_t frame) const override {
    const size_t number = std::ranges::upper_bound(first_frames_, frame) - first_frames_.begin() - 1;
    const File& file = *files_[number];
    Result<Mosaic> mosaic = MosaicOfFrame(file, frame - first_frames_[number], limits.codestream);
    if (!mosaic.ok()) return InFile(mosaic.status(), file);
    mosaic->icc_profile = info.icc_profile;
    return IndexedPicture{file.reader, *std::move(mosaic)};
  }

 private:
  Files files_;
  std::vector<uint64_t> first_frames_ = {0};
};

Status NotOneVolume(const File& one, const File& other, const std::string& reason) {
  return Unsupported("the DICOM series is not one volume: ", one.name, " and ", other.name, " ", reason);
}

Status CheckAlike(const Files& files) {
  const DicomAttributes& first = files[0]->attributes;
  const auto kind = [](const DicomAttributes& a) {
    return std::tie(a.samples_per_pixel, a.bits_allocated, a.pixel_representation);
  };
  for (const auto& file : files) {
    const DicomAttributes& own = file->attributes;
    if (own.columns != first.columns || own.rows != first.rows) {
      return NotOneVolume(
          *files[0], *file,
          absl::StrCat("have different sizes, ", first.columns, "x", first.rows, " and ", own.columns, "x", own.rows));
    }
    if (kind(own) != kind(first)) {
      return NotOneVolume(*files[0], *file, "differ in Samples per Pixel, Bits Allocated or Pixel Representation");
    }
  }
  return {};
}

// Each file's position along the normal of the slices; or nothing, if no file has both position and orientation.
Result<std::vector<double>> PositionsOf(const Files& files) {
  const auto has_position = [](const auto& file) {
    const Values& values = file->dataset.values;
    return values.Decimals(kImagePosition).size() == 3 && values.Decimals(kImageOrientation).size() == 6;
  };
  const auto with = std::ranges::find_if(files, has_position);
  if (with == files.end()) return std::vector<double>();
  const std::vector<double> o = (*with)->dataset.values.Decimals(kImageOrientation);
  const std::array normal = {o[1] * o[5] - o[2] * o[4], o[2] * o[3] - o[0] * o[5], o[0] * o[4] - o[1] * o[3]};
  std::vector<double> positions;
  for (const auto& file : files) {
    if (!has_position(file))
      return NotOneVolume(**with, *file, "have an ambiguous order, since only one has a position");
    if (!std::ranges::equal(file->dataset.values.Decimals(kImageOrientation), o,
                            [](double a, double b) { return std::abs(a - b) <= kSameCosine; })) {
      return NotOneVolume(**with, *file, "have different orientations");
    }
    const std::vector<double> corner = file->dataset.values.Decimals(kImagePosition);
    positions.push_back(std::inner_product(normal.begin(), normal.end(), corner.begin(), 0.0));
    if (!std::isfinite(positions.back())) return InFile(Malformed("the slice's position is out of range"), *file);
  }
  return positions;
}

// Sorts the files and their keys together.
Status SortSlices(Files& files, std::vector<double>& keys, const char* key_name) {
  std::vector<std::pair<double, std::shared_ptr<File>>> slices;
  slices.reserve(files.size());
  for (size_t i = 0; i < files.size(); ++i) slices.emplace_back(keys[i], files[i]);
  std::ranges::sort(slices, {}, [](const auto& slice) { return std::tie(slice.first, slice.second->name); });
  for (size_t i = 0; i < files.size(); ++i) {
    std::tie(keys[i], files[i]) = slices[i];
    if (i > 0 && keys[i] - keys[i - 1] < kSamePosition) {
      return NotOneVolume(*files[i - 1], *files[i],
                          absl::StrCat("have the same ", key_name, ", so their order is ambiguous"));
    }
  }
  return {};
}

void ReportSpacing(const std::vector<double>& positions, ContainerInfo& info) {
  const double mean = (positions.back() - positions.front()) / static_cast<double>(positions.size() - 1);
  const auto is_uneven = [&](double a, double b) { return std::abs(b - a - mean) > kEvenSpacing * mean; };
  if (std::ranges::adjacent_find(positions, is_uneven) == positions.end()) {
    info.properties["dicom.slice_spacing"] = absl::StrCat(mean);
  } else {
    Warn(info.warnings, "the slices are not evenly spaced, so some may be missing");
  }
}

Status OrderSlices(Files& files, ContainerInfo& info) {
  for (const auto& file : files) {
    if (file->frames() == 1) continue;
    return NotOneVolume(*file, *files[file == files[0] ? 1 : 0],
                        "have an ambiguous order, since the first has several frames");
  }
  J2K_ASSIGN(std::vector<double> keys, PositionsOf(files));
  if (!keys.empty()) {
    J2K_TRY(SortSlices(files, keys, "position"));
    ReportSpacing(keys, info);
    return {};
  }
  for (const auto& file : files) {
    const std::vector<double> number = file->dataset.values.Decimals(kInstanceNumber);
    if (number.size() != 1) {
      return Unsupported("the order of the DICOM series is ambiguous: ", file->name,
                         " has neither a position nor an Instance Number");
    }
    keys.push_back(number[0]);
  }
  Warn(info.warnings, "the slices have no positions, and are in the order of their Instance Numbers");
  return SortSlices(files, keys, "Instance Number and no position");
}

}  // namespace

Result<std::unique_ptr<DicomIndex>> IndexSequence(Files files, const ContainerLimits& limits) {
  J2K_TRY(CheckAlike(files));
  ContainerInfo info;
  if (files.size() > 1) {
    const std::string concatenation = files[0]->dataset.values.Text(kConcatenationUid);
    const auto is_part = [&](const auto& file) {
      return file->dataset.values.Text(kConcatenationUid) == concatenation;
    };
    J2K_TRY(!concatenation.empty() && std::ranges::all_of(files, is_part) ? OrderConcatenation(files)
                                                                          : OrderSlices(files, info));
  }
  info.frames = 0;
  for (const auto& file : files) {
    if (!file->name.empty()) info.properties[absl::StrCat("dicom.frame.", info.frames, ".file")] = file->name;
    for (const std::string& warning : file->warnings) Warn(info.warnings, warning);
    info.frames += file->frames();
  }
  J2K_TRY(CheckLimit(info.frames, limits.max_frames, "frames", "max_frames"));
  J2K_TRY(Report(files, info));
  const DicomAttributes& first = files[0]->attributes;
  info.levels = {
      {.width = first.columns, .height = first.rows, .tile_width = first.columns, .tile_height = first.rows}};
  // Only the warning is wanted. A frame that is damaged fails when it is read.
  if (first.samples_per_pixel >= 3) std::ignore = MosaicOfFrame(*files[0], 0, limits.codestream, &info.warnings);
  std::unique_ptr<DicomIndex> index = std::make_unique<SequenceIndex>(std::move(files));
  index->info = std::move(info);
  index->limits = limits;
  return index;
}

}  // namespace j2k::formats::dicom
