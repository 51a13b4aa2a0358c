// A wave: the pieces that run together, as flat tables in one arena.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "src/runtime/thread_pool.h"
#include "src/wave/layout.h"

namespace j2k {

// Bytes that are too many for the thread that writes their tables, and are staged by a task of their own.
struct LongCopy {
  const ByteRange* runs;
  const uint8_t* stretch;  // In place of `runs`.
  Extent to;
};

// What placing a wave decides, beyond its layout and its tables' offsets.
struct Placement {
  std::vector<LongCopy> long_copies;
  std::vector<uint32_t> class_starts;
  std::vector<Bundle> class_bundles;
  std::vector<DecodeClass> decode_classes;
};

using TableList = std::span<const std::unique_ptr<JobTables>>;

// A Wave can be used again and again, and then keeps its memory.
class Wave {
 public:
  // Plans pieces of one kind in parallel, and marks the requests that fail.
  void Plan(std::span<Piece* const> pieces, PlanOptions options, const ThreadPool& threads);

  // Places everything. It gives false if the arena would be too large for 32-bit offsets.
  [[nodiscard]] bool Place();

  // Writes layout().written to `out`, for an arena that the executor sees at `arena`.
  void Write(ArenaView out, uint64_t arena, const ThreadPool& threads) const;

  // Lets go of the bytes that the tables point into.
  void Release();

  [[nodiscard]] TableList tables() const { return {tables_.data(), used_}; }
  [[nodiscard]] const WaveLayout& layout() const { return layout_; }
  // The host memory that the tables take, idle ones too.
  [[nodiscard]] size_t memory() const;

 private:
  void PlacePieces(std::span<Piece* const> pieces);
  void PlanParts(std::span<Piece* const> pieces, uint64_t first, uint64_t end, const PlanOptions& options,
                 JobTables& tables) const;

  std::vector<uint64_t> first_parts_;  // For each piece, counted over the wave, and one more for the end.
  ArenaCursor after_pieces_;
  std::vector<std::unique_ptr<JobTables>> tables_;
  size_t used_ = 0;
  WaveLayout layout_;
  Placement placement_;
};

}  // namespace j2k
