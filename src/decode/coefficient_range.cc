#include "src/decode/coefficient_range.h"

#include <algorithm>
#include <bit>

#include "src/codestream/tile_layout.h"
#include "src/jobs/jobs.h"

namespace j2k {
namespace {

// Over any number of levels, the 5/3 analysis filters gain less than 1.72 (low-pass) or 2.87 (high-pass) along one
// axis. So the coefficients of samples of R bits stay below 2.87^2 * 2^(R - 1), which R + 3 magnitude bits hold. The
// values between the two axes of a level stay below 1.72 * 2.87 * 2^(R - 1), and synthesis passes through the same.
constexpr int kGainBits = 3;
// With so many bits those values take less than a third of an int32_t, which leaves room for the error of a stream
// that lacks passes.
constexpr int kDeepestWithWavelet = 28;
// With no wavelet, the inverse RCT gives less than three times the samples' range, even if passes are lacking.
constexpr int kDeepestWithoutWavelet = 31;

// The bits with which no coefficients at all can overflow. Each subband adds at most its largest magnitude to any value
// of the synthesis, as the 5/3 synthesis filters have a gain of 1, and the inverse RCT at most doubles the sum.
int BitsThatCannotOverflow(uint32_t levels, bool rct) {
  const uint32_t gain = (1 + 3 * levels) * (rct ? 2 : 1);
  // An HT block of K bits can reach 2^K, and its midpoint adds less than half of that. Rounding takes the rest.
  return kMostMagnitudeBits - static_cast<int>(std::bit_width(gain + gain / 2));
}

// The magnitude bits up to which the coefficients of a reversible component are safe in 32 bits.
int MostMagnitudeBits(const ImageGrid& grid, const TileCoding& coding, uint32_t component, uint32_t top) {
  const CodingStyle& style = coding.components[component].style;
  const bool rct = coding.style.mct && component < 3 && grid.components.size() >= 3;
  if (top == 0 && !rct) return kMostMagnitudeBits;

  const auto& formats = grid.components;
  const int range =
      rct ? std::max({formats[0].depth, formats[1].depth, formats[2].depth}) + 1 : formats[component].depth;
  const int safe = BitsThatCannotOverflow(top, rct);
  if (range > (style.levels > 0 ? kDeepestWithWavelet : kDeepestWithoutWavelet)) return safe;
  return std::clamp(range + kGainBits, safe, kMostMagnitudeBits);
}

}  // namespace

bool NeedsWide(const ImageGrid& grid, const TileCoding& coding, uint32_t component, uint32_t top) {
  const ComponentCoding& own = coding.components[component];
  return own.style.reversible && DeepestBand(own, top) > MostMagnitudeBits(grid, coding, component, top);
}

}  // namespace j2k
