// Code-blocks on their own, as pieces. Each is made a job like those of pictures.
#pragma once

#include "j2k/blocks.hpp"
#include "src/wave/job_tables.h"

namespace j2k {

class BlockToDecode final : public Piece {
 public:
  // `plane` is the block's coefficients, checked and with their pitch settled. The block must outlive the piece.
  Status Open(RequestState& state, const Block& block, const Plane& plane, Bytes payload);
  Status Plan(uint32_t first, uint32_t end, const PlanOptions& options, JobTables& tables) override;

 private:
  const Block* block_ = nullptr;
  Plane plane_;
  Bytes payload_;
};

// Packing it fills in the block's passes, zero planes and segments.
class BlockToEncode final : public CodingPiece {
 public:
  // The arguments are as for BlockToDecode.
  Status Open(RequestState& state, Block& block, const Plane& plane, Memory output);
  Status Plan(uint32_t first, uint32_t end, const PlanOptions& options, JobTables& tables) override;
  Result<bool> Pack(const CodedBlocks& coded, std::span<BandCoding> bands, Assembly& assembly) override;
  Status Deliver(Buffer bytes) override;

  [[nodiscard]] const Buffer& bytes() const { return bytes_; }

 private:
  Block* block_ = nullptr;
  Plane plane_;
  Buffer bytes_;
};

}  // namespace j2k
