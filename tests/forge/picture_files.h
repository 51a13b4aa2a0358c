// Pictures to and from the files that other programs use.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "tests/forge/forge.h"

namespace j2k::forge {

struct LoadedPicture {
  std::vector<Component> components;
  Picture picture;
};

// A PGX, PGM, PPM or TIFF file.
LoadedPicture LoadPicture(const std::filesystem::path& path);

// A PGM or PPM file, of one or three unsigned components.
Bytes ToPnm(const Picture& picture, uint32_t depth);

}  // namespace j2k::forge
