// Tiles of a file that is transcoded, as an EncodeItem whose coefficients come from decoding jobs.
#pragma once

#include <optional>
#include <vector>

#include "src/decode/block_planner.h"
#include "src/transcode/file_rewriter.h"

namespace j2k {

// A run of a file's tiles.
struct TileRun {
  uintptr_t pinned_allocation;  // As for OpenRequest.
  uint32_t first;
  uint32_t end;
  TileFindings findings{};
};

// Its output is the file, or if the run has only some of the tiles, their tile-parts.
class TranscodeItem final : public EncodeItem {
 public:
  // `run` must outlive it.
  TranscodeItem(TileRun& run, Coder coder) : run_(run) { tables.classic = coder == Coder::kClassic; }

  // Adds the decoding jobs to `fragment`, as those of image `index`. A failure leaves it with no job, and comes out of
  // Pack. It does not need `file` afterwards.
  void Plan(const FileRewriter& file, uint32_t index, JobTables& fragment);
  void Fail(Status failure) { failure_ = std::move(failure); }

  void Quantize(std::span<BandCoding> bands) const override;
  Result<bool> Pack(const CodedBlocks& coded) override;

 private:
  // Where a job's block belongs.
  struct Place {
    uint32_t block;   // In the PacketPlan.
    uint32_t planes;  // Of its subband, from the lowest that the block has passes in.
  };

  Status PlanTile(const FileRewriter& file, uint32_t number, uint32_t index, PacketOrder& order, JobTables& fragment);
  Result<BandBlocks> PlanPrecinct(const FileRewriter& file, const Tile& tile, uint32_t number, BlockPlanner& planner);
  Status Recode(BlockJob& job, uint32_t block, int band_planes, uint8_t style);

  TileRun& run_;
  PacketMarkers markers_;
  std::optional<FileFrame> frame_;  // Of a whole file.
  PacketPlan plan_;
  std::vector<Place> places_;
  uint64_t blocks_covered_ = 0;  // For the limits.
  uint64_t work_ = 0;
  std::optional<TileIndex> source_parts_;
  Status failure_;
};

}  // namespace j2k
