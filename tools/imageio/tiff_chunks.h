// The samples of a TIFF page. A chunk is a strip or a tile. Private to this folder.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "tools/imageio/raster.h"
#include "tools/imageio/tiff_handle.h"
#include "tools/imageio/tiff_pages.h"

namespace j2k::imageio {

class TiffChunks {
 public:
  // `tiff` has the page open, and is needed only for this call. `storage` describes the page's first plane. Throws if
  // the file is too short for the page.
  TiffChunks(ByteSource& source, const TiffPage& page, const TiffHandle& tiff, Storage storage);

  [[nodiscard]] uint32_t rows_per_group() const;
  [[nodiscard]] uint64_t working_bytes() const { return working_bytes_; }

  void Fill(Raster& raster);
  void Rest();

 private:
  enum class Method : uint8_t {
    kPlain,  // The rows are not compressed, and are read straight from the file.
    kWhole,  // libtiff decodes a chunk at a time.
    kRows,   // The strips are large, so libtiff decodes a row at a time.
    kRgba,   // libtiff turns a chunk into RGB. This is for YCbCr that no JPEG decoder converts.
  };

  struct Chunk {
    uint32_t index = 0;
    uint16_t plane = 0;
    Place corner{};
    uint32_t width = 0;  // The size of its part within the picture.
    uint32_t height = 0;
    uint32_t top = 0;  // The rows of the picture that are wanted of it.
    uint32_t bottom = 0;
  };

  // A handle, with the row that it would decode next.
  struct Cursor {
    std::unique_ptr<TiffHandle> tiff;
    uint32_t row = 0;
  };

  void ChooseMethod(const TiffHandle& tiff);
  void MeasureChunks(const TiffHandle& tiff);
  Cursor& CursorOf(uint16_t plane);
  [[nodiscard]] bool IsAbsent(const TiffHandle& tiff, uint32_t index) const;

  void Read(const Chunk& chunk, const Storage& storage, Raster& raster);
  void ReadAbsent(const Chunk& chunk, const Storage& storage, Raster& raster) const;
  void ReadPlain(const Chunk& chunk, const Storage& storage, Raster& raster);
  void ReadWhole(const Chunk& chunk, const Storage& storage, Raster& raster);
  void ReadRows(const Chunk& chunk, const Storage& storage, Raster& raster);
  void ReadRgba(const Chunk& chunk, Raster& raster);

  ByteSource& source_;
  uint64_t directory_;
  bool is_first_page_;
  uint64_t listed_chunks_;  // How many of them the page gives both an offset and a length.
  int32_t absent_value_;
  Storage storage_;
  uint16_t compression_;
  bool is_ycbcr_;
  bool tiled_;
  uint16_t planes_;
  Size size_;
  Size chunk_size_;
  Method method_ = Method::kWhole;
  uint64_t working_bytes_ = 0;

  std::map<uint16_t, Cursor> cursors_;  // Each plane has its own under kRows, and otherwise they share one.
  std::vector<uint8_t> buffer_;
};

}  // namespace j2k::imageio
