#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace j2k {

using Bytes = std::span<const uint8_t>;

// Reads big-endian fields. Past the end it yields zeros and latches overran(), to be asked once per segment.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes) : rest_(bytes) {}

  uint8_t U8() { return static_cast<uint8_t>(Unsigned(1)); }
  uint16_t U16() { return static_cast<uint16_t>(Unsigned(2)); }
  uint32_t U32() { return static_cast<uint32_t>(Unsigned(4)); }

  uint64_t Unsigned(size_t size) {
    uint64_t value = 0;
    for (const uint8_t byte : Take(size)) value = value << 8 | byte;
    return value;
  }

  Bytes Take(size_t size) {
    if (size > rest_.size()) {
      overran_ = true;
      rest_ = {};
      return {};
    }
    const Bytes taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  Bytes Rest() { return Take(rest_.size()); }
  [[nodiscard]] size_t remaining() const { return rest_.size(); }
  [[nodiscard]] bool overran() const { return overran_; }

 private:
  Bytes rest_;
  bool overran_ = false;
};

}  // namespace j2k
