// From the bytes of tiles that have a template to the bundles that the block decoders take, with no help from the host.
#include <cstring>

#include "cuda/common/sorting.cuh"
#include "cuda/ht/team.cuh"
#include "cuda/packets/windows.cuh"
#include "src/coding/block_indexer.h"
#include "src/coding/block_jobs.h"

namespace j2k::kernels {
namespace {

constexpr uint32_t kNoBin = UINT32_MAX;
// The bins of an HT class begin with two rows of general blocks.
constexpr uint32_t kFirstPlainRow = 2;
constexpr uint32_t kBinsPerLane = kDecodeBins / kWarpSize;
static_assert(kBinsPerLane == kFirstPlainRow * kLengthBins);

J2K_DEVICE const TileJob* TilesOf(const TileParams& p) { return At<TileJob>(p.arena, p.tiles); }
J2K_DEVICE TileResult& ResultOfTile(const TileParams& p, uint32_t tile) {
  return At<TileResult>(p.arena, p.results)[tile];
}

// Only the first `lanes` lanes of a warp parse, since they wait for each other.
J2K_DEVICE bool FindUnit(const TileParams& p, uint32_t units, uint32_t& unit) {
  unit = Warp() * p.lanes + Lane();
  return Lane() < p.lanes && unit < units;
}

// Gives null unless the wave is one of windows.
J2K_DEVICE const WindowJob* WindowOf(const TileParams& p, uint32_t tile) {
  return p.windows != 0 ? At<WindowJob>(p.arena, p.windows) + tile : nullptr;
}

J2K_DEVICE bool IsResident(const WindowJob* window) { return window != nullptr && window->stored != 0; }

J2K_DEVICE const uint8_t* BytesOf(const TileParams& p, uint32_t tile) {
  const WindowJob* window = WindowOf(p, tile);
  return IsResident(window) ? reinterpret_cast<const uint8_t*>(window->stored) : p.arena + TilesOf(p)[tile].data;
}

J2K_DEVICE BlockIndexer IndexerOf(const TileParams& p, uint32_t number) {
  const TileJob& tile = TilesOf(p)[number];
  return {TemplateAt<TileTemplate>(tile.pattern),
          BytesOf(p, number),
          At<TileRange>(p.arena, tile.parts),
          tile.part_count,
          p.arena + tile.index,
          At<TagNode>(p.arena, tile.nodes)};
}

// One code-block of a tile.
class TileBlock {
 public:
  J2K_DEVICE TileBlock(const TileParams& p, uint32_t tile, uint32_t number)
      : tile_(TilesOf(p)[tile]),
        window_(WindowOf(p, tile)),
        stored_(reinterpret_cast<const StoredBlock*>(window_ != nullptr ? window_->stored_index : 0)),
        pattern_(TemplateAt<TileTemplate>(tile_.pattern)),
        band_(pattern_.bands.In(&pattern_)[OwnerOf(pattern_.bands.In(&pattern_), pattern_.bands.count,
                                                   &TemplateBand::first_block, number)]),
        index_(pattern_, p.arena + tile_.index),
        number_(number) {}

  // Gives the job with its place and size, and no passes.
  [[nodiscard]] J2K_DEVICE BlockJob StartJob() const {
    BlockJob job = band_.shared;
    const uint32_t x = in_band() % band_.across;
    const uint32_t y = in_band() / band_.across;
    job.out += tile_.scratch + top() * job.pitch + left() * CoefficientBytes(job.format);
    if (x == 0 || x + 1 == band_.across) job.width = x == 0 ? band_.first_width : band_.last_width;
    if (y == 0 || y + 1 == band_.down) job.height = y == 0 ? band_.first_height : band_.last_height;
    return job;
  }

  // Whether the block of that job is decoded at all.
  [[nodiscard]] J2K_DEVICE bool IsNeeded(uint8_t* arena, const BlockJob& job) const {
    if (window_ == nullptr) return true;
    const uint32_t x = band_.x0 + left();
    const uint32_t y = band_.y0 + top();
    return ComponentWindow(arena, pattern_, *window_, band_.component)
        .Needs(band_, {x, y, x + job.width, y + job.height});
  }

  // Gives the job its bytes and passes, if it has any to decode, and returns the flags that the block calls for.
  J2K_DEVICE uint32_t CompleteJob(BlockJob& job) const {
    const BlockHeader header =
        stored_ != nullptr ? stored_[number_].header((job.style & style::kHt) != 0) : index_.blocks[number_];
    if (header.state == BlockState::kClassic) return CompleteClassic(header, job);
    return header.state == BlockState::kHt ? CompleteHt(header, job) : 0;
  }

  // Gives the length of one of the block's contributions.
  [[nodiscard]] J2K_DEVICE uint32_t LengthOf(uint32_t which) const {
    return stored_ != nullptr ? stored_[number_].length(which != 0) : ContributionOf(which).length;
  }

  // Gives where the bytes that the block has in a layer lie among the tile's.
  [[nodiscard]] J2K_DEVICE uint32_t OffsetOf(uint32_t layer) const {
    if (stored_ != nullptr) return stored_[number_].offset();
    return index_.bodies[band_.precinct * pattern_.layers + layer] + ContributionOf(layer).offset;
  }

  // A resident block of one layer is decoded where it lies.
  [[nodiscard]] J2K_DEVICE const uint8_t* Home(const uint8_t* arena) const {
    if (!IsResident(window_) || pattern_.layers > 1) return arena;
    return reinterpret_cast<const uint8_t*>(window_->stored / kStoredAlignment * kStoredAlignment);
  }

  [[nodiscard]] J2K_DEVICE const TemplateBand& band() const { return band_; }
  [[nodiscard]] J2K_DEVICE uint32_t in_band() const { return number_ - band_.first_block; }
  [[nodiscard]] J2K_DEVICE bool subband_has_data() const {
    if (stored_ == nullptr) return index_.has_data[band_.subband] != 0;
    return reinterpret_cast<const uint8_t*>(stored_ + pattern_.blocks)[band_.subband] != 0;
  }

 private:
  // These two give the block's place in its band.
  [[nodiscard]] J2K_DEVICE uint32_t left() const {
    const uint32_t x = in_band() % band_.across;
    return x == 0 ? 0 : band_.first_width + (x - 1) * band_.shared.width;
  }
  [[nodiscard]] J2K_DEVICE uint32_t top() const {
    const uint32_t y = in_band() / band_.across;
    return y == 0 ? 0 : band_.first_height + (y - 1) * band_.shared.height;
  }

  [[nodiscard]] J2K_DEVICE Contribution ContributionOf(uint32_t which) const {
    return index_.contributions[number_ * pattern_.contributions + which];
  }

  // Gives the offset from its home at which the decoders find the bytes of a block that has one layer.
  [[nodiscard]] J2K_DEVICE uint32_t Data() const {
    return (IsResident(window_) ? static_cast<uint32_t>(window_->stored % kStoredAlignment) : tile_.data) + OffsetOf(0);
  }

  J2K_DEVICE uint32_t CompleteClassic(const BlockHeader& header, BlockJob& job) const {
    if (header.zero_planes == band_.planes) return TileResult::kIrregular;
    if (SetPlane(band_.planes, header.zero_planes, job) != PlaneFault::kNone) return TileResult::kFailed;
    for (uint32_t layer = 0; layer < pattern_.layers; ++layer) job.length += LengthOf(layer);
    job.data = pattern_.layers == 1 ? Data() : tile_.joined + atomicAdd(index_.joined_bytes, job.length);
    job.passes = static_cast<uint8_t>(min(header.passes, PossiblePasses(job)));
    return header.passes > job.passes ? TileResult::kIrregular : 0;
  }

  // The only packet has the last set, and placeholders for the others.
  J2K_DEVICE uint32_t CompleteHt(const BlockHeader& header, BlockJob& job) const {
    const uint32_t earlier_sets = (header.passes - 1U) / 3;
    job.length = LengthOf(0);
    if (SetPlane(band_.planes, static_cast<int>(header.zero_planes + earlier_sets), job) != PlaneFault::kNone ||
        !IsCleanupLength(job.length)) {
      return TileResult::kFailed;
    }
    job.data = Data();
    job.extra = job.plane > 0 ? LengthOf(1) : 0;
    job.passes = static_cast<uint8_t>(job.extra != 0 ? header.passes - 3 * earlier_sets : 1);
    return 0;
  }

  const TileJob& tile_;
  const WindowJob* window_;
  const StoredBlock* stored_;  // In place of `index_`, if it is not null.
  const TileTemplate& pattern_;
  const TemplateBand& band_;
  BlockIndex index_;
  uint32_t number_;
};

// A subband with no data is read as the row of zeros, and so is not cleared.
J2K_DEVICE void PlanClearing(const TileParams& p, const TileJob& tile, const TileBlock& block, const BlockJob& job,
                             bool needed, uint32_t number) {
  const bool has_data = block.subband_has_data();
  const uint32_t rows = needed && has_data && job.passes == 0 ? job.height : 0;
  At<FillJob>(p.arena, p.fills)[number] = {job.out, job.pitch, job.width * CoefficientBytes(job.format), rows};
  if (has_data || block.in_band() != 0 || block.band().view == TemplateBand::kNoView) return;
  BandView& view = *At<BandView>(p.arena, tile.components + block.band().view);
  view.offset = p.zeros;
  view.pitch = 0;
}

// Writes the job that codes the block again. The classic encoder sorts all blocks, the absent ones too, into classes
// that the host has counted from their sizes and their subbands' bit-planes.
J2K_DEVICE uint32_t PlanRecoding(const TileParams& p, const TileJob& tile, const TileBlock& block, BlockJob& job,
                                 uint32_t number) {
  const auto most_bits = static_cast<uint8_t>(min(block.band().planes, kMostMagnitudeBits));
  EncodeJob& again = At<EncodeJob>(p.arena, p.encode_jobs)[number];
  again = {};
  again.width = job.width;
  again.height = job.height;
  again.band = tile.first_band;
  again.most_bits = most_bits;
  again.absent = true;
  if (job.passes == 0) return 0;
  EncodeJob made = Recode(job, block.band().planes, RecodedStyle(job.style, p.to_classic), kMostMagnitudeBits);
  if (made.band > kMostMagnitudeBits) {
    job.passes = 0;
    return TileResult::kFailed;
  }
  if (p.to_classic) made.most_bits = most_bits;
  made.band += tile.first_band;
  made.slot = tile.slots + block.band().slot + block.in_band() * block.band().slot_size;
  again = made;
  return 0;
}

// Plain HT blocks keep their order. Their time hardly follows their bytes, and memory takes their rows far sooner if
// neighbours are written together.
J2K_DEVICE uint32_t BinInClass(const TileParams& p, const BlockJob& job, uint32_t number) {
  const BundleKind kind = KindUnlessWide(job);
  constexpr uint32_t kFirstPlain = kFirstPlainRow * kLengthBins;
  if (kind == BundleKind::kHtPlain) return kFirstPlain + number / (p.block_count / (kDecodeBins - kFirstPlain) + 1);
  const uint32_t row = kind == BundleKind::kClassic ? kPassBins - 1 - min(job.passes, kPassBins - 1) : job.passes < 3;
  return row * kLengthBins + BinOf(min(job.length, 1U << 20), 32, 4, kLengthBins);
}

J2K_DEVICE Place CountInBin(const TileParams& p, const BlockJob& job, uint32_t number) {
  if (job.passes == 0) return {kNoBin, 0};
  const uint32_t bin = At<uint8_t>(p.arena, p.class_places)[ClassOf(job)] * kDecodeBins + BinInClass(p, job, number);
  return {bin, atomicAdd(At<uint32_t>(p.arena, p.bins) + bin, 1U)};
}

}  // namespace

// Reads the packet headers of the tiles whose PLT gives their places, and flags a tile if it does not.
// Threads: a precinct per lane, `lanes` of them to a warp. Lanes share nothing but flags.
// Bounds:  as for BlockIndexer. Each loop is bounded by the template, and each read by the tile's parts.
extern "C" __global__ void __launch_bounds__(kThreads) ReadListedPackets(const TileParams p) {
  uint32_t precinct = 0;
  if (!FindUnit(p, p.precincts, precinct)) return;
  const uint32_t number = OwnerOf(TilesOf(p), p.tile_count, &TileJob::first_precinct, precinct);
  const TileJob& tile = TilesOf(p)[number];
  if (!IndexerOf(p, number).ReadPrecinct(precinct - tile.first_precinct, At<TileRange>(p.arena, tile.packets)))
    atomicOr(&ResultOfTile(p, number).flags, TileResult::kWrongPlt);
}

// Reads in sequence the packet headers of all tiles that still have no index. It runs after ReadListedPackets.
// Threads: a tile per lane, `lanes` of them to a warp. Lanes share nothing.
// Bounds:  as there.
extern "C" __global__ void __launch_bounds__(kThreads) ReadPackets(const TileParams p) {
  uint32_t number = 0;
  if (!FindUnit(p, p.tile_count, number)) return;
  const TileJob& tile = TilesOf(p)[number];
  TileResult& result = ResultOfTile(p, number);
  if (tile.nodes == 0 || (tile.packets != 0 && result.flags == 0)) return;
  if (tile.packets != 0) {
    const auto& pattern = TemplateAt<TileTemplate>(tile.pattern);
    memset(p.arena + tile.index, 0, BlockIndex::Bytes(pattern));
    memset(p.arena + tile.nodes, 0, uint64_t{pattern.nodes} * sizeof(TagNode));
  }
  result.flags = IndexerOf(p, number).ReadAll();
}

// Makes the wavelet's jobs for each window. It runs before MakeBlockJobs, which changes some of their views.
// Threads: a warp per tile, and a level per lane in turn. Lanes share nothing.
// Bounds:  a window is clipped to its tile, and no byte of a file is read.
extern "C" __global__ void __launch_bounds__(kThreads) MakeLevelJobs(const TileParams p) {
  if (Warp() >= p.tile_count) return;
  const TileJob& tile = TilesOf(p)[Warp()];
  for (uint32_t level = Lane(); level < TemplateAt<TileTemplate>(tile.pattern).levels.count; level += kWarpSize)
    MakeLevel(p, tile, At<WindowJob>(p.arena, p.windows)[Warp()], level);
}

// Makes each block's job from the template and the index, and counts it in the bin for its class and its work.
// Threads: a warp per slice, and a block per lane. All 32 lanes reach every shuffle.
// Bounds:  a block whose headers break a rule gets no passes, and its tile a flag.
extern "C" __global__ void __launch_bounds__(kThreads) MakeBlockJobs(const TileParams p) {
  if (Warp() >= p.slices) return;
  const uint32_t tile_number = OwnerOf(TilesOf(p), p.tile_count, &TileJob::first_slice, Warp());
  const TileJob& tile = TilesOf(p)[tile_number];
  TileResult& result = ResultOfTile(p, tile_number);
  const uint32_t own = (Warp() - tile.first_slice) * kWarpSize + Lane();
  uint32_t work = 0;
  if (own < TemplateAt<TileTemplate>(tile.pattern).blocks) {
    const TileBlock block(p, tile_number, own);
    const uint32_t number = tile.first_block + own;
    BlockJob job = block.StartJob();
    const bool needed = block.IsNeeded(p.arena, job);
    const bool readable = (result.flags & TileResult::kUnreadable) != TileResult::kUnreadable;
    uint32_t flags = needed && readable ? block.CompleteJob(job) : 0;
    if (p.encode_jobs != 0) {
      flags |= PlanRecoding(p, tile, block, job, number);
    } else {
      PlanClearing(p, tile, block, job, needed, number);
    }
    if (flags != 0) atomicOr(&result.flags, flags);
    At<BlockJob>(p.arena, p.blocks)[number] = job;
    if (p.homes != 0) At<const uint8_t*>(p.arena, p.homes)[number] = block.Home(p.arena);
    At<BlockFault>(p.arena, p.faults)[number] = BlockFault::kNone;
    At<Place>(p.arena, p.places)[number] = CountInBin(p, job, number);
    work = uint32_t{job.width} * job.height * job.passes;
  }
  const uint32_t jobs = __popc(__ballot_sync(kAllLanes, work != 0));
  for (int distance = 1; distance < 32; distance *= 2) work += __shfl_xor_sync(kAllLanes, work, distance);
  if (Lane() != 0 || jobs == 0) return;
  atomicAdd(&result.jobs, jobs);
  atomicAdd(&result.work, static_cast<unsigned long long>(work));  // NOLINT(google-runtime-int): CUDA's type.
}

// Copies the layers of each block that has several together.
// Threads: a warp per block, and so 32 per slice.
extern "C" __global__ void __launch_bounds__(kThreads) JoinLayers(const TileParams p) {
  if (Warp() / kWarpSize >= p.slices) return;
  const uint32_t tile_number = OwnerOf(TilesOf(p), p.tile_count, &TileJob::first_slice, Warp() / kWarpSize);
  const TileJob& tile = TilesOf(p)[tile_number];
  const auto& pattern = TemplateAt<TileTemplate>(tile.pattern);
  const uint32_t own = Warp() - tile.first_slice * kWarpSize;
  if (pattern.layers == 1 || own >= pattern.blocks) return;
  const BlockJob job = At<BlockJob>(p.arena, p.blocks)[tile.first_block + own];
  if (job.passes == 0) return;
  const uint8_t* bytes = BytesOf(p, tile_number);
  const TileBlock block(p, tile_number, own);
  uint8_t* to = p.arena + job.data;
  for (uint32_t layer = 0; layer < pattern.layers; ++layer) {
    const uint32_t length = block.LengthOf(layer);
    CopyWithWarp(to, bytes + block.OffsetOf(layer), length);
    to += length;
  }
}

// Turns the counts of a class's bins into their places in the order, and writes its bundles. Those that no block
// reaches are empty.
// Threads: a warp per class. All 32 lanes reach every shuffle.
extern "C" __global__ void __launch_bounds__(kThreads) MakeBundles(const TileParams p) {
  if (Warp() >= p.class_count) return;
  const DecodeClass own = At<DecodeClass>(p.arena, p.classes)[Warp()];
  auto* bins = reinterpret_cast<uint4*>(At<uint32_t>(p.arena, p.bins) + Warp() * kDecodeBins + Lane() * kBinsPerLane);
  uint32_t sum = 0;
#pragma unroll 16
  for (uint32_t i = 0; i < kBinsPerLane / 4; ++i) sum += bins[i].x + bins[i].y + bins[i].z + bins[i].w;
  uint32_t total = 0;
  uint32_t next = own.first.first + Team{kWarpSize, Lane()}.Scan(sum, total);
  const uint32_t general = __shfl_sync(kAllLanes, sum, 0);
#pragma unroll 16
  for (uint32_t i = 0; i < (sum != 0 ? kBinsPerLane / 4 : 0); ++i) {
    const uint4 count = bins[i];
    bins[i] = make_uint4(next, next + count.x, next + count.x + count.y, next + count.x + count.y + count.z);
    next += count.x + count.y + count.z + count.w;
  }
  for (uint32_t i = Lane(); i < own.bundles; i += kWarpSize) {
    Bundle bundle = own.first;
    bundle.first += i * kWarpSize;
    bundle.scratch += i * ScratchBytes(own.first);
    bundle.count = static_cast<uint8_t>(min(total - min(total, i * kWarpSize), kWarpSize));
    if (bundle.kind != BundleKind::kClassic && i * kWarpSize >= general) bundle.kind = BundleKind::kHtPlain;
    At<Bundle>(p.arena, p.bundles)[own.first_bundle + i] = bundle;
  }
}

// Writes the order, so that a bundle has blocks of like work, and the longest of each class start first.
// Threads: one per block.
extern "C" __global__ void __launch_bounds__(kThreads) SortBlocks(const TileParams p) {
  const uint32_t number = Warp() * kWarpSize + Lane();
  if (number >= p.block_count) return;
  const Place place = At<Place>(p.arena, p.places)[number];
  if (place.bin != kNoBin)
    At<uint32_t>(p.arena, p.order)[At<uint32_t>(p.arena, p.bins)[place.bin] + place.rank] = number;
}

}  // namespace j2k::kernels
