// The first page of a TIFF, under any compression that libtiff knows.
#include <tiffio.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "absl/strings/str_cat.h"
#include "tools/imageio/error.h"
#include "tools/imageio/readers.h"
#include "tools/imageio/tiff.h"

namespace j2k::imageio {
namespace {

using Tiff = std::unique_ptr<TIFF, decltype(&TIFFClose)>;

// A file in memory, as libtiff reads it.
struct Stream {
  std::string_view file;
  uint64_t offset = 0;

  static Stream& Of(thandle_t handle) { return *static_cast<Stream*>(handle); }

  static tmsize_t Read(thandle_t handle, void* out, tmsize_t size) {
    Stream& stream = Of(handle);
    if (stream.offset >= stream.file.size()) return 0;
    const size_t count = stream.file.copy(static_cast<char*>(out), size, stream.offset);
    stream.offset += count;
    return static_cast<tmsize_t>(count);
  }

  static toff_t Seek(thandle_t handle, toff_t offset, int from) {
    Stream& stream = Of(handle);
    return stream.offset = offset + (from == SEEK_CUR ? stream.offset : from == SEEK_END ? stream.file.size() : 0);
  }

  Tiff Open() {
    const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
    const auto close = [](thandle_t) { return 0; };
    const auto size = [](thandle_t handle) -> toff_t { return Of(handle).file.size(); };
    return {TIFFClientOpen("TIFF", "rm", this, Read, write, Seek, close, size, nullptr, nullptr), TIFFClose};
  }
};

[[noreturn]] void Damaged() {
  const std::string& cause = TheTiffMessages().error;
  throw Error("the TIFF is damaged or truncated" + (cause.empty() ? "" : ": " + cause));
}

// The most that data can grow by when it is unpacked. The last two are generous guesses, for codes with no bound.
uint64_t MaxRatio(uint16_t compression) {
  switch (compression) {
    case COMPRESSION_NONE:
      return 1;
    case COMPRESSION_PACKBITS:
      return 64;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE:
      return kMaxDeflateRatio;
    case COMPRESSION_LZW:
    case COMPRESSION_JPEG:
    case COMPRESSION_OJPEG:
      return 4096;
    default:
      return uint64_t{1} << 20;
  }
}

ChannelRole RoleOf(uint16_t extra_sample) {
  if (extra_sample == EXTRASAMPLE_UNASSALPHA) return ChannelRole::kAlpha;
  return extra_sample == EXTRASAMPLE_ASSOCALPHA ? ChannelRole::kPremultipliedAlpha : ChannelRole::kUnspecified;
}

class TiffReader final : public Reader {
 public:
  explicit TiffReader(std::string_view file) : stream_{.file = file} {
    ResetTiffMessages();
    tiff_ = stream_.Open();
    if (!tiff_) Damaged();
    samples_ = Field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
    photometric_ = Field<uint16_t>(TIFFTAG_PHOTOMETRIC, samples_ < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    ChannelInfo channel = ReadStorage();
    const ColorSpace space = ReadColors(channel);
    ReadChunks(channel);
    Describe(channel, space, Extras(photometric_ == PHOTOMETRIC_PALETTE ? 1 : ColorCount(ModelOf(space))));
    ReadProfile();
    ReadDensity();
    if (TIFFLastDirectory(tiff_.get()) == 0)
      warnings_.emplace_back("the file has further pages; only the first is read");
    if (Field<uint16_t>(TIFFTAG_ORIENTATION) != ORIENTATION_TOPLEFT) {
      warnings_.emplace_back("the file asks to be turned or mirrored; the pixels are taken as they are stored");
    }
  }

 private:
  template <class T>
  [[nodiscard]] T Field(uint32_t tag, T fallback = 0) const {
    TIFFGetFieldDefaulted(tiff_.get(), tag, &fallback);
    return fallback;
  }

  ChannelInfo ReadStorage() {
    const auto format = Field<uint16_t>(TIFFTAG_SAMPLEFORMAT);
    const auto depth = Field<uint16_t>(TIFFTAG_BITSPERSAMPLE);
    if (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_INT && format != SAMPLEFORMAT_VOID) {
      throw Error("TIFF of floating-point or complex samples is not supported");
    }
    if (depth == 0 || depth > 32) throw Error(absl::StrCat("TIFF of ", depth, "-bit samples is not supported"));
    if (Field<uint32_t>(TIFFTAG_IMAGEDEPTH) > 1) throw Error("TIFF of volumes is not supported");
    const bool separate = Field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    storage_ = {.bits = depth,
                .big_endian = false,  // libtiff has swapped the bytes.
                .is_signed = format == SAMPLEFORMAT_INT,
                .per_pixel = separate ? 1 : samples_};
    return {.width = Field<uint32_t>(TIFFTAG_IMAGEWIDTH),
            .height = Field<uint32_t>(TIFFTAG_IMAGELENGTH),
            .depth = depth,
            .is_signed = storage_.is_signed};
  }

  ColorSpace ReadColors(ChannelInfo& channel) {
    const bool mapped = photometric_ == PHOTOMETRIC_MINISWHITE || photometric_ == PHOTOMETRIC_PALETTE;
    if (mapped && channel.depth > 16) throw Error("palette and white-is-zero TIFF are supported up to 16 bits");
    switch (photometric_) {
      case PHOTOMETRIC_MINISWHITE:
        storage_.palette = InvertingPalette(channel.depth, channel.is_signed);
        return ColorSpace::kGray;
      case PHOTOMETRIC_MINISBLACK:
      case PHOTOMETRIC_MASK:
        return ColorSpace::kGray;
      case PHOTOMETRIC_PALETTE:
        ReadPalette(channel);
        return ColorSpace::kSrgb;
      case PHOTOMETRIC_YCBCR:
        AskForRgb();
        return ColorSpace::kSrgb;
      case PHOTOMETRIC_RGB:
        return ColorSpace::kSrgb;
      case PHOTOMETRIC_SEPARATED:
        if (samples_ >= 4 && Field<uint16_t>(TIFFTAG_INKSET) == INKSET_CMYK) return ColorSpace::kCmyk;
        throw Error("TIFF of inks other than CMYK is not supported");
      case PHOTOMETRIC_ITULAB:  // The default encoding of JPEG 2000 too.
        return ColorSpace::kLab;
      case PHOTOMETRIC_CIELAB:
      case PHOTOMETRIC_ICCLAB:
        throw Error("CIELab TIFF is supported only in the ITU's encoding");
      default:
        throw Error(absl::StrCat("TIFF of photometric interpretation ", photometric_, " is not supported"));
    }
  }

  // Entries have 16 bits, but most palettes have 8, stored times 257 or 256 or, by old programs, as they are.
  void ReadPalette(ChannelInfo& channel) {
    uint16_t* map[3] = {};
    if (TIFFGetField(tiff_.get(), TIFFTAG_COLORMAP, &map[0], &map[1], &map[2]) == 0) Damaged();
    std::vector<int32_t>& palette = storage_.palette;
    for (size_t i = 0; i < size_t{1} << channel.depth; ++i)
      palette.insert(palette.end(), {map[0][i], map[1][i], map[2][i]});
    storage_.entry_size = 3;
    channel.is_signed = storage_.is_signed = false;
    channel.depth = 16;
    for (const int32_t factor : {257, 256, 1}) {
      if (!std::ranges::all_of(palette, [&](int32_t v) { return v % factor == 0 && v / factor < 256; })) continue;
      for (int32_t& value : palette) value /= factor;
      channel.depth = 8;
      break;
    }
    if (samples_ > 1 && channel.depth != storage_.bits) {
      throw Error("palette TIFF is supported with extra samples only if they are as deep as its colours");
    }
  }

  void AskForRgb() {
    if (storage_.bits != 8 || storage_.is_signed || samples_ != 3) {
      throw Error("YCbCr TIFF is supported only with three unsigned 8-bit samples");
    }
    const bool jpeg = Field<uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG && storage_.per_pixel == 3;
    through_rgba_ = !jpeg || TIFFSetField(tiff_.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB) == 0;
  }

  // A chunk is a strip or a tile.
  void ReadChunks(const ChannelInfo& channel) {
    const auto compression = Field<uint16_t>(TIFFTAG_COMPRESSION);
    if (TIFFIsCODECConfigured(compression) == 0) {
      throw Error(absl::StrCat("TIFF compression ", compression, " is not supported by this libtiff"));
    }
    tiled_ = TIFFIsTiled(tiff_.get()) != 0;
    chunk_width_ = tiled_ ? Field<uint32_t>(TIFFTAG_TILEWIDTH) : channel.width;
    chunk_height_ =
        tiled_ ? Field<uint32_t>(TIFFTAG_TILELENGTH) : std::min(Field<uint32_t>(TIFFTAG_ROWSPERSTRIP), channel.height);
    if (std::min({channel.width, channel.height, chunk_width_, chunk_height_}) == 0)
      throw Error("the TIFF has no pixels");
    CheckRoom(stream_.file, MaxRatio(compression),
              {std::max(channel.width, chunk_width_), std::max(channel.height, chunk_height_),
               through_rgba_ ? 1 : samples_, storage_.bits});
  }

  [[nodiscard]] std::vector<ChannelRole> Extras(size_t colors) const {
    if (samples_ < colors) throw Error("the TIFF has too few samples for its colours");
    uint16_t count = 0;
    uint16_t* kinds = nullptr;
    TIFFGetField(tiff_.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
    std::vector<ChannelRole> roles(samples_ - colors, ChannelRole::kUnspecified);
    for (size_t i = 1; i <= std::min<size_t>(count, roles.size()); ++i)
      roles[roles.size() - i] = RoleOf(kinds[count - i]);
    return roles;
  }

  void ReadProfile() {
    uint32_t size = 0;
    const uint8_t* profile = nullptr;
    if (TIFFGetField(tiff_.get(), TIFFTAG_ICCPROFILE, &size, &profile) != 0) SetProfile({profile, size});
  }

  void ReadDensity() {
    const auto unit = Field<uint16_t>(TIFFTAG_RESOLUTIONUNIT);
    const double metres = unit == RESUNIT_CENTIMETER ? 0.01 : kMetresPerInch;
    const PixelDensity density{.x = Field<float>(TIFFTAG_XRESOLUTION) / metres,
                               .y = Field<float>(TIFFTAG_YRESOLUTION) / metres};
    if (unit != RESUNIT_NONE && density.x > 0 && density.y > 0 && std::isfinite(density.x + density.y)) {
      header_.density = density;
    }
  }

  // A lone compressed strip would be decoded again for each part.
  [[nodiscard]] bool CanReadParts(uint32_t rows) const override {
    return !through_rgba_ && chunk_height_ / 4 <= rows && (!tiled_ || chunk_width_ % 8 == 0);
  }

  void Fill(Raster& raster) override {
    ResetTiffMessages();
    if (through_rgba_) return FillThroughRgba(raster);
    FillPart({.width = header_.picture.width, .height = header_.picture.height}, raster);
  }

  void FillPart(const Region& part, Raster& raster) override {
    ResetTiffMessages();
    const PictureInfo& picture = header_.picture;
    const uint64_t across = (picture.width - 1) / chunk_width_ + 1;
    const uint64_t down = (picture.height - 1) / chunk_height_ + 1;
    const auto chunk = std::make_unique_for_overwrite<uint8_t[]>(storage_.Bytes(chunk_width_) * chunk_height_);
    Storage storage = storage_;
    for (size_t channel = 0, plane = 0; channel < picture.channels.size(); ++plane) {
      for (uint64_t row = part.y / chunk_height_; row * chunk_height_ < part.y + part.height; ++row) {
        for (uint64_t column = part.x / chunk_width_; column * chunk_width_ < part.x + part.width; ++column) {
          const Place corner{static_cast<uint32_t>(column * chunk_width_), static_cast<uint32_t>(row * chunk_height_),
                             channel};
          ReadChunk(static_cast<uint32_t>((plane * down + row) * across + column), corner.y, storage, chunk.get());
          PutChunk(chunk.get(), storage, corner, part, raster);
        }
      }
      channel += storage.per_pixel - 1 + storage.entry_size;
      storage.palette.clear();  // It is for the first plane alone.
      storage.entry_size = 1;
    }
  }

  void ReadChunk(uint32_t index, uint32_t top, const Storage& storage, uint8_t* chunk) {
    const uint32_t height = tiled_ ? chunk_height_ : std::min(chunk_height_, header_.picture.height - top);
    const auto size = static_cast<tmsize_t>(storage.Bytes(chunk_width_) * height);
    const tmsize_t read = (tiled_ ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff_.get(), index, chunk, size);
    if (read != size || !TheTiffMessages().error.empty()) Damaged();
  }

  void PutChunk(const uint8_t* chunk, const Storage& storage, Place corner, const Region& part, Raster& raster) const {
    const uint32_t left = std::max(corner.x, part.x);
    const uint32_t right = corner.x + std::min(chunk_width_, part.x + part.width - corner.x);
    const uint32_t bottom = corner.y + std::min(chunk_height_, part.y + part.height - corner.y);
    for (uint32_t y = std::max(corner.y, part.y); y < bottom; ++y) {
      const uint8_t* row = chunk + (y - corner.y) * storage.Bytes(chunk_width_) + storage.Bytes(left - corner.x);
      raster.Put({left - part.x, y - part.y, corner.channel}, row, right - left, storage);
    }
  }

  // For YCbCr that no JPEG decoder converts.
  void FillThroughRgba(Raster& raster) {
    const uint32_t width = header_.picture.width;
    const uint32_t height = header_.picture.height;
    const auto pixels = std::make_unique_for_overwrite<uint32_t[]>(size_t{width} * height);
    const int read =
        TIFFReadRGBAImageOriented(tiff_.get(), width, height, pixels.get(), Field<uint16_t>(TIFFTAG_ORIENTATION), 1);
    if (read == 0 || !TheTiffMessages().error.empty()) Damaged();
    std::vector<int32_t> row(size_t{3} * width);
    for (uint32_t y = 0; y < height; ++y) {
      for (size_t i = 0; i < row.size(); ++i)
        row[i] = static_cast<uint8_t>(pixels[size_t{y} * width + i / 3] >> 8 * (i % 3));
      raster.Put({.y = y}, row, 3);
    }
  }

  Stream stream_;
  Tiff tiff_{nullptr, TIFFClose};
  size_t samples_ = 0;
  uint16_t photometric_ = 0;
  Storage storage_;
  bool through_rgba_ = false;
  bool tiled_ = false;
  uint32_t chunk_width_ = 0;
  uint32_t chunk_height_ = 0;
};

}  // namespace

std::unique_ptr<Reader> OpenTiff(std::string_view file) { return std::make_unique<TiffReader>(file); }

}  // namespace j2k::imageio
