// Writes the jobs of a placed wave with their final offsets, and stages the bytes and pixels that they read.
#pragma once

#include "src/wave/wave.h"

namespace j2k {

// A job of the inverse wavelet, with the offsets that it is written with.
inline WaveletJob AsWritten(WaveletJob job, const JobTables& tables, const WaveLayout& layout) {
  job.first_component += tables.offsets.first_component;
  job.conversion = layout.words + 4 * (tables.offsets.first_word + job.conversion);
  return job;
}

// `out` holds `layout.written`, and `arena` is the address at which the executor sees the arena.
void WriteWave(TableList tables, const WaveLayout& layout, const Placement& placement, ArenaView out, uint64_t arena,
               const ThreadPool& threads);

}  // namespace j2k
