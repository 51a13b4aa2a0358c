// What the marker segments say (T.800 annex A).
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "j2k/image.hpp"
#include "src/base/geometry.h"
#include "src/base/per_component.h"

namespace j2k {

inline constexpr uint32_t kMaxLevels = 32;
inline constexpr uint32_t kMaxComponents = 16384;

struct ComponentFormat {
  uint8_t depth = 0;
  bool is_signed = false;
  uint8_t dx = 1;
  uint8_t dy = 1;
  bool sign_magnitude = false;  // NLT type 3: a negative sample is coded with all bits but its sign inverted.
  bool is_float = false;        // The samples' bits are those of IEEE 754 numbers of 16 or 32 bits.

  [[nodiscard]] Spacing spacing() const { return {dx, dy}; }
  // As SIZ and NLT have the depth and the sign.
  [[nodiscard]] uint32_t depth_byte() const { return (depth - 1U) | (is_signed ? 0x80 : 0); }
  // Whether the integers that are coded are something other than the samples' values.
  [[nodiscard]] bool is_mapped() const { return sign_magnitude || is_float; }
  // No field of a codestream says "float". NLT type 3 at these depths does so by custom.
  [[nodiscard]] bool is_float_by_nlt() const { return sign_magnitude && (depth == 16 || depth == 32); }
  // A caller's or a container's word for the sign counts only for plain integers.
  [[nodiscard]] bool IsReadAsSigned(std::optional<bool> said) const {
    return is_mapped() ? is_signed : said.value_or(is_signed);
  }
  friend bool operator==(const ComponentFormat&, const ComponentFormat&) = default;
};

// SIZ.
struct ImageGrid {
  uint16_t capabilities = 0;
  Rect bounds;  // On the reference grid.
  uint32_t tile_x0 = 0;
  uint32_t tile_y0 = 0;
  uint32_t tile_width = 0;
  uint32_t tile_height = 0;
  uint32_t tiles_across = 0;
  uint32_t tiles_down = 0;
  PerComponent<ComponentFormat> components;

  [[nodiscard]] uint32_t tile_count() const { return tiles_across * tiles_down; }

  // The part of the image that the tiles with these indices cover.
  [[nodiscard]] Rect AreaOfTiles(const Rect& tiles) const {
    return Clip(tile_x0 + uint64_t{tiles.x0} * tile_width, tile_y0 + uint64_t{tiles.y0} * tile_height,
                tile_x0 + uint64_t{tiles.x1} * tile_width, tile_y0 + uint64_t{tiles.y1} * tile_height, bounds);
  }

  [[nodiscard]] Rect TileBounds(uint32_t tile) const {
    const uint32_t x = tile % tiles_across;
    const uint32_t y = tile / tiles_across;
    return AreaOfTiles({x, y, x + 1, y + 1});
  }

  // The number of the tile that comes at `index` among those with these indices, row by row.
  [[nodiscard]] uint32_t TileAt(const Rect& tiles, uint32_t index) const {
    return (tiles.y0 + index / tiles.width()) * tiles_across + tiles.x0 + index % tiles.width();
  }

  // The indices of the tiles that a part of the image touches.
  [[nodiscard]] Rect TilesOf(const Rect& area) const {
    if (area.empty()) return {};
    return {(area.x0 - tile_x0) / tile_width, (area.y0 - tile_y0) / tile_height,
            (area.x1 - 1 - tile_x0) / tile_width + 1, (area.y1 - 1 - tile_y0) / tile_height + 1};
  }
};

// The part of COD that COC can replace.
struct CodingStyle {
  uint8_t levels = 0;
  CellSize block;
  uint8_t block_style = 0;
  bool reversible = true;
  std::array<CellSize, kMaxLevels + 1> precincts{};  // By resolution.
};

// QCD or QCC.
struct Quantization {
  bool derived = false;
  uint8_t guard_bits = 0;
  uint8_t count = 0;
  std::array<uint16_t, 3 * kMaxLevels + 1> steps{};  // By subband: an exponent of 5 bits, a mantissa of 11.
};

struct ComponentCoding {
  CodingStyle style;
  Quantization quantization;
  uint8_t roi_shift = 0;
};

// One entry of POC. Ends are exclusive, and may lie beyond what the tile has.
struct ProgressionVolume {
  uint32_t first_resolution = 0;
  uint32_t first_component = 0;
  uint32_t end_layer = 0;
  uint32_t end_resolution = 0;
  uint32_t end_component = 0;
  Progression order = Progression::kLrcp;
};

// The part of COD that holds for all components.
struct TileStyle {
  Progression order = Progression::kLrcp;
  uint16_t layers = 0;
  bool mct = false;
};

// How a tile is coded, with every override applied.
struct TileCoding {
  TileStyle style;
  PerComponent<ComponentCoding> components;
  std::vector<ProgressionVolume> volumes;  // Empty without POC.
};

}  // namespace j2k
