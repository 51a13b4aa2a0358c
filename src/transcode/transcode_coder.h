// Plans the blocks of a file that is transcoded as decoding and encoding jobs, and writes the new file's headers.
#pragma once

#include <optional>
#include <vector>

#include "src/decode/block_planner.h"
#include "src/encode/default_limits.h"
#include "src/transcode/file_rewriter.h"

namespace j2k {

// Where planning one tile's blocks puts its jobs, and which of them it takes.
struct BlockSelection {
  BlockPlanner& planner;
  JobTables& tables;
  uint32_t first = 0;  // These are numbers in the PacketPlan.
  uint32_t end = UINT32_MAX;
  std::vector<uint32_t>* numbers = nullptr;  // For a split file, this gets the number of each job's block.
};

// How transcoding asks for a window of a subband.
BandRequest RecodedBand(const ComponentCoding& coding, const Resolution& resolution, Orientation band,
                        const Rect& window, bool wide);
// A block's band is the number of its bit-planes.
void SetRecodingBands(std::span<BandCoding> bands);
// The failure for a block that has more bits than its job has room for.
Status RecodingOverflow();

// It does not keep the FileRewriter, whose memory can go once the jobs are planned.
class TranscodeCoder final : public FileCoder {
 public:
  // The arguments must outlive it. Its results go to `warnings` and `merged_layers`.
  TranscodeCoder(const RequestState& request, Warnings& warnings, uint32_t& merged_layers)
      : request_(request), warnings_(warnings), merged_layers_(merged_layers) {}

  // Opens a tile and reads all of its packets.
  Status ReadTile(const FileRewriter& file, uint32_t number, Tile& tile);
  // Lists the packets of a tile that has been read. With a selection, it also plans all of their blocks.
  Status AddTile(const FileRewriter& file, uint32_t number, const Tile& tile, const BlockSelection* selection);
  // Makes the headers around the tiles, once all of those are added.
  void EndTiles(const FileRewriter& file);

  // For a file whose tiles were added with no selection: the tile that a precinct of the plan lies in, and the jobs of
  // the selected blocks of that precinct.
  [[nodiscard]] uint32_t TileOf(size_t precinct) const { return origins_[precinct].tile; }
  Status PlanListedPrecinct(const FileRewriter& file, const Tile& tile, size_t precinct,
                            const BlockSelection& selection);

  // About the most that the file's headers and boxes take, once the tiles have ended.
  [[nodiscard]] uint64_t header_bytes() const { return MostHeaderBytes(plan) + frame_.size(); }
  // Adds the bands of the jobs that have been planned to the tables' last coder.
  void AddBands(JobTables& tables) const { Quantize(tables.AddBands(most_planes_ + 1)); }

  void Quantize(std::span<BandCoding> bands) const override { SetRecodingBands(bands); }
  Result<bool> Fit(const CodedBlocks& coded, PackedFile& file) override;

 private:
  // Where a precinct of the plan is in the source.
  struct PrecinctOrigin {
    uint32_t tile;
    uint32_t precinct;
  };

  // The precinct's blocks are numbered from `first_block`.
  Result<BandBlocks> PlanPrecinct(const FileRewriter& file, const Tile& tile, uint32_t number, uint32_t first_block,
                                  const BlockSelection* selection);
  // `block` is its number in the plan, and `planes` are its subband's.
  Status AddRecoding(BlockJob& job, uint32_t block, uint32_t planes, uint8_t style, const BlockSelection& selection);
  Status CountWork(const FileRewriter& file);

  const RequestState& request_;
  Warnings& warnings_;
  uint32_t& merged_layers_;
  HtCapabilities ht_;
  FileFrame frame_;
  FileCounts counts_;
  PacketOrder order_;
  std::optional<TileIndex> source_parts_;
  std::vector<uint32_t> places_;         // The number of each job's block. In a split file, each block counts as a job.
  std::vector<PrecinctOrigin> origins_;  // For each precinct of a split file.
  uint32_t most_planes_ = 0;
  uint64_t blocks_ = 0;  // These are counted against the limits.
  uint64_t uncounted_work_ = 0;
};

}  // namespace j2k
