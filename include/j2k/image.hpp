// Opening and inspecting a file. None of this needs a Context or a GPU.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "j2k/status.hpp"
#include "j2k/surface.hpp"

namespace j2k {

enum class FileFormat : uint8_t { kCodestream, kJp2, kJph, kJpx };
enum class Coder : uint8_t { kClassic, kHt, kMixed };
enum class Progression : uint8_t { kLrcp, kRlcp, kRpcl, kPcrl, kCprl };

enum class ColorSpace : uint8_t {
  kUnspecified,  // The file does not say, as most bare codestreams do not.
  kGray,
  kSrgb,
  kSycc,
  kCmyk,
  kLab,
  kIcc,    // Described by the ICC profile.
  kOther,  // A space that has no other name here.
  kCicp,   // RGB or grey, described by the code points in `cicp`.
  kXyz,    // The X'Y'Z' of digital cinema (SMPTE ST 428-1).
};

// The code points of ITU-T H.273, as in a PNG's cICP chunk. The defaults stand for sRGB.
struct Cicp {
  uint16_t primaries = 1;
  uint16_t transfer = 13;
  uint16_t matrix = 0;  // 0 means RGB.
  bool full_range = true;

  friend bool operator==(const Cicp&, const Cicp&) = default;
};

// One component of the codestream.
struct ComponentInfo {
  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t depth = 0;  // Bits per sample.
  bool is_signed = false;
  uint32_t dx = 1;  // Subsampling.
  uint32_t dy = 1;
  // From the main header; a tile may differ.
  uint32_t levels = 0;
  bool reversible = true;  // The 5/3 wavelet, as against 9/7.
  uint32_t block_width = 0;
  uint32_t block_height = 0;
  bool is_float = false;  // As in ChannelInfo.
};

// Pixels per metre.
struct PixelDensity {
  double x = 0;
  double y = 0;
};

// How samples stand for L*, a* and b*: (sample - offset) * range / (2^depth - 1).
struct LabEncoding {
  std::array<uint32_t, 3> range{};
  std::array<uint32_t, 3> offset{};
  uint32_t illuminant = 0x00443530;  // D50.
};

struct Comment {
  bool is_text = true;  // ISO 8859-15 text, or else binary. Either way the bytes are the file's, and untrusted.
  std::string bytes;
};

struct UuidBox {
  std::array<uint8_t, 16> id{};
  std::vector<uint8_t> bytes;
};

// The association boxes around an XML box. GMLJP2 is found by their labels.
struct XmlAssociation {
  std::vector<std::string> labels;  // The outermost comes first. Their bytes are the file's.

  friend bool operator==(const XmlAssociation&, const XmlAssociation&) = default;
};

// What a file's headers say. Describe tells what a decode makes of that.
struct ImageInfo {
  FileFormat format = FileFormat::kCodestream;
  uint32_t width = 0;  // On the reference grid, before any subsampling.
  uint32_t height = 0;
  uint32_t x0 = 0;  // The image's offset on that grid.
  uint32_t y0 = 0;
  uint32_t tile_width = 0;
  uint32_t tile_height = 0;
  uint32_t tile_x0 = 0;  // The first tile's offset on the grid.
  uint32_t tile_y0 = 0;
  uint32_t tiles_across = 0;
  uint32_t tiles_down = 0;
  std::vector<ComponentInfo> components;

  // From the main header; a tile may differ.
  Coder coder = Coder::kClassic;
  Progression progression = Progression::kLrcp;
  uint32_t layers = 0;
  bool mct = false;  // The first three components are coded through the RCT or ICT.

  ColorSpace color_space = ColorSpace::kUnspecified;
  bool has_palette = false;
  std::vector<uint8_t> icc_profile;
  std::optional<LabEncoding> lab;  // For kLab, unless the file leaves it to the default of T.801 M.11.7.4.1.
  std::optional<PixelDensity> capture_density;
  std::optional<PixelDensity> display_density;
  std::vector<std::string> xml;  // The bytes of each XML box, in the encoding that it declares.
  std::vector<UuidBox> uuids;
  std::vector<Comment> comments;  // Those of the main header.

  std::vector<std::string> warnings;  // Ways in which the headers bend the standard.

  std::vector<XmlAssociation> xml_associations;  // One for each of `xml`.
  std::optional<Cicp> cicp;                      // Set if the file describes its colours by code points.
  std::optional<Ycbcr> ycbcr;                    // Set if the file says that it holds this YCbCr.
  uint32_t codestreams = 1;                      // How many the file's boxes hold. Only the first is decoded.
};

// What a file may ask for. A file past a limit fails with kLimitExceeded before it has cost time or memory. Most are
// counted over what a request decodes, so a huge image can still be read by region.
struct Limits {
  uint64_t max_samples = uint64_t{1} << 32;          // Over all components.
  uint64_t max_tile_components = uint64_t{1} << 21;  // Tiles times components.
  uint64_t max_blocks = uint64_t{1} << 25;           // Code-blocks that are decoded, or parsed on the way.
  uint64_t max_precincts = uint64_t{1} << 22;        // In one tile, and those without data in all.
  uint64_t max_packets = uint64_t{1} << 26;          // In one tile.
  uint32_t max_box_depth = 16;
  uint32_t max_components = 16384;  // In the file. This and the next are all that the standard allows.
  uint32_t max_tiles = 65535;
  uint64_t max_work = uint64_t{1} << 37;  // The samples of each decoded code-block, times its coding passes.
  // Samples for each byte of the file, which counts as at least 8 KiB. So many rows, code-blocks, precincts or
  // resolutions that they cost more than the samples do are counted in their place.
  uint64_t max_expansion = uint64_t{1} << 16;
};

// One range of a file, and the place for its bytes.
struct RangeRead {
  uint64_t offset = 0;
  std::span<uint8_t> out{};
};

// A file that is fetched in pieces, from object storage for example. With TLM and PLT markers in the file, only the
// ranges that a request needs are read. The library may call it from several threads at once.
class RangeReader {
 public:
  RangeReader() = default;
  RangeReader(const RangeReader&) = delete;
  RangeReader& operator=(const RangeReader&) = delete;
  virtual ~RangeReader() = default;

  [[nodiscard]] virtual uint64_t Size() const = 0;
  // Fills all of `out` from `offset`, or fails. The range lies within Size().
  virtual Status Read(uint64_t offset, std::span<uint8_t> out) = 0;
  // Fills all of the ranges, or fails. The library has merged those that lie close together, so override this to fetch
  // them at the same time.
  virtual Status ReadRanges(std::span<const RangeRead> ranges) {
    for (const RangeRead& range : ranges) {
      if (Status status = Read(range.offset, range.out); !status.ok()) return status;
    }
    return {};
  }

  // Whether a read may be a request over a network. If not, the library makes more reads, and keeps fewer bytes.
  [[nodiscard]] virtual bool IsRemote() const { return true; }
  // The whole file, if it lies in host memory. The library then borrows those bytes, as Image::Open does.
  [[nodiscard]] virtual std::span<const uint8_t> InMemory() const { return {}; }
};

// The reader that Image::OpenFile uses. If the file changes, its reads fail with kIoError.
J2K_API Result<std::shared_ptr<RangeReader>> OpenFileReader(const std::string& path) noexcept;
// `bytes` are borrowed, and must outlive the reader and all that is opened through it.
J2K_API Result<std::shared_ptr<RangeReader>> OpenBytesReader(std::span<const uint8_t> bytes) noexcept;

struct Mosaic;

// A JP2, JPH or JPX file or a bare codestream, recognised by its content, with its headers parsed. A context remembers
// the tiles of it that it has parsed, so keep it to decode many regions. Copies share that state; any threads and any
// contexts may use it at once.
class J2K_API Image {
 public:
  // `bytes` are borrowed, and must outlive the Image and every batch that decodes it.
  static Result<Image> Open(std::span<const uint8_t> bytes, const Limits& limits = {}) noexcept;
  static Result<Image> Open(std::shared_ptr<RangeReader> reader, const Limits& limits = {}) noexcept;
  // A picture of many codestreams; see mosaic.hpp. It reads the headers of the first two cells that are not missing,
  // and more if those are damaged. A request then reads only the cells that it touches.
  template <std::same_as<Mosaic> Cells = Mosaic>  // So that Open(reader, {}) still means the default limits.
  static Result<Image> Open(const std::shared_ptr<RangeReader>& reader, Cells mosaic,
                            const Limits& limits = {}) noexcept {
    return OpenMosaic(reader, mosaic, limits);
  }
  // Reads the file in ranges, as they are needed. If the file changes meanwhile, the requests that read it fail with
  // kIoError.
  static Result<Image> OpenFile(const std::string& path, const Limits& limits = {}) noexcept;

  [[nodiscard]] const ImageInfo& info() const noexcept;
  // The bytes that it has in a resident store, or 0 unless it comes from Context::MakeResident.
  [[nodiscard]] uint64_t resident_bytes() const noexcept;

 private:
  friend struct Access;
  struct State;
  // It moves from `mosaic`.
  static Result<Image> OpenMosaic(const std::shared_ptr<RangeReader>& reader, Mosaic& mosaic,
                                  const Limits& limits) noexcept;
  explicit Image(std::shared_ptr<State> state) : state_(std::move(state)) {}
  std::shared_ptr<State> state_;
};

}  // namespace j2k
