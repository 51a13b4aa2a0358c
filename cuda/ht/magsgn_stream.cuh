// The MagSgn stream of a block, which a team of neighbouring lanes unstuffs into a ring in shared memory.
#pragma once

#include "cuda/ht/team.cuh"

namespace j2k::kernels {

class MagSgnStream {
 public:
  J2K_DEVICE MagSgnStream(const uint8_t* home, uint32_t begin, uint32_t size, Team team, uint32_t* rings)
      : home_(home),
        team_(team),
        ring_(team, rings),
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
    const uint32_t* words = &ring_.Word(position, 0);
    return __funnelshift_r(words[0], words[1], position);
  }

  [[nodiscard]] J2K_DEVICE uint2 Peek64(uint32_t position) const {
    const uint32_t* words = &ring_.Word(position, 0);
    return make_uint2(__funnelshift_r(words[0], words[1], position), __funnelshift_r(words[1], words[2], position));
  }

 private:
  J2K_DEVICE void Fetch() {
    if (next_ < end_) bytes_ = __ldg(At<const uint2>(home_, next_));
    if (const uint32_t later = next_ + 16 * team_.size; later < end_) PrefetchNear(home_ + later);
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
    const uint32_t full_before = team_.FromLeft(full_high, last_full_);
    const uint32_t stuffed_low = __funnelshift_l(full_before, full_low, 8) & valid_low;
    const uint32_t stuffed_high = __funnelshift_l(full_low, full_high, 8) & valid_high;
    const uint32_t count_low = 32 - __popc(stuffed_low);
    const uint64_t bits = RemoveBits(bytes_.x | ~valid_low, stuffed_low) |
                          uint64_t{RemoveBits(bytes_.y | ~valid_high, stuffed_high)} << count_low;
    uint32_t total = 0;
    const uint32_t position = written_ + team_.Scan(count_low + 32 - __popc(stuffed_high), total);

    __syncwarp();
    const uint32_t fresh = written_ + 31 + 64 * team_.rank;
    if (has_room) ring_.Word(fresh, 0) = ring_.Word(fresh, 1) = 0;
    __syncwarp();
    if (has_room) {
      const auto low = static_cast<uint32_t>(bits);
      const auto high = static_cast<uint32_t>(bits >> 32);
      atomicOr(&ring_.Word(position, 0), low << position % 32);
      atomicOr(&ring_.Word(position, 1), __funnelshift_l(low, high, position));
      atomicOr(&ring_.Word(position, 2), __funnelshift_l(high, 0U, position));
      written_ += total;
      last_full_ = full_high;
      next_ += 8 * team_.size;
      Fetch();
    }
    __syncwarp();
    if (team_.rank == 0) ring_.RepeatStart();
    __syncwarp();
  }

  const uint8_t* home_;
  Team team_;
  Ring ring_;
  uint32_t next_;  // Offset of `bytes_`.
  uint32_t end_;
  uint2 bytes_ = make_uint2(0, 0);
  uint32_t last_full_ = 0;
  uint32_t read_;  // Bits, from the aligned start.
  uint32_t written_ = 0;
};

}  // namespace j2k::kernels
