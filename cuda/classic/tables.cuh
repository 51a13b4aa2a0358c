// The classic decoder's look-up tables, made at compile time.
//
// A sample's neighbourhood is a window of a group's mask, with the sample at bit 5:
//     10  6  2
//      9  .  1
//      8  4  0
#pragma once

#include <cstdint>

#include "cuda/kernels.h"
#include "src/tables/classic_contexts.h"
#include "src/tables/mq_states.h"

namespace j2k::kernels {

inline constexpr uint32_t kAllNeighbours = 0x757;
inline constexpr uint32_t kStraightNeighbours = 0x252;

// Two bits that no neighbour has.
constexpr uint32_t OrientationBits(Orientation orientation) {
  return (static_cast<uint32_t>(orientation) & 1) << 3 | (static_cast<uint32_t>(orientation) & 2) << 6;
}

// A lane's contexts lie so many bytes apart, so that the lanes of a warp use different banks.
inline constexpr uint32_t kContextPitch = 4 * kThreads;

struct alignas(16) ClassicTables {
  MqTable mq;
  // By a sample's bit number: its neighbours that come later in the scan, and all later samples up to the end of the
  // next column.
  uint32_t later_neighbours[32];
  uint32_t later_nearby[32];
  // By the significant neighbours and OrientationBits.
  uint8_t zero_contexts[2048];
  // By half the sum of the significant straight neighbours and twice the negative ones: the offset of the context, with
  // kDecisionBit if the sign is flipped.
  uint16_t sign_contexts[1024];
};

constexpr ClassicTables MakeClassicTables() {
  ClassicTables tables{};
  tables.mq = MakeMqTable();
  for (uint32_t sample = 0; sample < 32; ++sample) {
    for (uint32_t later = 0; later < sample; ++later) {
      if (sample / 4 > later / 4 + 1) continue;
      tables.later_nearby[sample] |= 1U << later;
      if (sample % 4 <= later % 4 + 1 && later % 4 <= sample % 4 + 1) tables.later_neighbours[sample] |= 1U << later;
    }
  }
  for (int window = 0; window < 2048; ++window) {
    const auto bit = [window](int n) { return window >> n & 1; };
    tables.zero_contexts[window] =
        static_cast<uint8_t>(ZeroCodingContext(static_cast<Orientation>(bit(3) + 2 * bit(7)), bit(1) + bit(9),
                                               bit(4) + bit(6), bit(0) + bit(2) + bit(8) + bit(10)));
    const auto vote = [&](int n) { return bit(n) * (1 - 2 * bit(n + 1)); };
    const SignContext sign = SignCodingContext(vote(1) + vote(9), vote(4) + vote(6));
    tables.sign_contexts[window / 2] = static_cast<uint16_t>(kContextPitch * sign.context + kDecisionBit * sign.flip);
  }
  return tables;
}

}  // namespace j2k::kernels
