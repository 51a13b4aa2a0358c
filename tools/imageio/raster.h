// A picture that is read from a file, held as the encoder takes it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tools/imageio/picture.h"

namespace j2k::imageio {

// How a file stores a run of pixels, starting on a byte.
struct Storage {
  uint32_t bits = 8;  // 1 to 32. Samples that are not whole bytes are packed, the first one highest.
  bool big_endian = true;
  bool is_signed = false;
  size_t per_pixel = 1;
  // If not empty, the first sample of a pixel picks one of these entries, of `entry_size` samples each.
  std::vector<int32_t> palette{};
  size_t entry_size = 1;

  [[nodiscard]] uint64_t Bytes(uint64_t pixels) const { return (pixels * per_pixel * bits + 7) / 8; }
};

// The palette that turns white-is-zero samples into black-is-zero ones.
std::vector<int32_t> InvertingPalette(uint32_t depth, bool is_signed);

// Where a run of pixels begins, and the first of the channels that it fills.
struct Place {
  uint32_t x = 0;
  uint32_t y = 0;
  size_t channel = 0;
};

// Its memory is not touched until it is filled, so a header that promises more than the file holds costs nothing.
class Raster {
 public:
  Raster(const PictureInfo& picture, Layout layout);

  // Stores whole pixels of `per_pixel` samples each.
  void Put(Place place, std::span<const int32_t> samples, size_t per_pixel);
  void Put(Place place, const uint8_t* bytes, uint32_t pixels, const Storage& storage);

  [[nodiscard]] const Band& band() const { return band_; }
  // A subsampled channel gives those of its samples that lie in the region.
  [[nodiscard]] Surface SurfaceOf(const Region& region) const;

 private:
  [[nodiscard]] uint8_t* At(Place place) const;
  [[nodiscard]] bool IsContiguous(size_t per_pixel) const;

  PictureInfo picture_;
  Layout layout_;
  std::unique_ptr<uint8_t[]> samples_;
  Band band_;
  std::vector<int32_t> unpacked_;
  std::vector<int32_t> mapped_;
};

}  // namespace j2k::imageio
