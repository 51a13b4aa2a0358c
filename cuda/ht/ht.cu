#include "cuda/common/clearing.cuh"
#include "cuda/ht/magsgn.cuh"
#include "cuda/ht/refinement.cuh"
#include "cuda/ht/vlc.cuh"

namespace j2k::kernels {
namespace {

__device__ const HtTables kHtTables = MakeHtTables();

template <bool kWide>
J2K_DEVICE void DecodeVlc(const BundleParams& p, HtTables& shared, uint32_t* rings) {
  const HtTables& tables = CopyToShared(kHtTables, shared);
  ClearShare(p.arena, p.fills);
  uint32_t* ring = HeldInRegister(rings + threadIdx.x);
  Bundle bundle;
  uint32_t slot = 0;
  if (!FindOwnBlock(p, bundle, slot)) return;
  const uint32_t number = BlockNumber(p, bundle, slot);
  const BlockJob job = LoadBlock(p, number);
  const uint8_t* home = HomeOf(p, number);
  const uint32_t suffix = SuffixLength(home, job);
  Report(p, number, suffix == 0 ? BlockFault::kHtSuffixLength : BlockFault::kNone);
  const PairTable pairs(p.arena, bundle, slot);
  if (suffix == 0) {
    for (uint32_t y = 0; y < job.height; y += 2) {
      for (uint32_t x = 0; x < job.width; x += 16) pairs.Chunk(x, y) = make_uint4(0, 0, 0, 0);
    }
    return;
  }
  PrefetchRange(home + (job.data + job.length - suffix), suffix, 0, 1);
  uint32_t lower_rows[kMostSpans];
  VlcDecoder<kWide> decoder(home, job, suffix, tables, ring);
  decoder.template DecodeRow<true>(job.width, 0, lower_rows, pairs);
  for (uint32_t y = 2; y < job.height; y += 2) decoder.template DecodeRow<false>(job.width, y, lower_rows, pairs);
}

template <BundleKind kKind>
J2K_DEVICE void DecodeMagSgn(const BundleParams& p, uint32_t* rings) {
  TeamWork work;
  using Word = std::conditional_t<kKind == BundleKind::kHtWide, uint64_t, uint32_t>;
  constexpr bool kGeneral = kKind != BundleKind::kHtPlain;
  // When the device sorts the blocks, plain and general bundles share a table.
  if (!FindTeamWork(p, work) || (!kIsWide<Word> && (work.bundle.kind == BundleKind::kHtGeneral) != kGeneral)) return;
  const auto& [bundle, team, slot, number, idle] = work;
  BlockJob job = LoadBlock(p, number);
  const uint8_t* home = HomeOf(p, number);
  const uint32_t suffix = SuffixLength(home, job);
  if (idle) job.width = 0;
  const PairTable pairs(p.arena, bundle, slot);
  const uint32_t size = job.length - suffix;
  const BlockFault fault =
      !kIsWide<Word> && IsNarrow(job.format)
          ? MagSgnDecoder<uint32_t, true, kGeneral>(p.arena, home, job, bundle, pairs, size, team, rings).Run()
          : MagSgnDecoder<Word, false, kGeneral>(p.arena, home, job, bundle, pairs, size, team, rings).Run();
  if (fault != BlockFault::kNone) Report(p, number, fault);
}

}  // namespace

// Decodes the MEL and VLC streams of HT cleanup passes into pair words in their bundles' scratch memory.
// Threads: a block per lane, `warps_per_bundle` warps per bundle. Lanes share nothing.
// Shared:  the tables, and each lane's ring of VLC bits.
// Bounds:  every loop is bounded by the block's size. A block with an invalid Scup is flagged, and left empty.
extern "C" __global__ void __launch_bounds__(kThreads) DecodeHtVlc(const BundleParams p) {
  __shared__ HtTables shared;
  __shared__ uint32_t rings[BackwardReader::kRingWords * kThreads];
  DecodeVlc<false>(p, shared, rings);
}
extern "C" __global__ void __launch_bounds__(kThreads) DecodeHtVlcWide(const BundleParams p) {
  __shared__ HtTables shared;
  __shared__ uint32_t rings[BackwardReader::kRingWords * kThreads];
  DecodeVlc<true>(p, shared, rings);
}

// Decodes SigProp and MagRef into each block's second table of pair words. It runs after DecodeHtVlc.
// Threads: as there.
// Shared:  each lane's ring of MagRef bits.
extern "C" __global__ void __launch_bounds__(kThreads) DecodeHtRefinement(const BundleParams p) {
  __shared__ uint32_t rings[BackwardReader::kRingWords * kThreads];
  Bundle bundle;
  uint32_t slot = 0;
  if (!FindOwnBlock(p, bundle, slot)) return;
  const uint32_t number = BlockNumber(p, bundle, slot);
  const BlockJob job = LoadBlock(p, number);
  if (job.passes > 1)
    RefinementDecoder(HomeOf(p, number), job, PairTable(p.arena, bundle, slot), rings + threadIdx.x).Run();
}

// Decodes the MagSgn streams of those HT bundles that are plain, and stores their coefficients. It runs after
// DecodeHtVlc.
// Threads: LanesPerHtBlock lanes per block, and so as many warps per bundle; `warps_per_bundle` is the most that any
//          needs. All 32 lanes reach every shuffle, so a warp exits only as a whole.
// Shared:  a ring of unstuffed bits for each block.
// Bounds:  exponents are clamped, and a block with one that is too large is flagged.
extern "C" __global__ void __launch_bounds__(kThreads, HtDecodePolicy::kMagSgnBlocks)
    DecodeHtMagSgn(const BundleParams p) {
  __shared__ uint32_t rings[kRingsSize];
  DecodeMagSgn<BundleKind::kHtPlain>(p, rings);
}

// The same for general bundles, after DecodeHtRefinement.
extern "C" __global__ void __launch_bounds__(kThreads) DecodeHtMagSgnGeneral(const BundleParams p) {
  __shared__ uint32_t rings[kRingsSize];
  DecodeMagSgn<BundleKind::kHtGeneral>(p, rings);
}

// The same for wide bundles.
extern "C" __global__ void __launch_bounds__(kThreads) DecodeHtMagSgnWide(const BundleParams p) {
  __shared__ uint32_t rings[kRingsSize];
  DecodeMagSgn<BundleKind::kHtWide>(p, rings);
}

}  // namespace j2k::kernels
