// The jobs that one thread has planned for a run of tiles. Their offsets count from the fragment's own beginnings,
// until the wave places it.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "src/decode/piece.h"
#include "src/jobs/convert_jobs.h"
#include "src/jobs/jobs.h"
#include "src/jobs/warps.h"

namespace j2k {

// What the address of a Target counts from.
enum class Base : uint8_t { kCaller, kArena, kFragment, kTiles };

// Synthesis jobs that one launch runs. Higher steps come first; step 1 is the last level of the wavelet.
struct WaveletKey {
  uint8_t step;
  WaveletKind kind;
  uint16_t program = 0;  // Not 0 if the jobs convert their samples; see convert_jobs.h.

  [[nodiscard]] constexpr uint32_t rank() const {
    const uint32_t kernel = uint32_t{step} << 5 | uint32_t{kind.stores} << 3 | (kind.wavelet ? 4 : 0) |
                            (kind.irreversible ? 2 : 0) | (kind.narrow ? 1 : 0);
    return kernel << 16 | program;
  }
};

// What a tile says about its image.
struct TileNote {
  OpenRequest* image;
  Status failure;
  Warnings warnings;
  bool partial;
};

// Which tile a run of blocks came from.
struct BlockOrigin {
  uint32_t first_block;
  uint32_t image;
  uint32_t tile;  // kNoIndex for a lone block.
  bool too_deep;  // Its headers allow more magnitude bits than its jobs do.
};

// A run of compressed bytes. A tile's runs are either packed together, or sent as the stretch of the file that they
// lie in, which needs each block to be one run.
struct ByteRange {
  const uint8_t* data;
  uint32_t size;
};

struct JobTables {
  struct TilePayload {
    BlockOrigin origin;
    uint32_t first_run;
    const uint8_t* stretch;  // Null if the runs are packed.
    uint64_t size;
    uintptr_t pinned_allocation;
    uint32_t offset = 0;              // In the arena.
    bool staged = true;               // Whether the fragment copies it there.
    const ByteRange* runs = nullptr;  // Set once the table has stopped growing.
  };

  struct Synthesis {
    WaveletJob job;
    WaveletKey key;
    uint32_t slices;
    uint32_t group = 0;  // Index into `groups`.
  };

  struct SynthesisGroup {
    WaveletKey key;
    uint32_t jobs;
    uint32_t slices;
    uint32_t first_job = 0;  // In the wave's table.
    uint32_t first_slice = 0;
  };

  struct Component {
    SynthesisComponent component;
    Base base;
  };

  struct Compose {
    ComposeJob job;
    Base base;
    const OpenRequest* image;
  };

  // A ConvertJob, which is written among the words. The offsets of its palettes and parameters are in words too.
  struct Converter {
    ConvertJob job{};
    Base from = Base::kCaller;
    Base to = Base::kCaller;
    const OpenRequest* image = nullptr;
    uint32_t bytes = sizeof(ConvertJob);  // Of its start, as far as that is needed.
    uint32_t word = 0;
    std::span<const uint8_t> parameters{};
  };

  // Where the wave has put the fragment's tables and memory.
  struct Placement {
    uint32_t first_block, first_word, first_fill, first_component, first_compose, first_compose_slice, scratch, tiles;
  };

  std::vector<BlockJob> blocks;  // `data` counts from the tile's packed runs, and a classic `extra` is in `words`.
  std::vector<ByteRange> runs;
  std::vector<TilePayload> tiles;
  std::vector<uint32_t> words;  // Segment lengths and palettes.
  std::vector<FillJob> fills;
  std::vector<Synthesis> synthesis;
  std::vector<SynthesisGroup> groups;
  std::vector<Component> components;
  std::vector<Compose> composes;
  std::vector<Converter> converters;
  std::vector<uint32_t> order;  // Block numbers, for the bundles.
  std::vector<Bundle> bundles;
  std::vector<TileNote> notes;
  FetchedBytes fetched;  // The runs of a file that is not in memory point into these.
  uint64_t scratch_bytes = 0;
  uint64_t tile_bytes = 0;  // For finished tiles that a pass of its own converts.
  uint32_t zero_row_bytes = 0;
  std::chrono::nanoseconds parse_time{};
  std::chrono::nanoseconds total_time{};
  Placement placement{};

  // Working memory, kept to be used again.
  Tile tile;
  std::vector<uint64_t> sort_keys;
  std::vector<uint64_t> sort_spare;

  // An offset that is wrong beyond 4 GiB, which the wave then refuses as a whole.
  uint32_t Allocate(uint64_t bytes, uint64_t alignment = 32) {
    const uint64_t offset = RoundUp(scratch_bytes, alignment);
    scratch_bytes = offset + bytes;
    return static_cast<uint32_t>(offset);
  }

  // Of the host's, for the tables that can be large.
  [[nodiscard]] size_t memory() const {
    const auto bytes = [](const auto&... tables) { return ((tables.capacity() * sizeof(tables[0])) + ...); };
    return bytes(blocks, runs, tiles, words, fills, synthesis, components, composes, converters, order, bundles,
                 sort_keys, sort_spare) +
           MemoryOf(fetched) + tile.memory();
  }

  // Once it is placed in an arena at `arena`.
  [[nodiscard]] uint64_t AddressOf(Base base, uint64_t arena) const {
    if (base == Base::kCaller) return 0;
    if (base == Base::kArena) return arena;
    return arena + (base == Base::kFragment ? placement.scratch : placement.tiles);
  }

  void Clear() {
    const auto clear = [](auto&... tables) { (tables.clear(), ...); };
    clear(blocks, runs, tiles, words, fills, synthesis, groups, components, composes, converters, order, bundles, notes,
          fetched);
    scratch_bytes = tile_bytes = zero_row_bytes = 0;
    parse_time = total_time = {};
  }
};

// What the planner needs to know of an executor and of the wave.
struct PlanOptions {
  bool for_warps = false;        // Make bundles, and count synthesis slices in warps, not in segments.
  uint32_t parallel_slices = 1;  // How many synthesis slices it takes to keep the executor busy.
  bool timings = false;
  uint64_t wave_samples = 0;
};

}  // namespace j2k
