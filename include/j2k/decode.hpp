// What to decode, and what comes back.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "j2k/image.hpp"
#include "j2k/report.hpp"
#include "j2k/status.hpp"
#include "j2k/surface.hpp"
#include "j2k/ticket.hpp"

namespace j2k {

enum class Backend : uint8_t {
  kAuto,  // CUDA if the machine has a usable device, else the CPU.
  kCuda,  // CUDA or an error; never the CPU.
  kCpu,
};

// In full-resolution pixels from the image's top-left corner. It must lie within the image.
struct Region {
  uint32_t x = 0;
  uint32_t y = 0;
  uint32_t width = 0;
  uint32_t height = 0;
};

// The same, but it may lie anywhere.
struct PaddedRegion {
  int64_t x = 0;
  int64_t y = 0;
  uint32_t width = 0;
  uint32_t height = 0;
};

struct DecodeOptions {
  // A channel with subsampling d, at reduction r, keeps its samples ceil(x0 / (d 2^r)) up to ceil(x1 / (d 2^r)), where
  // x0 and x1 are the region's edges on the reference grid. That is a crop of the whole picture at that reduction.
  std::optional<Region> region{};
  std::optional<uint32_t> tile{};    // One tile, numbered row by row, in place of `region`.
  uint32_t reduce = 0;               // Halves width and height this many times, up to the file's wavelet levels.
  uint32_t layers = 0;               // The first so many quality layers; 0 means all.
  std::vector<uint32_t> channels{};  // The channels wanted, in the order wanted; empty means all.

  // Makes the codestream's components the channels, and ignores the palette, channel order and colour boxes.
  bool raw_components = false;
  // Leaves the first three components as coded, without the inverse RCT or ICT.
  bool skip_mct = false;
  // Brings planar channels to a common size by repeating samples. Interleaved output and sYCC always do.
  bool upsample = false;
  // Reads each sample's bits as signed or unsigned, whatever the codestream says (DICOM's Pixel Representation).
  std::optional<bool> is_signed{};
  // Replaces what the file says. kSycc is converted to sRGB; every other space is delivered as it is. A file that says
  // nothing and has subsampled chroma holds YCbCr: planes of their own sizes and video formats get its samples as they
  // are, and any other output converts them as sYCC.
  std::optional<ColorSpace> color_space{};
  // For a file that is cut short, gives the best picture that its bytes hold in place of kTruncated.
  bool allow_truncated = false;
  // The first three channels hold this YCbCr, whatever the file says; they are converted as sYCC is.
  std::optional<Ycbcr> ycbcr{};
  // In place of `region` or `tile`. The picture has its full size, and what lies outside the image is zero or black, or
  // a Mosaic's `fill`. A video format's chroma must not span the image's left or top edge.
  std::optional<PaddedRegion> padded_region{};
};

enum class ChannelRole : uint8_t {
  kColor,
  kAlpha,
  kPremultipliedAlpha,
  kUnspecified,  // Nothing describes the channel. If it alone follows the colours, a pixel format takes it for alpha.
  kOther,        // The channel is said to be neither a colour nor alpha, as an infrared band is.
};

struct ChannelInfo {
  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t depth = 0;
  bool is_signed = false;
  ChannelRole role = ChannelRole::kUnspecified;
  uint32_t dx = 1;  // Subsampling, against the finest grid that the picture's channels share.
  uint32_t dy = 1;
  bool is_float = false;  // IEEE 754 half or single precision, with a `depth` of 16 or 32. It counts as signed.
};

// What a decode delivers: the colours in their space's order, then alpha, then any other channel.
struct PictureInfo {
  uint32_t width = 0;  // Of the largest channel.
  uint32_t height = 0;
  ColorSpace color_space = ColorSpace::kUnspecified;
  std::vector<ChannelInfo> channels{};
  SampleType type = SampleType::kAuto;  // What SampleType::kAuto stands for.
  // To encode or convert: the colours are this YCbCr. kSycc alone means BT.601 at full range, except that a lossless
  // encode stores a video surface as it is.
  std::optional<Ycbcr> ycbcr{};
  // The code points of kCicp. A decode also sets them for kXyz, and for a kOther whose matrix it cannot undo. To encode
  // YCbCr, they give its primaries and transfer curve, and `ycbcr` replaces their matrix and range.
  std::optional<Cicp> cicp{};
  // The encoding of kLab. A decode always sets it; to encode, unset means the default of T.801 M.11.7.4.1.
  std::optional<LabEncoding> lab{};
};

// Works out the picture that these options give, to size a surface for it.
J2K_API Result<PictureInfo> Describe(const Image& image, const DecodeOptions& options = {},
                                     Layout layout = Layout::kInterleaved) noexcept;

// The bytes that the picture takes in that kind of surface, with no padding. Its `planes` and `buffer` do not matter.
J2K_API Result<size_t> PackedSize(const Surface& surface, const PictureInfo& picture) noexcept;

// The surface, with planes for picture number `index` of those that lie packed one after another from `data`. A batch
// so makes one tensor: NCHW if it is planar, and NHWC if it is interleaved.
J2K_API Result<Surface> PackedAt(const Surface& surface, const PictureInfo& picture, void* data,
                                 size_t index = 0) noexcept;

struct DecodeRequest {
  // The file, borrowed until the batch is done. Large or adjacent files in pinned memory are uploaded with no copy.
  // It may also lie in the memory of the context's device, and is then read after the work on the batch's stream.
  std::span<const uint8_t> bytes{};
  std::optional<Image> image{};  // In place of `bytes`.
  DecodeOptions options{};
  Surface output{};
};

struct J2K_API DecodedImage {
  Status status;  // On failure, a caller's surface may have been partly written, and an allocated one is withheld.
  Backend backend = Backend::kAuto;  // The executor that ran it.
  bool partial = false;              // Data was missing, and `allow_truncated` let that pass.
  std::vector<std::string> warnings;
  PictureInfo picture;
  // With nothing left automatic. A surface that the library allocates has a Buffer of its own.
  Surface surface;
  // The request counted this much against the limits max_blocks and max_work.
  uint64_t blocks = 0;
  uint64_t work = 0;
};

using DecodeTicket = Ticket<DecodedImage>;

}  // namespace j2k
