// The classic coder's look-up tables, made at compile time.
//
// A sample's neighbourhood is a window of a stripe mask, with the sample at bit 5:
//     0  4   8
//     1  .   9
//     2  6  10
#pragma once

#include <cstdint>

#include "src/tables/classic_contexts.h"
#include "src/tables/mq_states.h"

namespace j2k::kernels {

inline constexpr uint32_t kAllNeighbours = 0x757;
inline constexpr uint32_t kStraightNeighbours = 0x252;

// Two bits that no neighbour has.
constexpr uint32_t OrientationBits(Orientation orientation) {
  return (static_cast<uint32_t>(orientation) & 1) << 3 | (static_cast<uint32_t>(orientation) & 2) << 6;
}

struct alignas(16) ClassicTables {
  MqTable mq;
  // By the significant neighbours and OrientationBits.
  uint8_t zero_contexts[2048];
  // By the significant straight neighbours, with the sign of each in the bit below it: 2 * context + flip.
  uint8_t sign_contexts[1024];
};

constexpr ClassicTables MakeClassicTables() {
  ClassicTables tables{};
  tables.mq = MakeMqTable();
  for (int window = 0; window < 2048; ++window) {
    const auto bit = [window](int n) { return window >> n & 1; };
    tables.zero_contexts[window] =
        static_cast<uint8_t>(ZeroCodingContext(static_cast<Orientation>(bit(3) + 2 * bit(7)), bit(1) + bit(9),
                                               bit(4) + bit(6), bit(0) + bit(2) + bit(8) + bit(10)));
    if (window >= 1024) continue;
    const auto vote = [&](int n) { return bit(n) * (1 - 2 * bit(n - 1)); };
    const SignContext sign = SignCodingContext(vote(1) + vote(9), vote(4) + vote(6));
    tables.sign_contexts[window] = static_cast<uint8_t>(2 * sign.context + sign.flip);
  }
  return tables;
}

}  // namespace j2k::kernels
