// Codestreams that are put together by hand, with no picture behind their headers.
#pragma once

#include "tests/forge/byte_writer.h"
#include "tests/forge/markers.h"

namespace j2k::forge {

inline Bytes Sot(uint32_t tile, size_t length, uint32_t index = 0) {
  return Segment(kSot, Join(U16(tile), U32(length), U8(index), U8(0)));
}

inline Bytes TilePart(uint32_t tile, const Bytes& body, const Bytes& segments = {}) {
  return Join(Sot(tile, 14 + segments.size() + body.size()), segments, U16(kSod), body);
}

// The spec's main header, and `tiles` tiles that all hold the same bytes.
inline Bytes Hollow(const Spec& spec, uint32_t tiles, const Bytes& body, const Bytes& segments = {}) {
  Bytes bytes = MainHeader(spec);
  for (uint32_t tile = 0; tile < tiles; ++tile) Append(bytes, TilePart(tile, body, segments));
  return Join(bytes, U16(kEoc));
}

}  // namespace j2k::forge
