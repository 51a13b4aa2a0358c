// Reads the stuffed bits that packet headers are made of (T.800 B.10.1).
#pragma once

#include <cstdint>

#include "src/base/host_device.h"

namespace j2k {

// Some bytes that a header begins with.
struct HeaderBytes {
  const uint8_t* data;
  uint32_t size;
};

// For a header whose bytes are all in memory.
struct NoMoreBytes {
  J2K_HOST_DEVICE void operator()(uint32_t /*least*/, HeaderBytes& /*bytes*/) const {}
};

// Past the end of the bytes it yields zeros, and overran() tells. `more(least, bytes)` makes the bytes at least so
// many, if there are so many.
template <class More>
class HeaderBits {
 public:
  J2K_HOST_DEVICE HeaderBits(HeaderBytes bytes, More more) : bytes_(bytes), more_(more) {}

  // Loads at least 56 bits. It does not branch on how many there are, so it is cheaper than the loads that it spares.
  J2K_HOST_DEVICE void Fill() {
    if (position_ + 8 < bytes_.size && WidthAt(position_) == 8) [[likely]] {
      const uint8_t* b = bytes_.data + position_;
      const uint32_t count = (63 - available_) & ~7U;
      const uint64_t all = uint64_t{b[0]} << 56 | uint64_t{b[1]} << 48 | uint64_t{b[2]} << 40 | uint64_t{b[3]} << 32 |
                           uint64_t{b[4]} << 24 | uint64_t{b[5]} << 16 | uint64_t{b[6]} << 8 | b[7];
      const uint64_t word = all & ~(~uint64_t{0} >> count);
      constexpr uint64_t kOnes = 0x0101010101010101;
      if ((((word & 0x7F * kOnes) + kOnes) & word & 0x80 * kOnes) == 0) [[likely]] {
        window_ |= word >> available_;
        available_ += count;
        position_ += count / 8;
        return;
      }
    }
    FillByteByByte();
  }

  // Gives the next 32 bits, the first highest.
  J2K_HOST_DEVICE uint32_t Peek() {
    if (available_ < 32) [[unlikely]] {
      FillByteByByte();
    }
    return static_cast<uint32_t>(window_ >> 32);
  }
  // Passes bits that Peek has shown.
  J2K_HOST_DEVICE void Skip(uint32_t count) {
    window_ <<= count;
    available_ -= count;
  }

  // Reads at most 32 bits.
  J2K_HOST_DEVICE uint32_t Read(uint32_t count) {
    const auto bits = static_cast<uint32_t>(uint64_t{Peek()} << count >> 32);
    Skip(count);
    return bits;
  }
  J2K_HOST_DEVICE bool Bit() { return Read(1) != 0; }

  // Gives the header's size in bytes, if it ends here. After a last byte of FF, one more belongs to it.
  [[nodiscard]] J2K_HOST_DEVICE uint32_t Size() const {
    uint32_t size = position_;
    uint32_t unread = available_;
    for (; size > 0 && unread >= WidthAt(size - 1); --size) unread -= WidthAt(size - 1);
    return size + (8 - WidthAt(size));
  }

  [[nodiscard]] J2K_HOST_DEVICE bool overran() const { return position_ >= bytes_.size && Size() > bytes_.size; }

 private:
  [[nodiscard]] J2K_HOST_DEVICE uint32_t WidthAt(uint32_t index) const {
    return index - 1 < bytes_.size && bytes_.data[index - 1] == 0xFF ? 7 : 8;
  }

  // Unless there are no more, the bytes go on beyond what is loaded, so that their end is never taken for the data's.
  J2K_HOST_DEVICE void FillByteByByte() {
    more_(position_ + 16, bytes_);
    for (; available_ < 56; ++position_) {
      const uint32_t width = WidthAt(position_);
      available_ += width;
      if (position_ < bytes_.size)
        window_ |= uint64_t{bytes_.data[position_] & ((1U << width) - 1)} << (64 - available_);
    }
  }

  HeaderBytes bytes_;
  More more_;
  uint32_t position_ = 0;
  uint32_t available_ = 0;  // At most 63.
  uint64_t window_ = 0;
};

}  // namespace j2k
