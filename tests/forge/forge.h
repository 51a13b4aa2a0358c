// Writes JPEG 2000 and HTJ2K streams for tests, odd and faulty ones included. It shares the standards' tables with the
// library, and nothing else. A description that cannot be written throws std::invalid_argument.
//
//   const auto [picture, bytes] = forge::Make({.width = 100, .height = 80, .components = {{}, {}, {}}, .seed = 7});
//   const forge::Bytes jph = forge::MakeFile({.coding = {.style = style::kHt}}, {.format = FileFormat::kJph}).bytes;
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tests/forge/spec.h"  // IWYU pragma: export

namespace j2k::forge {

// One component's samples, row by row.
struct Raster {
  uint32_t width = 0;
  uint32_t height = 0;
  std::vector<int32_t> samples{};

  [[nodiscard]] int32_t at(uint32_t x, uint32_t y) const { return samples[size_t{y} * width + x]; }
  int32_t& at(uint32_t x, uint32_t y) { return samples[size_t{y} * width + x]; }
  bool operator==(const Raster&) const = default;
};

using Picture = std::vector<Raster>;

// Where the pictures first differ by more than `tolerance`, in words. Empty if they do not.
std::string Difference(const Picture& actual, const Picture& expected, int tolerance = 0);

struct Stream {
  Picture picture;  // What was encoded.
  Bytes bytes;
};

// A seeded picture and its codestream.
Stream Make(const Spec& spec = {});
// The same, in a JP2, JPH or JPX file.
Stream MakeFile(const Spec& spec = {}, const FileSpec& file = {});

Picture MakePicture(const Spec& spec);

// What a codestream turned out to hold, so that a test can tell that it covers what it means to.
struct Census {
  size_t classic_blocks = 0;
  size_t ht_blocks = 0;
  size_t refined_ht_blocks = 0;
  size_t ht_blocks_with_placeholders = 0;
  size_t ht_blocks_with_several_sets = 0;
  size_t headers_ending_in_ff = 0;
  size_t main_header_bytes = 0;
};

Bytes WriteCodestream(const Spec& spec, const Picture& picture, Census* census = nullptr);

// A codestream of `across` by `down` tiles, each of them the one tile of `spec`, which is coded only once. Its width
// and height must be powers of two, at least 2^levels, and its origin 0.
Bytes WriteRepeatedTile(const Spec& spec, const Picture& picture, uint32_t across, uint32_t down);

Bytes Wrap(const Spec& spec, std::span<const uint8_t> codestream, const FileSpec& file = {});

struct View {
  uint32_t reduce = 0;
  uint32_t layers = 0;  // 0 means all.
  bool skip_mct = false;

  auto operator<=>(const View&) const = default;
};

// The components that decoding WriteCodestream(spec, picture) must give: exactly where they are reversible, and else
// but for rounding. They are worked out from the quantised coefficients and the passes sent, with no block decoder.
Picture Predict(const Spec& spec, const Picture& picture, const View& view = {});

}  // namespace j2k::forge
