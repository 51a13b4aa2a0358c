#pragma once

#include <cstdint>

#include "src/wave/job_tables.h"
#include "src/wave/wave.h"

namespace j2k {

// Writes a placed fragment's jobs, with their final offsets, and stages its compressed bytes. `out` is the memory of
// `layout.written`, and `arena` the address at which the executor sees the arena.
void WriteTables(JobTables& fragment, const WaveLayout& layout, uint8_t* out, uint64_t arena);

// Copies `size` bytes from `stretch`, or if that is null, from whole runs.
void Gather(const ByteRange* runs, const uint8_t* stretch, size_t size, uint8_t* to);

}  // namespace j2k
