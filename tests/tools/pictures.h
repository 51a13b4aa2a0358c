// Making and comparing pictures, and running the programs, for the tests of this folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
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

// Scales samples of `from` bits to `to` bits, as the PNG specification does.
Planes ScaledUp(Planes planes, uint32_t from, uint32_t to);

// All that the programs' own reader makes of a file.
struct Loaded {
  imageio::Header header;
  Planes planes;
  std::string warnings;

  // Such as "8c 8c 8c 8a": each channel's depth, then "s" if it is signed, then its role (c, a, p, u or o).
  [[nodiscard]] std::string Channels() const;
};
Loaded Load(std::string_view file);
// Checks that parts of the picture, read in and out of order, are crops of `planes`.
void CheckParts(std::string_view file, const Planes& planes);

// Row `y` of `planes`, which are `width` wide, from `x` for `count` pixels, side by side in `bits` each. The first bit
// is the highest; what lies outside the planes is 0.
std::vector<uint8_t> PackedRow(std::span<const std::vector<int32_t>> planes, uint32_t width, uint32_t bits, uint32_t y,
                               uint32_t x, uint32_t count);

// As libpng reads it, with no transformation.
struct PngFile {
  Planes planes;
  uint32_t depth = 0;
  std::vector<uint32_t> significant_bits;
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
