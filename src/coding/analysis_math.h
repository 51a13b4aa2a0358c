// What an analysis job means for one sample: sample_math.h reversed. Both executors compile it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "src/coding/sample_math.h"
#include "src/jobs/encode_jobs.h"

namespace j2k {

// Undoes Lift<kStep>.
template <int kStep, class Integer>
J2K_HOST_DEVICE Integer Unlift(Integer sample, Integer left, Integer right) {
  return WrappingSubtract(sample, Lift<kStep>(Integer{0}, left, right));
}

template <int kStep>
J2K_HOST_DEVICE float Unlift(float sample, float left, float right) {
  return Lift<kStep>(sample, -left, -right);
}

// A line of one sample at an odd position is doubled (T.800 F.4.8). Lifting does that if its mirror images at the even
// positions are negated first.
J2K_HOST_DEVICE bool IsLoneOdd(uint32_t begin, uint32_t end) { return begin == 1 && end == 2; }
template <class Integer>
J2K_HOST_DEVICE Integer Negate(Integer value) {
  return WrappingSubtract(Integer{0}, value);
}
J2K_HOST_DEVICE float Negate(float value) { return -value; }

// The RCT (G.2.1).
template <class Integer>
J2K_HOST_DEVICE void ForwardMct(Integer& red_to_y, Integer& green_to_cb, Integer& blue_to_cr) {
  const Integer green = green_to_cb;
  green_to_cb = WrappingSubtract(blue_to_cr, green);
  blue_to_cr = WrappingSubtract(red_to_y, green);
  red_to_y = WrappingAdd(green, Average(green_to_cb, blue_to_cr) >> 1);
}

// The ICT (G.3.1).
J2K_HOST_DEVICE void ForwardMct(float& red_to_y, float& green_to_cb, float& blue_to_cr) {
  const float red = red_to_y;
  red_to_y = fmaf(kLumaFromRed, red, fmaf(kLumaFromGreen, green_to_cb, kLumaFromBlue * blue_to_cr));
  green_to_cb = (blue_to_cr - red_to_y) * (1 / kBlueFromCb);
  blue_to_cr = (red - red_to_y) * (1 / kRedFromCr);
}

// Level-shifts a caller's sample. `strays` gathers bits that are all 0 while the samples are in range.
template <class Sample>
J2K_HOST_DEVICE int32_t LevelShift(Sample sample, const SampleSource& source, uint32_t& strays) {
  const int32_t value = WrappingSubtract(static_cast<int32_t>(sample), source.bias);
  if constexpr (std::is_unsigned_v<Sample>) {
    strays |= sample & ~(static_cast<uint32_t>(source.max) + source.bias);
  } else {
    strays |= (value ^ value >> 31) & ~source.max;
  }
  return value;
}

// How far a value is shifted down to give its bin in a SampleRange.
J2K_HOST_DEVICE uint32_t BinShift(const SampleSource& source) {
  const uint32_t depth = TopBit(2U * source.max + 1) + 1;
  return depth > SampleRange::kBinBits ? depth - SampleRange::kBinBits : 0;
}

J2K_HOST_DEVICE void AddToRange(int32_t sample, const SampleSource& source, uint32_t bin_shift, SampleRange& range) {
  const uint32_t value = static_cast<uint32_t>(WrappingSubtract(sample, source.bias)) + source.max + 1U;
  range.highest = value > range.highest ? value : range.highest;
  range.lowest_inverted = ~value > range.lowest_inverted ? ~value : range.lowest_inverted;
  const uint64_t bin = uint64_t{1} << (value >> bin_shift & 63);
  range.bins[0] |= static_cast<uint32_t>(bin);
  range.bins[1] |= static_cast<uint32_t>(bin >> 32);
}

// How many bits the samples of a SampleRange use. It goes by their spread, less the bins that are empty, so neither an
// offset nor a far value for padding counts. A spread within 8 bits counts as those, unless the values themselves are
// smaller, so that a blank part of an ordinary picture is not taken for a picture of its own noise.
inline uint32_t UsedBits(const SampleRange& range, uint32_t depth, bool is_signed) {
  const uint64_t bins = std::popcount(range.bins[0]) + std::popcount(range.bins[1]);
  if (bins == 0) return depth;
  const int64_t zero = is_signed ? int64_t{1} << (depth - 1) : 0;
  const int64_t lowest = int64_t{~range.lowest_inverted} - zero;
  const int64_t highest = int64_t{range.highest} - zero;
  const uint64_t in_bins = (bins << (std::max(depth, SampleRange::kBinBits) - SampleRange::kBinBits)) - 1;
  const uint64_t spread = std::max<uint64_t>(std::min<uint64_t>(highest - lowest, in_bins), 255);
  const uint64_t from_zero = std::max<int64_t>(highest, 0) - std::min<int64_t>(lowest, 0);
  return std::clamp<uint32_t>(std::bit_width(std::min(spread, from_zero)), 1, depth);
}

// Calls `body` with a null pointer to the type of the job's samples.
template <class Body>
J2K_HOST_DEVICE void WithSampleType(const WaveletJob& job, const SampleSource& source, Body body) {
  if (job.sample_bytes == 1) return body(static_cast<const uint8_t*>(nullptr));
  if (job.sample_bytes == 4) return body(static_cast<const int32_t*>(nullptr));
  if (source.is_i16 != 0) return body(static_cast<const int16_t*>(nullptr));
  body(static_cast<const uint16_t*>(nullptr));
}

}  // namespace j2k
