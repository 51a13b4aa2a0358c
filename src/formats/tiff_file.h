// A TIFF's directories, as libtiff reads them from a RangeReader.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "j2k/formats.hpp"
#include "j2k/mosaic.hpp"

namespace j2k::formats {

// The values of the Compression tag that stand for JPEG 2000. Their writers disagree on colour.
inline constexpr uint16_t kTiffAperioYcbcr = 33003;
inline constexpr uint16_t kTiffLossyJpeg2000 = 33004;
inline constexpr uint16_t kTiffAperioRgb = 33005;
inline constexpr uint16_t kTiffJpeg2000 = 34712;

inline bool IsJpeg2000Compression(uint64_t code) {
  return code == kTiffAperioYcbcr || code == kTiffLossyJpeg2000 || code == kTiffAperioRgb || code == kTiffJpeg2000;
}

// What a directory says of its picture. A strip counts as a tile of the picture's width.
struct TiffPage {
  uint64_t offset = 0;  // Of the directory.
  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t depth = 1;
  bool tiled = false;
  uint32_t tile_width = 0;
  uint32_t tile_height = 0;
  uint32_t tiles = 0;  // Of all planes.
  uint16_t samples = 1;
  uint16_t bits = 1;  // Of each sample.
  bool planar = false;
  uint16_t compression = 0;
  std::optional<uint16_t> photometric{};
  uint16_t sample_format = 0;
  uint16_t orientation = 0;
  bool reduced = false;  // NewSubfileType calls it a smaller version of another page.
  bool mask = false;
  std::vector<uint64_t> sub_directories{};
};

// The tags that are read from one page, and hold for the whole file.
struct TiffNotes {
  std::string description;
  std::string software;
  std::vector<uint8_t> icc_profile;
  std::optional<PixelDensity> microns_per_pixel;  // By the resolution tags.
};

// Any threads may use it at once. Each call has a libtiff handle of its own, whose messages become its status.
class TiffFile {
 public:
  TiffFile(std::shared_ptr<RangeReader> reader, const ContainerLimits& limits)
      : reader_(std::move(reader)), limits_(limits) {}

  [[nodiscard]] const std::shared_ptr<RangeReader>& reader() const { return reader_; }
  [[nodiscard]] const ContainerLimits& limits() const { return limits_; }

  // Gives the top-level pages, of which there is at least one.
  [[nodiscard]] Result<std::vector<TiffPage>> Pages() const;
  [[nodiscard]] Result<std::vector<TiffPage>> SubPagesOf(const TiffPage& page) const;
  [[nodiscard]] Result<TiffNotes> NotesOf(const TiffPage& page) const;
  // Gives each tile's extent, which is empty if it is missing. The codec checks an extent when it reads that tile, so a
  // bad one costs only the regions that touch it.
  [[nodiscard]] Result<std::vector<FileExtent>> TilesOf(const TiffPage& page) const;

  // As ReadRange. It reads ahead and remembers its last reads, since a directory is read in many small parts.
  Status Read(uint64_t offset, std::span<uint8_t> out) const;

 private:
  struct KeptRead {
    uint64_t offset = 0;
    std::vector<uint8_t> bytes;
  };

  std::shared_ptr<RangeReader> reader_;
  ContainerLimits limits_;
  mutable std::mutex mutex_;
  mutable std::deque<KeptRead> kept_;  // The newest comes first.
};

}  // namespace j2k::formats
