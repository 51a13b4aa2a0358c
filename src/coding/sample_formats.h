// These functions turn floats into the samples of a surface, and back. Both executors compile them.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "src/coding/sample_math.h"
#include "src/jobs/convert_jobs.h"

namespace j2k {

inline constexpr float kLargestFloat = 0x1.FFFFFEp127F;

// A NaN gives `low`.
J2K_HOST_DEVICE float ClampFloat(float value, float low, float high) {
#ifdef __CUDA_ARCH__
  return fminf(fmaxf(value, low), high);
#else
  const float above = value > low ? value : low;
  return above < high ? above : high;
#endif
}

// An input is made finite, so that a weight of 0 keeps a caller's infinity or NaN out of the other channels.
J2K_HOST_DEVICE float Finite(float value) { return ClampFloat(value, -kLargestFloat, kLargestFloat); }

// Processors differ in which NaN their arithmetic gives.
J2K_HOST_DEVICE float WithOneNan(float value) {
  return (std::bit_cast<uint32_t>(value) & 0x7FFFFFFF) > 0x7F800000 ? std::bit_cast<float>(0x7FC00000U) : value;
}

// These two round to the nearest, ties to even. `value` is no other NaN than that one.
J2K_HOST_DEVICE uint32_t ToBfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

J2K_HOST_DEVICE uint32_t ToFloat16(float value) {
#ifdef __CUDA_ARCH__
  uint32_t result;
  asm("{ .reg .b16 half; cvt.rn.f16.f32 half, %1; mov.b32 %0, {half, half}; }" : "=r"(result) : "f"(value));
  return result;  // Only the low half is stored.
#else
  const uint32_t sign = std::bit_cast<uint32_t>(value) >> 16 & 0x8000;
  const float magnitude = fabsf(value);
  if (std::isnan(value)) return 0x7FFF;
  if (magnitude >= 65520) return sign | 0x7C00;
  if (magnitude < 0x1p-14F) return sign | static_cast<uint32_t>(rintf(magnitude * 0x1p24F));
  const uint32_t bits = std::bit_cast<uint32_t>(magnitude) - (112U << 23);
  return sign | (bits + 0xFFF + (bits >> 13 & 1)) >> 13;
#endif
}

J2K_HOST_DEVICE float FromFloat16(uint32_t half) {
  const uint32_t bits = (half & 0x8000) << 16 | (half & 0x7FFF) << 13;
  return (half & 0x7C00) == 0x7C00 ? std::bit_cast<float>(bits | 0x7F800000) : std::bit_cast<float>(bits) * 0x1p112F;
}

// Calls `body` with a function from a value, which is in range, to a word whose low bytes are its sample.
template <class Body>
J2K_HOST_DEVICE auto WithConverter(SampleFormat format, uint32_t shift, Body body) {
  // The sum's low bits are the rounded value, sooner than a conversion gives them.
  if (format < SampleFormat::kI32)
    return body([=](float v) { return std::bit_cast<uint32_t>(v + 0x1.8p23F) << shift; });
  if (format == SampleFormat::kF16) return body([](float v) { return ToFloat16(v); });
  if (format == SampleFormat::kF32) return body([](float v) { return std::bit_cast<uint32_t>(v); });
  if (format == SampleFormat::kBf16) return body([](float v) { return ToBfloat16(v); });
  return body([](float v) { return static_cast<uint32_t>(Round(v)); });
}

}  // namespace j2k
