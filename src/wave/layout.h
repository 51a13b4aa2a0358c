// Where everything of a wave lies in its arena. This is all that an executor needs to run it.
//
//   | shared | pixels | block results | surveys | tables, staged bytes | bytes sent as they are | slots | zeros |
//   scratch |
//            |------------ read back -----------|
//                                     |------ written by the host -----|
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "src/wave/job_tables.h"

namespace j2k {

// Jobs that are cut into slices of work, with a table of the first slice of each.
struct SlicedJobs {
  Extent jobs;
  uint32_t first_slices = 0;  // Offset.
  uint32_t slices = 0;
};

struct JobLaunch {
  WaveletKey key;
  SlicedJobs work;
};

// Bytes that are sent straight from the caller's pinned or device memory.
struct Upload {
  const uint8_t* from;
  Extent to;
  bool on_device = false;
};

// The blocks that a wave decodes, or those that it encodes.
struct BlockLayout {
  Extent jobs;
  uint32_t results = 0;  // Offset of a BlockFault or a CodedBlock for each job.
  uint32_t order = 0;
  std::array<Extent, kBundleKinds> bundles;  // They lie one after another, unless the device sorts them:
                                             // both HT kinds then share one table.
  std::array<uint32_t, kBundleKinds> widest_bundle{};

  [[nodiscard]] Extent BundlesOf(BundleKind kind) const { return bundles[static_cast<size_t>(kind)]; }
  [[nodiscard]] uint32_t WidestOf(BundleKind kind) const { return widest_bundle[static_cast<size_t>(kind)]; }
};

struct WaveTemplate {
  const JobTemplate* source;
  uint64_t kept_at;  // 0 if it is written at `offset`.
  uint32_t offset;
};

// The tiles that have templates; see TileParams.
struct TemplatedTiles {
  Extent jobs;
  Extent classes;
  uint32_t results = 0;
  uint32_t words = 0;
  uint32_t class_places = 0;
  uint32_t bins = 0;
  uint32_t places = 0;
  uint32_t windows = 0;  // It is 0 unless the wave is one of windows.
  uint32_t homes = 0;    // So is this.
  uint32_t deliveries = 0;
  uint32_t level_places = 0;
  // The rest are counts, as in JobTables.
  uint32_t slices = 0;
  uint32_t precincts = 0;
  uint32_t unread = 0;
  uint32_t likely_jobs = 0;
  bool joins = false;
  bool may_be_general = false;
};

// The files that have templates; see FileParams.
struct TemplatedFiles {
  Extent jobs;
  Extent packets;  // Their sizes.
  Extent parts;
  uint32_t cursors = 0;
  uint32_t runs = 0;  // A count.
};

struct WaveLayout {
  uint64_t arena_bytes = 0;
  uint64_t output_bytes = 0;  // The most that the assembled outputs can take.
  uint64_t likely_bytes = 0;  // About so many the blocks to decode have.

  // These are in bytes.
  Extent read_back;
  Extent written;  // What Wave::Write fills.
  Extent zeros;    // The executor clears it. It begins with the row that empty bands point to.
  Extent scratch;  // It is free for other use once the blocks are coded.
  std::vector<Upload> uploads;
  std::vector<Readback> readbacks;  // Those that are not direct come in the order of their offsets.
  bool uses_surfaces = false;

  // The work, in the order in which it runs. Launches are sorted that way too.
  BlockLayout decoding;
  Extent fills;
  std::vector<JobLaunch> synthesis;
  std::vector<JobLaunch> resamplings;
  std::vector<JobLaunch> passes;
  std::vector<JobLaunch> analysis;
  BlockLayout coding;

  uint32_t words = 0;
  uint32_t synthesis_components = 0;
  uint32_t analysis_components = 0;
  Extent surveys;
  Extent bands;
  PieceKind kind;
  bool has_surveys = false;
  bool refines = false;
  // The device sorts classic blocks before it encodes them; see ClassicParams.
  uint32_t class_starts = 0;
  Extent bins;
  uint32_t places = 0;

  std::vector<WaveTemplate> templates;
  TemplatedTiles tiles;
  TemplatedFiles files;
  TileCounts routes;

  // These tell whose results are whose. Their indices count over the wave.
  std::vector<BlockOrigin> origins;  // Sorted by block.
  std::vector<JobTables::Coder> coders;

  // The part of the arena that the host has a copy of, in bytes.
  [[nodiscard]] Extent mirrored() const {
    const auto first = static_cast<uint32_t>(read_back.offset / kArenaAlignment * kArenaAlignment);
    return {first, written.offset + written.count - first};
  }
  // Whether the device makes the jobs that code its decoded blocks again.
  [[nodiscard]] bool recodes() const { return codes() && tiles.slices != 0; }
  [[nodiscard]] bool codes() const { return kind.output != Memory::kAuto; }
};

}  // namespace j2k
