// Reading picture files. Sample values stay as they are, but that a palette is applied, white-is-zero is inverted and a
// TIFF's YCbCr becomes RGB.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tools/imageio/byte_source.h"
#include "tools/imageio/picture.h"
#include "tools/imageio/raster.h"

namespace j2k::imageio {

// A file whose header has been read, and found to be believable for a file of its length. It borrows the bytes.
class Reader {
 public:
  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  virtual ~Reader() = default;

  [[nodiscard]] const Header& header() const { return header_; }
  // What the file holds and the picture does not. Read() may add to them.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  // Call it once.
  Raster Read();
  // Whether parts can be read in place of that, each for about what it costs to decode `rows` rows.
  [[nodiscard]] virtual bool CanReadParts(uint32_t /*rows*/) const { return false; }
  // `part.x` must be a multiple of 8.
  Raster Read(const Region& part);

 protected:
  // Describes channels that are all like `channel`: the colours of `space`, then one for each of `extras`.
  void Describe(ChannelInfo channel, ColorSpace space, std::span<const ChannelRole> extras = {});
  // Keeps the profile, if it suits the channels.
  void SetProfile(std::span<const uint8_t> profile);
  virtual void Fill(Raster& raster) = 0;
  virtual void FillPart(const Region& /*part*/, Raster& /*raster*/) {}

  Header header_;
  Layout layout_ = Layout::kInterleaved;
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
};

inline constexpr size_t kSignatureBytes = 8;
// Whether a file that starts like this is one for OpenPicture().
bool IsPicture(std::span<const uint8_t> start);

// A PNG, TIFF, PBM, PGM, PPM, PAM or PGX file, recognised by its content.
std::unique_ptr<Reader> OpenPicture(std::span<const uint8_t> file);
std::unique_ptr<Reader> OpenRaw(std::span<const uint8_t> file, const RawFormat& format);

Picture ReadPicture(const std::filesystem::path& path);

}  // namespace j2k::imageio
