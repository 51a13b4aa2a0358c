// Boxes, byte by byte, for tests of files that FileSpec cannot describe.
#pragma once

#include <string_view>

#include "tests/forge/byte_writer.h"

namespace j2k::forge {

template <class... Parts>
Bytes BoxOf(std::string_view type, const Parts&... parts) {
  const Bytes contents = Join(parts...);
  return Join(U32(contents.size() + 8), type, contents);
}

inline Bytes EnumeratedColor(uint32_t space, uint8_t precedence = 0, uint8_t approximation = 0) {
  return BoxOf("colr", U8(1), U8(precedence), U8(approximation), U32(space));
}

inline Bytes CodePointColor(uint16_t primaries, uint16_t transfer, uint16_t matrix, bool full_range) {
  return BoxOf("colr", U8(5), U16(0), U16(primaries), U16(transfer), U16(matrix), U8(full_range ? 0x80 : 0));
}

// Gives the header of an ICC profile with no tags. `kind` is its class and its space, such as "mntrRGB ".
inline Bytes EmptyProfile(std::string_view kind) {
  return Join(U32(132), Bytes(8), kind, std::string_view("XYZ "), Bytes(12), std::string_view("acsp"), Bytes(92));
}

inline Bytes FileStart(std::string_view brand) {
  return Join(BoxOf("jP  ", U32(0x0D0A870A)), BoxOf("ftyp", brand, U32(0), brand));
}

}  // namespace j2k::forge
