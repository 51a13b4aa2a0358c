// A picture that may be too large to hold, and is read a part at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "tools/imageio/reader.h"

namespace j2k::imageio {

class PictureFile {
 public:
  // A part that is held takes at most `most_bytes`, unless the region that is asked for takes more.
  PictureFile(std::unique_ptr<Reader> reader, uint64_t most_bytes);

  [[nodiscard]] const Reader& reader() const { return *reader_; }
  [[nodiscard]] Region whole() const;
  // Cuts the picture into bands that can be held, from the top down.
  [[nodiscard]] std::vector<Region> Bands() const;

  // Gives the samples of a region, and holds what lies beside and below them if that is cheap to read along.
  Raster Pixels(const Region& region);
  // From now on, each channel's samples lose so many of their lowest bits. Call it at most once.
  void DropLowBits(std::vector<uint32_t> bits);

  // Gives back the memory that reading needs. The second also lets go of the part that is held.
  void Rest() { reader_->Rest(); }
  void Release();

 private:
  [[nodiscard]] uint64_t BytesPerPixel() const;
  [[nodiscard]] Region AreaFor(const Region& region) const;
  void Hold(const Region& area);
  void ApplyDrops(Raster& raster) const;

  std::unique_ptr<Reader> reader_;
  uint64_t most_bytes_;
  std::vector<uint32_t> dropped_bits_;
  std::optional<Raster> held_;
};

}  // namespace j2k::imageio
