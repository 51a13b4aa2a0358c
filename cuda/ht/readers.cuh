// The bit streams of an HT block that one lane reads alone (T.814 7.1). None reads further than kDataPadding from its
// segment.
#pragma once

#include "cuda/common/device.cuh"
#include "cuda/ht/tables.cuh"

namespace j2k::kernels {

// Scup, or 0 if it is invalid.
J2K_DEVICE uint32_t SuffixLength(const uint8_t* arena, const BlockJob& job) {
  const uint8_t* end = arena + (job.data + job.length);
  const uint32_t length = 16U * end[-1] + (end[-2] & 15U);
  return length >= 2 && length <= min(job.length, 4079U) ? length : 0;
}

// Bits that are read lowest first.
class BitQueue {
 public:
  [[nodiscard]] J2K_DEVICE uint32_t Peek() const { return static_cast<uint32_t>(bits_); }
  J2K_DEVICE void Skip(uint32_t count) {
    bits_ >>= count;
    count_ -= count;
  }

 protected:
  [[nodiscard]] J2K_DEVICE uint32_t count() const { return count_; }
  J2K_DEVICE void Append(uint32_t bits, uint32_t count) {
    bits_ |= uint64_t{bits} << count_;
    count_ += count;
  }

 private:
  uint64_t bits_ = 0;
  uint32_t count_ = 0;
};

// VLC and MagRef: the `size` bytes before offset `end`, last first, and then zeros.
class BackwardReader : public BitQueue {
 public:
  // `first_ones` are set in the first byte.
  J2K_DEVICE BackwardReader(uint8_t* arena, uint32_t end, uint32_t size, uint32_t first_ones)
      : next_(At<uint32_t>(arena, end & ~3U) - 1),
        upper_(__ldg(next_ + 1)),
        lower_(__ldg(next_)),
        selector_(0x0123 + (end & 3) * 0x1111),
        left_(size) {
    Feed(first_ones);
  }

  // At most 32.
  J2K_DEVICE void Need(uint32_t bits) {
    while (count() < bits) Feed(0);
  }

 private:
  J2K_DEVICE void Feed(uint32_t ones) {
    const uint32_t word = (Permute(lower_, upper_, selector_) | ones) & LowBits(8 * left_);
    left_ -= min(left_, 4U);
    upper_ = lower_;
    if (left_ != 0) lower_ = __ldg(--next_);
    const uint32_t stuffed = BackwardStuffing(__funnelshift_l(last_, word, 8), word);
    last_ = word;
    Append(RemoveBits(word, stuffed), 32 - __popc(stuffed));
  }

  const uint32_t* next_;
  uint32_t upper_;
  uint32_t lower_;
  uint32_t selector_;
  uint32_t left_;
  uint32_t last_ = 0xFF000000;
};

// SigProp: `size` bytes, and then zeros.
class ForwardReader : public BitQueue {
 public:
  J2K_DEVICE ForwardReader(const uint8_t* bytes, uint32_t size) : next_(bytes), end_(bytes + size) {}

  // At most 32.
  J2K_DEVICE void Need(uint32_t bits) {
    while (count() < bits) {
      const uint32_t byte = next_ < end_ ? __ldg(next_++) : 0;
      Append(byte & LowBits(width_), width_);
      width_ = byte == 0xFF ? 7 : 8;
    }
  }

 private:
  const uint8_t* next_;
  const uint8_t* end_;
  uint32_t width_ = 8;
};

// MEL: expands the last `size` bytes before `end` into a queue of symbols.
class MelReader : public BitQueue {
 public:
  J2K_DEVICE MelReader(const uint8_t* end, uint32_t size) : end_(end), left_(static_cast<int32_t>(size)) { Fetch(); }

  // At most 32.
  J2K_DEVICE void Need(uint32_t symbols) {
    while (count() < symbols) {
      if (code_count_ < 6) {
        code_count_ += width_;
        code_ |= (byte_ & LowBits(width_)) << (32 - code_count_);
        width_ = byte_ == 0xFF ? 7 : 8;
        Fetch();
      }
      const uint32_t exponent = static_cast<uint32_t>(kPackedMelExponents >> 4 * state_) & 15;
      const bool whole_run = code_ >= 0x80000000;
      const uint32_t zeros = code_ >> (31 - exponent) & 31;
      Append(whole_run ? 0 : 1U << zeros, whole_run ? 1U << exponent : zeros + 1);
      state_ = whole_run ? min(state_ + 1, 12) : max(state_ - 1, 0);
      const uint32_t used = whole_run ? 1 : 1 + exponent;
      code_ <<= used;
      code_count_ -= used;
    }
  }

 private:
  // The 12 bits of Scup read as ones.
  J2K_DEVICE void Fetch() {
    byte_ = left_ > 1 ? __ldg(end_ - left_) | (left_ == 2 ? 0x0FU : 0U) : 0xFF;
    --left_;
  }

  const uint8_t* end_;
  int32_t left_;
  uint32_t byte_ = 0;  // The next.
  uint32_t width_ = 8;
  uint32_t code_ = 0;  // Highest bit first.
  uint32_t code_count_ = 0;
  int32_t state_ = 0;
};

// The block's first table of pair words. Its rows are PairPitch(bundle.width) words apart.
J2K_DEVICE uint32_t* PairTable(uint8_t* arena, const Bundle& bundle, uint32_t slot) {
  return At<uint32_t>(arena, bundle.scratch) + slot * PairTables(bundle) * PairTableWords(bundle);
}

}  // namespace j2k::kernels
