#include "tools/cli/picture_file.h"

#include <algorithm>

#include "tools/imageio/error.h"

namespace j2k::cli {

PictureFile::PictureFile(Input& input, const std::optional<imageio::RawFormat>& raw) {
  imageio::ByteSource source = BytesOf(input, raw);
  const std::span<const uint8_t> bytes = file_ = source.Read(0, source.size());
  if (!raw && HasRawName(input.path) && !imageio::IsPicture(bytes)) {
    throw imageio::Error("raw samples need --raw-size and --depth");
  }
  reader_ = raw ? imageio::OpenRaw(bytes, *raw) : imageio::OpenPicture(bytes);
}

Surface PictureFile::Tile(const Region& tile, uint64_t bytes) {
  if (!raster_ || tile.y != part_.y || tile.x + tile.width > part_.x + part_.width) {
    const PictureInfo& picture = reader_->header().picture;
    const uint64_t columns = bytes / (picture.channels.size() * SizeOf(picture.type) * tile.height);
    const uint64_t right = std::min<uint64_t>(tile.x + std::max<uint64_t>(columns, tile.width), picture.width);
    part_ = {tile.x / 8 * 8, tile.y, static_cast<uint32_t>(right) - tile.x / 8 * 8, tile.height};
    raster_.reset();
    raster_ = reader_->Read(part_);
  }
  return raster_->SurfaceOf({tile.x - part_.x, 0, tile.width, tile.height});
}

}  // namespace j2k::cli
