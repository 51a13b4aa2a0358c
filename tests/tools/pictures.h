// Making and comparing pictures, and running the programs, for the tests of this folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "tests/support/command.h"
#include "tools/imageio/picture.h"

namespace j2k::test {

using Planes = std::vector<std::vector<int32_t>>;
using Words = std::vector<std::string>;

// Seeded samples over each channel's whole range, with both ends of it among them.
imageio::Picture Noise(std::vector<ChannelInfo> channels);
imageio::Header HeaderOf(const imageio::Picture& picture, ColorSpace space = ColorSpace::kUnspecified);

// The largest difference between two samples. Throws if the shapes differ.
int64_t PeakError(const Planes& a, const Planes& b);

// As libpng reads it, with no transformation.
struct PngFile {
  Planes planes;
  uint32_t depth = 0;
  std::vector<uint8_t> icc_profile;
  uint32_t pixels_per_metre_x = 0;
  uint32_t pixels_per_metre_y = 0;
};
PngFile ReadPng(const std::filesystem::path& path);

// The files a_0.pgx, a_1.pgx, ... that `path` = a.pgx stands for.
imageio::Picture ReadPgxSet(const std::filesystem::path& path);

// The paths of all files below `folder`, hidden ones too, relative to it and sorted.
Words FilesIn(const std::filesystem::path& folder);

Words operator+(Words a, const Words& b);
std::string BackendFlag(Backend backend);
CommandResult Cli(const Words& arguments, const Words& environment = {});

}  // namespace j2k::test
