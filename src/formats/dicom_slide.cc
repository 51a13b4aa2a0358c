// The levels, planes and tiles of a DICOM slide (PS3.3 A.32.8).
#include <algorithm>
#include <map>
#include <tuple>

#include "src/formats/dicom_index.h"
#include "src/formats/dicom_properties.h"
#include "src/formats/dicom_tiles.h"
#include "src/formats/readers.h"

namespace j2k::formats::dicom {
namespace {

// One focal plane of one optical path of one level.
struct SlidePlane {
  std::shared_ptr<File> file;  // The first of its concatenation.
  std::shared_ptr<TileReader> reader;
  uint64_t first_frame = 0;                      // Of a full plane.
  std::map<uint64_t, uint64_t> frame_of_cell{};  // Of a sparse one.
};

struct SlideLevel {
  LevelInfo info;
  std::vector<SlidePlane> planes;
};

LevelInfo SizeOfLevel(const File& file) {
  return {.width = file.dataset.values.Binary(kMatrixColumns).value_or(0),
          .height = file.dataset.values.Binary(kMatrixRows).value_or(0),
          .tile_width = file.attributes.columns,
          .tile_height = file.attributes.rows};
}

uint64_t TilesAcross(const LevelInfo& level) {
  return (uint64_t{level.width} + level.tile_width - 1) / level.tile_width;
}

uint64_t TilesIn(const LevelInfo& level) {
  return TilesAcross(level) * ((uint64_t{level.height} + level.tile_height - 1) / level.tile_height);
}

// One tile speaks for all. A damaged one costs only the regions that touch it, and damage comes in stretches.
Result<Mosaic> MosaicOfSoundTile(const File& file, const Limits& limits) {
  Result<Mosaic> first = MosaicOfFrame(file, 0, limits);
  for (uint64_t frame = 1; IsDamage(first.status()) && frame < file.frames(); frame = 2 * frame + 1) {
    if (Result<Mosaic> later = MosaicOfFrame(file, frame, limits); !IsDamage(later.status())) return later;
  }
  return first;
}

class SlideIndex final : public DicomIndex {
 public:
  explicit SlideIndex(std::vector<SlideLevel> levels) : levels_(std::move(levels)) {}

  [[nodiscard]] Result<IndexedPicture> PictureOf(uint32_t level, uint64_t frame) const override {
    const SlidePlane& plane = levels_[level].planes[frame];
    Result<Mosaic> first = MosaicOfSoundTile(*plane.file, limits.codestream);
    if (!first.ok()) return InFile(first.status(), *plane.file);
    Mosaic mosaic = *std::move(first);
    const LevelInfo size = SizeOfLevel(*plane.file);
    mosaic.width = size.width;
    mosaic.height = size.height;
    mosaic.cell_width = size.tile_width;
    mosaic.cell_height = size.tile_height;
    mosaic.fill = plane.file->attributes.samples_per_pixel >= 3 ? 1 : 0;
    mosaic.icc_profile = info.icc_profile;
    mosaic.first_extents = {0};
    mosaic.extents.clear();
    auto placed = plane.frame_of_cell.begin();
    for (uint64_t cell = 0, cells = TilesIn(size); cell < cells; ++cell) {
      if (plane.frame_of_cell.empty()) {
        mosaic.extents.push_back(plane.reader->ExtentOf(plane.first_frame + cell));
      } else if (placed != plane.frame_of_cell.end() && placed->first == cell) {
        mosaic.extents.push_back(plane.reader->ExtentOf((placed++)->second));
      }
      mosaic.first_extents.push_back(mosaic.extents.size());
    }
    return IndexedPicture{plane.reader, std::move(mosaic)};
  }

 private:
  std::vector<SlideLevel> levels_;
};

Result<std::vector<SlidePlane>> FullPlanes(const SlidePlane& first, uint64_t tiles, const ContainerLimits& limits) {
  const Values& values = first.file->dataset.values;
  const uint64_t frames = first.reader->frames();
  const uint64_t stated =
      uint64_t{values.Binary(kFocalPlaneCount).value_or(1)} * values.Binary(kOpticalPathCount).value_or(1);
  if (frames % tiles != 0)
    return Malformed("the DICOM slide has ", frames, " tiles, which do not fill planes of ", tiles);
  if (frames / tiles < stated) Warn(first.file->warnings, "the DICOM slide has fewer planes than it says");
  J2K_TRY(CheckLimit(frames / tiles, limits.max_frames, "planes", "max_frames"));
  std::vector<SlidePlane> planes(frames / tiles, first);
  for (size_t i = 0; i < planes.size(); ++i) planes[i].first_frame = i * tiles;
  return planes;
}

// Gives nothing for a tile that lies outside the level.
Result<std::optional<uint64_t>> CellAt(const TilePlace& place, const LevelInfo& level) {
  if (!place.column || !place.row)
    return Malformed("a tile of the DICOM slide has no position, and it is not TILED_FULL");
  const int64_t x = int64_t{*place.column} - 1;
  const int64_t y = int64_t{*place.row} - 1;
  if (x % level.tile_width != 0 || y % level.tile_height != 0) {
    return Unsupported("the tiles of the DICOM slide do not lie on a grid: one is at column ", *place.column, ", row ",
                       *place.row);
  }
  if (x < 0 || y < 0 || x >= level.width || y >= level.height) return std::optional<uint64_t>();
  return std::optional<uint64_t>(y / level.tile_height * TilesAcross(level) + x / level.tile_width);
}

// The keys are the optical path, in the order in which the files name them, and the depth.
using SparsePlanes = std::map<std::pair<size_t, double>, SlidePlane>;

// Gives no planes if two tiles have one place.
Result<SparsePlanes> PlaceTiles(const Files& parts, const SlidePlane& first, bool by_depth,
                                const ContainerLimits& limits) {
  const LevelInfo level = SizeOfLevel(*first.file);
  SparsePlanes planes;
  std::map<std::string, size_t> path_numbers;
  uint64_t frame = 0;
  for (const auto& part : parts) {
    const Dataset& dataset = part->dataset;
    std::vector<size_t> paths;
    paths.reserve(dataset.optical_paths.size());
    for (const std::string& path : dataset.optical_paths) {
      paths.push_back(path_numbers.emplace(path, path_numbers.size()).first->second);
    }
    for (uint64_t i = 0; i < part->frames(); ++i, ++frame) {
      const TilePlace& place = i < dataset.places.size() ? dataset.places[i] : dataset.shared_place;
      J2K_ASSIGN(const std::optional<uint64_t> cell, CellAt(place, level));
      if (!cell) continue;
      const std::pair key(paths.empty() ? 0 : paths[place.optical_path], by_depth ? place.depth : 0);
      if (!planes.try_emplace(key, first).first->second.frame_of_cell.emplace(*cell, frame).second)
        return SparsePlanes();
      J2K_TRY(CheckLimit(planes.size(), limits.max_frames, "planes", "max_frames"));
    }
  }
  if (planes.empty()) return Malformed("no tile of the DICOM slide lies within it");
  return planes;
}

Result<std::vector<SlidePlane>> PlanesOf(Files parts, const ContainerLimits& limits) {
  const Dataset& any = parts[0]->dataset;
  if (!any.values.Text(kConcatenationUid).empty()) J2K_TRY(OrderConcatenation(parts));
  const SlidePlane first = {parts[0], std::make_shared<TileReader>(parts)};
  const LevelInfo level = SizeOfLevel(*parts[0]);
  if (level.width == 0 || level.height == 0) return Malformed("the DICOM slide's Total Pixel Matrix is empty");
  for (const auto& part : parts) {
    if (part->attributes.columns != level.tile_width || part->attributes.rows != level.tile_height) {
      return Malformed("the files of a DICOM concatenation have tiles of different sizes");
    }
  }
  if (any.is_tiled_full() || (TilesIn(level) == 1 && first.reader->frames() == 1 && any.places.empty())) {
    return FullPlanes(first, TilesIn(level), limits);
  }
  // A scanner may focus each tile on its own, so depths tell planes apart only if there are several.
  const uint32_t depths = any.values.Binary(kFocalPlaneCount).value_or(0);
  J2K_ASSIGN(SparsePlanes placed, PlaceTiles(parts, first, /*by_depth=*/depths > 1, limits));
  if (placed.empty() && depths == 0) {
    J2K_ASSIGN(placed, PlaceTiles(parts, first, /*by_depth=*/true, limits));
  }
  if (placed.empty()) return Unsupported("tiles of the DICOM slide overlap: two have the same place");
  std::vector<SlidePlane> planes;
  std::map<size_t, uint32_t> depths_of_path;
  for (auto& [key, plane] : placed) {
    if (++depths_of_path[key.first] > depths && depths != 0) {
      return Unsupported("the tiles of the DICOM slide lie at more depths than its ", depths, " focal planes");
    }
    planes.push_back(std::move(plane));
  }
  return planes;
}

// Takes the files of one size. Unless they are one concatenation, each must have optical paths of its own.
Result<SlideLevel> LevelOf(const Files& files, const ContainerLimits& limits) {
  // Shorter names come first, so that "2" is before "10".
  std::map<std::pair<size_t, std::string>, Files> by_path;
  for (const auto& file : files) {
    const std::string path = file->dataset.optical_paths.empty() ? "" : file->dataset.optical_paths[0];
    Files& parts = by_path[{path.size(), path}];
    const std::string concatenation = file->dataset.values.Text(kConcatenationUid);
    if (!parts.empty() &&
        (concatenation.empty() || concatenation != parts[0]->dataset.values.Text(kConcatenationUid))) {
      return Unsupported("the DICOM slide is ambiguous: ", parts[0]->name, " and ", file->name,
                         " have the same size and optical path");
    }
    parts.push_back(file);
  }
  SlideLevel level = {SizeOfLevel(*files[0]), {}};
  for (const auto& [path, parts] : by_path) {
    Result<std::vector<SlidePlane>> planes = PlanesOf(parts, limits);
    if (!planes.ok()) return InFile(planes.status(), *parts[0]);
    std::ranges::move(*planes, std::back_inserter(level.planes));
  }
  return level;
}

// Some scanners round a level up to whole tiles.
bool HasShapeOf(const LevelInfo& level, const LevelInfo& largest) {
  const double x = static_cast<double>(level.width) / largest.width;
  const double y = static_cast<double>(level.height) / largest.height;
  return (x - y) * largest.width <= 2.0 * level.tile_width && (y - x) * largest.height <= 2.0 * level.tile_height;
}

}  // namespace

Result<std::unique_ptr<DicomIndex>> IndexSlide(const Files& files, const ContainerLimits& limits) {
  ContainerInfo info;
  std::map<std::pair<uint32_t, uint32_t>, Files, std::greater<>> by_size;
  for (const auto& file : files) {
    const LevelInfo size = SizeOfLevel(*file);
    by_size[{size.width, size.height}].push_back(file);
  }
  std::vector<SlideLevel> levels;
  uint64_t cells = 0;
  for (const auto& [size, alike] : by_size) {
    J2K_ASSIGN(SlideLevel level, LevelOf(alike, limits));
    J2K_TRY(CheckLimit(level.planes.size(), limits.max_frames, "planes", "max_frames"));
    if (!levels.empty() && !HasShapeOf(level.info, levels[0].info)) {
      return Unsupported("the DICOM slide is ambiguous: ", levels[0].planes[0].file->name, " and ", alike[0]->name,
                         " have different shapes, so they are not levels of one picture");
    }
    if (!levels.empty() && level.planes.size() != levels[0].planes.size()) {
      Warn(info.warnings, "a level that has not the largest one's number of planes is left out");
      continue;
    }
    for (const SlidePlane& plane : level.planes) {
      const uint64_t tiles = TilesIn(SizeOfLevel(*plane.file));
      cells += std::min(tiles, UINT64_MAX - cells);
      J2K_TRY(CheckLimit(cells, limits.max_cells, "tiles", "max_cells"));
    }
    info.levels.push_back(level.info);
    levels.push_back(std::move(level));
  }
  for (const auto& file : files) {
    for (const std::string& warning : file->warnings) Warn(info.warnings, warning);
  }
  info.frames = levels[0].planes.size();
  const std::shared_ptr<File> largest = levels[0].planes[0].file;
  J2K_TRY(Report({largest}, info));
  // Only the warning is wanted. A tile that is damaged fails when it is read.
  std::ignore = MosaicOfFrame(*largest, 0, limits.codestream, &info.warnings);
  std::unique_ptr<DicomIndex> index = std::make_unique<SlideIndex>(std::move(levels));
  index->info = std::move(info);
  index->limits = limits;
  return index;
}

}  // namespace j2k::formats::dicom
