// Reading picture files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "tools/imageio/picture.h"

namespace j2k::imageio {

// All of a file or a pipe, or its first `limit` bytes.
std::vector<uint8_t> ReadBytes(const std::filesystem::path& path, size_t limit = SIZE_MAX);

// A PGX, PGM, PPM or TIFF file, recognised by its content.
Picture ReadPicture(const std::filesystem::path& path);

}  // namespace j2k::imageio
