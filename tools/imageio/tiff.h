// TIFF, through libtiff. Private to this folder and its tests.
#pragma once

#include <string>

#include "tools/imageio/picture.h"

namespace j2k::imageio {

inline constexpr double kMetresPerInch = 0.0254;

// libtiff's handlers are per process before version 4.5, so each thread keeps its own last error.
struct TiffMessages {
  std::string error;
  int error_number = 0;
};

TiffMessages& TheTiffMessages();
// Call it before using libtiff.
void ResetTiffMessages();

// Whether the file could pass the 4 GiB that classic TIFF can address.
bool NeedsBigTiff(const Header& header);

}  // namespace j2k::imageio
