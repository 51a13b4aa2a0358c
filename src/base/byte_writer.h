#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"

namespace j2k {

// The headers of a usual file take no memory from the heap.
using WrittenBytes = absl::InlinedVector<uint8_t, 320>;

// Appends big-endian fields.
class ByteWriter {
 public:
  explicit ByteWriter(WrittenBytes& out) : out_(out) {}

  ByteWriter& U8(uint64_t value) { return Unsigned(value, 1); }
  ByteWriter& U16(uint64_t value) { return Unsigned(value, 2); }
  ByteWriter& U32(uint64_t value) { return Unsigned(value, 4); }

  ByteWriter& Unsigned(uint64_t value, size_t size) {
    while (size-- > 0) out_.push_back(static_cast<uint8_t>(value >> 8 * size));
    return *this;
  }

  template <class Range>
  ByteWriter& Append(const Range& bytes) {
    out_.insert(out_.end(), bytes.begin(), bytes.end());
    return *this;
  }

  // Writes a field of `size` bytes, and then lets `body` write; the field counts both.
  template <class Body>
  void Measured(size_t size, Body body) {
    const size_t start = out_.size();
    Unsigned(0, size);
    body();
    for (size_t i = 0; i < size; ++i)
      out_[start + i] = static_cast<uint8_t>((out_.size() - start) >> 8 * (size - 1 - i));
  }

 private:
  WrittenBytes& out_;
};

}  // namespace j2k
