// A wave: the pieces that run together, as flat tables in one arena.
//
//   | composed components | staged pixels | faults | tables, staged bytes | bytes sent as they are | zeros | scratch |
//                         |------ read back ------|------ written here --|
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "src/wave/job_tables.h"

namespace j2k {

// Runs body(0) to body(count - 1), on any threads.
using ParallelLoop = absl::FunctionRef<void(size_t count, absl::FunctionRef<void(size_t)> body)>;

// Tiles of one size differ widely in what they cost, and so do cores.
inline constexpr uint64_t kFragmentsPerThread = 6;

// A part of the arena: `count` entries of a table, or bytes.
struct Extent {
  uint32_t offset = 0;
  uint32_t count = 0;
};

inline constexpr uint64_t kArenaAlignment = 256;

// Hands out the arena from its start. Offsets are wrong once end() has passed 4 GiB.
class ArenaCursor {
 public:
  explicit ArenaCursor(uint64_t end = 0) : end_(end) {}

  uint32_t Take(uint64_t bytes, uint64_t alignment = kArenaAlignment) {
    const uint64_t offset = RoundUp(end_, alignment);
    end_ = offset + bytes;
    return static_cast<uint32_t>(offset);
  }

  template <class T>
  Extent Table(uint64_t count) {
    return {Take(count * sizeof(T), 32), static_cast<uint32_t>(count)};
  }

  [[nodiscard]] Extent Since(uint32_t offset) const { return {offset, static_cast<uint32_t>(end_ - offset)}; }
  [[nodiscard]] uint64_t end() const { return end_; }

 private:
  uint64_t end_;
};

// Jobs that are cut into slices of work, with a table of the first slice of each.
struct SlicedJobs {
  Extent jobs;
  uint32_t first_slices = 0;  // Offset.
  uint32_t slices = 0;
};

struct WaveletLaunch {
  WaveletKey key;
  SlicedJobs work;
};

struct Upload {
  const uint8_t* from;
  Extent to;
};

// Pixels that lie in the arena, with no padding between rows, and belong in a caller's surface.
struct Readback {
  uint32_t offset;
  PlanePart part;
  bool pinned;
};

struct WaveLayout {
  uint64_t arena_bytes = 0;

  Extent faults;                // A BlockFault per block.
  Extent written;               // What Wave::Write fills.
  Extent zeros;                 // For the executor to clear.
  std::vector<Upload> uploads;  // From pinned memory.

  Extent blocks;
  uint32_t order = 0;
  std::array<Extent, kBundleKinds> bundles;  // One after another.
  std::array<uint32_t, kBundleKinds> widest_bundle{};
  uint32_t words = 0;
  Extent fills;
  uint32_t components = 0;
  std::vector<WaveletLaunch> synthesis;  // In the order to run them.
  SlicedJobs compose;

  bool writes_surfaces = false;  // Some image is not staged.
  std::vector<Readback> readbacks;
  std::vector<BlockOrigin> origins;  // Sorted by block.
};

// It can be used again and again, and then keeps its memory.
class Wave {
 public:
  // Parses and plans the pieces' tiles on up to `threads` threads, and marks the images that fail.
  void Plan(std::span<Piece* const> pieces, PlanOptions options, size_t threads, ParallelLoop loop);

  // For jobs that the caller plans. Any synthesis among them writes the caller's memory.
  void PlanJobs(const PlanOptions& options, size_t fragments, ParallelLoop loop,
                absl::FunctionRef<void(size_t, JobTables&)> add_jobs);

  // Places everything. False if the arena would be too large for 32-bit offsets.
  [[nodiscard]] bool Place();

  // Writes layout().written to `out`, for an arena that the executor sees at `arena`.
  void Write(uint8_t* out, uint64_t arena, ParallelLoop loop);

  // Lets go of the files' tiles.
  void Release();

  [[nodiscard]] std::span<const std::unique_ptr<JobTables>> fragments() const { return {fragments_.data(), used_}; }
  [[nodiscard]] size_t memory() const;  // That the fragments hold, idle ones too.
  [[nodiscard]] const WaveLayout& layout() const { return layout_; }

 private:
  struct LongCopy {
    const ByteRange* runs;
    const uint8_t* stretch;
    Extent to;
  };

  void PlanFragment(uint64_t first_tile, uint64_t end_tile, const PlanOptions& options, JobTables& fragment) const;
  void UseFragments(size_t count);
  void PlacePieces(std::span<Piece* const> pieces);
  void PlaceTables(ArenaCursor& cursor);
  void PlaceSynthesis(ArenaCursor& cursor);
  void AddLongCopies(const JobTables::TilePayload& tile);
  void PlacePayloads(ArenaCursor& cursor);
  void WriteBundles(uint8_t* out) const;

  std::span<Piece* const> pieces_;
  std::vector<uint64_t> first_tiles_;  // For each piece, counted over the wave; and one more for the end.
  uint64_t pieces_end_ = 0;
  std::vector<std::unique_ptr<JobTables>> fragments_;
  size_t used_ = 0;
  std::vector<LongCopy> long_copies_;  // Staged by tasks of their own.
  WaveLayout layout_;
};

}  // namespace j2k
