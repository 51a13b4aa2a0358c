#include "src/formats/dicom.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "src/formats/dicom_index.h"
#include "src/formats/readers.h"

namespace j2k::formats {
namespace dicom {
namespace {

namespace fs = std::filesystem;

// The first read of a file takes so many bytes, which hold the whole data set of most.
constexpr size_t kFirstRead = 8 << 10;

using IndexResult = Result<std::unique_ptr<DicomIndex>>;

// Gives null for a file that is not DICOM.
Result<std::shared_ptr<File>> ReadHead(std::shared_ptr<RangeReader> reader, const ContainerLimits& limits,
                                       const std::string* series = nullptr) {
  const auto file = std::make_shared<File>();
  file->reader = std::move(reader);
  FileWindow window(*file->reader, kFirstRead);
  J2K_ASSIGN(const Bytes start, window.UpTo(0, kFirstElement));
  if (!IsDicom(start)) return std::shared_ptr<File>();
  J2K_ASSIGN(file->dataset, ReadDataset(window, limits, series));
  return file;
}

Result<std::shared_ptr<File>> ReadHeadAt(const fs::path& path, const ContainerLimits& limits,
                                         const std::string* series = nullptr) {
  J2K_ASSIGN(std::shared_ptr<RangeReader> reader, j2k::OpenFileReader(path.string()));
  Result<std::shared_ptr<File>> file = ReadHead(std::move(reader), limits, series);
  if (!file.ok()) return At(file.status(), path.filename().string());
  if (*file) (*file)->name = path.filename().string();
  return file;
}

Result<std::shared_ptr<File>> ReadNamedFile(std::shared_ptr<RangeReader> reader, const ContainerLimits& limits) {
  J2K_ASSIGN(std::shared_ptr<File> file, ReadHead(std::move(reader), limits));
  if (!file) return Malformed("not a DICOM file");
  J2K_TRY(FindFrames(*file, limits));
  return file;
}

// The regular files, by name.
Result<std::vector<fs::path>> FilesIn(const fs::path& folder, const ContainerLimits& limits) {
  std::vector<fs::path> paths;
  std::error_code error;
  uint64_t entries = 0;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    J2K_TRY(CheckLimit(++entries, limits.max_files, "files in its folder", "max_files"));
    if (std::error_code ignored; entry->is_regular_file(ignored)) paths.push_back(entry->path());
  }
  if (error) return Failure(StatusCode::kIoError, "cannot read ", folder.string(), ": ", error.message());
  std::ranges::sort(paths);
  return paths;
}

// A label, an overview or a thumbnail is no level.
bool IsLevel(const File& file) {
  const std::vector<std::string> type = absl::StrSplit(file.dataset.values.Text(kImageType), '\\');
  return file.dataset.is_tiled() && type.size() >= 3 && absl::StripAsciiWhitespace(type[2]) == "VOLUME";
}

bool DifferInPyramid(const File& one, const File& other) {
  const std::string first = one.dataset.values.Text(kPyramidUid);
  const std::string second = other.dataset.values.Text(kPyramidUid);
  return !first.empty() && !second.empty() && first != second;
}

// A transcoded level keeps its UID, and may lie beside its source. The first of such copies stays.
void DropCopies(Files& levels) {
  std::set<std::tuple<std::string, std::optional<uint32_t>, std::optional<uint32_t>>> seen;
  Files kept;
  for (const auto& file : levels) {
    const Values& values = file->dataset.values;
    const std::string uid = values.Text(kInstanceUid);
    if (uid.empty() || seen.emplace(uid, values.Binary(kMatrixColumns), values.Binary(kConcatenationNumber)).second) {
      kept.push_back(file);
    }
  }
  levels = std::move(kept);
}

// The named level comes first. What is wrong with another file costs only that level, and a warning.
Result<Files> LevelsBeside(const fs::path& path, const std::shared_ptr<File>& named, const ContainerLimits& limits,
                           Warnings& warnings) {
  const std::string series = named->dataset.values.Text(kSeriesUid);
  const auto leave_out = [&](const Status& status) {
    if (warnings.empty())
      warnings.push_back("a file that may be a level of the slide is left out: " + status.message());
  };
  J2K_ASSIGN(const auto paths, FilesIn(path.has_parent_path() ? path.parent_path() : ".", limits));
  Files found = {named};
  for (const fs::path& other : paths) {
    if (other.filename() == path.filename()) continue;
    const Result<std::shared_ptr<File>> file = ReadHeadAt(other, limits, &series);
    if (!file.ok()) leave_out(file.status());
    if (!file.ok() || !*file || (*file)->dataset.values.Text(kSeriesUid) != series) continue;
    if (IsLevel(**file) && !DifferInPyramid(**file, *named)) found.push_back(*file);
  }
  DropCopies(found);
  Files levels;
  for (const auto& file : found) {
    const Status status = file == named ? Status() : InFile(FindFrames(*file, limits), *file);
    status.ok() ? levels.push_back(file) : leave_out(status);
  }
  return levels;
}

IndexResult IndexAlone(const std::shared_ptr<File>& file, const ContainerLimits& limits) {
  return file->dataset.is_tiled() ? IndexSlide({file}, limits) : IndexSequence({file}, limits);
}

IndexResult IndexWithLevels(const fs::path& path, const std::shared_ptr<File>& named, const ContainerLimits& limits) {
  Warnings warnings;
  named->name = path.filename().string();
  const Result<Files> levels = LevelsBeside(path, named, limits, warnings);
  IndexResult index = levels.ok() ? IndexSlide(*levels, limits) : levels.status();
  if (!index.ok()) {
    const bool is_limit = index.status().code() == StatusCode::kLimitExceeded && levels.ok();
    IndexResult alone = IndexAlone(named, limits);
    if (!alone.ok() || is_limit) return index;
    warnings.push_back("the slide's other levels are left out: " + index.status().message());
    index = std::move(alone);
  }
  for (const std::string& warning : warnings) Warn((*index)->info.warnings, warning);
  return index;
}

// The files that hold pictures, which must be of one series.
Result<Files> SeriesIn(const fs::path& folder, const ContainerLimits& limits) {
  J2K_ASSIGN(const auto paths, FilesIn(folder, limits));
  Files files;
  for (const fs::path& path : paths) {
    J2K_ASSIGN(const std::shared_ptr<File> file, ReadHeadAt(path, limits));
    if (!file || (!file->dataset.pixel_data && !file->dataset.values.Binary(kRows))) continue;
    files.push_back(file);
    const std::string first = files[0]->dataset.values.Text(kSeriesUid);
    if (const std::string own = file->dataset.values.Text(kSeriesUid); own != first) {
      return Unsupported("the folder holds several DICOM series: ", files[0]->name, " is of ", Printable(first),
                         ", and ", file->name, " of ", Printable(own), "; give each a folder of its own");
    }
  }
  if (files.empty()) return Unsupported("the folder holds no DICOM picture");
  return files;
}

IndexResult IndexFolder(const fs::path& folder, const ContainerLimits& limits) {
  J2K_ASSIGN(Files files, SeriesIn(folder, limits));
  const bool has_levels = std::ranges::any_of(files, [](const auto& file) { return IsLevel(*file); });
  if (has_levels) {
    std::erase_if(files, [](const auto& file) { return !IsLevel(*file); });
    DropCopies(files);
  }
  uint64_t frames = 0;
  for (const auto& file : files) {
    if (DifferInPyramid(*files[0], *file)) {
      return Unsupported("the folder holds several DICOM pyramids: ", files[0]->name, " and ", file->name,
                         " belong to different ones; open one of these files");
    }
    if (!has_levels && files.size() > 1 && file->dataset.is_tiled()) {
      return Unsupported("the folder holds a DICOM slide with no level of the type VOLUME; open one of its files");
    }
    J2K_TRY(InFile(FindFrames(*file, limits), *file));
    J2K_TRY(CheckLimit(frames += file->frames(), limits.max_cells, "tiles or frames", "max_cells"));
  }
  return files[0]->dataset.is_tiled() ? IndexSlide(files, limits) : IndexSequence(std::move(files), limits);
}

Result<std::unique_ptr<Index>> WithNamed(IndexResult index, std::shared_ptr<File> named) {
  if (!index.ok()) return index.status();
  (*index)->named = std::move(named);
  return std::unique_ptr<Index>(*std::move(index));
}

}  // namespace
}  // namespace dicom

bool IsDicom(std::span<const uint8_t> first_bytes) {
  return first_bytes.size() >= dicom::kFirstElement &&
         std::ranges::equal(first_bytes.subspan(dicom::kPreamble, 4), std::string_view("DICM"));
}

bool DicomHoldsNoJpeg2000(std::shared_ptr<RangeReader> reader) {
  const Result<std::shared_ptr<dicom::File>> file = dicom::ReadHead(std::move(reader), {});
  if (!file.ok() || *file == nullptr) return false;
  const dicom::Dataset& dataset = (*file)->dataset;
  const std::string syntax = dataset.values.Text(dicom::kTransferSyntax);
  if (syntax.empty() || syntax == dicom::kPart2Lossless || syntax == dicom::kPart2Any) return false;
  return !dicom::CheckSyntax(dataset).ok() || !dataset.pixel_data;
}

Result<std::unique_ptr<Index>> IndexDicom(std::shared_ptr<RangeReader> reader, const ContainerLimits& limits) {
  J2K_ASSIGN(const auto file, dicom::ReadNamedFile(std::move(reader), limits));
  return dicom::WithNamed(dicom::IndexAlone(file, limits), file);
}

Result<std::unique_ptr<Index>> IndexDicomPath(const std::string& path, const ContainerLimits& limits) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    return dicom::WithNamed(dicom::IndexFolder(path, limits), nullptr);
  }
  J2K_ASSIGN(std::shared_ptr<RangeReader> reader, j2k::OpenFileReader(path));
  J2K_ASSIGN(const auto file, dicom::ReadNamedFile(std::move(reader), limits));
  const bool may_have_levels = dicom::IsLevel(*file) && !file->dataset.values.Text(dicom::kSeriesUid).empty();
  return dicom::WithNamed(
      may_have_levels ? dicom::IndexWithLevels(path, file, limits) : dicom::IndexAlone(file, limits), file);
}

}  // namespace j2k::formats
