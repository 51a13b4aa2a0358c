#include "cuda/classic/magnitudes.cuh"
#include "cuda/classic/passes.cuh"

namespace j2k::kernels {
namespace {

__device__ const ClassicTables kClassicTables = MakeClassicTables();

}  // namespace

// Decodes the passes of classic code-blocks (T.800 annexes C and D) into bit-planes in their bundles' scratch memory.
// Threads: a block per lane, `warps_per_bundle` warps per bundle. Lanes share nothing; being sorted, they walk pass,
//          stripe and group together, and part only over the samples that a pass codes in a group.
// Shared:  the tables, and each lane's 19 contexts.
// Bounds:  every loop is bounded by the block's size, whatever its bytes are.
extern "C" __global__ void __launch_bounds__(kThreads, 8) DecodeClassic(const BundleParams p) {
  __shared__ ClassicTables shared;
  __shared__ uint32_t contexts[kClassicContexts * kThreads];
  const ClassicTables& tables = CopyToShared(kClassicTables, shared);
  uint32_t* own_contexts = HeldInRegister(contexts + threadIdx.x);
  Bundle bundle;
  uint32_t slot = 0;
  if (!FindOwnBlock(p, bundle, slot)) return;
  const uint32_t number = BlockNumber(p, bundle, slot);
  const BlockJob job = LoadBlock(p, number);
  Report(p, number, ClassicDecoder(p.arena, job, BlockGroups(p.arena, bundle, slot), tables, own_contexts).Run());
}

// Turns those bit-planes into coefficients.
// Threads: lane i has block i of a bundle, and the bundle's `warps_per_bundle` warps take its groups in turn.
extern "C" __global__ void __launch_bounds__(kThreads) DequantizeClassic(const BundleParams p) {
  if (Warp() / p.warps_per_bundle >= p.count) return;
  const Bundle bundle = LoadBundle(p, Warp() / p.warps_per_bundle);
  if (Lane() >= bundle.count) return;
  const BlockJob job = LoadBlock(p, BlockNumber(p, bundle, Lane()));
  const BlockGroups groups(p.arena, bundle, Lane());
  const uint32_t across = GroupsAcross(bundle.width);
  for (uint32_t group = Warp() % p.warps_per_bundle; group < across * Stripes(job.height);
       group += p.warps_per_bundle) {
    const uint32_t x = group % across * 8;
    const uint32_t y = group / across * 4;
    const GroupWords words = groups.At(group);
    if (x >= job.width) continue;
    IsNarrow(job.format) ? StoreGroup<true>(p.arena, job, words, x, y) : StoreGroup<false>(p.arena, job, words, x, y);
  }
}

}  // namespace j2k::kernels
