// An input of the encode command, which is read a part at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "tools/cli/inputs.h"
#include "tools/imageio/reader.h"

namespace j2k::cli {

class PictureFile {
 public:
  // Reads the header. A part that is held takes at most `most_bytes`, unless the region that is asked for takes more.
  PictureFile(Input& input, const std::optional<imageio::RawFormat>& raw, uint64_t most_bytes = 0);

  [[nodiscard]] const imageio::Reader& reader() const { return *reader_; }
  [[nodiscard]] Region whole() const;
  // Cuts the picture into bands that can be held, from the top down.
  [[nodiscard]] std::vector<Region> Bands() const;

  // Gives the samples of a region, and holds what lies beside and below them if that is cheap to read along.
  imageio::Raster Pixels(const Region& region);
  // From now on, each channel's samples lose so many of their lowest bits. Call it at most once.
  void DropLowBits(std::vector<uint32_t> bits);

  // Gives back the memory that reading needs. The second also lets go of the part that is held.
  void Rest() { reader_->Rest(); }
  void Release();

 private:
  [[nodiscard]] uint64_t BytesPerPixel() const;
  [[nodiscard]] Region AreaFor(const Region& region) const;
  void Hold(const Region& area);
  void ApplyDrops(imageio::Raster& raster) const;

  std::unique_ptr<imageio::Reader> reader_;
  uint64_t most_bytes_;
  std::vector<uint32_t> dropped_bits_;
  std::optional<imageio::Raster> held_;
};

}  // namespace j2k::cli
