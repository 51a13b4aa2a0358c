// What all boxes share: a length, and a type of four letters.
#pragma once

#include <cstdint>
#include <string_view>

#include "src/base/byte_writer.h"

namespace j2k {

constexpr uint32_t FourLetters(std::string_view name) {
  uint32_t number = 0;
  for (const char letter : name) number = number << 8 | static_cast<uint8_t>(letter);
  return number;
}

// `body` writes the box's contents to `out`.
template <class Body>
void WriteBox(ByteWriter& out, std::string_view type, Body body) {
  out.Measured(4, [&] {
    out.Append(type);
    body();
  });
}

}  // namespace j2k
