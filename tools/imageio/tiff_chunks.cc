#include "tools/imageio/tiff_chunks.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "tools/imageio/error.h"
#include "tools/imageio/readers.h"

namespace j2k::imageio {
namespace {

constexpr double kLargestWholeStrip = 4 << 20;
constexpr char kChunkLacksPixels[] = "a strip or tile holds fewer pixels than its tags say";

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

// libtiff's other codecs decode a whole strip for its first row, or cannot give single rows.
bool DecodesByRows(uint16_t compression) {
  constexpr uint16_t kCodecs[] = {
      COMPRESSION_PACKBITS,  COMPRESSION_DEFLATE,   COMPRESSION_ADOBE_DEFLATE, COMPRESSION_LZW,  COMPRESSION_JPEG,
      COMPRESSION_CCITTFAX3, COMPRESSION_CCITTFAX4, COMPRESSION_CCITTRLE,      COMPRESSION_LZMA, COMPRESSION_ZSTD};
  return std::ranges::count(kCodecs, compression) != 0;
}

// GDAL's tag is the text of a floating-point number, which it rounds and clamps to the samples' range.
int32_t NoDataValue(const TiffDirectory& tags, const Storage& storage, bool is_float) {
  double value = 0;
  if (!absl::SimpleAtod(tags.Text(TIFFTAG_GDAL_NODATA), &value)) return 0;
  if (is_float) return BitsOfFloat(value, storage.bits);
  if (std::isnan(value)) return 0;
  const auto greatest = static_cast<double>(GreatestValue(storage.bits, storage.is_signed));
  return static_cast<int32_t>(std::llround(std::clamp(value, storage.is_signed ? -greatest - 1 : 0.0, greatest)));
}

uint64_t ListedChunks(const TiffDirectory& tags) {
  return std::min(std::max(tags.Count(TIFFTAG_STRIPOFFSETS), tags.Count(TIFFTAG_TILEOFFSETS)),
                  std::max(tags.Count(TIFFTAG_STRIPBYTECOUNTS), tags.Count(TIFFTAG_TILEBYTECOUNTS)));
}

}  // namespace

TiffChunks::TiffChunks(ByteSource& source, const TiffPage& page, const TiffHandle& tiff, Storage storage)
    : source_(source),
      directory_(page.tags.offset),
      is_first_page_(page.is_first),
      listed_chunks_(ListedChunks(page.tags)),
      absent_value_(NoDataValue(page.tags, storage, tiff.Field<uint16_t>(TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_IEEEFP)),
      storage_(std::move(storage)),
      compression_(tiff.Field<uint16_t>(TIFFTAG_COMPRESSION)),
      is_ycbcr_(tiff.Field<uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR),
      tiled_(TIFFIsTiled(tiff.get()) != 0),
      planes_(tiff.Field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL) / storage_.per_pixel),
      size_{tiff.Field<uint32_t>(TIFFTAG_IMAGEWIDTH), tiff.Field<uint32_t>(TIFFTAG_IMAGELENGTH)} {
  if (TIFFIsCODECConfigured(compression_) == 0) {
    throw Error(absl::StrCat("TIFF compression ", compression_, " is not supported by this libtiff"));
  }
  chunk_size_ = tiled_ ? Size{tiff.Field<uint32_t>(TIFFTAG_TILEWIDTH), tiff.Field<uint32_t>(TIFFTAG_TILELENGTH)}
                       : Size{size_.width, std::min(tiff.Field<uint32_t>(TIFFTAG_ROWSPERSTRIP), size_.height)};
  if (std::min({size_.width, size_.height, chunk_size_.width, chunk_size_.height}) == 0) {
    throw Error("the TIFF has no pixels");
  }
  ChooseMethod(tiff);
  MeasureChunks(tiff);
}

uint32_t TiffChunks::rows_per_group() const {
  return method_ == Method::kWhole || method_ == Method::kRgba ? chunk_size_.height : 1;
}

void TiffChunks::ChooseMethod(const TiffHandle& tiff) {
  const double chunk_bytes = static_cast<double>(storage_.Bytes(chunk_size_.width)) * chunk_size_.height;
  if (is_ycbcr_ && (compression_ != COMPRESSION_JPEG || planes_ > 1)) {
    method_ = Method::kRgba;
    planes_ = 1;
    storage_.per_pixel = 3;
  } else if (compression_ == COMPRESSION_NONE) {
    method_ = Method::kPlain;
    storage_.big_endian = TIFFIsBigEndian(tiff.get()) != 0;
  } else if (!tiled_ && chunk_bytes > kLargestWholeStrip && DecodesByRows(compression_)) {
    method_ = Method::kRows;
  }
}

void TiffChunks::MeasureChunks(const TiffHandle& tiff) {
  const uint32_t chunks = tiled_ ? TIFFNumberOfTiles(tiff.get()) : TIFFNumberOfStrips(tiff.get());
  bool is_sparse = false;
  uint64_t longest = 0;
  for (uint32_t i = 0; i < std::min<uint64_t>(chunks, listed_chunks_); ++i) {
    is_sparse = is_sparse || IsAbsent(tiff, i);
    longest = std::max(longest, std::min(TIFFGetStrileByteCount(tiff.get(), i), source_.size()));
  }
  if (!is_sparse) {
    CheckRoom(source_.size(), MaxRatio(compression_),
              {std::max(size_.width, chunk_size_.width), std::max(size_.height, chunk_size_.height),
               method_ == Method::kRgba ? 1 : planes_ * storage_.per_pixel, storage_.bits});
  }
  // libtiff holds all the compressed bytes of the chunk that it decodes.
  const auto row = static_cast<double>(storage_.Bytes(chunk_size_.width));
  const auto compressed = static_cast<double>(longest);
  double bytes = row;
  if (method_ == Method::kWhole) bytes = compressed + row * chunk_size_.height;
  if (method_ == Method::kRows) bytes = compressed * planes_ + row;
  if (method_ == Method::kRgba) bytes = compressed + 7.0 * chunk_size_.width * chunk_size_.height;
  working_bytes_ = static_cast<uint64_t>(std::min(bytes, 0x1p63));
}

TiffChunks::Cursor& TiffChunks::CursorOf(uint16_t plane) {
  Cursor& cursor = cursors_[method_ == Method::kRows ? plane : 0];
  if (cursor.tiff) return cursor;
  cursor.tiff = std::make_unique<TiffHandle>(source_, is_first_page_ ? 0 : directory_);
  if (is_ycbcr_ && method_ != Method::kRgba) {
    cursor.tiff->Check(false,
                       [&] { return TIFFSetField(cursor.tiff->get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB) != 0; });
  }
  return cursor;
}

// A sparse file gives a blank chunk no bytes. libtiff says the same of the chunks that a page fails to list, and old
// JPEG files may keep their data elsewhere.
bool TiffChunks::IsAbsent(const TiffHandle& tiff, uint32_t index) const {
  if (compression_ == COMPRESSION_OJPEG) return false;
  if (TIFFGetStrileOffset(tiff.get(), index) != 0 && TIFFGetStrileByteCount(tiff.get(), index) != 0) return false;
  if (index >= listed_chunks_) ThrowDamagedTiff("it lists too few strips or tiles");
  return true;
}

void TiffChunks::Fill(Raster& raster) {
  const Region& area = raster.area();
  const auto [width, height] = chunk_size_;
  Storage storage = storage_;
  size_t channel = 0;
  for (uint16_t plane = 0; plane < planes_; ++plane) {
    TIFF* const tiff = CursorOf(plane).tiff->get();
    for (uint64_t top = area.y - area.y % height; top < area.y + area.height; top += height) {
      for (uint64_t left = area.x - area.x % width; left < area.x + area.width; left += width) {
        const auto x = static_cast<uint32_t>(left);
        const auto y = static_cast<uint32_t>(top);
        Read({.index = tiled_ ? TIFFComputeTile(tiff, x, y, 0, plane) : TIFFComputeStrip(tiff, y, plane),
              .plane = plane,
              .corner = {x, y, channel},
              .width = std::min(width, size_.width - x),
              .height = std::min(height, size_.height - y),
              .top = std::max(y, area.y),
              .bottom = y + std::min(height, area.y + area.height - y)},
             storage, raster);
      }
    }
    channel += storage.per_pixel - 1 + storage.entry_size;
    storage.palette.clear();  // It is for the first plane alone.
    storage.entry_size = 1;
  }
}

void TiffChunks::Rest() {
  cursors_.clear();
  buffer_ = std::vector<uint8_t>();
}

void TiffChunks::Read(const Chunk& chunk, const Storage& storage, Raster& raster) {
  if (IsAbsent(*CursorOf(chunk.plane).tiff, chunk.index)) return ReadAbsent(chunk, storage, raster);
  switch (method_) {
    case Method::kPlain:
      return ReadPlain(chunk, storage, raster);
    case Method::kWhole:
      return ReadWhole(chunk, storage, raster);
    case Method::kRows:
      return ReadRows(chunk, storage, raster);
    case Method::kRgba:
      return ReadRgba(chunk, raster);
  }
}

// GDAL, which writes sparse files, reads such a chunk as the page's value for "no data".
void TiffChunks::ReadAbsent(const Chunk& chunk, const Storage& storage, Raster& raster) const {
  constexpr uint32_t kPixelsPerRun = 1024;
  const std::vector<int32_t> run(kPixelsPerRun * storage.per_pixel, absent_value_);
  for (uint32_t y = chunk.top; y < chunk.bottom; ++y) {
    for (uint64_t x = 0; x < chunk.width; x += kPixelsPerRun) {
      raster.Put({static_cast<uint32_t>(chunk.corner.x + x), y, chunk.corner.channel},
                 std::span(run).first(std::min<uint64_t>(kPixelsPerRun, chunk.width - x) * storage.per_pixel), storage);
    }
  }
}

void TiffChunks::ReadPlain(const Chunk& chunk, const Storage& storage, Raster& raster) {
  const TiffHandle& tiff = *CursorOf(chunk.plane).tiff;
  const uint64_t offset = TIFFGetStrileOffset(tiff.get(), chunk.index);
  const uint64_t pitch = storage.Bytes(chunk_size_.width);
  buffer_.resize(storage.Bytes(chunk.width));
  const uint64_t needed = pitch * (chunk.height - 1) + buffer_.size();
  // libtiff replaces a length that looks wrong, so a short strip may seem to go on into the directory.
  if (TIFFGetStrileByteCount(tiff.get(), chunk.index) < needed ||
      (directory_ >= offset && directory_ - offset < needed)) {
    ThrowDamagedTiff(kChunkLacksPixels);
  }
  if (offset > source_.size()) throw Error(kTruncated);
  const bool reversed = tiff.Field<uint16_t>(TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB;
  for (uint32_t y = chunk.top; y < chunk.bottom; ++y) {
    source_.Read(offset + (y - chunk.corner.y) * pitch, buffer_);
    if (reversed) TIFFReverseBits(buffer_.data(), std::ssize(buffer_));
    raster.Put({chunk.corner.x, y, chunk.corner.channel}, buffer_.data(), chunk.width, storage);
  }
}

// Some codecs report success and leave the end of the buffer, or of its rows, as it was. If the last pixel still has
// the filler, then a second decode over another filler tells whether that is by chance.
void TiffChunks::ReadWhole(const Chunk& chunk, const Storage& storage, Raster& raster) {
  constexpr uint8_t kFillers[] = {0xA5, 0x5A};
  TiffHandle& tiff = *CursorOf(chunk.plane).tiff;
  const uint64_t pitch = storage.Bytes(chunk_size_.width);
  const auto size = static_cast<tmsize_t>(pitch * (tiled_ ? chunk_size_.height : chunk.height));
  const auto leaves = [&](uint8_t filler) {
    buffer_.assign(size, filler);
    tiff.Check(true, [&] {
      return (tiled_ ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff.get(), chunk.index, buffer_.data(), size) ==
             size;
    });
    return buffer_[pitch * (chunk.height - 1) + storage.Bytes(chunk.width) - 1] == filler;
  };
  if (std::ranges::all_of(kFillers, leaves)) ThrowDamagedTiff(kChunkLacksPixels);
  for (uint32_t y = chunk.top; y < chunk.bottom; ++y) {
    raster.Put({chunk.corner.x, y, chunk.corner.channel}, &buffer_[(y - chunk.corner.y) * pitch], chunk.width, storage);
  }
}

// A compressed strip can be entered only at its first row.
void TiffChunks::ReadRows(const Chunk& chunk, const Storage& storage, Raster& raster) {
  Cursor& cursor = CursorOf(chunk.plane);
  if (cursor.row < chunk.corner.y || cursor.row > chunk.top) cursor.row = chunk.corner.y;
  for (; cursor.row < chunk.bottom; ++cursor.row) {
    buffer_.assign(storage.Bytes(chunk.width), 0);
    cursor.tiff->Check(
        false, [&] { return TIFFReadScanline(cursor.tiff->get(), buffer_.data(), cursor.row, chunk.plane) > 0; });
    raster.Put({0, cursor.row, chunk.corner.channel}, buffer_.data(), chunk.width, storage);
  }
}

void TiffChunks::ReadRgba(const Chunk& chunk, Raster& raster) {
  TiffHandle& tiff = *CursorOf(0).tiff;
  std::vector<uint32_t> pixels(size_t{chunk.width} * chunk.height);
  TIFFRGBAImage image{};
  char refusal[1024] = "";
  if (TIFFRGBAImageBegin(&image, tiff.get(), /*stop_on_error=*/1, refusal) == 0) {
    throw Error(absl::StrCat("this kind of YCbCr TIFF is not supported: ", refusal));
  }
  const std::unique_ptr<TIFFRGBAImage, decltype(&TIFFRGBAImageEnd)> ending(&image, TIFFRGBAImageEnd);
  image.req_orientation = image.orientation;  // The rows stay as they are stored.
  image.col_offset = static_cast<int>(chunk.corner.x);
  image.row_offset = static_cast<int>(chunk.corner.y);
  tiff.Check(false, [&] { return TIFFRGBAImageGet(&image, pixels.data(), chunk.width, chunk.height) != 0; });
  buffer_.resize(size_t{3} * chunk.width);
  for (uint32_t y = chunk.top; y < chunk.bottom; ++y) {
    const uint32_t* row = &pixels[size_t{y - chunk.corner.y} * chunk.width];
    for (size_t i = 0; i < buffer_.size(); ++i) buffer_[i] = static_cast<uint8_t>(row[i / 3] >> 8 * (i % 3));
    raster.Put({chunk.corner.x, y}, buffer_.data(), chunk.width, storage_);
  }
}

}  // namespace j2k::imageio
