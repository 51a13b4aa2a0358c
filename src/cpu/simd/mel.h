// The MEL coder (T.814 7.3.3), a run at a time.
#pragma once

#include <algorithm>
#include <cstdint>

#include "src/tables/ht_codewords.h"

namespace j2k::cpu {

constexpr uint32_t MelExponent(uint32_t state) { return kPackedMelExponents >> 4 * state & 15; }
inline constexpr uint32_t kLastMelState = kMelExponents.size() - 1;

class MelSymbols {
 public:
  static constexpr uint32_t kWindow = 32;  // No run is longer, so a word has room for one more.

  // The 12 bits of Scup lie from the low half of `last` on.
  void Open(const uint8_t* first, const uint8_t* last) {
    *this = {};
    next_ = first;
    last_ = last;
  }

  // The next kWindow symbols, the first lowest, with a 1 above them.
  [[gnu::always_inline]] uint64_t Peek() {
    if (count_ < kWindow) {
      MelSymbols local = *this;  // In registers.
      while (local.count_ < kWindow) local.DecodeRun();
      *this = local;
    }
    return (symbols_ & ((uint64_t{1} << kWindow) - 1)) | uint64_t{1} << kWindow;
  }

  void Skip(uint32_t count) {
    symbols_ >>= count;
    count_ -= count;
  }

 private:
  [[gnu::always_inline]] void DecodeRun() {
    if (available_ < 6) Fill();
    const uint32_t exponent = MelExponent(state_);
    const auto one = static_cast<uint32_t>(~bits_ >> 63);
    const uint32_t ones = 0 - one;
    count_ += (static_cast<uint32_t>(bits_ >> (63 - exponent)) & ones) | (1U << exponent & ~ones);
    symbols_ |= uint64_t{one} << count_;
    count_ += one;
    bits_ <<= 1 + (exponent & ones);
    available_ -= 1 + (exponent & ones);
    state_ = std::clamp(state_ + 2 - 2 * one, 1U, kLastMelState + 1) - 1;
  }

  [[gnu::always_inline]] void Fill() {
    while (available_ <= 48) {
      const uint32_t width = byte_ == 0xFF ? 7 : 8;
      byte_ = next_ > last_ ? 0xFF : *next_ | (next_ == last_ ? 0x0F : 0);
      next_ += next_ > last_ ? 0 : 1;
      bits_ |= uint64_t{byte_} << (64 - width) >> available_;
      available_ += width;
    }
  }

  uint64_t symbols_ = 0;
  uint32_t count_ = 0;
  uint32_t state_ = 0;
  uint64_t bits_ = 0;  // The first highest.
  uint32_t available_ = 0;
  uint32_t byte_ = 0;
  const uint8_t* next_ = nullptr;
  const uint8_t* last_ = nullptr;
};

class MelRuns {
 public:
  explicit MelRuns(uint8_t* out) : next_(out) {}

  [[gnu::always_inline]] void AddZeros(uint32_t count) {
    for (run_ += count; run_ >> MelExponent(state_) != 0; state_ = std::min(state_ + 1, kLastMelState)) {
      run_ -= 1U << MelExponent(state_);
      Write(1, 1);
    }
  }

  [[gnu::always_inline]] void AddOne() {
    Write(run_, MelExponent(state_) + 1);
    run_ = 0;
    state_ = std::max(state_, 1U) - 1;
  }

  void Add(bool symbol) { symbol ? AddOne() : AddZeros(1); }

  // Leaves only the open byte unwritten.
  void EndRun() {
    if (run_ != 0) Write(1, 1);
    Flush();
  }

  [[nodiscard]] uint32_t open_byte() const { return (bits_ & ((1U << count_) - 1)) << (width_ - count_); }
  // The stuffed bit counts as written.
  [[nodiscard]] uint32_t open_mask() const { return 0xFFU << (width_ - count_) & 0xFF; }
  [[nodiscard]] uint8_t* end() const { return next_; }

 private:
  [[gnu::always_inline]] void Write(uint32_t bits, uint32_t count) {
    bits_ = bits_ << count | bits;
    count_ += count;
    if (count_ >= 56) Flush();
  }

  void Flush() {
    while (count_ >= width_) {
      count_ -= width_;
      const auto byte = static_cast<uint8_t>(bits_ >> count_ & ((1U << width_) - 1));
      *next_++ = byte;
      width_ = byte == 0xFF ? 7 : 8;
    }
  }

  uint8_t* next_;
  uint64_t bits_ = 0;  // The last lowest.
  uint32_t count_ = 0;
  uint32_t width_ = 8;
  uint32_t state_ = 0;
  uint32_t run_ = 0;
};

}  // namespace j2k::cpu
