// What to encode, and what comes back.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "j2k/decode.hpp"
#include "j2k/image.hpp"
#include "j2k/surface.hpp"
#include "j2k/ticket.hpp"

namespace j2k {

struct Size {
  uint32_t width = 0;
  uint32_t height = 0;
};

enum class TileParts : uint8_t {
  kOne,
  kByResolution,  // Needs a progression that is LRCP, RLCP or RPCL.
  kByComponent,   // Needs CPRL.
};

enum class Preset : uint8_t {
  kNone,
  // DICOM's transfer syntax 1.2.840.10008.1.2.4.202: lossless, RPCL, a tile-part per resolution, TLM, and enough levels
  // to bring both sides down to 64. It sets those options, and refuses a rate.
  kDicomLosslessRpcl,
  // Digital cinema: a classic codestream of three 12-bit channels, at most 2048 x 1080 or 4096 x 2160, within the caps
  // per frame and per component that `frame_rate` gives. They set the coder and all of the structure. A size or a PSNR
  // can only make the frame smaller.
  kDci2k,
  kDci4k,
  // Classic, RPCL, a tile-part per resolution, SOP, EPH, TLM and PLT. Unless they are given: tiles of 1024 x 1024,
  // precincts of 256 x 256, and 8 layers.
  kArchive,
};

// The variants of the classic block coder (T.800 table A.19).
struct BlockStyle {
  bool bypass = false;         // Raw bits in place of arithmetic coding, in most passes below the fourth bit-plane.
  bool reset = false;          // Resets the contexts after each pass.
  bool terminate_all = false;  // Ends a codeword segment after each pass.
  bool causal = false;         // No context looks at the next stripe.
  bool predictable = false;    // Ends segments so that a decoder can notice damage.
  bool segmentation_symbols = false;
};

struct EncodeOptions {
  std::optional<Coder> coder{};  // kHt or kClassic. Unset: classic for kJp2 or a preset that needs it, else HT.
  // kJph for HT, kJp2 for classic, kJpx for either, or kCodestream, which has no place for the boxes below. Unset: the
  // coder's own file format, or a codestream with a cinema or DICOM preset. A picture whose colours JP2 or JPH cannot
  // name, such as CMYK, is written as JPX; the result warns of that if a format or a preset was given.
  std::optional<FileFormat> format{};
  Preset preset = Preset::kNone;  // It overwrites `progression` and `tile_parts`, and for cinema `block`.

  // At most one of these five; with none, the file is lossless.
  // 1 to 100, much as in JPEG. It is relative to the range of values that the picture uses, whatever its depth.
  std::optional<double> quality{};
  // The quantiser's base step, as a share of the range that the samples' depth allows: 1/256 is fine for 8 bits.
  std::optional<double> step{};
  // A size for the whole file. It is never exceeded, and met within 2% if the picture has that much to give.
  std::optional<uint64_t> bytes{};
  std::optional<double> bits_per_pixel{};
  // Classic only: the smallest file with about this PSNR, in dB over all samples. It is estimated from the
  // coefficients.
  std::optional<double> psnr{};
  // Spends fewer bits where the eye is less keen, at some cost in PSNR. Unset: only with `quality`.
  std::optional<bool> visual_weighting{};

  // The RCT or ICT. Unset: if the first three channels are colours of one format, and not sYCC or CIELab.
  std::optional<bool> mct{};
  std::optional<uint32_t> levels{};  // 0 to 32. Unset: 5, or fewer for a picture that they would reduce to nothing.
  Size block = {64, 64};             // Powers of two from 4 to 1024, with at most 4096 samples.
  // HT only: codes the last bit-plane in SigProp and MagRef passes, unless a lossless block would lose a sample.
  bool refinement = false;

  Size tile{};  // A side of 0 is as large as the picture; if both are 0, see `auto_tile`.
  // The picture's offset on the reference grid, and the first tile's.
  uint32_t x0 = 0;
  uint32_t y0 = 0;
  uint32_t tile_x0 = 0;
  uint32_t tile_y0 = 0;
  std::vector<Size> precincts{};  // Powers of two from 2 to 32768, from the highest resolution down; the last repeats.
  Progression progression = Progression::kRpcl;
  TileParts tile_parts = TileParts::kOne;
  bool tlm = false;
  bool plt = false;
  bool sop = false;
  bool eph = false;

  std::vector<Comment> comments{};
  std::vector<uint8_t> icc_profile{};  // Replaces the picture's colour space.
  std::optional<PixelDensity> capture_density{};
  std::optional<PixelDensity> display_density{};
  std::vector<std::string> xml{};
  std::vector<UuidBox> uuids{};

  BlockStyle block_style{};  // Classic only, as is more than one layer.
  // Quality layers, 1 to 64. Each takes the file to about twice the size of the one before. Unset: 1.
  std::optional<uint32_t> layers{};
  // In place of `layers`: the file's size up to the end of each layer but the last, in rising order.
  std::vector<double> layer_bits_per_pixel{};
  uint32_t frame_rate = 24;  // Frames a second, for the cinema presets.

  std::vector<XmlAssociation> xml_associations{};  // For the first so many of `xml`, as ImageInfo gives them.
  // With no `tile` and no preset, an HT file with boxes gets tiles of 1024 x 1024 if a side is longer than that. GDAL
  // and libvips show a larger HT tile as flat grey.
  bool auto_tile = true;
  bool auto_tlm = true;  // Those tiles come with TLM.
};

// Refuses options that no picture could be encoded with. It gives them back with `coder` and `format` set.
J2K_API Result<EncodeOptions> ResolveEncodeOptions(const EncodeOptions& options) noexcept;
// Refuses what an encode of this picture would refuse before it reads a pixel. It gives the options that the file would
// have: its format, coder, tiles, levels, layers and MCT, and all that the preset stands for.
J2K_API Result<EncodeOptions> ResolveEncodeOptions(const EncodeOptions& options, const PictureInfo& picture) noexcept;

// The library calls these two on the thread that submits the request or waits for it. A failure or an exception of
// theirs fails that request.
//
// Gives the pixels of a region of the picture, which must last until the next call. The regions go from top to bottom
// and may overlap, and the library may go through the picture several times. A region starts on a multiple of 8 pixels.
using PixelSource = std::function<Result<Surface>(const Region& region)>;
// Takes a part of a file of `file_size` bytes, which lasts only for the call. Each byte comes once, in any order.
using FileSink = std::function<Status(uint64_t file_size, uint64_t offset, std::span<const uint8_t> bytes)>;

struct EncodeRequest {
  // It needs `width`, `height` and `channels`, and of those `depth`, `is_signed`, `is_float`, `dx`, `dy` and `role`. A
  // role that is unspecified is taken as a colour while the space lacks one, and an unspecified space as grey or sRGB.
  // A decoded image's `picture` and `surface` will do as they are, with the file's `icc_profile` if it has one.
  PictureInfo picture{};
  // Borrowed until the batch is done. It needs its `type`, and its `planes` or a packed `buffer`. Channels with
  // different subsampling need the planar layout. A sample outside its channel's depth fails the image.
  Surface input{};
  EncodeOptions options{};
  Memory memory = Memory::kHost;  // Of the file. kPinned saves a copy, and kDevice leaves it on the GPU.
  // With these, neither the picture nor the file has to fit in memory.
  PixelSource source{};  // In place of `input`.
  FileSink sink{};       // In place of EncodedImage::bytes.
};

struct J2K_API EncodedImage {
  Status status;
  Backend backend = Backend::kAuto;
  Memory memory = Memory::kHost;
  Buffer bytes;  // The whole file. Images of a batch may share one allocation, which then lives as long as any of them.
  std::vector<std::string> warnings;  // What the format could not hold, and default limits that the file passes.
};

using EncodeTicket = Ticket<EncodedImage>;

// EncodeTiles calls these two on its caller's thread. A failure or an exception of theirs ends it.
//
// Gives the pixels of one tile, which covers that region of the picture. They must last until the next call, and on the
// device are read after the work on the stream.
using TileSource = std::function<Result<Surface>(uint32_t tile, const Region& region)>;
// Takes the file's bytes, which last only for the call. They come in order, except that with TLM the file's start is
// written again at the end.
using ByteSink = std::function<Status(uint64_t offset, std::span<const uint8_t> bytes)>;

}  // namespace j2k
