// The changes to sample values that a user can ask for.
#pragma once

#include <cstdint>
#include <memory>

#include "tools/imageio/picture.h"

namespace j2k::imageio {

struct Conversions {
  // Converts to sRGB, through Little CMS, from a grey, RGB or CMYK profile, code points, X'Y'Z' or CIELab. Grey stays
  // one channel, with sRGB's tone curve. Converted channels keep their depth, or get 8 bits if they had fewer. Channels
  // with no stated colour space are taken to be sRGB already.
  bool srgb = false;
  // If not 0, then stretches the range of each channel to that of an unsigned number of this many bits. The range of
  // floats is 0 to 1.
  uint32_t rescale = 0;
};

class Converter {
 public:
  // Throws if the picture cannot be converted.
  Converter(const Header& source, const Conversions& conversions);
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  ~Converter();

  [[nodiscard]] const Header& header() const { return header_; }
  // Whether Convert() gives other values than it is given.
  [[nodiscard]] bool changes_samples() const { return to_srgb_ != nullptr || rescale_ != 0; }
  [[nodiscard]] Picture Convert(const Band& band) const;

 private:
  std::vector<ChannelInfo> source_channels_;
  Header header_;
  std::unique_ptr<class SrgbTransform> to_srgb_;
  uint32_t rescale_;
};

}  // namespace j2k::imageio
