#include "tools/imageio/png_decoder.h"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <string_view>
#include <utility>

#include "tools/imageio/error.h"

namespace j2k::imageio {
namespace {

using namespace std::string_view_literals;

constexpr size_t kMostChunkBytes = size_t{1} << 26;
// Text and profiles are compressed, so a small file could otherwise make libpng allocate gigabytes.
constexpr uint64_t kMostBytesForChunks = uint64_t{1} << 25;
constexpr size_t kMostChunkRanges = 4096;
constexpr size_t kPngSignatureBytes = 8;
constexpr size_t kChunkHeaderBytes = 8;
constexpr size_t kChunkChecksumBytes = 4;

// `names` end in a NUL each.
void KeepChunks(png_structp png, int how, std::string_view names) {
  png_set_keep_unknown_chunks(png, how, reinterpret_cast<png_const_bytep>(names.data()),
                              static_cast<int>(names.size() / 5));
}

PngDecoder& DecoderOf(png_structp png) { return *static_cast<PngDecoder*>(png_get_error_ptr(png)); }

}  // namespace

std::unique_ptr<PngDecoder> PngDecoder::ForChunks(ByteSource& source, Warn warn) {
  auto decoder = std::make_unique<PngDecoder>(source, std::move(warn));
  decoder->FindChunks();
  decoder->Configure();
  decoder->allowance_ = kMostBytesForChunks;
  png_structp png = decoder->png_;
  decoder->Call([&] {
    // libpng would let colour chunks that disagree overrule the profile, and would drop a tRNS that is too long.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS, nullptr, -1);
    KeepChunks(png, PNG_HANDLE_CHUNK_ALWAYS, "tRNS\0"sv);
    KeepChunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, "iCCP\0pHYs\0tEXt\0zTXt\0iTXt\0"sv);
    png_read_info(png, decoder->info_);
  });
  return decoder;
}

std::unique_ptr<PngDecoder> PngDecoder::ForRows(ByteSource& source, Warn warn) {
  auto decoder = std::make_unique<PngDecoder>(source, std::move(warn));
  decoder->ranges_ = {{0, source.size()}};
  decoder->Configure();
  png_structp png = decoder->png_;
  decoder->Call([&] {
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    KeepChunks(png, PNG_HANDLE_CHUNK_NEVER, "tRNS\0"sv);
    png_read_info(png, decoder->info_);
  });
  decoder->row_.resize(png_get_rowbytes(png, decoder->info_));
  return decoder;
}

PngDecoder::PngDecoder(ByteSource& source, Warn warn)
    : source_(source),
      warn_(std::move(warn)),
      png_(png_create_read_struct_2(PNG_LIBPNG_VER_STRING, this, OnError, OnWarning, this, OnAllocate, nullptr)),
      info_(png_create_info_struct(png_)) {}

PngDecoder::~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

const uint8_t* PngDecoder::ReadRow(uint64_t index) {
  for (; rows_read_ <= index; ++rows_read_) Call([&] { png_read_row(png_, row_.data(), nullptr); });
  return row_.data();
}

void PngDecoder::ReadEnd() {
  Call([&] { png_read_end(png_, nullptr); });
}

void PngDecoder::Configure() {
  if (info_ == nullptr) throw std::bad_alloc();
  Call([&] {
    png_set_read_fn(png_, this, OnRead);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_chunk_malloc_max(png_, kMostChunkBytes);
    png_set_crc_action(png_, PNG_CRC_ERROR_QUIT, PNG_CRC_WARN_USE);
    png_set_option(png_, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
  });
}

// Text and Exif may follow the pixels, and are needed before them. So libpng gets the other chunks first, and then the
// header of the first IDAT, at which it stops.
void PngDecoder::FindChunks() {
  ranges_ = {{0, kPngSignatureBytes}};
  Range pixels;
  for (uint64_t at = kPngSignatureBytes; at + kChunkHeaderBytes <= source_.size();) {
    const std::string header = source_.Peek(at, kChunkHeaderBytes);
    const std::string_view name = std::string_view(header).substr(4);
    const uint64_t size = kChunkHeaderBytes +
                          uint64_t{png_get_uint_32(reinterpret_cast<png_const_bytep>(header.data()))} +
                          kChunkChecksumBytes;
    if (name == "IDAT" && pixels.size == 0) pixels = {at, kChunkHeaderBytes};
    if (name == "IEND" && size < source_.size() - at) bytes_after_end_ = source_.size() - at - size;
    if (name == "IEND" || size > source_.size() - at) break;
    if (name != "IDAT" && name != "fdAT" && name != "fcTL") {
      if (ranges_.back().offset + ranges_.back().size != at) ranges_.push_back({at, 0});
      ranges_.back().size += size;
    }
    if (ranges_.size() > kMostChunkRanges)
      throw Error("the PNG is damaged: other chunks lie among those of its pixels");
    at += size;
  }
  ranges_.push_back(pixels);
}

void PngDecoder::Feed(std::span<uint8_t> out) {
  while (!out.empty()) {
    if (next_range_ == ranges_.size()) throw Error(kTruncated);
    Range& range = ranges_[next_range_];
    const size_t count = std::min<uint64_t>(out.size(), range.size);
    source_.Read(range.offset, out.first(count));
    out = out.subspan(count);
    range = {range.offset + count, range.size - count};
    if (range.size == 0) ++next_range_;
  }
}

void PngDecoder::OnRead(png_structp png, png_bytep data, size_t size) {
  try {
    return DecoderOf(png).Feed({data, size});
  } catch (const std::exception&) {
    DecoderOf(png).failure_ = std::current_exception();
  }
  png_longjmp(png, 1);
}

void PngDecoder::OnError(png_structp png, png_const_charp message) {
  DecoderOf(png).failure_ = std::make_exception_ptr(Error(std::string("the PNG is damaged: ") + message));
  png_longjmp(png, 1);
}

void PngDecoder::OnWarning(png_structp png, png_const_charp message) { DecoderOf(png).warn_(message); }

png_voidp PngDecoder::OnAllocate(png_structp png, png_alloc_size_t size) {
  uint64_t& allowance = static_cast<PngDecoder*>(png_get_mem_ptr(png))->allowance_;
  if (size > allowance) return nullptr;
  allowance -= size;
  return std::malloc(size);
}

}  // namespace j2k::imageio
