// The five bit streams of an HT code-block (T.814 7.1).
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "src/tables/ht_codewords.h"

namespace j2k::cpu {

// The bytes of a stream, with what the stuffing rule leaves of each.
struct StreamByte {
  uint32_t value;
  int bits;
};

// MagSgn and SigProp. The byte after an FF has seven bits.
class ForwardBytes {
 public:
  ForwardBytes(std::span<const uint8_t> bytes, uint8_t past_end) : rest_(bytes), past_end_(past_end) {}

  StreamByte Next() {
    const bool stuffed = previous_ == 0xFF;
    previous_ = rest_.empty() ? past_end_ : rest_.front();
    rest_ = rest_.subspan(rest_.empty() ? 0 : 1);
    return stuffed ? StreamByte{previous_ & 0x7F, 7} : StreamByte{previous_, 8};
  }

 private:
  std::span<const uint8_t> rest_;
  uint32_t past_end_;
  uint32_t previous_ = 0;
};

// VLC and MagRef, from the last byte to the first and then zeros. Seven ones after a byte above 8F are a whole byte.
class BackwardBytes {
 public:
  // The bits of `first_mask` are taken as set in the first byte that is read.
  BackwardBytes(std::span<const uint8_t> bytes, uint8_t first_mask) : rest_(bytes), mask_(first_mask) {}

  StreamByte Next() {
    if (rest_.empty()) return {0, 8};
    const uint32_t byte = rest_.back() | mask_;
    const bool stuffed = previous_ > 0x8F && (byte & 0x7F) == 0x7F;
    rest_ = rest_.first(rest_.size() - 1);
    previous_ = byte;
    mask_ = 0;
    return stuffed ? StreamByte{0x7F, 7} : StreamByte{byte, 8};
  }

 private:
  std::span<const uint8_t> rest_;
  uint32_t mask_;
  uint32_t previous_ = 0xFF;
};

// Reads fields of up to 56 bits, lowest bit first.
template <class Bytes>
class BitReader {
 public:
  explicit BitReader(Bytes bytes) : bytes_(bytes) {}

  template <class Word = uint32_t>
  Word Peek(int count) {
    if (available_ < count) Fill();
    return static_cast<Word>(window_ & ((uint64_t{1} << count) - 1));
  }

  template <class Word = uint32_t>
  Word Read(int count) {
    const Word value = Peek<Word>(count);
    window_ >>= count;
    available_ -= count;
    return value;
  }

 private:
  void Fill() {
    while (available_ <= 56) {
      const StreamByte byte = bytes_.Next();
      window_ |= uint64_t{byte.value} << available_;
      available_ += byte.bits;
    }
  }

  Bytes bytes_;
  uint64_t window_ = 0;
  int available_ = 0;
};

// The adaptive run-length decoder (7.3.3).
class MelDecoder {
 public:
  // `suffix` is the last Scup bytes of the cleanup segment, at least two. The 12 bits that hold Scup read as ones.
  explicit MelDecoder(std::span<const uint8_t> suffix) : rest_(suffix.first(suffix.size() - 1)) {}

  bool Decode() {
    if (zeros_ == 0 && !one_follows_) DecodeRun();
    if (zeros_ > 0) {
      --zeros_;
      return false;
    }
    one_follows_ = false;
    return true;
  }

 private:
  void DecodeRun() {
    const int exponent = kMelExponents[state_];
    if (ReadBit() != 0) {
      zeros_ = 1U << exponent;
      state_ = std::min(state_ + 1, kMelExponents.size() - 1);
      return;
    }
    for (int i = 0; i < exponent; ++i) zeros_ = zeros_ << 1 | ReadBit();
    one_follows_ = true;
    state_ -= state_ > 0 ? 1 : 0;
  }

  uint32_t ReadBit() {
    if (bits_ == 0) {
      bits_ = byte_ == 0xFF ? 7 : 8;
      byte_ = rest_.empty() ? 0xFFU : rest_.front() | (rest_.size() == 1 ? 0x0FU : 0);
      rest_ = rest_.subspan(rest_.empty() ? 0 : 1);
    }
    return byte_ >> --bits_ & 1;
  }

  std::span<const uint8_t> rest_;
  uint32_t byte_ = 0;
  int bits_ = 0;
  size_t state_ = 0;
  uint32_t zeros_ = 0;
  bool one_follows_ = false;
};

}  // namespace j2k::cpu
