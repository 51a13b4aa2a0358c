// TIFF, through libtiff. Private to this folder and its tests.
#pragma once

#include <filesystem>

#include "tools/imageio/picture.h"

namespace j2k::imageio {

// Whether the file could pass the 4 GiB that classic TIFF can address.
bool NeedsBigTiff(const Header& header);

// Reads the first page: strips of 8-, 16- or 32-bit integers, under any compression that libtiff knows.
Picture ReadTiff(const std::filesystem::path& path);

}  // namespace j2k::imageio
