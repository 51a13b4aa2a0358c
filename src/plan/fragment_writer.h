#pragma once

#include <cstdint>

#include "src/plan/fragment.h"
#include "src/plan/wave.h"

namespace j2k {

// Writes a placed fragment's jobs, with their final offsets, and stages its compressed bytes. `out` is the memory of
// `layout.written`, and `arena` the address at which the executor sees the arena.
void WriteFragment(Fragment& fragment, const WaveLayout& layout, uint8_t* out, uint64_t arena);

}  // namespace j2k
