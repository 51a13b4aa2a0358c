// The contexts and pass structure of the classic block coder (T.800 annex D).
#pragma once

#include <algorithm>
#include <cstdint>

#include "src/tables/block_style.h"
#include "src/tables/mq_states.h"

namespace j2k {

// Contexts 0 to 8 are for zero coding.
inline constexpr int kFirstSignContext = 9;
inline constexpr int kFirstRefinementContext = 14;  // Then with a significant neighbour, then refined before.
inline constexpr int kRunLengthContext = 17;
inline constexpr int kUniformContext = 18;
inline constexpr int kClassicContexts = 19;

// Table D.7: the index into kMqStates that a context starts in.
constexpr int InitialMqState(int context) {
  if (context == 0) return 4;
  if (context == kRunLengthContext) return 3;
  return context == kUniformContext ? 46 : 0;
}

// Gives that as a ContextWord, for any context but the uniform one.
constexpr uint32_t InitialContextWord(int context) {
  constexpr uint32_t kNoNeighbours = ContextWord(InitialMqState(0), 0);
  constexpr uint32_t kRunLength = ContextWord(InitialMqState(kRunLengthContext), 0);
  constexpr uint32_t kUsual = ContextWord(InitialMqState(1), 0);
  return context == 0 ? kNoNeighbours : (context == kRunLengthContext ? kRunLength : kUsual);
}

// Table D.1, from the numbers of significant horizontal, vertical and diagonal neighbours.
constexpr int ZeroCodingContext(Orientation orientation, int h, int v, int d) {
  if (orientation == Orientation::kHH) {
    const int straight = h + v;
    if (d >= 3) return 8;
    return d == 2 ? 6 + std::min(straight, 1) : 3 * d + std::min(straight, 2);
  }
  if (orientation == Orientation::kHL) std::swap(h, v);
  if (h == 2) return 8;
  if (h == 1) return v > 0 ? 7 : 5 + std::min(d, 1);
  return v > 0 ? 2 + v : std::min(d, 2);
}

struct SignContext {
  int context;
  int flip;  // XORed with the decoded symbol to give the sign.
};

// Tables D.2 and D.3. `h` and `v` are sums over two neighbours: +1 if positive, -1 if negative, 0 if insignificant.
constexpr SignContext SignCodingContext(int h, int v) {
  const int signed_index = 3 * std::clamp(h, -1, 1) + std::clamp(v, -1, 1);
  return signed_index < 0 ? SignContext{kFirstSignContext - signed_index, 1}
                          : SignContext{kFirstSignContext + signed_index, 0};
}

// Passes count from 0, a cleanup; then pass % 3 is 1 for significance propagation, 2 for refinement, 0 for cleanup.
constexpr bool IsRawPass(uint32_t block_style, uint32_t pass) {
  return (block_style & style::kBypass) != 0 && pass >= 10 && pass % 3 != 0;
}

constexpr bool HasSeveralSegments(uint32_t block_style) {
  return (block_style & (style::kBypass | style::kTerminateAll)) != 0;
}

// Tables D.8 and D.9: whether `pass` opens a codeword segment.
constexpr bool StartsSegment(uint32_t block_style, uint32_t pass) {
  if (pass == 0 || (block_style & style::kTerminateAll) != 0) return true;
  return (block_style & style::kBypass) != 0 && pass >= 10 && pass % 3 != 2;
}

// Rate control can cut off the bytes that a block's last segmentation symbol needs, so that one proves nothing unless
// the block is complete.
constexpr bool SegmentationSymbolBinds(uint32_t pass, uint32_t passes, uint32_t top_plane) {
  return pass + 1 < passes || pass == 3 * top_plane;
}

}  // namespace j2k
