#include "cuda/classic/magnitudes.cuh"
#include "cuda/classic/passes.cuh"
#include "cuda/common/clearing.cuh"

namespace j2k::kernels {
namespace {

__device__ const ClassicTables kClassicTables = MakeClassicTables();

// The blocks of a bundle that one warp decodes.
struct WarpBlocks {
  Bundle bundle{};
  uint32_t first = 0;
  uint32_t count = 0;
  uint32_t room = 1;  // For so many blocks, a power of two.
};

// A spread bundle need not end before the launch's first, which is the longest. So for each halving of its blocks'
// bytes it takes half the warps, whose instructions the long blocks would have to wait for. That took 7 to 16% off one
// large picture. All lanes take part.
template <bool kLooksAhead>
J2K_DEVICE WarpBlocks FindWarpBlocks(const BundleParams& p) {
  WarpBlocks own;
  if (Warp() / p.warps_per_bundle >= p.count) return own;
  own.bundle = LoadBundle(p, Warp() / p.warps_per_bundle);
  own.room = kWarpSize / p.warps_per_bundle;
  if (!kLooksAhead && p.warps_per_bundle > 1) {
    const auto length_of = [&](const Bundle& bundle, uint32_t slot) {
      return slot < bundle.count ? At<BlockJob>(p.arena, p.blocks)[BlockNumber(p, bundle, slot)].length : 0;
    };
    const uint32_t longest = length_of(LoadBundle(p, 0), 0);
    const uint32_t length = length_of(own.bundle, Lane());
    while (own.room < kWarpSize && __all_sync(kAllLanes, length <= longest / (2 * own.room)) != 0) own.room *= 2;
  }
  own.first = Warp() % p.warps_per_bundle * own.room;
  own.count = min(own.room, own.bundle.count - min(own.first, uint32_t{own.bundle.count}));
  return own;
}

// Turns their bit-planes into coefficients. It takes 4 neighbouring groups of each of 8 blocks at a time, so that it
// reads and writes whole sectors, or more groups if it has fewer blocks.
template <class Word>
J2K_DEVICE void Dequantize(const BundleParams& p, const WarpBlocks& own) {
  const Bundle& bundle = own.bundle;
  const uint32_t lanes = max(kWarpSize / own.room, 4U);  // For each block.
  for (uint32_t slot = own.first + Lane() / lanes; slot < own.first + own.count; slot += 8) {
    const BlockJob job = LoadBlock(p, BlockNumber(p, bundle, slot));
    const BundleGroups groups = GroupsOf(p.arena, bundle, slot);
    for (uint32_t group = Lane() % lanes; group < groups.across * Stripes(job.height); group += lanes) {
      const uint32_t x = group % groups.across * 8;
      const uint32_t y = group / groups.across * 4;
      const GroupWords words(groups, group);
      if (x >= job.width) continue;
      if (!kIsWide<Word> && IsNarrow(job.format)) {
        StoreGroup<uint32_t, true>(p.arena, job, words, x, y);
      } else {
        StoreGroup<Word, false>(p.arena, job, words, x, y);
      }
    }
  }
}

template <class Word, bool kLooksAhead>
J2K_DEVICE void DecodeBlocks(const BundleParams& p, ClassicTables& shared, uint32_t* contexts) {
  const ClassicTables& tables = CopyToShared(kClassicTables, shared);
  uint32_t* own_contexts = HeldInRegister(contexts + threadIdx.x);
  const WarpBlocks own = FindWarpBlocks<kLooksAhead>(p);
  if (Lane() < own.count) {
    const uint32_t slot = own.first + Lane();
    const uint32_t number = BlockNumber(p, own.bundle, slot);
    const BlockJob& job = At<BlockJob>(p.arena, p.blocks)[number];
    ClassicDecoder<kLooksAhead> decoder(HomeOf(p, number), job, GroupsOf(p.arena, own.bundle, slot), tables,
                                        own_contexts);
    Report(p, number, decoder.Run());
  }
  __syncwarp();
  ClearShare(p.arena, p.fills);
  Dequantize<Word>(p, FindWarpBlocks<kLooksAhead>(p));  // Finding them again spares the passes some registers.
}

}  // namespace

// Decodes the passes of classic code-blocks (T.800 annexes C and D) into bit-planes in their bundles' scratch memory.
// Each warp then turns its own into coefficients, which takes the memory's time while other warps still decode.
// Threads: a block per lane, up to `warps_per_bundle` warps per bundle. Being sorted, lanes walk pass, stripe and group
//          together, and part only over the samples that a pass codes in a group. All meet when the passes are done.
// Shared:  the tables, and each lane's contexts.
// Bounds:  every loop is bounded by the block's size, whatever its bytes are.
extern "C" __global__ void __launch_bounds__(kThreads, ClassicDecodePolicy::kBlocks)
    DecodeClassic(const BundleParams p) {
  __shared__ ClassicTables shared;
  __shared__ uint32_t contexts[kKeptContexts * kThreads];
  DecodeBlocks<uint32_t, false>(p, shared, contexts);
}

// The same for so few warps that each is as slow as its chain of dependent instructions.
extern "C" __global__ void __launch_bounds__(kThreads, ClassicDecodePolicy::kFewBlocks)
    DecodeClassicFew(const BundleParams p) {
  __shared__ ClassicTables shared;
  __shared__ uint32_t contexts[kKeptContexts * kThreads];
  DecodeBlocks<uint32_t, true>(p, shared, contexts);
}

// The same for wide coefficients.
extern "C" __global__ void __launch_bounds__(kThreads) DecodeClassicWide(const BundleParams p) {
  __shared__ ClassicTables shared;
  __shared__ uint32_t contexts[kKeptContexts * kThreads];
  DecodeBlocks<uint64_t, false>(p, shared, contexts);
}

}  // namespace j2k::kernels
