#include <cstring>

#include "cuda/ht/segments.cuh"

namespace j2k::kernels {
namespace {

__device__ const HtEncodeTable kHtEncodeTable = MakeHtEncodeTable();

// The unstuffed MagSgn bits of a block, which a team gathers in its ring and moves to the slot word by word.
class MagSgnSink {
 public:
  // All lanes of the warp take part.
  J2K_DEVICE MagSgnSink(uint32_t* out, uint32_t magnitude_bits, Team team, uint32_t* rings)
      : out_(out), team_(team), ring_(team, rings), short_codes_(__all_sync(kAllLanes, magnitude_bits < 16) != 0) {
    for (uint32_t i = team.rank; i < kRingWordsPerLane * team.size; i += team.size) ring_.Word(0, i) = 0;
    __syncwarp();
  }

  // Adds each lane's bits in turn. All lanes of the warp take part.
  template <class Word>
  J2K_DEVICE void Add(const QuadPair<Word>& pair) {
    uint32_t total = 0;
    uint32_t position = count_ + team_.Scan(pair.total_length(), total);
    uint64_t pending = 0;
    uint32_t filled = position % 32;
    const auto write = [&](uint32_t code, uint32_t length) {
      pending |= uint64_t{code} << filled;
      filled += length;
      if (filled < 32) return;
      atomicOr(&ring_.Word(position, 0), static_cast<uint32_t>(pending));
      pending >>= 32;
      filled -= 32;
      position += 32;
    };
    if (!kIsWide<Word> && short_codes_) {
#pragma unroll
      for (int n = 0; n < 8; n += 2) {
        write(static_cast<uint32_t>(pair.code(n) | pair.code(n + 1) << pair.length(n)),
              pair.length(n) + pair.length(n + 1));
      }
    } else {
#pragma unroll
      for (int n = 0; n < 8; ++n) pair.WriteCode(n, write);
    }
    if (pending != 0) atomicOr(&ring_.Word(position, 0), static_cast<uint32_t>(pending));
    __syncwarp();
    MoveWords(count_ / 32, (count_ + total) / 32);
    count_ += total;
    __syncwarp();
  }

  // Gives the number of bits.
  J2K_DEVICE uint32_t Close() {
    MoveWords(count_ / 32, (count_ + 31) / 32);
    return count_;
  }

 private:
  J2K_DEVICE void MoveWords(uint32_t first, uint32_t end) {
    for (uint32_t i = first + team_.rank; i < end; i += team_.size) {
      out_[i] = ring_.Word(0, i);
      ring_.Word(0, i) = 0;
    }
  }

  uint32_t* out_;
  Team team_;
  Ring ring_;
  bool short_codes_;  // Any two fit a word.
  uint32_t count_ = 0;
};

// Four coefficients of a row as they lie in memory, so that nothing waits for them until they are used.
template <class Word>
class FourCoefficients {
 public:
  // They are zeros outside the block.
  J2K_DEVICE FourCoefficients(uint8_t* arena, const EncodeJob& job, uint32_t x, uint32_t y) {
    if (x >= job.width || y >= job.height) return;
    if (IsNarrow(job)) {
      Load<uint16_t, uint2>(arena, job, x, y);
    } else {
      Load<Word, uint4>(arena, job, x, y);
    }
  }

  [[nodiscard]] J2K_DEVICE Word any() const { return words_[0] | words_[1] | words_[2] | words_[3]; }

  J2K_DEVICE void Widen(const EncodeJob& job) {
    if (!IsNarrow(job)) return;
#pragma unroll
    for (int i = 3; i >= 0; --i)
      words_[i] = Permute(static_cast<uint32_t>(words_[i / 2]), 0, i % 2 == 0 ? 0x9910 : 0xBB32);
  }
  // It needs Widen.
  J2K_DEVICE Word operator[](int i) const { return words_[i]; }

 private:
  static J2K_DEVICE bool IsNarrow(const EncodeJob& job) { return !kIsWide<Word> && job.narrow; }

  template <class Stored, class Vector>
  J2K_DEVICE void Load(uint8_t* arena, const EncodeJob& job, uint32_t x, uint32_t y) {
    const uint32_t offset = job.in + y * job.pitch + uint32_t{sizeof(Stored)} * x;
    if (x + 4 <= job.width && (job.in | job.pitch) % sizeof(Vector) == 0) {
      Vector vectors[4 * sizeof(Stored) / sizeof(Vector)];
#pragma unroll
      for (uint32_t i = 0; i < sizeof(vectors) / sizeof(Vector); ++i) vectors[i] = __ldg(At<Vector>(arena, offset) + i);
      memcpy(words_, vectors, sizeof(vectors));
      return;
    }
    constexpr uint32_t kPerWord = sizeof(Stored) == 2 ? 2 : 1;
#pragma unroll
    for (uint32_t i = 0; i < 4; ++i) {
      if (x + i < job.width) words_[i / kPerWord] |= Word{__ldg(At<Stored>(arena, offset) + i)} << i % kPerWord * 16;
    }
  }

  Word words_[4] = {};
};

// `kLongRows` allows rows that take the warp several steps. Says whether a magnitude was too large.
template <class Word, bool kLongRows>
J2K_DEVICE bool EncodeQuads(uint8_t* arena, const EncodeJob& job, const Bundle& bundle, BandCoding band, uint32_t plane,
                            const HtEncodeTable& table, Team team, uint32_t* rings) {
  const Slot slot(job);
  MagSgnSink sink(At<uint32_t>(arena, job.slot + slot.magsgn), band.magnitude_bits, team, rings);
  const uint32_t steps = kLongRows ? (bundle.width + kWidestPlainHt - 1) / kWidestPlainHt : 1;
  LowerRow<Word> rows[kLongRows ? 1024 / kWidestPlainHt : 1] = {};
  Word magnitudes = 0;
  FourCoefficients<Word> next_upper(arena, job, 4 * team.rank, 0);
  FourCoefficients<Word> next_lower(arena, job, 4 * team.rank, 1);
  const uint32_t sample_bytes = job.narrow ? sizeof(int16_t) : sizeof(Word);
  for (uint32_t y = 0; y < bundle.height; y += 2) {
    Word mark_before = 0;
    uint32_t rho_before = 0;
    for (uint32_t step = 0; step < steps; ++step) {
      const uint32_t x = step * kWidestPlainHt + 4 * team.rank;
      FourCoefficients<Word> upper = next_upper;
      FourCoefficients<Word> lower = next_lower;
      const LowerRow<Word> above = rows[step];
      // Where a whole row of the warp is empty, as most are at low rates, each quad is just a MEL symbol. Integers show
      // that at a glance.
      const bool may_code =
          kLongRows ||
          __any_sync(kAllLanes, (upper.any() | lower.any() | above.first | above.middle | above.last) != 0);
      const bool last = step + 1 == steps;
      next_upper = {arena, job, last ? 4 * team.rank : x + kWidestPlainHt, last ? y + 2 : y};
      next_lower = {arena, job, last ? 4 * team.rank : x + kWidestPlainHt, last ? y + 3 : y + 1};
      // Empty rows go by faster than memory answers.
      if (x < job.width && y + 8 < job.height)
        Prefetch(arena + (job.in + (y + 7 + team.rank % 2) * job.pitch + sample_bytes * x));
      const bool whole = x + 2 < job.width;
      PairCode code{1, whole ? 4U : 2U};
      if (may_code) {
        upper.Widen(job);
        lower.Widen(job);
        QuadPair<Word> pair;
        magnitudes |= pair.Assign({upper[0], lower[0], upper[1], lower[1], upper[2], lower[2], upper[3], lower[3]},
                                  job.holds_floats(), band, plane);
        rows[step] = {pair.mark(1), pair.mark(3) | pair.mark(5), pair.mark(7)};
        const Word left = team.FromLeft(above.last, mark_before);
        const Word right = team.FromRight(above.first, last ? 0 : rows[step + 1].first);
        const uint32_t left_rho = team.FromLeft(pair.Rho(1), rho_before);
        mark_before = above.last;
        rho_before = pair.Rho(1);
        if (__any_sync(kAllLanes, (pair.Rho(0) | pair.Rho(1) | left_rho | left | above.first | above.middle |
                                   above.last | right) != 0)) {
          code = pair.Encode(table, y == 0, left_rho, {left | above.first, above.middle, above.last | right}, whole);
          sink.Add(pair);
        }
      }
      if (x < job.width && y < job.height)
        At<PairCode>(arena, job.slot + slot.pairs)[y / 2 * slot.pair_pitch + x / 4] = code;
    }
  }
  const uint32_t count = sink.Close();
  if (team.rank == 0 && job.width != 0) *At<uint32_t>(arena, job.slot) = count;
  return team.Any(magnitudes >> band.magnitude_bits != 0);
}

J2K_DEVICE BandCoding BandOf(const EncodeParams& p, const EncodeJob& job) {
  return At<BandCoding>(p.work.arena, p.bands)[job.band];
}
J2K_DEVICE CodedBlock& ResultOf(const EncodeParams& p, uint32_t number) {
  return At<CodedBlock>(p.work.arena, p.work.results)[number];
}

// For a block per lane. False if this lane has none to code.
J2K_DEVICE bool FindOwnJob(const EncodeParams& p, uint32_t& number, EncodeJob& job) {
  Bundle bundle;
  uint32_t slot = 0;
  if (!FindOwnBlock(p.work, bundle, slot)) return false;
  number = BlockNumber(p.work, bundle, slot);
  job = At<EncodeJob>(p.work.arena, p.work.blocks)[number];
  return BandOf(p, job).inverse_step != 0;
}

template <class Word>
J2K_DEVICE void CodeRefinement(const EncodeParams& p) {
  uint32_t number = 0;
  EncodeJob job;
  if (!FindOwnJob(p, number, job) || !job.refine) return;
  ResultOf(p, number).refinement =
      static_cast<uint16_t>(RefinementEncoder<Word>(job, BandOf(p, job), p.work.arena).Run());
}

template <class Word>
J2K_DEVICE void CodeQuads(const EncodeParams& p, HtEncodeTable& shared, uint32_t* rings) {
  const HtEncodeTable& table = CopyToShared(kHtEncodeTable, shared);
  TeamWork work;
  if (!FindTeamWork(p.work, work)) return;
  EncodeJob job = At<EncodeJob>(p.work.arena, p.work.blocks)[work.number];
  const BandCoding band = BandOf(p, job);
  if (work.idle || band.inverse_step == 0) job.width = 0;
  if (!__any_sync(kAllLanes, job.width != 0)) return;
  CodedBlock& result = ResultOf(p, work.number);
  const uint32_t plane = job.refine && result.refinement != 0 ? 1 : 0;
  const bool overflow =
      work.bundle.width > kWidestPlainHt
          ? EncodeQuads<Word, true>(p.work.arena, job, work.bundle, band, plane, table, work.team, rings)
          : EncodeQuads<Word, false>(p.work.arena, job, work.bundle, band, plane, table, work.team, rings);
  if (work.team.rank != 0 || job.width == 0) return;
  result.overflow = overflow;
  if (!job.refine) result.refinement = 0;
}

template <class Word>
J2K_DEVICE void CodeSegments(const EncodeParams& p, JoinedCodes<Word>* joined) {
  if (Warp() / kWarpSize >= p.work.count) return;
  const Bundle bundle = LoadBundle(p.work, Warp() / kWarpSize);
  if (Warp() % kWarpSize >= bundle.count) return;
  const uint32_t number = BlockNumber(p.work, bundle, Warp() % kWarpSize);
  const EncodeJob job = At<EncodeJob>(p.work.arena, p.work.blocks)[number];
  if (BandOf(p, job).inverse_step != 0) StuffSegment(job, p.work.arena, joined[threadIdx.x / kWarpSize]);
}

}  // namespace

// Codes SigProp and MagRef for the blocks that ask for them, and so settles where their cleanup stops.
// Threads: a block per lane, `warps_per_bundle` warps per bundle. Lanes share nothing.
extern "C" __global__ void __launch_bounds__(kThreads) EncodeHtRefinement(const EncodeParams p) {
  CodeRefinement<uint32_t>(p);
}
extern "C" __global__ void __launch_bounds__(kThreads) EncodeHtRefinementWide(const EncodeParams p) {
  CodeRefinement<uint64_t>(p);
}

// Quantises, and leaves in each slot the block's unstuffed MagSgn bits and the VLC bits and MEL symbols of each pair.
// Threads: as DecodeHtMagSgn. All 32 lanes reach every shuffle, so a warp exits only as a whole.
// Shared:  the table, and a ring of bits for each block.
// Bounds:  magnitudes are cut to the band's bits, so the slot always has room; a block that loses any is flagged.
extern "C" __global__ void __launch_bounds__(kThreads, HtEncodePolicy::kQuadBlocks)
    EncodeHtQuads(const EncodeParams p) {
  __shared__ HtEncodeTable shared;
  __shared__ uint32_t rings[kRingsSize];
  CodeQuads<uint32_t>(p, shared, rings);
}
extern "C" __global__ void __launch_bounds__(kThreads, 4) EncodeHtQuadsWide(const EncodeParams p) {
  __shared__ HtEncodeTable shared;
  __shared__ uint32_t rings[kRingsSize];
  CodeQuads<uint64_t>(p, shared, rings);
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
[[maybe_unused]] constexpr uint32_t kSegmentBlocks = 8;  // A Turing multiprocessor holds no more.
#else
[[maybe_unused]] constexpr uint32_t kSegmentBlocks = 12;
#endif

// Makes each block's MagSgn and VLC bytes from what EncodeHtQuads left.
// Threads: a warp per block, and so 32 per bundle.
// Shared:  each block's VLC bits and MEL symbols.
extern "C" __global__ void __launch_bounds__(kThreads, kSegmentBlocks) EncodeHtSegments(const EncodeParams p) {
  __shared__ JoinedCodes<uint32_t> joined[kWarpsPerBlock];
  CodeSegments<uint32_t>(p, joined);
}
extern "C" __global__ void __launch_bounds__(kThreads) EncodeHtSegmentsWide(const EncodeParams p) {
  __shared__ JoinedCodes<uint64_t> joined[kWarpsPerBlock];
  CodeSegments<uint64_t>(p, joined);
}

// Codes MEL, and ends the cleanup segment.
// Threads: as EncodeHtRefinement.
extern "C" __global__ void __launch_bounds__(kThreads) EncodeHtMel(const EncodeParams p) {
  uint32_t number = 0;
  EncodeJob job;
  if (FindOwnJob(p, number, job)) CloseSegment(job, p.work.arena, ResultOf(p, number));
}

// Puts headers and blocks together into files.
// Threads: a warp per job.
extern "C" __global__ void __launch_bounds__(kThreads) Compact(const CompactParams p) {
  if (Warp() >= p.count) return;
  const CopyJob job = p.jobs[Warp()];
  RunCopyJob(job, p.sources, p.out,
             [](uint8_t* to, const uint8_t* from, uint32_t size) { CopyWithWarp(to, from, size); });
}

}  // namespace j2k::kernels
