// The unit that waves are made of. Each operation has kinds of its own.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "j2k/surface.hpp"
#include "src/base/errors.h"
#include "src/wave/coded_blocks.h"

namespace j2k {

struct JobTables;

// What all operations keep of a request while its batch is submitted.
struct RequestState {
  uint32_t index = 0;  // In the batch.
  bool failed = false;
  // What has been planned so far, to be held to Limits::max_blocks and Limits::max_work.
  mutable std::atomic<uint64_t> blocks = 0;
  mutable std::atomic<uint64_t> work = 0;
};

// About what a piece takes, or the most that a wave should.
struct PieceCost {
  uint64_t samples = 0;  // A measure of time. For tiny tiles it is what their tables are worth.
  // The same again if the piece decodes blocks that each take little time, for which a device has a limit of its own.
  uint64_t brief_samples = 0;
  uint64_t arena_bytes = 0;    // In the executor's memory.
  uint64_t staging_bytes = 0;  // In pinned memory, for pixels on their way in or out.
  uint64_t table_bytes = 0;    // In the host's memory, for parsing and planning.

  // How much of a wave with these limits it fills.
  [[nodiscard]] double ShareOf(const PieceCost& limits) const {
    const auto ratio = [](uint64_t part, uint64_t whole) {
      return static_cast<double>(part) / static_cast<double>(whole + 1);
    };
    return std::max({ratio(samples, limits.samples), ratio(brief_samples, limits.brief_samples),
                     ratio(arena_bytes, limits.arena_bytes), ratio(staging_bytes, limits.staging_bytes),
                     ratio(table_bytes, limits.table_bytes)});
  }
  // Whether its memory passes the limits. Pixels are staged in whatever the budget has.
  [[nodiscard]] bool Exceeds(const PieceCost& limits) const {
    return arena_bytes > limits.arena_bytes || table_bytes > limits.table_bytes;
  }
};

// Pieces share a wave only if these agree. Pieces that code no blocks keep the defaults of all but `templated`.
struct PieceKind {
  Memory output = Memory::kAuto;
  bool classic = false;
  bool apart = false;      // Whether each piece's output, in the host's memory, gets an allocation of its own.
  bool templated = false;  // Whether the device makes the pieces' block jobs, from templates.
  bool windowed = false;   // Whether it makes their wavelet jobs too, for a window of each tile.
  bool wide = false;       // Whether all blocks to encode have coefficients of 64 bits.

  friend auto operator<=>(const PieceKind&, const PieceKind&) = default;
};

// Which way the pieces go that could have a template. The environment variable J2K_ROUTE chooses any but the first.
enum class TemplateRoute : uint8_t {
  kFastest,
  kPlanned,  // None has a template.
  kHost,     // All have one, and the host reads their packet headers.
  kDevice,   // All have one, and the device does.
};

// What a planner needs to know of the executor and of the wave.
struct PlanOptions {
  bool for_warps = false;        // Whether to make bundles, and to count slices in warps and not in segments.
  uint32_t parallel_slices = 1;  // How many slices of the wavelet it takes to keep the executor busy.
  uint8_t least_pairs = 32;      // Of rows, in a segment of the wavelet.
  uint8_t most_pairs = 32;
  TemplateRoute route = TemplateRoute::kPlanned;
  bool timings = false;
  uint32_t threads = 1;
  uint64_t wave_samples = 0;
  // Each segment of the wavelet reads a few rows of its neighbours again, so they are as tall as still keeps the
  // executor busy. At the finest level, that is so many pairs of rows.
  uint64_t segment_pairs = 0;
};

enum class SplitReason : uint8_t {
  kLong,         // The piece would fit, and has more samples than a wave needs. It is split where that costs little.
  kLarge,        // Its estimate passes a wave's memory.
  kOutOfMemory,  // It was tried alone, and did not fit.
};

class Piece;
using OwnedPieces = std::vector<std::unique_ptr<Piece>>;

class Piece {
 public:
  Piece() = default;
  Piece(const Piece&) = default;
  Piece& operator=(const Piece&) = default;
  virtual ~Piece() = default;

  // Gives false if the piece stays as it is. Otherwise smaller ones take its place: those in `smaller`, or ones that
  // its operation runs later.
  virtual bool Split(SplitReason /*reason*/, OwnedPieces& /*smaller*/) { return false; }

  // Adds the jobs of parts `first` up to `end`. Different parts are planned on different threads, and a piece whose
  // wave does not fit is planned again. After a failure, the wave takes back what this call added.
  virtual Status Plan(uint32_t first, uint32_t end, const PlanOptions& options, JobTables& tables) = 0;

  RequestState* request = nullptr;
  PieceKind kind;
  uint32_t parts = 1;
  PieceCost cost;

  // The wave gives these two places in its arena before planning, since all parts use them: one for working memory,
  // and one for pixels that are read back.
  uint64_t shared_bytes = 0;
  uint64_t readback_bytes = 0;
  uint32_t shared_offset = 0;
  uint32_t readback_offset = 0;
};

// A piece of one part that codes blocks, and makes bytes of them.
class CodingPiece : public Piece {
 public:
  // Takes the results of a run, on any thread. It gives true and fills `assembly` if they will do. It gives false, and
  // changes `bands`, to have the blocks coded again.
  virtual Result<bool> Pack(const CodedBlocks& coded, std::span<BandCoding> bands, Assembly& assembly) = 0;
  // Takes the assembled bytes, on the thread that submits the batch or waits for it.
  virtual Status Deliver(Buffer bytes) = 0;
};

}  // namespace j2k
