// Which blocks and levels each synthesis job of a wave depends on, as its tables imply it.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "src/wave/wave.h"

namespace j2k::cpu {

// The jobs of one JobTables, as trees. Offsets are those of the wave's scratch memory, which is never allocated: each
// band gets a short buffer instead, which slides down it.
struct Flow {
  static constexpr uint32_t kNone = UINT32_MAX;

  // A code-block or a FillJob.
  struct Part {
    uint32_t begin, end;  // Offsets.
    uint32_t index;       // In its table.
    bool fill;
  };

  struct Band {
    uint32_t offset, pitch, rows, row_bytes;  // Of what its job reads.
    uint32_t slot;                            // 4 * component + orientation, in that job.
    uint32_t level;                           // That job.
    uint32_t source = kNone;                  // The level that writes it, if parts do not.
    uint32_t next_part = 0, end_part = 0;     // Those not yet decoded, in the order of their offsets.
    uint32_t tallest = 0;                     // The most bytes from the start of a part to its end.
    // The buffer lies at `place` in its tree's memory, and holds the offsets from `held` to `written`.
    uint32_t place = 0, capacity = 0, held = 0, written = 0;
    uint32_t ready_rows = 0;

    [[nodiscard]] uint32_t end() const { return offset + (rows - 1) * pitch + row_bytes; }
  };

  struct Level {
    const JobTables::Level* synthesis;
    std::array<uint32_t, 12> bands;  // By slot; kNone for one of zeros.
    uint32_t next_row;
  };

  // A job that does not write scratch memory, and all that leads to it.
  struct Tree {
    uint32_t first_level, root;
    uint64_t samples;
  };

  // From the written tables. False if some job's results go to no other job.
  [[nodiscard]] bool Assign(const JobTables& tables, const WaveLayout& layout, const uint8_t* arena);

  std::vector<JobTables::Level> jobs;  // With their final offsets.
  std::vector<Part> parts;
  std::vector<Band> bands;  // By offset.
  std::vector<Level> levels;
  std::vector<Tree> trees;
};

}  // namespace j2k::cpu
