// Seeded damage to a file.
#pragma once

#include <algorithm>

#include "tests/forge/random.h"
#include "tests/forge/spec.h"

namespace j2k::forge {

// Changes the bytes from `first` on.
inline void Mutate(Bytes& bytes, size_t first, Random& random) {
  for (uint32_t count = random.Pick({1, 1, 2, 5}); count > 0 && bytes.size() > first; --count) {
    const auto at = bytes.begin() + random.Between(first, bytes.size() - 1);
    const ptrdiff_t run = std::min<ptrdiff_t>(random.Between(1, 12), bytes.end() - at);
    switch (random.Below(10)) {
      case 0:
        bytes.erase(at, random.OneIn(2) ? bytes.end() : at + run);
        break;
      case 1:
        bytes.insert(at, run, static_cast<uint8_t>(random.Next()));
        break;
      case 2:
        std::fill_n(at, run, random.Pick<uint8_t>({0x00, 0x7F, 0xFF}));
        break;
      case 3:
      case 4:
      case 5:
        *at ^= static_cast<uint8_t>(1 << random.Below(8));
        break;
      default:
        *at = random.Pick<uint8_t>({0, 1, 0x80, 0xFF, static_cast<uint8_t>(random.Next())});
    }
  }
}

}  // namespace j2k::forge
