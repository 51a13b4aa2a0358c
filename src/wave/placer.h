// Gives the planned tables of a wave, and all the memory that their jobs need, their places in one arena.
#pragma once

#include "src/wave/wave.h"

namespace j2k {

// It sets each table's offsets, and all of `layout` but its kind. `cursor` stands after what the pieces have taken.
void PlaceWave(TableList tables, ArenaCursor cursor, WaveLayout& layout, Placement& placement);

}  // namespace j2k
