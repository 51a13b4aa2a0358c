#include "cuda/classic/magnitudes.cuh"
#include "cuda/classic/passes.cuh"

namespace j2k::kernels {
namespace {

__device__ const ClassicTables kClassicTables = MakeClassicTables();

template <class Word>
J2K_DEVICE void Dequantize(const BundleParams& p) {
  if (Warp() / p.warps_per_bundle >= p.count) return;
  const Bundle bundle = LoadBundle(p, Warp() / p.warps_per_bundle);
  const uint32_t slot = Warp() % 4 * 8 + Lane() / 4;
  if (slot >= bundle.count) return;
  const BlockJob job = LoadBlock(p, BlockNumber(p, bundle, slot));
  const BundleGroups groups = GroupsOf(p.arena, bundle, slot);
  const uint32_t across = groups.across;
  for (uint32_t group = Warp() % p.warps_per_bundle / 4 * 4 + Lane() % 4; group < across * Stripes(job.height);
       group += p.warps_per_bundle) {
    const uint32_t x = group % across * 8;
    const uint32_t y = group / across * 4;
    const GroupWords words(groups, group);
    if (x >= job.width) continue;
    if (!kIsWide<Word> && IsNarrow(job.format)) {
      StoreGroup<uint32_t, true>(p.arena, job, words, x, y);
    } else {
      StoreGroup<Word, false>(p.arena, job, words, x, y);
    }
  }
}

template <bool kLooksAhead>
J2K_DEVICE void DecodeBlocks(const BundleParams& p, ClassicTables& shared, uint32_t* contexts) {
  const ClassicTables& tables = CopyToShared(kClassicTables, shared);
  uint32_t* own_contexts = HeldInRegister(contexts + threadIdx.x);
  Bundle bundle;
  uint32_t slot = 0;
  if (!FindOwnBlock(p, bundle, slot)) return;
  const uint32_t number = BlockNumber(p, bundle, slot);
  const BlockJob& job = At<BlockJob>(p.arena, p.blocks)[number];
  ClassicDecoder<kLooksAhead> decoder(HomeOf(p, number), job, GroupsOf(p.arena, bundle, slot), tables, own_contexts);
  Report(p, number, decoder.Run());
}

}  // namespace

// Decodes the passes of classic code-blocks (T.800 annexes C and D) into bit-planes in their bundles' scratch memory.
// Threads: a block per lane, `warps_per_bundle` warps per bundle. Lanes share nothing; being sorted, they walk pass,
//          stripe and group together, and part only over the samples that a pass codes in a group.
// Shared:  the tables, and each lane's contexts.
// Bounds:  every loop is bounded by the block's size, whatever its bytes are.
extern "C" __global__ void __launch_bounds__(kThreads, ClassicDecodePolicy::kBlocks)
    DecodeClassic(const BundleParams p) {
  __shared__ ClassicTables shared;
  __shared__ uint32_t contexts[kKeptContexts * kThreads];
  DecodeBlocks<false>(p, shared, contexts);
}

// The same for so few warps that each is as slow as its chain of dependent instructions.
extern "C" __global__ void __launch_bounds__(kThreads, ClassicDecodePolicy::kFewBlocks)
    DecodeClassicFew(const BundleParams p) {
  __shared__ ClassicTables shared;
  __shared__ uint32_t contexts[kKeptContexts * kThreads];
  DecodeBlocks<true>(p, shared, contexts);
}

// Turns those bit-planes into coefficients.
// Threads: a warp has 4 neighbouring groups of each of 8 blocks, so that it reads and writes whole sectors. A bundle's
//          `warps_per_bundle`, at least 4, take its blocks and then its groups in turn.
extern "C" __global__ void __launch_bounds__(kThreads) DequantizeClassic(const BundleParams p) {
  Dequantize<uint32_t>(p);
}
extern "C" __global__ void __launch_bounds__(kThreads) DequantizeClassicWide(const BundleParams p) {
  Dequantize<uint64_t>(p);
}

}  // namespace j2k::kernels
