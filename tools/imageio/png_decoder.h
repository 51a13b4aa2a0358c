// One run of libpng through a PNG. Private to this folder.
#pragma once

#include <png.h>

#include <csetjmp>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tools/imageio/byte_source.h"

namespace j2k::imageio {

class PngDecoder {
 public:
  using Warn = std::function<void(const std::string&)>;

  // Reads every chunk but those of the pixels, wherever it lies. libpng interprets iCCP, pHYs and the chunks of text,
  // and keeps the other ancillary ones as unknown chunks.
  static std::unique_ptr<PngDecoder> ForChunks(ByteSource& source, Warn warn);
  // Stands before the first row. An interlaced file gives the rows of each pass in turn.
  static std::unique_ptr<PngDecoder> ForRows(ByteSource& source, Warn warn);

  PngDecoder(ByteSource& source, Warn warn);
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder();

  [[nodiscard]] png_structp png() const { return png_; }
  [[nodiscard]] png_infop info() const { return info_; }

  // How many bytes follow the last chunk. Only a decoder from ForChunks() knows.
  [[nodiscard]] uint64_t bytes_after_end() const { return bytes_after_end_; }

  [[nodiscard]] uint64_t rows_read() const { return rows_read_; }
  // Reads as far as row `index` of the file, counted over its passes. The row lasts until the next call.
  const uint8_t* ReadRow(uint64_t index);
  // Checks what follows the last row.
  void ReadEnd();

 private:
  struct Range {
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  // libpng reports errors by longjmp, so `body` must hold nothing that has a destructor.
  template <class Body>
  void Call(Body body) {
    if (setjmp(png_jmpbuf(png_)) != 0) std::rethrow_exception(failure_);  // NOLINT(*-setjmp-longjmp, cert-err52-cpp)
    body();
  }

  void Configure();
  void FindChunks();
  void Feed(std::span<uint8_t> out);

  static void OnRead(png_structp png, png_bytep data, size_t size);
  static void OnError(png_structp png, png_const_charp message);
  static void OnWarning(png_structp png, png_const_charp message);
  static png_voidp OnAllocate(png_structp png, png_alloc_size_t size);

  ByteSource& source_;
  Warn warn_;
  std::vector<Range> ranges_;  // The parts of the file that libpng is given, in order.
  uint64_t bytes_after_end_ = 0;
  size_t next_range_ = 0;
  uint64_t allowance_ = UINT64_MAX;  // The bytes that libpng may still allocate.
  std::exception_ptr failure_;
  std::vector<uint8_t> row_;
  uint64_t rows_read_ = 0;
  png_structp png_;
  png_infop info_;
};

}  // namespace j2k::imageio
