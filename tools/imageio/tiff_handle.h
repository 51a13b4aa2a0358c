// One page of a TIFF, opened with libtiff. Private to this folder.
#pragma once

#include <tiffio.h>

#include <cstdint>
#include <exception>
#include <memory>
#include <string>

#include "tools/imageio/byte_source.h"

namespace j2k::imageio {

[[noreturn]] void ThrowDamagedTiff(const std::string& cause);

class TiffHandle {
 public:
  // `directory` is the page's offset, or 0 for the first page.
  TiffHandle(ByteSource& source, uint64_t directory);
  TiffHandle(const TiffHandle&) = delete;
  TiffHandle& operator=(const TiffHandle&) = delete;
  ~TiffHandle() = default;

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }
  // Whether libtiff found the lengths of the strips wrong or missing, and has worked them out.
  [[nodiscard]] bool guessed_lengths() const { return guessed_lengths_; }

  template <class T>
  [[nodiscard]] T Field(uint32_t tag, T fallback = 0) const {
    TIFFGetFieldDefaulted(tiff_.get(), tag, &fallback);
    return fallback;
  }

  // Runs `decode`, which returns whether libtiff succeeded, and throws if the pixels cannot be trusted. libtiff's
  // codecs only warn of data that is damaged or cut, and make up the pixels or leave them unwritten, so every warning
  // counts but those known to be harmless. With `checks_coverage`, the caller finds unwritten pixels by itself.
  template <class Decode>
  void Check(bool checks_coverage, Decode decode) {
    ForgetMessages();
    const bool succeeded = decode();
    Judge(succeeded, checks_coverage);
  }

 private:
  static void ForgetMessages();
  void Judge(bool succeeded, bool checks_coverage);

  static tmsize_t OnRead(thandle_t handle, void* out, tmsize_t size);
  static toff_t OnSeek(thandle_t handle, toff_t offset, int from);

  ByteSource& source_;
  uint64_t offset_ = 0;
  std::exception_ptr failure_;  // What the source threw while libtiff was reading.
  bool guessed_lengths_ = false;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

}  // namespace j2k::imageio
