// Writes TIFF files for tests, byte by byte, and reads them back through Container.
#pragma once

#include <tiffio.h>

#include <map>
#include <string>
#include <vector>

#include "j2k/formats.hpp"
#include "tests/forge/forge.h"

namespace j2k::test::tiff {

using forge::Bytes;

struct Tag {
  uint16_t type = TIFF_LONG;
  std::vector<uint64_t> numbers{};  // A rational is two of them.
};

Tag Short(uint64_t number);
Tag Text(const std::string& text, uint16_t type = TIFF_ASCII);

struct Page {
  std::map<uint16_t, Tag> tags{};  // They replace those that the builder would add.
  std::vector<Bytes> tiles{};      // Equal ones share their bytes, and an empty one is missing.
  uint32_t repeats = 1;            // The table lists `tiles` so many times.
  std::vector<Page> sub_pages{};
  forge::Picture picture{};  // What the tiles hold.
};

struct Shape {
  uint32_t width = 70;
  uint32_t height = 40;
  uint32_t tile_width = 32;  // 0 makes strips.
  uint32_t tile_height = 16;
  uint32_t samples = 3;
  uint32_t depth = 8;
  uint16_t compression = 34712;
  bool planar = false;
  bool mct = false;
  bool jp2 = false;
  uint64_t seed = 1;
};

// A seeded picture in lossless classic tiles.
Page MakePage(const Shape& shape = {});
// A page in strips that claim another compression, as a thumbnail or a label does.
Page ForeignPage(uint32_t width, uint32_t height, uint16_t compression = COMPRESSION_JPEG);

struct Syntax {
  bool big_endian = false;
  bool big_tiff = false;
};

// The first page's directory is the last thing in the file.
Bytes Build(const std::vector<Page>& pages, Syntax syntax = {});

// These fail the test if the call fails.
Container Opened(const Bytes& file);
forge::Picture Pixels(const Container& container, ReadRequest read = {}, Backend backend = Backend::kCpu);

// Gives the first failure of opening the file and reading all of its first picture.
Status ReadStatus(const Bytes& file, const ContainerLimits& limits = {});

forge::Picture Crop(const forge::Picture& picture, SignedRegion region, int32_t fill = 0);

}  // namespace j2k::test::tiff
