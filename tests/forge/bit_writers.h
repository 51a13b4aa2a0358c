// Bit packing with the three stuffing rules of JPEG 2000.
#pragma once

#include <cstdint>
#include <vector>

namespace j2k::forge {

// Highest bit first; the byte after an FF takes seven bits. For packet headers, raw passes and MEL.
class HighBitFirstWriter {
 public:
  void Put(uint64_t value, int count = 1) {
    while (count-- > 0) {
      if (free_ == 0) {
        free_ = !bytes_.empty() && bytes_.back() == 0xFF ? 7 : 8;
        bytes_.push_back(0);
      }
      bytes_.back() |= static_cast<uint8_t>((value >> count & 1) << --free_);
    }
  }

  [[nodiscard]] int free_bits() const { return free_; }  // In the last byte.
  [[nodiscard]] bool ends_in_ff() const { return !bytes_.empty() && bytes_.back() == 0xFF; }
  [[nodiscard]] const std::vector<uint8_t>& bytes() const { return bytes_; }

 private:
  std::vector<uint8_t> bytes_;
  int free_ = 0;
};

// Lowest bit first, for the HT streams other than MEL.
class LowBitFirstWriter {
 public:
  enum class Direction : uint8_t {
    kForward,   // The byte after an FF takes seven bits.
    kBackward,  // After a byte above 8F, and at the start, seven ones make a whole byte.
  };

  explicit LowBitFirstWriter(Direction direction) : direction_(direction) {}

  void Put(uint64_t value, int count = 1) {
    for (int i = 0; i < count; ++i) {
      if (free_bits() == 0) {
        if (!bytes_.empty()) previous_ = bytes_.back();
        bytes_.push_back(0);
        used_ = 0;
      }
      bytes_.back() |= static_cast<uint8_t>((value >> i & 1) << used_++);
    }
  }

  // In the last byte.
  [[nodiscard]] int free_bits() const {
    if (bytes_.empty()) return 0;
    const bool stuffed =
        direction_ == Direction::kForward ? previous_ == 0xFF : previous_ > 0x8F && bytes_.back() == 0x7F;
    return (stuffed ? 7 : 8) - used_;
  }
  // In the order of writing.
  [[nodiscard]] const std::vector<uint8_t>& bytes() const { return bytes_; }

 private:
  Direction direction_;
  uint8_t previous_ = direction_ == Direction::kForward ? 0x00 : 0xFF;
  std::vector<uint8_t> bytes_;
  int used_ = 0;
};

}  // namespace j2k::forge
