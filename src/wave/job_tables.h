// The jobs that one thread has planned for some pieces. Their offsets and indices count from these tables' own
// beginnings, and the wave adds the rest as it writes them.
#pragma once

#include <array>
#include <bit>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "j2k/surface.hpp"
#include "src/base/source.h"
#include "src/jobs/classic_jobs.h"
#include "src/jobs/convert_jobs.h"
#include "src/jobs/file_jobs.h"
#include "src/jobs/jobs.h"
#include "src/jobs/resample_jobs.h"
#include "src/jobs/warps.h"
#include "src/jobs/window_jobs.h"
#include "src/wave/job_template.h"
#include "src/wave/piece.h"

namespace j2k {

// What an address in a job counts from.
enum class Base : uint8_t {
  kCaller,       // Nothing: the address is the caller's own.
  kArena,        // The arena's start.
  kScratch,      // The memory of JobTables::Allocate.
  kTiles,        // Finished tiles that a pass of its own converts.
  kStagedInput,  // Pixels that are copied to the arena with the tables.
  kSentInput,    // Pixels that are sent there straight from pinned memory.
};

// Jobs with the same key run in one launch. Step 1 is the finest level of the wavelet. A pass that only converts pixels
// has nothing but a program.
struct WaveletKey {
  uint8_t step;
  WaveletKind kind;
  uint16_t program = 0;  // Not 0 if the jobs convert their samples; see convert_jobs.h.

  [[nodiscard]] constexpr uint32_t rank() const {
    const uint32_t kernel = uint32_t{step} << 6 | (kind.wide ? 32 : 0) | uint32_t{kind.stores} << 3 |
                            (kind.wavelet ? 4 : 0) | (kind.irreversible ? 2 : 0) | (kind.narrow ? 1 : 0);
    return kernel << 16 | program;
  }
};

// What planning has found out about a request.
struct PlanNote {
  RequestState* request;
  Status failure;
  Warnings warnings;
  bool partial;
};

// Which tile a run of decoded blocks came from.
struct BlockOrigin {
  uint32_t first_block;
  uint32_t request;
  uint32_t tile;  // kNoTile for a lone block.
  bool too_deep;  // Whether its headers allow more magnitude bits than its jobs do.
};

inline constexpr uint32_t kNoTile = UINT32_MAX;

// Some compressed bytes. A tile's ranges are either packed together, or sent as the stretch of the file that they lie
// in, which needs each block to be one range.
struct ByteRange {
  const uint8_t* data;
  uint32_t size;
};

// Rows in the arena that belong in the host's memory.
struct Readback {
  uint32_t offset;
  uint32_t pitch;
  PlanePart part;
  bool direct;  // Whether they get a copy of their own to pinned memory. Others lie in a Piece's `readback_bytes`.
};

// A copy of its own costs about as much as copying this many bytes once more on the host.
inline constexpr uint64_t kLeastDirectCopy = 64 << 10;

// Memory that a planner keeps with the tables, to use it again.
class PlannerMemory {
 public:
  PlannerMemory() = default;
  PlannerMemory(const PlannerMemory&) = delete;
  PlannerMemory& operator=(const PlannerMemory&) = delete;
  virtual ~PlannerMemory() = default;

  [[nodiscard]] virtual size_t memory() const = 0;
};

// Tiles by who reads or writes their packet headers, as in BatchReport.
struct TileCounts {
  uint32_t on_host = 0;
  uint32_t on_device = 0;
  uint32_t from_templates = 0;
};

struct JobTables {
  // The compressed bytes of one tile.
  struct TilePayload {
    BlockOrigin origin;
    uint32_t first_run;
    const uint8_t* stretch;  // Null if the ranges are packed.
    uint64_t size;
    uintptr_t pinned_allocation;
    bool on_device = false;           // Whether the stretch lies there, and the allocation is the device's.
    uint32_t offset = 0;              // In the arena.
    bool staged = true;               // Whether it is copied there with these tables.
    const ByteRange* runs = nullptr;  // Set once the table has stopped growing.
  };

  template <class Job>
  struct Sliced {
    Job job;
    WaveletKey key;
    uint32_t slices;
    uint32_t group = 0;  // Index into its list's `groups`.
  };
  using Level = Sliced<WaveletJob>;

  // The jobs of one list that have the same key.
  struct Group {
    WaveletKey key;
    uint32_t jobs;
    uint32_t slices;
    uint32_t first_job = 0;  // In the wave's launch.
    uint32_t first_slice = 0;
  };

  template <class T>
  struct Based {
    T component;
    Base base;  // Of its target or source.
  };
  using Component = Based<SynthesisComponent>;

  // A BandFeed names the jobs that write a band which a level reads: either blocks and fills, or a coarser level.
  struct BandFeed {
    Extent blocks{};
    Extent fills{};
    std::optional<uint32_t> level{};  // This indexes `synthesis`.
  };
  using Feeds = std::array<BandFeed, 4>;  // An Orientation indexes these.

  // The offsets of its palettes and parameters count in `words`.
  struct Pass {
    ConvertJob job;
    Base from;
    Base to;
    const RequestState* request;
  };

  // The store of a level that converts, which is written at `word`.
  struct Store {
    PixelStore store;
    Base to;
    uint32_t word;
  };

  // The parameters of a pixel function, for which there is room at `word`.
  struct Parameters {
    std::span<const uint8_t> bytes;
    uint32_t word;
  };

  // Pixels that the executor cannot read where they are. Their rows have no padding in the arena.
  struct Input {
    PlanePart part;
    Base base;
    uint32_t offset;
  };

  struct Output {
    Readback readback;
    Base base;
    const RequestState* request;
  };

  // Where a CodingPiece's entries begin.
  struct Coder {
    CodingPiece* piece;
    uint32_t request;
    Extent jobs;       // Indices into `encode_jobs`.
    Extent bands;      // Indices into `bands`.
    Extent surveys;    // Indices into the SampleRanges. The first only serves as SampleSource::fault.
    Extent packets{};  // Indices into the sizes of the packets that the device writes.
  };

  // Blocks, sorted so that like ones share a warp.
  struct Bundles {
    std::vector<uint32_t> order;  // The blocks' numbers.
    std::vector<Bundle> bundles;
  };

  // A tile that has a template. Its `parts`, its `packets` and an index that the host has filled count in `tile_words`.
  // Any other index, and its `nodes`, count in the zeroed memory.
  struct TemplatedTile {
    const JobTemplate* source;
    uint32_t place = 0;  // The template's, among the wave's.
    uint32_t flags = 0;  // What the host has found, if it has filled the index.
    TileJob job{};
  };

  // The window of such a tile. Its `windows` count in `tile_words`, its `deliveries` index those, and its `places` is
  // the index of its LevelUse.
  struct TileWindow {
    WindowJob job;
    Base base;  // Of its displacement.
  };

  // Windows whose levels lie side by side in their launches.
  struct LevelUse {
    const JobTemplate* source;
    uint16_t program;  // Of the levels that convert.
    uint32_t tiles;
    uint32_t first_level;  // Each level has an entry in `level_places`, and one in `synthesis_groups`.
  };

  // The Deliveries that have been added for some outputs and a shape.
  struct DeliveryUse {
    const void* outputs;
    const void* shape;
    uint32_t first;
  };

  struct Resampling {
    ResampleJob job;  // Its output counts from Base::kTiles.
    Base from;
  };

  struct TemplatedFile {
    const JobTemplate* source;
    uint32_t place = 0;
    FileJob job{};
  };

  // The bytes that the jobs need in each part of the arena, and counts that go back with them.
  struct Needs {
    uint64_t tiles = 0;
    uint64_t slots = 0;
    uint64_t lists = 0;
    uint64_t staged_input = 0;
    uint64_t sent_input = 0;
    uint64_t output = 0;  // The most that the coded blocks and their headers can come to.
    uint64_t zeroed = 0;
    // These count what the device makes from templates.
    uint64_t tile_blocks = 0;
    uint64_t tile_slices = 0;
    uint64_t tile_precincts = 0;
    uint64_t tile_components = 0;
    uint64_t file_blocks = 0;
    uint64_t file_packets = 0;
    uint64_t file_runs = 0;
    uint32_t unread_tiles = 0;  // The device is to fill their indexes.
    uint32_t likely_jobs = 0;   // About so many of the tiles' blocks have data.
    uint64_t likely_bytes = 0;  // About so many the blocks to decode have, with a template or without.
    TileCounts routes;
  };

  // Where the wave has put these tables' entries and memory.
  struct Offsets {
    uint32_t first_block, first_word, first_fill, first_component;
    uint32_t first_encode_job, first_band, first_analysis_component, first_survey;
    uint32_t first_tile, first_tile_word, first_slice, first_precinct, first_file, first_packet, first_run;
    uint32_t first_delivery, first_level_place;
    uint32_t scratch, tiles, slots, lists, staged_input, sent_input, zeroed;
  };

  // For decoding.
  std::vector<BlockJob> blocks;  // `data` counts from the tile's packed ranges, and a classic `extra` is in `words`.
  std::vector<ByteRange> runs;
  std::vector<TilePayload> tiles;
  std::vector<FillJob> fills;
  std::vector<Level> synthesis;
  std::vector<Component> components;
  std::vector<Feeds> feeds;  // Each of `components` has an entry, unless the tables are planned for warps.
  uint32_t zero_row_bytes = 0;

  // For pixels on their way in or out.
  std::vector<Sliced<Pass>> passes;
  std::vector<Sliced<Resampling>> resamplings;  // They run before the passes, by the steps of their keys.
  std::vector<Store> stores;
  std::vector<Parameters> parameters;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  bool uses_surfaces = false;  // Whether a job reads or writes the caller's memory.

  // For encoding.
  std::vector<Coder> coders;
  std::vector<Level> analysis;
  std::vector<Based<AnalysisComponent>> analysis_components;
  std::vector<EncodeJob> encode_jobs;
  std::vector<BandCoding> bands;
  uint32_t surveys = 0;
  bool refines = false;

  // For pieces that have templates. These tables then have no `blocks`, `fills` or `encode_jobs`.
  std::vector<TemplatedTile> tile_jobs;  // One for each of `tiles`.
  std::vector<uint64_t> tile_words;
  std::vector<TemplatedFile> file_jobs;
  bool joins_layers = false;
  bool may_be_general = false;  // Whether any HT block may need a general bundle.

  // For windows. These tables then have no `synthesis` or `components` either.
  std::vector<TileWindow> windows;  // One for each of `tile_jobs`.
  std::vector<Delivery> deliveries;
  std::vector<DeliveryUse> delivery_uses;
  std::vector<LevelUse> level_uses;
  std::vector<LevelPlace> level_places;  // Only their `slices` and `segment_pairs` are set.

  std::vector<uint32_t> words;  // Segment lengths, palettes, stores and parameters.
  uint64_t scratch_bytes = 0;
  Needs needs;
  std::vector<PlanNote> notes;
  FetchedBytes fetched;  // The `runs` of a file that is not in memory point into these.
  std::chrono::nanoseconds parse_time{};
  std::chrono::nanoseconds total_time{};

  // The wave fills in the rest.
  std::vector<Group> synthesis_groups;
  std::vector<Group> analysis_groups;
  std::vector<Group> pass_groups;
  std::vector<Group> resampling_groups;
  Bundles decoding;
  Bundles coding;
  std::vector<BlockClass> classes;  // Of the classic blocks to encode.
  Offsets offsets{};

  // Working memory, which is kept to be used again.
  std::unique_ptr<PlannerMemory> planner_memory;
  std::vector<uint64_t> sort_keys;
  std::vector<uint64_t> sort_spare;
  std::vector<TagNode> tag_nodes;
  Surface input_surface;  // Neither keeps a Buffer.
  Surface staged_surface;

  // Takes bytes from one of the needs. The offset is wrong beyond 4 GiB, where the wave is refused as a whole.
  static uint32_t Take(uint64_t& used, uint64_t bytes, uint64_t alignment = 32) {
    const uint64_t offset = RoundUp(used, alignment);
    used = offset + bytes;
    return static_cast<uint32_t>(offset);
  }

  // Takes scratch memory, which coefficients and the block coders' state lie in.
  uint32_t Allocate(uint64_t bytes, uint64_t alignment = 32) { return Take(scratch_bytes, bytes, alignment); }

  // Starts the jobs of a piece that codes. It gets `surveys` SampleRanges; its bands and jobs are those added next.
  Coder& AddCoder(CodingPiece& piece, uint32_t range_count);

  // Adds a job to the last coder, whose bands `job.band` counts from. It is inline so that the job is built in place.
  // A `count` above 1 adds so many like blocks, which lie `step` bytes apart.
  [[gnu::always_inline]] void AddEncodeJob(const EncodeJob& job, bool classic, uint32_t count = 1, uint32_t step = 0) {
    Coder& coder = coders.back();
    coder.jobs.count += count;
    const uint32_t slot_bytes = classic ? ClassicSlot(job).size : Slot(job).size;
    for (uint32_t i = 0; i < count; ++i) {
      EncodeJob& added = encode_jobs.emplace_back() = job;
      added.in += i * step;
      added.band += coder.bands.offset;
      added.slot = Take(needs.slots, slot_bytes);
      if (job.listed) added.list = Take(needs.lists, PassList::Bytes(job), 4);
    }
    needs.output += uint64_t{count} * MostCodedBytes(job);
    refines = refines || job.refine;
  }

  // Gives the last coder a file of so many blocks, whose template's packets take so many bytes of working memory. It
  // gives the job, for the caller to add its `scratch` and `slots`.
  FileJob& AddTemplatedFile(const JobTemplate& source, uint32_t block_count, uint64_t packet_bytes);

  // Gives the last coder so many bands, and gives them to be filled in.
  std::span<BandCoding> AddBands(uint32_t count);

  // Makes room for the parameters of a pixel function, and gives what PixelStore::parameters has until it is written.
  uint32_t AddParameters(std::span<const uint8_t> bytes);
  // Adds a ConvertJob as a pass of its own.
  void AddPass(Pass pass, uint16_t program, std::span<const uint8_t> function_parameters);
  // Makes a level convert its pixels as it stores them.
  void AddStore(Level& level, PixelStore store, Base to, uint16_t program,
                std::span<const uint8_t> function_parameters);

  // The host memory that the tables take, in bytes.
  [[nodiscard]] size_t memory() const;
  // What an address with that base counts from, once the tables are placed in an arena at `arena`.
  [[nodiscard]] uint64_t AddressOf(Base base, uint64_t arena) const;
  void Clear();

  // Runs `plan`, and takes back the jobs that it added if it fails.
  Status AllOrNothing(absl::FunctionRef<Status()> plan);

 private:
  uint32_t TakeWords(size_t bytes);
};

inline constexpr uint32_t kParameterAlignment = 16;

}  // namespace j2k
