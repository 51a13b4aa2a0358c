#include "tests/forge/picture_files.h"

#include <string>
#include <utility>

#include "tests/forge/byte_writer.h"
#include "tools/imageio/reader.h"

namespace j2k::forge {

LoadedPicture LoadPicture(const std::filesystem::path& path) {
  imageio::Picture file = imageio::ReadPicture(path);
  LoadedPicture loaded;
  for (size_t c = 0; c < file.channels.size(); ++c) {
    const ChannelInfo& channel = file.channels[c];
    loaded.components.push_back({channel.depth, channel.is_signed});
    loaded.picture.push_back({channel.width, channel.height, std::move(file.planes[c])});
  }
  return loaded;
}

Bytes ToPnm(const Picture& picture, uint32_t depth) {
  Bytes file = Join((picture.size() == 1 ? "P5\n" : "P6\n") + std::to_string(picture[0].width) + " " +
                    std::to_string(picture[0].height) + "\n" + std::to_string((1U << depth) - 1) + "\n");
  for (size_t i = 0; i < picture[0].samples.size(); ++i) {
    for (const Raster& raster : picture) Put(file, depth > 8 ? 2 : 1, raster.samples[i]);
  }
  return file;
}

}  // namespace j2k::forge
