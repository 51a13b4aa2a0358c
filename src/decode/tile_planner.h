#pragma once

#include "src/wave/job_tables.h"
#include "src/decode/piece_outputs.h"

namespace j2k {

// Parses what one tile contributes to a piece, and adds its jobs to the fragment. If that fails, it adds only a note.
void PlanTile(const PieceOutputs& outputs, uint32_t tile, const PlanOptions& options, Fragment& fragment);

}  // namespace j2k
