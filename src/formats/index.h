// What each format's walker makes of a file. Container is the only user.
#pragma once

#include <memory>

#include "j2k/formats.hpp"
#include "j2k/mosaic.hpp"

namespace j2k::formats {

// One level of one frame.
struct IndexedPicture {
  std::shared_ptr<RangeReader> reader;
  Mosaic mosaic;
};

// Once it is made, any threads may use it at once.
class Index {
 public:
  Index() = default;
  Index(const Index&) = delete;
  Index& operator=(const Index&) = delete;
  virtual ~Index() = default;

  // Both numbers are in range.
  [[nodiscard]] virtual Result<IndexedPicture> PictureOf(uint32_t level, uint64_t frame) const = 0;
  // As Container::Transcode.
  [[nodiscard]] virtual Result<std::vector<std::string>> Transcode(const Context& context, Coder coder,
                                                                   const ByteSink& sink,
                                                                   const BatchOptions& options) const = 0;

  // A walker that leaves `levels` empty has one level, whose size Container takes from the first frame's codestream.
  ContainerInfo info;
};

}  // namespace j2k::formats
