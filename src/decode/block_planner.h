// Turns the code-blocks of one subband into BlockJobs and FillJobs.
#pragma once

#include "src/codestream/tile.h"
#include "src/wave/job_tables.h"

namespace j2k {

struct BandRequest {
  const Resolution& resolution;
  Orientation orientation;
  Rect window;  // The coefficients needed.
  int magnitude_bits;
  uint8_t roi_shift;
  CoefficientFormat format;

  // A block that really has more magnitude bits is refused.
  [[nodiscard]] int most_bits() const { return IsWide(format) ? kMostWideBits : kMostMagnitudeBits; }
};

// Gives what the jobs of a band share, if it has so many magnitude bits.
BlockJob SharedJobOf(const BandRequest& band, int magnitude_bits);

// Scratch memory for the coefficients of whole code-blocks.
class BandBuffer {
 public:
  BandBuffer(const Rect& area, CoefficientFormat format, JobTables& tables)
      : left_(area.x0 / kColumnAlignment * kColumnAlignment),
        top_(area.y0),
        sample_size_(CoefficientBytes(format)),
        pitch_(RoundUp(uint64_t{area.x1 - left_} * sample_size_, 32)),
        offset_(tables.Allocate(pitch_ * area.height())) {}

  [[nodiscard]] uint32_t pitch() const { return static_cast<uint32_t>(pitch_); }
  [[nodiscard]] uint32_t OffsetOf(uint32_t x, uint32_t y) const {
    return static_cast<uint32_t>(offset_ + (y - top_) * pitch_ + uint64_t{x - left_} * sample_size_);
  }

 private:
  static constexpr uint32_t kColumnAlignment = 8;  // Puts whole blocks on 16-byte borders.

  uint32_t left_;
  uint32_t top_;
  uint32_t sample_size_;
  uint64_t pitch_;
  uint32_t offset_;
};

// The Tile that a thread parses into, unless it shares one. It stays with the tables, to be used again.
Tile& OwnTile(JobTables& tables);

// Plans the blocks of one tile, band by band.
class BlockPlanner {
 public:
  BlockPlanner(Tile& tile, uint32_t layers, JobTables& tables, Warnings& warnings);

  // Gives the band its memory, and a view of the window in it. The view's scale is left to the caller.
  Result<BandView> Plan(const BandRequest& band);

  // In place of Plan, for blocks that no wavelet will read: StartBand gives what the jobs of a band share, and
  // PlanAlone gives a block a job with memory of its own, or null if it has nothing to decode. Check failure()
  // afterwards.
  BlockJob StartBand(const BandRequest& band);
  BlockJob* PlanAlone(const CodeBlock& block, uint32_t width, uint32_t height, const BlockJob& shared);
  [[nodiscard]] const Status& failure() const { return failure_; }

  // Records the tile's compressed bytes, once all bands are planned. If the file is not in memory, this fetches the
  // bytes of the planned blocks into the tables.
  // `pinned_allocation` is as in OpenRequest.
  Status Finish(const RequestState& request, uintptr_t pinned_allocation, uint32_t tile);

  // Those planned, or those parsed since this planner was made, whichever are more.
  [[nodiscard]] uint64_t blocks_covered() const {
    return std::max<uint64_t>(blocks_covered_,
                              packets_.block_count() - std::min(packets_.block_count(), parsed_before_));
  }

 private:
  BlockJob* AddJob(const CodeBlock& block, uint32_t width, uint32_t height, const BlockJob& shared);
  // These complete a job, and set `passes` to 0 if the block has nothing to decode.
  void FillClassic(const CodeBlock& block, BlockJob& job);
  void FillHt(const CodeBlock& block, BlockJob& job);
  void PlanRow(const CodeBlock* blocks, const Rect& area, CellSize size, uint32_t out, const BlockJob& shared);
  bool TakePlane(int skipped_planes, BlockJob& job);
  void AddRun(const Chunk& chunk, bool first);
  Status FetchRuns(std::span<ByteRange> runs);

  const PacketReader& packets_;
  TileBytes& bytes_;
  const uint8_t* file_;  // Null unless the file is in memory.
  uint32_t layers_;
  JobTables& tables_;
  Warnings& warnings_;
  size_t first_block_;
  size_t first_run_;
  size_t parsed_before_;
  std::vector<FileRange> ranges_;  // Where the runs lie in a file that is not in memory.
  uint64_t run_end_ = 0;           // The offset in the file at which the last run ends.
  uint64_t packed_size_ = 0;
  uint64_t blocks_covered_ = 0;
  bool too_deep_ = false;
  int planes_ = 0;  // Of the band in hand, with its ROI shift.
  Status failure_;
};

}  // namespace j2k
