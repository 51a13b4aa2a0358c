#pragma once

#include "src/decode/piece_outputs.h"
#include "src/wave/job_tables.h"

namespace j2k {

// Parses what one tile contributes to a piece, and adds its jobs to the tables. If that fails, it adds only a note, and
// gives false.
bool PlanTile(const PieceOutputs& outputs, uint32_t tile, const PlanOptions& options, JobTables& tables);

}  // namespace j2k
