// A file whose blocks are too many for one wave, in encoding and in transcoding.
//
// A pass codes all of the blocks, one piece after another, and notes their lengths. The host then writes the headers,
// or asks for another pass with other steps. If the budget had room to keep the blocks' bytes, the file is put together
// from those. Otherwise one more pass codes them again, and writes each straight to its place. Either way the file is
// the one that a single wave would have made.
#pragma once

#include <optional>
#include <vector>

#include "src/encode/file_map.h"
#include "src/runtime/pools.h"
#include "src/wave/job_tables.h"

namespace j2k {

// What a SplitFile needs from its batch.
class SplitHost {
 public:
  SplitHost() = default;
  SplitHost(const SplitHost&) = delete;
  SplitHost& operator=(const SplitHost&) = delete;
  virtual ~SplitHost() = default;

  // The most that a piece should take, given what the budgets have left.
  [[nodiscard]] virtual PieceCost RoomForPiece() = 0;
  // A tile with more samples than this is cut up, even if it would fit.
  [[nodiscard]] virtual uint64_t MostSamples() const = 0;
  [[nodiscard]] virtual uint64_t SpareHostBytes() = 0;
  // Whether the executor reaches that memory only through copies.
  [[nodiscard]] virtual bool MustStage(Memory memory) const = 0;
  virtual Result<SharedAllocation> Acquire(const MemoryRequest& request) = 0;
  virtual Status OpenOutput(uint64_t size) = 0;
  virtual Status WriteOutput(uint64_t offset, Bytes bytes) = 0;
};

// It stands for one piece at a time, which must have finished before the next call of Advance.
class SplitFile : public CodingPiece {
 public:
  // Becomes the next piece. It gives false once the file is written.
  Result<bool> Advance();
  // Has the pass start again with more memory or smaller pieces, after a piece did not fit. It gives false if it
  // cannot.
  bool Shrink();
  // Lets go of all but its tables, and goes on with the room that the next Advance finds. It gives false if it has not
  // settled the file's headers yet, and may as well be made afresh.
  bool Pause();

  Status Plan(uint32_t first, uint32_t end, const PlanOptions& options, JobTables& tables) final;
  Result<bool> Pack(const CodedBlocks& coded, std::span<BandCoding> bands, Assembly& assembly) final;
  Status Deliver(Buffer bytes) final;

 protected:
  SplitFile(const Piece& whole, SplitHost& host);

  // Charges the budget for what the host keeps of the whole file. Call it before spending that memory.
  Status Charge(uint64_t bytes);
  // As SplitHost::Acquire, but it gives up the kept blocks if that makes room.
  Result<SharedAllocation> Acquire(const MemoryRequest& request);

  [[nodiscard]] SplitHost& host() const { return host_; }
  [[nodiscard]] const PieceCost& room() const { return room_; }
  // What the host's budget had left when it last looked.
  [[nodiscard]] uint64_t spare() const { return spare_; }

 private:
  // The coder's plan must be complete by the first call of Advance.
  [[nodiscard]] virtual FileCoder& coder() = 0;
  // Goes back to before the first piece.
  virtual void Rewind() = 0;
  // Chooses the next piece to fit room(), and sets `cost`. It gives false at the end of a pass.
  virtual Result<bool> CutPiece() = 0;
  // Adds a coder and its jobs to the tables, and the number of each job's block to `numbers`.
  virtual Status PlanPiece(const PlanOptions& options, JobTables& tables, std::vector<uint32_t>& numbers) = 0;

  void StartPass();
  Status EndPass();
  // Writes the headers, and the blocks too if they have been kept.
  Status StartOutput();
  void Note(const CodedBlocks& coded);
  void DropKept();

  SplitHost& host_;
  PieceCost room_;
  uint64_t spare_ = 0;
  bool knows_room_ = false;
  SharedAllocation charge_;
  bool starts_pass_ = true;
  bool rewinds_ = false;
  std::vector<uint32_t> numbers_;  // Of the piece's blocks.

  // What the pass has found, by block.
  std::vector<EncodeJob> jobs_;
  std::vector<CodedBlock> coded_;
  std::vector<const uint8_t*> bytes_;
  std::vector<uint8_t> lists_;
  std::vector<SampleRange> ranges_;
  bool keeps_ = false;
  std::vector<Buffer> kept_;  // What `bytes_` point into.

  // These are set for the pass that writes the blocks to their places.
  std::optional<FileMap> map_;
  bool output_started_ = false;
  std::vector<bool> written_;
};

}  // namespace j2k
