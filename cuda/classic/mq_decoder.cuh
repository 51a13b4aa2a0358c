// One lane's MQ decoder (T.800 annex C), which also reads the raw segments of bypass mode.
#pragma once

#include "cuda/classic/tables.cuh"
#include "cuda/common/device.cuh"

namespace j2k::kernels {

// Decisions do not fetch bytes, since a test for that would be a sixth of their instructions. Each needs ready(), and
// may end it.
class MqDecoder {
 public:
  J2K_DEVICE MqDecoder(const uint8_t* home, const ClassicTables& tables)
      : home_(home), successors_(tables.mq.successors) {}

  J2K_DEVICE void StartSegment(uint32_t begin, uint32_t end, bool raw) {
    position_ = begin;
    end_ = end;
    after_ff_ = 0;
    interval_ = 0x80000000;
    high_ = low_ = 0;
    spare_ = raw ? -16 : -15;
  }

  [[nodiscard]] J2K_DEVICE bool ready() const { return spare_ >= 0; }

  // Makes it ready, and keeps it so while the code is shifted by `bits`.
  template <bool kRaw>
  J2K_DEVICE void Need(int32_t bits) {
    while (__builtin_expect(spare_ < bits, 0)) Feed<kRaw>();
  }

  // Makes it ready too. Call it where the lanes are together, so that they seldom fetch on their own in between.
  template <bool kRaw>
  J2K_DEVICE void TopUp() {
    if (spare_ > 32) return;
    do {
      Feed<kRaw>();
    } while (!ready());
  }

  // `word` is what `context` holds, which the caller may have loaded early.
  J2K_DEVICE uint32_t Decode(uint32_t word, uint32_t& context) {
    const uint32_t qe = word & 0xFFFF0000;
    const uint32_t successor = Subdivide(qe, word - qe);
    if (interval_ < 0x80000000) context = *At<const uint32_t>(successors_, successor);
    Renormalize();
    return successor;
  }

  // It shifts the code by at most kUniformShift.
  static constexpr int32_t kUniformShift = 2;
  J2K_DEVICE bool DecodeUniform() {
    const bool lps = Subdivide(0x56010000, 0) != 0;
    Renormalize();
    return lps;
  }

  // Takes `count` zeros at once if none of them would renormalise, and else nothing.
  J2K_DEVICE bool SkipZeros(uint32_t context, uint32_t count) {
    const uint32_t needed = (context >> 16) * count;
    if ((context & kDecisionBit) != 0 || needed > min(interval_ - 0x80000000, high_) >> 16) return false;
    interval_ -= needed << 16;
    high_ -= needed << 16;
    return true;
  }

  J2K_DEVICE uint32_t RawBit() {
    const uint32_t decision = high_ >> 29;
    static_assert(kDecisionBit == 0x80000000 >> 29);
    Shift(1);
    return decision;
  }

 private:
  // Picks the subinterval that holds the code, and adds kDecisionBit to `word` if that is the LPS. The compiler would
  // select where this predicates, which takes the busier of the card's two integer pipes.
  J2K_DEVICE uint32_t Subdivide(uint32_t qe, uint32_t word) {
#ifdef __CUDA_ARCH__
    asm("{ .reg .pred lower, lps;\n"
        "  sub.u32 %0, %0, %3;\n"
        "  setp.lt.u32 lower, %1, %3;\n"
        "  setp.lt.xor.u32 lps, %0, %3, lower;\n"
        "  selp.u32 %0, %3, %0, lower;\n"
        "  @!lower sub.u32 %1, %1, %3;\n"
        "  @lps add.u32 %2, %2, %4; }"
        : "+r"(interval_), "+r"(high_), "+r"(word)
        : "r"(qe), "n"(kDecisionBit));
    return word;
#else
    const uint32_t rest = interval_ - qe;
    const bool lower = high_ < qe;
    interval_ = lower ? qe : rest;
    if (!lower) high_ -= qe;
    return lower != (rest < qe) ? word + kDecisionBit : word;
#endif
  }

  J2K_DEVICE void Renormalize() {
    const uint32_t count = LeadingZeros(interval_);
    interval_ <<= count;
    Shift(count);
  }

  J2K_DEVICE void Shift(uint32_t count) {
    high_ = __funnelshift_l(low_, high_, count);
    low_ <<= count;
    spare_ -= static_cast<int32_t>(count);
  }

  // Adds up to four bytes, stopping after an FF. The byte that follows one overlaps it by a bit, unless it makes a
  // marker; from there on, as from the segment's end, the code is all ones.
  template <bool kRaw>
  J2K_DEVICE void Feed() {
    const uint32_t* aligned = At<const uint32_t>(home_, position_ & ~3U);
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

  const uint8_t* home_;
  const uint32_t* successors_;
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
