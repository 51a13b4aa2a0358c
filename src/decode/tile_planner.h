#pragma once

#include "src/decode/level_planner.h"
#include "src/decode/piece_outputs.h"
#include "src/wave/job_tables.h"

namespace j2k {

// Parses what one tile contributes to a piece, and adds its jobs to the tables. If that fails, it adds only a note, and
// gives false.
bool PlanTile(const PieceOutputs& outputs, uint32_t tile, const PlanOptions& options, JobTables& tables);
// Does that for the piece's parts from `first` up to `end`, until one fails. A remote file's are fetched together.
Status PlanTiles(const PieceOutputs& outputs, uint32_t first, uint32_t end, const PlanOptions& options,
                 JobTables& tables);

// The rest serves the cells of a mosaic too.

// What a tile of a codestream is planned for.
struct TileTask {
  const PieceOutputs& outputs;
  const TilePlace& place;
  uint32_t name;  // The number of the picture's tile, by which faults are reported.
  const PlanOptions& options;
  JobTables& tables;
  PlanNote& note;
};

// Plans a tile that the context keeps.
Status PlanSharedTile(const TileTask& task, const ParsedFile& file, uint32_t number);
// Adds the ranges of the file that this is sure to read.
void ListReadsOfTile(const OpenRequest& image, const ParsedFile& file, uint32_t number, std::vector<FileRange>& ranges);

// Finds the tiles of a file that has yet to, and keeps what that fetches of them until all threads have planned the
// wave.
Status FindTilesForWave(const ParsedFile& file, const Rect& tiles, JobTables& tables);

// Adds blocks and the work of jobs to the request's, and holds those to the limits.
Status CountAgainstLimits(const OpenRequest& image, uint64_t blocks, std::span<const BlockJob> jobs);

// Plans a tile only to add its warnings and any failure to `found`.
void PlanForWords(const PieceOutputs& outputs, uint32_t tile, PlanNote& found);

}  // namespace j2k
