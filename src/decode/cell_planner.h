// Plans the tiles of a mosaic. Each is a cell for each plane, and each of those a file with tiles of its own.
#pragma once

#include "src/decode/piece_outputs.h"

namespace j2k {

// Adds the jobs of the cells that the piece needs samples of. It may leave some of them added if it fails.
Status PlanCells(const PieceOutputs& outputs, uint32_t tile, const PlanOptions& options, JobTables& tables,
                 PlanNote& note);

// Adds the ranges of the mosaic's file that PlanCells is sure to read.
void ListReadsOfCells(const PicturePiece& piece, uint32_t tile, std::vector<FileRange>& ranges);

}  // namespace j2k
