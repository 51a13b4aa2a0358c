// An input of the encode command.
#pragma once

#include "tools/cli/inputs.h"
#include "tools/imageio/reader.h"

namespace j2k::cli {

// A picture file whose header has been read. It may borrow from `input`.
class PictureFile {
 public:
  PictureFile(Input& input, const std::optional<imageio::RawFormat>& raw);

  [[nodiscard]] imageio::Reader& reader() { return *reader_; }
  // The pixels of a tile, read with as many to its right as fit in `bytes`. They last until the next call.
  Surface Tile(const Region& tile, uint64_t bytes);

 private:
  std::vector<uint8_t> file_;
  std::unique_ptr<imageio::Reader> reader_;
  Region part_;
  std::optional<imageio::Raster> raster_;  // Of that part.
};

}  // namespace j2k::cli
