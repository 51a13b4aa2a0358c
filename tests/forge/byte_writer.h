// Big-endian fields.
#pragma once

#include <cstdint>

#include "tests/forge/spec.h"

namespace j2k::forge {

// The low `size` bytes of `value`.
inline void Put(Bytes& out, int size, uint64_t value) {
  while (size-- > 0) out.push_back(static_cast<uint8_t>(value >> 8 * size));
}

// Bytes or characters.
template <class Range>
void Append(Bytes& out, const Range& range) {
  for (const auto byte : range) out.push_back(static_cast<uint8_t>(byte));
}

struct BigEndian {
  int size;
  uint64_t value;
};

inline BigEndian U8(uint64_t value) { return {1, value}; }
inline BigEndian U16(uint64_t value) { return {2, value}; }
inline BigEndian U32(uint64_t value) { return {4, value}; }

inline void Append(Bytes& out, const BigEndian& field) { Put(out, field.size, field.value); }

// Fields and runs of bytes, one after the other.
template <class... Parts>
Bytes Join(const Parts&... parts) {
  Bytes out;
  (Append(out, parts), ...);
  return out;
}

// As SIZ, ihdr, bpcc and pclr have it.
inline BigEndian DepthByte(uint32_t depth, bool is_signed) { return U8((depth - 1) | (is_signed ? 0x80 : 0)); }

}  // namespace j2k::forge
