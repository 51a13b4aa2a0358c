#include "cuda/common/sorting.cuh"
#include "src/coding/classic_passes.h"

namespace j2k::kernels {
namespace {

__device__ const MqTable kMqTable = MakeMqTable();

J2K_DEVICE EncodeJob JobOf(const ClassicParams& p, uint32_t number) {
  return At<EncodeJob>(p.work.arena, p.work.blocks)[number];
}
J2K_DEVICE BandCoding BandOf(const ClassicParams& p, const EncodeJob& job) {
  return At<BandCoding>(p.work.arena, p.bands)[job.band];
}
J2K_DEVICE CodedBlock& ResultOf(const ClassicParams& p, uint32_t number) {
  return At<CodedBlock>(p.work.arena, p.work.results)[number];
}

J2K_DEVICE uint32_t FirstBinOf(const ClassicParams& p, const EncodeJob& job) {
  return At<uint32_t>(p.work.arena, p.class_places)[ClassOf(job)] * kWorkBins;
}

template <class Word>
J2K_DEVICE void SurveyBlock(const ClassicParams& p) {
  if (Warp() >= p.block_count) return;
  const EncodeJob job = JobOf(p, Warp());
  const BandCoding band = BandOf(p, job);
  const ClassicQuantizer quantize(job, band);
  const uint32_t fraction_planes = FractionPlanes(job);
  Survey<Word> survey;
  uint32_t bits = 0;
  const uint32_t across = GroupsAcross(job.width);
  const uint32_t groups = band.inverse_step != 0 && !job.absent ? across * Stripes(job.height) : 0;
  for (uint32_t group = Lane(); group < groups; group += kWarpSize) {
    const uint32_t x = group % across * 8;
    const uint32_t y = group / across * 4;
    Word values[4][8];
    LoadGroup(p.work.arena, job, x, y, values);
    Word any = 0;
#pragma unroll
    for (uint32_t n = 0; n < 32; ++n) any |= values[n / 8][n % 8];
    if (any == 0 && !job.listed) continue;
#pragma unroll
    for (uint32_t n = 0; n < 32; ++n) {
      const Word magnitude = quantize(values[n / 8][n % 8]);
      survey.all |= magnitude >> fraction_planes;
      if (job.listed && x + n % 8 < job.width && y + n / 8 < job.height) survey.Add(magnitude, fraction_planes);
      bits += TopBit(static_cast<Word>(2 * (magnitude >> fraction_planes) + 1));
    }
  }
  for (int distance = 1; distance < 32; distance *= 2) {
    survey.all |= __shfl_xor_sync(kAllLanes, survey.all, distance);
    survey.residual += __shfl_xor_sync(kAllLanes, survey.residual, distance);
    bits += __shfl_xor_sync(kAllLanes, bits, distance);
  }
  if (Lane() != 0) return;
  if (band.inverse_step != 0) ResultOf(p, Warp()) = survey.Finish(job, band, p.work.arena);
  // Lanes meet after each pass, so the blocks of a bundle should have the same passes, and like work in them.
  constexpr uint32_t kRows = kWorkBins / kBinsPerPlane;
  const uint32_t row = kRows - 1 - min(survey.all != 0 ? TopBit(survey.all) + 1 : 0, kRows - 1);
  const uint32_t bin = FirstBinOf(p, job) + row * kBinsPerPlane + BinOf(bits, 32, 1, kBinsPerPlane);
  At<Place>(p.work.arena, p.places)[Warp()] = {bin, atomicAdd(At<uint32_t>(p.work.arena, p.bins) + bin, 1U)};
}

template <class Word>
J2K_DEVICE void SliceBlocks(const ClassicParams& p) {
  const uint32_t warps = p.work.warps_per_bundle;
  if (Warp() / warps >= p.work.count) return;
  const Bundle bundle = LoadBundle(p.work, Warp() / warps);
  if (Lane() >= bundle.count) return;
  const uint32_t number = BlockNumber(p.work, bundle, Lane());
  const EncodeJob job = JobOf(p, number);
  const BandCoding band = BandOf(p, job);
  const uint32_t planes = ResultOf(p, number).planes;
  if (band.inverse_step == 0 || planes == 0) return;
  const BundleGroups store = GroupsOf(p.work.arena, bundle, Lane());
  for (uint32_t group = Warp() % warps; group < store.count; group += warps) {
    const uint32_t x = group % store.across * 8;
    const uint32_t y = group / store.across * 4;
    if (x < job.width && y < job.height)
      SliceGroup<Word>(p.work.arena, job, ClassicQuantizer(job, band), x, y, planes + FractionPlanes(job), store);
  }
}

}  // namespace

// Finds each block's bit-planes, and counts it in the bin for its class and its work.
// Threads: a warp per block. All 32 lanes reach every shuffle.
extern "C" __global__ void __launch_bounds__(kThreads) SurveyClassic(const ClassicParams p) {
  SurveyBlock<uint32_t>(p);
}
extern "C" __global__ void __launch_bounds__(kThreads) SurveyClassicWide(const ClassicParams p) {
  SurveyBlock<uint64_t>(p);
}

// Writes the order, so that a bundle has blocks of like work, and the longest of each class start first.
// Threads: one per block.
extern "C" __global__ void __launch_bounds__(kThreads) SortClassic(const ClassicParams p) {
  const uint32_t number = Warp() * kWarpSize + Lane();
  if (number >= p.block_count) return;
  const Place place = At<Place>(p.work.arena, p.places)[number];
  uint32_t position = At<uint32_t>(p.work.arena, p.class_starts)[ClassOf(JobOf(p, number))] + place.rank;
  for (uint32_t bin = place.bin / kWorkBins * kWorkBins; bin < place.bin; ++bin)
    position += At<uint32_t>(p.work.arena, p.bins)[bin];
  At<uint32_t>(p.work.arena, p.work.order)[position] = number;
}

// Quantises the blocks into bit-planes in their bundles' scratch memory.
// Threads: lane i has block i of a bundle, and the bundle's `warps_per_bundle` warps take its groups in turn.
extern "C" __global__ void __launch_bounds__(kThreads) SliceClassic(const ClassicParams p) { SliceBlocks<uint32_t>(p); }
extern "C" __global__ void __launch_bounds__(kThreads) SliceClassicWide(const ClassicParams p) {
  SliceBlocks<uint64_t>(p);
}

// Codes those bit-planes into each block's slot (T.800 annexes C and D), and lists its passes.
// Threads: a block per lane, `warps_per_bundle` warps per bundle. Lanes share nothing, but all 32 meet after each pass.
//          They are lined up by their lowest bit-plane, since the planes that cost the most are the last.
// Shared:  the table, and each lane's contexts.
// Bounds:  a block whose code does not fit its slot is flagged.
extern "C" __global__ void __launch_bounds__(kThreads, ClassicEncodePolicy::kBlocks)
    EncodeClassic(const ClassicParams p) {
  __shared__ MqTable shared;
  __shared__ uint32_t contexts[kEncoderContexts * kThreads];
  const MqTable& table = CopyToShared(kMqTable, shared);
  uint32_t* own_contexts = HeldInRegister(contexts + threadIdx.x);
  Bundle bundle{};
  uint32_t slot = 0;
  const bool has_block = FindOwnBlock(p.work, bundle, slot);
  const uint32_t number = has_block ? BlockNumber(p.work, bundle, slot) : 0;
  const EncodeJob job = JobOf(p, number);
  const BandCoding band = BandOf(p, job);
  const uint32_t planes = has_block && band.inverse_step != 0 ? ResultOf(p, number).planes : 0;
  uint32_t most = planes;
  for (int distance = 1; distance < 32; distance *= 2) most = max(most, __shfl_xor_sync(kAllLanes, most, distance));
  ClassicEncoder<kWarpSize, kThreads> encoder(p.work.arena, job, band.weight, planes,
                                              GroupsOf(p.work.arena, bundle, slot), table, own_contexts);
  for (uint32_t step = 3 * most; step-- > 0;) {
    encoder.Step(step);
    __syncwarp();
  }
  if (planes != 0) encoder.Finish(ResultOf(p, number));
}

}  // namespace j2k::kernels
