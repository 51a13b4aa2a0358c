// A picture that is read from a file, or a part of it, held as the encoder takes it.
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
  // If not empty, each pixel gains an alpha sample, which is clear for the pixels that equal this one.
  std::vector<int32_t> clear_color{};

  [[nodiscard]] uint64_t Bytes(uint64_t pixels) const { return (pixels * per_pixel * bits + 7) / 8; }
};

// The palette that turns white-is-zero samples into black-is-zero ones.
std::vector<int32_t> InvertingPalette(uint32_t depth, bool is_signed);

// Where a run of pixels lies, in the samples of the first of the channels that it fills.
struct Place {
  uint32_t x = 0;
  uint32_t y = 0;
  size_t channel = 0;
  uint32_t step = 1;  // The columns from one pixel to the next.
};

// The samples of an area of a picture. They start as zeros that cost no memory until they are filled, so a header that
// promises more than the file holds costs nothing. Copies share the samples.
class Raster {
 public:
  Raster(const PictureInfo& picture, Layout layout, const Region& area);

  [[nodiscard]] const Region& area() const { return area_; }
  // The same area in a channel's own samples, which differs if the channel is subsampled.
  [[nodiscard]] Region AreaOf(size_t channel) const;
  // `area` lies within this raster's.
  [[nodiscard]] Raster Part(const Region& area) const;

  // These store a run of pixels as `storage` describes them, and leave out what falls outside the area.
  void Put(Place place, const uint8_t* bytes, uint32_t pixels, const Storage& storage);
  void Put(Place place, std::span<const int32_t> samples, const Storage& storage);
  // `other` has the same area.
  void Copy(const Raster& other);
  void FlipBits(size_t channel, uint32_t mask);
  void ShiftRight(size_t channel, uint32_t bits);

  [[nodiscard]] const Band& band() const { return band_; }
  [[nodiscard]] Surface surface() const;

 private:
  // The pixels of a run from `first` up to `end`.
  struct Extent {
    uint32_t first = 0;
    uint32_t end = 0;
  };

  [[nodiscard]] Extent Visible(Place place, uint64_t pixels) const;
  [[nodiscard]] uint8_t* At(Place place) const;
  [[nodiscard]] bool IsContiguous(Place place, size_t per_pixel) const;
  template <class Change>
  void ChangeSamples(size_t channel, Change change);

  std::vector<ChannelInfo> channels_;
  SampleType type_;
  Layout layout_;
  Region area_;
  std::shared_ptr<uint8_t> samples_;
  Band band_;
  std::vector<int32_t> unpacked_;
  std::vector<int32_t> mapped_;
};

}  // namespace j2k::imageio
