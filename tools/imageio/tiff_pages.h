// Choosing the page of a TIFF that is its picture, and naming the others. Private to this folder.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/imageio/byte_source.h"
#include "tools/imageio/tiff_directory.h"

namespace j2k::imageio {

struct TiffPage {
  TiffDirectory tags;  // Values are read for metadata, resolution and colorimetry. The rest is left to libtiff.
  bool is_first = true;
  std::vector<std::string> warnings{};  // They say what else the file holds.
};

// Gives the first page that is neither a reduced copy nor a mask, or else the largest.
TiffPage ChooseTiffPage(ByteSource& source);

}  // namespace j2k::imageio
