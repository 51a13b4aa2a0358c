// Cuts a file that is too large to transcode in one wave into runs of code-blocks, which are independent.
#pragma once

#include <optional>

#include "src/transcode/whole_transcode.h"

namespace j2k {

class SplitTranscode final : public SplitFile {
 public:
  // The arguments must outlive it.
  SplitTranscode(const Piece& whole, const FileToTranscode& file, const FileRewriter& rewriter, Warnings& warnings,
                 SplitHost& host);

  // Reads the packet headers of all tiles, to number their blocks.
  Status Open();

 private:
  FileCoder& coder() override { return coder_; }
  void Rewind() override;
  Result<bool> CutPiece() override;
  Status PlanPiece(const PlanOptions& options, JobTables& tables, std::vector<uint32_t>& numbers) override;

  Status ReadTile(uint32_t number);
  // Plans the precincts from `precinct` on that lie in its tile and in the piece, and moves `precinct` past them.
  Status PlanInTile(size_t& precinct, JobTables& tables, std::vector<uint32_t>& numbers);

  const FileToTranscode& file_;
  const FileRewriter& rewriter_;
  Warnings& warnings_;
  TranscodeCoder coder_;
  Tile tile_;  // The last that was read. The pieces of a large tile all use it.
  std::optional<uint32_t> tile_number_;
  uint32_t first_block_ = 0;  // The piece has the blocks from this one up to the next.
  uint32_t end_block_ = 0;
};

}  // namespace j2k
