// What the headers say about a code-block, as the block coders need it.
#pragma once

#include <cstdint>

namespace j2k {

enum class Orientation : uint8_t { kLL, kHL, kLH, kHH };

// Coding passes scan a block in stripes of this many rows (T.800 D.1).
inline constexpr int kStripeHeight = 4;

// The code-block style byte of COD and COC.
namespace style {
inline constexpr uint8_t kBypass = 0x01;
inline constexpr uint8_t kReset = 0x02;
inline constexpr uint8_t kTerminateAll = 0x04;
inline constexpr uint8_t kCausal = 0x08;
inline constexpr uint8_t kPredictable = 0x10;
inline constexpr uint8_t kSegmentationSymbols = 0x20;
inline constexpr uint8_t kHt = 0x40;
inline constexpr uint8_t kMixed = 0x80;
}  // namespace style

}  // namespace j2k
