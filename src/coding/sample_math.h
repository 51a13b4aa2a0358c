// What a job means for one sample. Both executors compile these, so they round alike.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "src/base/host_device.h"
#include "src/jobs/jobs.h"
#include "src/tables/transforms.h"

namespace j2k {

// Damaged data can overflow, which must do no more than give wrong pixels.
J2K_HOST_DEVICE int32_t WrappingAdd(int32_t a, int32_t b) { return static_cast<int32_t>(static_cast<uint32_t>(a) + b); }
J2K_HOST_DEVICE int32_t WrappingSubtract(int32_t a, int32_t b) {
  return static_cast<int32_t>(static_cast<uint32_t>(a) - b);
}
// No data comes near the range of wide values.
J2K_HOST_DEVICE int64_t WrappingAdd(int64_t a, int64_t b) { return a + b; }
J2K_HOST_DEVICE int64_t WrappingSubtract(int64_t a, int64_t b) { return a - b; }
// floor((a + b) / 2), even where the sum needs 33 bits.
J2K_HOST_DEVICE int32_t Average(int32_t a, int32_t b) { return (a & b) + ((a ^ b) >> 1); }
J2K_HOST_DEVICE int64_t Average(int64_t a, int64_t b) { return (a + b) >> 1; }

// The type that the transforms of a WaveletKind compute in.
template <bool kIrreversible, bool kWide>
using TransformType = std::conditional_t<kIrreversible, float, std::conditional_t<kWide, int64_t, int32_t>>;

// Step `kStep` of synthesis updates the even samples if it is even, else the odd ones, from their two neighbours.
template <class T>
inline constexpr int kLiftingSteps = 2;
template <>
inline constexpr int kLiftingSteps<float> = 4;

// T.800 F.3.8.1, the 5/3 filter.
template <int kStep, class Integer>
J2K_HOST_DEVICE Integer Lift(Integer sample, Integer left, Integer right) {
  if (kStep == 0) return WrappingSubtract(sample, WrappingAdd(Average(left, right), Integer{1}) >> 1);
  return WrappingAdd(sample, Average(left, right));
}

// T.800 F.3.8.2, the 9/7 filter, whose gains are in BandView::scale.
template <int kStep>
J2K_HOST_DEVICE float Lift(float sample, float left, float right) {
  constexpr float kEven = kStep == 0 ? kDelta97 : kBeta97;
  constexpr float kOdd = kStep == 1 ? kGamma97 : kAlpha97;
  return fmaf(kStep % 2 == 0 ? -kEven : -kOdd, left + right, sample);
}

// The position in [begin, end) that `position` mirrors to.
J2K_HOST_DEVICE int32_t Mirror(int32_t position, int32_t begin, int32_t end) {
  if (position >= begin && position < end) return position;
  const int32_t period = 2 * (end - 1 - begin);
  if (period == 0) return begin;
  const int32_t phase = (position < begin ? begin - position : position - begin) % period;
  return begin + (2 * phase > period ? period - phase : phase);
}

// Where its band, low-pass if it is even, holds a position of the line [begin, end), which starts at 0 or 1.
// A line of one sample lacks one of the bands. That one reads as zeros, and lifting then copies or halves the sample,
// as the standard asks.
J2K_HOST_DEVICE uint32_t MirroredIndex(int32_t position, uint32_t begin, uint32_t end) {
  const auto first = static_cast<int32_t>(begin);
  const int32_t index = (Mirror(position, first, static_cast<int32_t>(end)) >> 1) - ((position & 1) != 0 ? 0 : first);
  return index < 0 ? 0 : index;
}

// A stored coefficient as the input of lifting.
template <class T, class Stored>
J2K_HOST_DEVICE T Scaled(Stored value, [[maybe_unused]] float scale) {
  if constexpr (std::is_same_v<T, float>) {
    return static_cast<float>(value) * scale;
  } else {
    return value;
  }
}

// The inverse RCT (G.2.2).
template <class Integer>
J2K_HOST_DEVICE void InverseMct(Integer& y_to_red, Integer& cb_to_green, Integer& cr_to_blue) {
  const Integer green = WrappingSubtract(y_to_red, Average(cb_to_green, cr_to_blue) >> 1);
  y_to_red = WrappingAdd(cr_to_blue, green);
  cr_to_blue = WrappingAdd(cb_to_green, green);
  cb_to_green = green;
}

// The inverse ICT (G.3.2).
J2K_HOST_DEVICE void InverseMct(float& y_to_red, float& cb_to_green, float& cr_to_blue) {
  const float y = y_to_red;
  const float cb = cb_to_green;
  y_to_red = fmaf(kRedFromCr, cr_to_blue, y);
  cb_to_green = fmaf(kGreenFromCr, cr_to_blue, fmaf(kGreenFromCb, cb, y));
  cr_to_blue = fmaf(kBlueFromCb, cb, y);
}

J2K_HOST_DEVICE int32_t Round(int32_t value) { return value; }

// To the nearest, ties to even, saturating.
J2K_HOST_DEVICE int32_t Round(float value) {
#ifdef __CUDA_ARCH__
  return __float2int_rn(value);
#else
  if (value >= 0x1p31F) return INT32_MAX;
  return value > -0x1p31F ? static_cast<int32_t>(rintf(value)) : INT32_MIN;
#endif
}

J2K_HOST_DEVICE int32_t Clamp(int32_t value, int32_t low, int32_t high) {
  const int32_t above = value < low ? low : value;
  return above > high ? high : above;
}

template <class T>
J2K_HOST_DEVICE int32_t FinishSample(T value, const Target& target) {
  return WrappingAdd(Clamp(Round(value), ~target.max, target.max), target.bias) ^ target.flip;
}

J2K_HOST_DEVICE int32_t FinishSample(int64_t value, const Target& target) {
  const auto low_bits = static_cast<int32_t>(value);
  const int32_t saturated = value < 0 ? INT32_MIN : INT32_MAX;
  return FinishSample(value == low_bits || target.wraps != 0 ? low_bits : saturated, target);
}

J2K_HOST_DEVICE void StoreSample(uint64_t address, uint32_t sample_bytes, int32_t sample) {
  if (sample_bytes == 1) {
    *reinterpret_cast<uint8_t*>(address) = static_cast<uint8_t>(sample);
  } else if (sample_bytes == 2) {
    *reinterpret_cast<uint16_t*>(address) = static_cast<uint16_t>(sample);
  } else {
    *reinterpret_cast<int32_t*>(address) = sample;
  }
}

// The job that a slice belongs to, given the first slice of each.
J2K_HOST_DEVICE uint32_t JobOfSlice(const uint32_t* first_slices, uint32_t jobs, uint32_t slice) {
  return LastAtMost(jobs, slice, [&](uint32_t job) { return first_slices[job]; });
}

}  // namespace j2k
