// What an analysis job means for one sample: sample_math.h reversed. Both executors compile it.
#pragma once

#include <cstdint>

#include "src/coding/sample_math.h"
#include "src/jobs/encode_jobs.h"

namespace j2k {

// Undoes Lift<kStep>.
template <int kStep>
J2K_HOST_DEVICE int32_t Unlift(int32_t sample, int32_t left, int32_t right) {
  return WrappingSubtract(sample, Lift<kStep>(0, left, right));
}

template <int kStep>
J2K_HOST_DEVICE float Unlift(float sample, float left, float right) {
  return Lift<kStep>(sample, -left, -right);
}

// A line of one sample at an odd position is doubled (T.800 F.4.8). Lifting does that if its mirror images at the even
// positions are negated first.
J2K_HOST_DEVICE bool IsLoneOdd(uint32_t begin, uint32_t end) { return begin == 1 && end == 2; }
J2K_HOST_DEVICE int32_t Negate(int32_t value) { return WrappingSubtract(0, value); }
J2K_HOST_DEVICE float Negate(float value) { return -value; }

// The RCT (G.2.1).
J2K_HOST_DEVICE void ForwardMct(int32_t& red_to_y, int32_t& green_to_cb, int32_t& blue_to_cr) {
  const int32_t green = green_to_cb;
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
J2K_HOST_DEVICE int32_t LevelShift(int32_t sample, const SampleSource& source, uint32_t& strays) {
  const int32_t value = WrappingSubtract(sample, source.bias);
  strays |= (value ^ value >> 31) & ~source.max;
  return value;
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
