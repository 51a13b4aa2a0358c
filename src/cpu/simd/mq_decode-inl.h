// The MQ decoder of mq_decoder.h, with no branch that depends on a decision.
namespace j2k::cpu::HWY_NAMESPACE {
namespace {

// Of a value that is not 0. Every processor with AVX2 has LZCNT, but Highway does not tell the compiler.
HWY_INLINE uint64_t LeadingZeros(uint64_t value) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  asm("lzcnt %0, %0" : "+r"(value) : : "cc");
  return value;
#else
  return __builtin_clzll(value);
#endif
}

class FastMqDecoder {
 public:
  explicit FastMqDecoder(std::span<const uint8_t> segment = {}) : next_(segment.data()), end_(next_ + segment.size()) {
    Fill();
  }

  HWY_INLINE uint64_t Decode(uint32_t& context) {
    const uint32_t word = context;
    const uint64_t qe = uint64_t{word} << kFraction;
    const uint64_t index = word >> 16;
    uint32_t next = kMqSuccessors[index][0];
    const uint64_t rest = interval_ - qe;
    uint64_t lps = 0;  // In its lowest bit.
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
    // Compilers turn these selections into branches.
    uint64_t upper = code_;
    interval_ = rest;
    asm("sub %[qe], %[upper]\n\tcmovb %[qe], %[interval]\n\tcmovae %[upper], %[code]\n\tsbb %k[lps], %k[lps]\n\t"
        "cmp %[qe], %[rest]\n\tadc $0, %k[lps]\n\tcmovnz %[after_lps], %[next]\n\t"
        "test %[interval], %[interval]\n\tcmovs %[word], %[next]"
        : [upper] "+&r"(upper), [interval] "+&r"(interval_), [code] "+&r"(code_), [lps] "=&r"(lps), [next] "+&r"(next)
        : [qe] "r"(qe), [rest] "r"(rest), [word] "r"(word), [after_lps] "m"(kMqSuccessors[index][1])
        : "cc");
#else
    const uint64_t lower = code_ < qe ? UINT64_MAX : 0;
    lps = (lower ^ (rest < qe ? 1 : 0)) & 1;
    interval_ = rest ^ ((rest ^ qe) & lower);
    code_ -= qe & ~lower;
    next = kMqSuccessors[index][lps];
    next ^= (next ^ word) & static_cast<uint32_t>(static_cast<int64_t>(interval_) >> 63);
#endif
    context = next;
    const uint64_t shift = LeadingZeros(interval_);
    interval_ <<= shift;
    code_ <<= shift;
    spare_ -= static_cast<int64_t>(shift);
    if (HWY_UNLIKELY(spare_ < 0)) Fill();
    return (lps ^ index) & 1;
  }

  // Takes `count` decisions at once if all are 0 and none renormalises.
  HWY_INLINE bool SkipZeros(uint32_t context, uint64_t count) {
    const uint64_t total = (context & 0x1FFFF) * count;  // Too large if the MPS is 1.
    if (total > std::min((interval_ >> kFraction) - 0x8000, code_ >> kFraction)) return false;
    interval_ -= total << kFraction;
    code_ -= total << kFraction;
    return true;
  }

 private:
  static constexpr int kFraction = 48;  // The bits of the registers below those that decide.

  // BYTEIN. A stuffed byte can carry into the bits before it, so that one is never read early.
  HWY_INLINE void Fill() {
    while (spare_ < 0) {
      if (end_ - next_ >= 8 && !after_ff_) {
        const uint64_t six = __builtin_bswap64(LoadWord(next_)) >> 16;
        if ((((six & 0x7F7F'7F7F'7F7F) + 0x0101'0101'0101) & six & 0x8080'8080'8080) == 0) {
          code_ += six << -spare_;
          spare_ += 48;
          next_ += 6;
          return;
        }
      }
      const uint64_t byte = next_ == end_ ? 0xFF : *next_;
      const bool marker = after_ff_ && byte > 0x8F;
      spare_ += after_ff_ && !marker ? 7 : 8;
      code_ += (marker ? 0xFF : byte) << (kFraction - spare_);
      after_ff_ = marker || byte == 0xFF;
      if (!marker && next_ != end_) ++next_;
    }
  }

  uint64_t interval_ = uint64_t{1} << 63;
  uint64_t code_ = 0;
  int64_t spare_ = -15;  // How many bits of the fraction have been read.
  const uint8_t* next_;
  const uint8_t* end_;
  bool after_ff_ = false;
};

}  // namespace
}  // namespace j2k::cpu::HWY_NAMESPACE
