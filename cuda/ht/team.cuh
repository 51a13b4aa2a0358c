// Neighbouring lanes that work on one HT block together, each on a pair of quads. Every lane of the warp must make
// every call; a warp can have several teams, all of one size.
#pragma once

#include "cuda/common/device.cuh"

namespace j2k::kernels {

struct Team {
  uint32_t size;  // A power of two.
  uint32_t rank;  // Of this lane.

  // Gives the sum over the lanes before this one, and sets `total` to that over all.
  J2K_DEVICE uint32_t Scan(uint32_t value, uint32_t& total) const {
    uint32_t sum = value;
#pragma unroll
    for (uint32_t distance = 1; distance < kWarpSize; distance *= 2) sum = AddFromBelow(sum, distance, size);
    total = From(size - 1, sum);
    return sum - value;
  }

  // A neighbour's `value`. The first lane gets the last one's `outside`, or the last lane the first one's.
  template <class Word>
  [[nodiscard]] J2K_DEVICE Word FromLeft(Word value, Word outside) const {
    return From(rank - 1, rank == size - 1 ? outside : value);
  }
  template <class Word>
  [[nodiscard]] J2K_DEVICE Word FromRight(Word value, Word outside) const {
    return From(rank + 1, rank == 0 ? outside : value);
  }

  [[nodiscard]] J2K_DEVICE bool Any(bool condition) const {
    return (__ballot_sync(kAllLanes, condition) >> (Lane() - rank) & LowBits(size)) != 0;
  }

 private:
  template <class Word>
  [[nodiscard]] J2K_DEVICE Word From(uint32_t other_rank, Word value) const {
    return __shfl_sync(kAllLanes, value, static_cast<int>(other_rank), static_cast<int>(size));
  }
};

struct TeamWork {
  Bundle bundle;
  Team team;
  uint32_t slot;    // In the bundle.
  uint32_t number;  // Of the block.
  bool idle;        // The bundle has too few blocks for this team, which is shown another team's.
};

// A bundle takes as many warps as a block takes lanes; `warps_per_bundle` is the most that any needs. False if the
// whole warp has nothing to do.
J2K_DEVICE bool FindTeamWork(const BundleParams& p, TeamWork& work) {
  if (Warp() / p.warps_per_bundle >= p.count) return false;
  work.bundle = LoadBundle(p, Warp() / p.warps_per_bundle);
  const uint32_t lanes = LanesPerHtBlock(work.bundle.width);
  const uint32_t first_slot = Warp() % p.warps_per_bundle * (kWarpSize / lanes);
  if (first_slot >= work.bundle.count) return false;
  work.team = {lanes, Lane() % lanes};
  work.slot = min(first_slot + Lane() / lanes, work.bundle.count - 1U);
  work.number = BlockNumber(p, work.bundle, work.slot);
  work.idle = first_slot + Lane() / lanes != work.slot;
  return true;
}

// A value for each of a pair's lower samples, the middle two ORed: the largest exponent of several is that of their OR.
template <class Word>
struct LowerRow {
  Word first, middle, last;
};

// A lane has at most 8 words of MagSgn bits in a row, or under 10 with wide coefficients.
inline constexpr uint32_t kRingWordsPerLane = 16;
// A reader keeps a copy of a ring's first words behind it.
inline constexpr uint32_t kRepeatedWords = 2;
inline constexpr uint32_t kRingsSize = kThreads * (kRingWordsPerLane + kRepeatedWords);

// A team's window on a stream of bits, in shared memory.
class Ring {
 public:
  // `rings` has kRingsSize words.
  J2K_DEVICE Ring(Team team, uint32_t* rings)
      : bytes_(reinterpret_cast<uint8_t*>(HeldInRegister(rings + (threadIdx.x - team.rank) * (kRingsSize / kThreads)))),
        mask_(4 * (team.size * kRingWordsPerLane - 1)) {}

  // The word that holds a bit, or one of those after it.
  [[nodiscard]] J2K_DEVICE uint32_t& Word(uint32_t position, uint32_t later) const {
    return *reinterpret_cast<uint32_t*>(bytes_ + ((position / 8 + 4 * later) & mask_));
  }

  // One lane calls it after the ring has changed. Any word is then followed by the next kRepeatedWords.
  J2K_DEVICE void RepeatStart() const {
    for (uint32_t i = 0; i < kRepeatedWords; ++i) *At<uint32_t>(bytes_, mask_ + 4 * (i + 1)) = Word(0, i);
  }

 private:
  uint8_t* bytes_;
  uint32_t mask_;
};

}  // namespace j2k::kernels
