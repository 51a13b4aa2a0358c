// Reading picture files. Sample values stay as they are, but that a palette is applied, white-is-zero is inverted, a
// TIFF's YCbCr becomes RGB, and its signed a* and b* become unsigned.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tools/imageio/byte_source.h"
#include "tools/imageio/picture.h"
#include "tools/imageio/raster.h"

namespace j2k::imageio {

// A file whose header has been read, and found to be believable for a file of its length. Opening one takes no memory
// that grows with the size of its picture.
class Reader {
 public:
  explicit Reader(ByteSource source) : source_(std::move(source)) {}
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  virtual ~Reader() = default;

  [[nodiscard]] const Header& header() const { return header_; }
  [[nodiscard]] Layout layout() const { return layout_; }
  [[nodiscard]] uint64_t file_size() const { return source_.size(); }
  // What the file holds and the picture does not. Reading may add to them.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  // The file stores its rows in groups of this many, so parts are read fastest if they end on a multiple of it.
  [[nodiscard]] uint32_t rows_per_group() const { return rows_per_group_; }
  // The memory that reading takes besides the raster, however small the part is.
  [[nodiscard]] uint64_t working_bytes() const { return working_bytes_; }

  // Reads the raster's area. Some formats go through the file from its start again for an area that begins above the
  // end of the last one.
  virtual void Fill(Raster& raster) = 0;
  // Reads the whole picture.
  Raster Read();
  // Gives back the memory that reading needs, until the next read.
  virtual void Rest() { source_.Rest(); }

 protected:
  // Describes channels that are all like `channel`: the colours of `space`, then one for each of `extras`.
  void Describe(ChannelInfo channel, ColorSpace space, std::span<const ChannelRole> extras = {});
  // Keeps the profile, if it suits the channels.
  void SetProfile(std::span<const uint8_t> profile);
  // Without a unit, the numbers give only the shape of a pixel.
  void SetDensity(PixelDensity density, bool per_metre);
  void Warn(const std::string& message);
  // Tells of bytes after the picture, which may be further pictures.
  void WarnOfRest(uint64_t bytes);

  ByteSource source_;
  Header header_;
  Layout layout_ = Layout::kInterleaved;
  uint32_t rows_per_group_ = 1;
  uint64_t working_bytes_ = 0;

 private:
  std::vector<std::string> warnings_;
};

inline constexpr uint32_t kMaxChannels = 16384;  // T.800 A.5.1.

// Samples with no header, in 1, 2 or 4 bytes each.
struct RawFormat {
  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t channels = 1;
  uint32_t depth = 8;
  bool is_signed = false;
  bool big_endian = false;
  Layout layout = Layout::kPlanar;
  uint32_t dx = 1;  // The subsampling of the second and third channels, which must then be planar.
  uint32_t dy = 1;
  bool paired_chroma = false;  // Those two channels share one plane, as in NV12.
  bool is_float = false;       // The depth is then 16 or 32.
};

inline constexpr size_t kSignatureBytes = 8;
// Whether a file that starts like this is one for OpenPicture().
bool IsPicture(std::span<const uint8_t> start);

// A PNG, TIFF, PBM, PGM, PPM, PAM or PGX file, recognised by its content.
std::unique_ptr<Reader> OpenPicture(ByteSource file);
std::unique_ptr<Reader> OpenRaw(ByteSource file, const RawFormat& format);

Picture ReadPicture(const std::filesystem::path& path);

}  // namespace j2k::imageio
