// A tile, transformed, quantised and cut into precincts and code-blocks, with the passes of each layer decided.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "tests/forge/code_block.h"
#include "tests/forge/forge.h"
#include "tests/forge/grid.h"
#include "tests/forge/parameters.h"

namespace j2k::forge {

// Passes are numbered from 0 as the packet headers count them, so pass i belongs to set i / 3.
struct Schedule {
  bool ht = false;
  int first_plane = 0;               // Of pass 0.
  std::vector<uint32_t> layer_ends;  // The passes sent up to and including each layer.
  std::set<uint32_t> coded_sets;     // HT: the sets that have bytes. The others are placeholders, or empty.

  [[nodiscard]] uint32_t passes() const { return layer_ends.back(); }
};

struct Block {
  Area area;  // In its subband.
  CodeBlock samples;
  Schedule schedule;
};

// The blocks of one subband in one precinct, row by row.
struct BlockGroup {
  size_t band = 0;
  size_t across = 0;
  std::vector<Block> blocks;
};

struct Precinct {
  uint32_t component = 0;
  uint32_t resolution = 0;
  int64_t x = 0;  // Where the progressions by position meet it, on the reference grid.
  int64_t y = 0;
  std::vector<BlockGroup> groups;
};

struct TileComponent {
  Parameters parameters;
  std::vector<Area> bands;
};

struct Tile {
  Coding coding;  // For its COD-only fields.
  std::vector<TileComponent> components;
  std::vector<Precinct> precincts;

  [[nodiscard]] bool has_mct() const { return coding.mct && components.size() >= 3; }
};

// The same arguments always give the same tile.
Tile AnalyzeTile(const Spec& spec, const Picture& picture, uint32_t index, const Area& area);

// What is taken from a sample before the transforms.
inline int64_t LevelShift(const Component& component) {
  return component.is_signed ? 0 : int64_t{1} << (component.depth - 1);
}

}  // namespace j2k::forge
