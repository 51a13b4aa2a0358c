// A Flow holds the state of a decode in strips, over the trees of levels that the planner has made.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "src/wave/layout.h"

namespace j2k::cpu {

// It has the jobs of one JobTables. Offsets are those of the tables' scratch memory, which is never allocated: each
// band gets a short buffer instead, which slides down it.
struct Flow {
  // A Part is a code-block or a FillJob.
  struct Part {
    uint32_t begin, end;  // It writes between these offsets.
    uint32_t index;       // This indexes the wave's table of its kind.
    bool fill;
  };

  // A Band is what a level reads of one subband, unless that is all zeros.
  struct Band {
    uint32_t offset, pitch, rows, row_bytes;
    uint32_t slot;                         // It is 4 * component + orientation, in the level's job.
    std::optional<uint32_t> source;        // This level writes the band, if parts do not.
    uint32_t next_part = 0, end_part = 0;  // These parts are not yet decoded. They are in the order of their offsets.
    uint32_t tallest = 0;                  // No part has more bytes from its start to its end.
    // The buffer lies at `place` in its tree's memory, and holds the offsets from `held` to `written`.
    uint32_t place = 0, capacity = 0, held = 0, written = 0;
    uint32_t ready_rows = 0;

    [[nodiscard]] uint32_t end() const { return offset + (rows - 1) * pitch + row_bytes; }
  };

  struct Level {
    WaveletJob job;  // It is as the wave has written it.
    WaveletKey key;
    Extent bands;
    uint32_t next_row;
  };

  // A Tree is a level that stores finished samples, and all that leads to it.
  struct Tree {
    uint32_t root;
    Extent bands;  // These belong to all its levels.
    uint64_t samples;
  };

  Flow() = default;
  // The tables are placed, and were not planned for warps.
  Flow(const JobTables& tables, const WaveLayout& layout);

  std::span<Band> BandsIn(Extent extent) { return std::span(bands).subspan(extent.offset, extent.count); }

  std::vector<Part> parts;
  std::vector<Band> bands;
  std::vector<Level> levels;
  std::vector<Tree> trees;
};

}  // namespace j2k::cpu
