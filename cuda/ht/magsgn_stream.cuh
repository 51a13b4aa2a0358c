// The MagSgn stream of a block, which a team of neighbouring lanes unstuffs into a ring in shared memory.
// Every lane of the warp must make every call; a warp can have several teams, all of one size.
#pragma once

#include "cuda/common/device.cuh"

namespace j2k::kernels {

// A lane takes at most 8 words for a row, and adds 2 at a time.
inline constexpr uint32_t kRingWordsPerLane = 16;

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

  [[nodiscard]] J2K_DEVICE uint32_t From(uint32_t other_rank, uint32_t value) const {
    return __shfl_sync(kAllLanes, value, static_cast<int>(Lane() - rank + (other_rank & (size - 1))));
  }
};

class MagSgnStream {
 public:
  // `rings` has kRingWordsPerLane words for each thread of the block.
  J2K_DEVICE MagSgnStream(uint8_t* arena, uint32_t begin, uint32_t size, Team team, uint32_t* rings)
      : arena_(arena),
        team_(team),
        ring_(reinterpret_cast<uint8_t*>(HeldInRegister(rings + (threadIdx.x - team.rank) * kRingWordsPerLane))),
        ring_mask_(4 * (team.size * kRingWordsPerLane - 1)),
        next_((begin & ~7U) + 8 * team.rank),
        end_(begin + size),
        read_(8 * (begin & 7)) {
    Fetch();
    if (team.rank == 0) {  // The bytes before the stream are stepped over, and must not look like FF.
      bytes_.x &= ~LowBits(read_);
      bytes_.y &= ~LowBits(max(read_, 32U) - 32);
    }
  }

  // Takes the next `count` bits for each lane in turn, and gives the position of this lane's.
  J2K_DEVICE uint32_t Take(uint32_t count) {
    uint32_t total = 0;
    const uint32_t position = read_ + team_.Scan(count, total);
    while (__any_sync(kAllLanes, written_ < read_ + total)) Refill();
    read_ += total;
    return position;
  }

  // 32 bits, of which those that were taken are right.
  [[nodiscard]] J2K_DEVICE uint32_t Peek(uint32_t position) const {
    return __funnelshift_r(Word(position, 0), Word(position, 1), position);
  }

  [[nodiscard]] J2K_DEVICE uint2 Peek64(uint32_t position) const {
    const uint32_t middle = Word(position, 1);
    return make_uint2(__funnelshift_r(Word(position, 0), middle, position),
                      __funnelshift_r(middle, Word(position, 2), position));
  }

 private:
  // The word that holds a bit, or one of those after it.
  [[nodiscard]] J2K_DEVICE uint32_t& Word(uint32_t position, uint32_t later) const {
    return *reinterpret_cast<uint32_t*>(ring_ + ((position / 8 + 4 * later) & ring_mask_));
  }

  J2K_DEVICE void Fetch() {
    if (next_ < end_) bytes_ = __ldg(At<uint2>(arena_, next_));
  }

  // Teams that have room add 8 bytes for each lane, whether they need them yet or not.
  J2K_DEVICE void Refill() {
    const bool has_room = written_ + 64 * team_.size + 64 <= read_ + 32 * kRingWordsPerLane * team_.size;
    // Past its end the stream is all ones.
    const uint32_t valid = 8 * min(end_ - min(next_, end_), 8U);
    const uint32_t valid_low = LowBits(valid);
    const uint32_t valid_high = LowBits(max(valid, 32U) - 32);
    const uint32_t full_low = FullBytes(bytes_.x);
    const uint32_t full_high = FullBytes(bytes_.y);
    const uint32_t full_before = team_.From(team_.rank - 1, team_.rank == team_.size - 1 ? last_full_ : full_high);
    const uint32_t stuffed_low = __funnelshift_l(full_before, full_low, 8) & valid_low;
    const uint32_t stuffed_high = __funnelshift_l(full_low, full_high, 8) & valid_high;
    const uint32_t count_low = 32 - __popc(stuffed_low);
    const uint64_t bits = RemoveBits(bytes_.x | ~valid_low, stuffed_low) |
                          uint64_t{RemoveBits(bytes_.y | ~valid_high, stuffed_high)} << count_low;
    uint32_t total = 0;
    const uint32_t position = written_ + team_.Scan(count_low + 32 - __popc(stuffed_high), total);

    __syncwarp();
    const uint32_t fresh = written_ + 31 + 64 * team_.rank;
    if (has_room) Word(fresh, 0) = Word(fresh, 1) = 0;
    __syncwarp();
    if (has_room) {
      const auto low = static_cast<uint32_t>(bits);
      const auto high = static_cast<uint32_t>(bits >> 32);
      atomicOr(&Word(position, 0), low << position % 32);
      atomicOr(&Word(position, 1), __funnelshift_l(low, high, position));
      atomicOr(&Word(position, 2), __funnelshift_l(high, 0U, position));
      written_ += total;
      last_full_ = full_high;
      next_ += 8 * team_.size;
      Fetch();
    }
    __syncwarp();
  }

  uint8_t* arena_;
  Team team_;
  uint8_t* ring_;
  uint32_t ring_mask_;
  uint32_t next_;  // Offset of `bytes_`.
  uint32_t end_;
  uint2 bytes_ = make_uint2(0, 0);
  uint32_t last_full_ = 0;
  uint32_t read_;  // Bits, from the aligned start.
  uint32_t written_ = 0;
};

}  // namespace j2k::kernels
