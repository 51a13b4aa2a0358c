// One lane's MQ decoder (T.800 annex C), which also reads the raw segments of bypass mode.
#pragma once

#include "cuda/classic/tables.cuh"
#include "cuda/common/device.cuh"

namespace j2k::kernels {

class MqDecoder {
 public:
  // The lane's context i is contexts[i * kThreads], so that the lanes of a warp use different banks.
  J2K_DEVICE MqDecoder(uint8_t* arena, const ClassicTables& tables, uint32_t* contexts)
      : arena_(arena), states_(tables.mq.states), contexts_(contexts) {}

  J2K_DEVICE void ResetContexts() {
#pragma unroll
    for (int i = 0; i < kClassicContexts; ++i) contexts_[i * kThreads] = states_[2 * InitialMqState(i)];
  }

  J2K_DEVICE void StartSegment(uint32_t begin, uint32_t end, bool raw) {
    position_ = begin;
    end_ = end;
    after_ff_ = 0;
    interval_ = 0x80000000;
    high_ = low_ = 0;
    spare_ = raw ? -16 : -15;
    raw ? Shift<true>(0) : Shift<false>(0);
  }

  // Call it where the lanes are together, so that they seldom have to fetch on their own in between.
  template <bool kRaw>
  J2K_DEVICE void TopUp() {
    if (spare_ <= 32) Feed<kRaw>();
  }

  J2K_DEVICE uint32_t Decode(uint32_t context) {
    uint32_t& slot = contexts_[context * kThreads];
    const uint32_t state = slot;
    const bool lps = Subdivide(state & 0xFFFF0000);
    if (interval_ < 0x80000000) slot = states_[Permute(state, 0, lps ? 0x4441 : 0x4440)];
    Renormalize();
    return (state & 1) ^ (lps ? 1 : 0);
  }

  J2K_DEVICE uint32_t DecodeUniform() {
    const bool lps = Subdivide(0x56010000);
    Renormalize();
    return lps ? 1 : 0;
  }

  // Takes `count` zeros at once if none of them would renormalise, and else nothing.
  J2K_DEVICE bool SkipZeros(uint32_t context, uint32_t count) {
    const uint32_t state = contexts_[context * kThreads];
    const uint32_t needed = (state >> 16) * count;
    if ((state & 1) != 0 || needed > min(interval_ - 0x80000000, high_) >> 16) return false;
    interval_ -= needed << 16;
    high_ -= needed << 16;
    return true;
  }

  J2K_DEVICE uint32_t RawBit() {
    const uint32_t bit = high_ >> 31;
    Shift<true>(1);
    return bit;
  }

 private:
  // Picks the subinterval that holds the code, and says whether that is the LPS.
  J2K_DEVICE bool Subdivide(uint32_t qe) {
    const uint32_t rest = interval_ - qe;
    const bool lower = high_ < qe;
    interval_ = lower ? qe : rest;
    high_ -= lower ? 0 : qe;
    return lower != (rest < qe);
  }

  J2K_DEVICE void Renormalize() {
    const uint32_t count = LeadingZeros(interval_);
    interval_ <<= count;
    Shift<false>(count);
  }

  template <bool kRaw>
  J2K_DEVICE void Shift(uint32_t count) {
    high_ = __funnelshift_l(low_, high_, count);
    low_ <<= count;
    spare_ -= static_cast<int32_t>(count);
    while (__builtin_expect(spare_ < 0, 0)) Feed<kRaw>();
  }

  // Adds up to four bytes, stopping after an FF. The byte that follows one overlaps it by a bit, unless it makes a
  // marker; from there on, as from the segment's end, the code is all ones.
  template <bool kRaw>
  J2K_DEVICE void Feed() {
    const uint32_t* aligned = At<uint32_t>(arena_, position_ & ~3U);
    uint32_t word = Permute(__ldg(aligned), __ldg(aligned + 1), 0x0123 + (position_ & 3) * 0x1111);
    word |= __funnelshift_rc(~0U, 0U, 8 * min(end_ - position_, 4U));
    if (after_ff_ != 0 && word >= 0x90000000) {
      word = ~0U;
      position_ = end_;
      after_ff_ = 0;
    }
    if (kRaw) word &= ~(after_ff_ << 31);  // Raw bits take no carry, whatever a damaged stream has there.
    spare_ -= static_cast<int32_t>(after_ff_);
    const uint32_t before_ff = __clz(static_cast<int>(FullBytes(word)));
    const uint32_t bits = min(min(before_ff + 8, 32U), static_cast<uint32_t>(48 - spare_) & ~7U);
    after_ff_ = bits > before_ff ? 1 : 0;
    word &= ~LowBits(32 - bits);
    const uint64_t code = (uint64_t{high_} << 32 | low_) + (uint64_t{word} << 32 >> (16 + spare_));
    high_ = static_cast<uint32_t>(code >> 32);
    low_ = static_cast<uint32_t>(code);
    spare_ += static_cast<int32_t>(bits);
    position_ = min(position_ + bits / 8, end_);
  }

  uint8_t* arena_;
  const uint32_t* states_;
  uint32_t* contexts_;
  uint32_t position_ = 0;
  uint32_t end_ = 0;
  uint32_t after_ff_ = 0;
  uint32_t interval_ = 0;  // A, in the upper half.
  // C: 16 bits that are compared with Qe, and then `spare_` more that are already fetched.
  uint32_t high_ = 0;
  uint32_t low_ = 0;
  int32_t spare_ = 0;
};

}  // namespace j2k::kernels
