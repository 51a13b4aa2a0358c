// These functions turn coded integers into the samples that they stand for, and back. Both executors compile them.
// Within one format they only move bits, since arithmetic may alter a NaN.
#pragma once

#include <bit>
#include <cstdint>

#include "src/coding/sample_formats.h"

namespace j2k {

// NLT type 3, which is its own inverse. A depth of 0 changes nothing.
J2K_HOST_DEVICE uint32_t FlipMagnitude(uint32_t sample, uint32_t depth) {
  return sample ^ ((0 - (sample >> 31)) & static_cast<uint32_t>(((uint64_t{1} << depth) - 1) >> 1));
}

// Gives the bits of a float. A half's payload is kept.
J2K_HOST_DEVICE uint32_t SingleOf(uint32_t bits, SampleFormat format) {
  if (format == SampleFormat::kF32) return bits;
  if (format == SampleFormat::kBf16) return bits << 16;
  if (format == SampleFormat::kF16) return std::bit_cast<uint32_t>(FromFloat16(bits));
  return std::bit_cast<uint32_t>(format == SampleFormat::kU32 ? static_cast<float>(bits)
                                                              : static_cast<float>(static_cast<int32_t>(bits)));
}

// Rounds the bits of a float to the format, and so undoes SingleOf. A NaN keeps the top of its payload.
J2K_HOST_DEVICE uint32_t SingleAs(uint32_t single, SampleFormat format) {
  if (format == SampleFormat::kF32) return single;
  const auto value = std::bit_cast<float>(single);
  if (format == SampleFormat::kI32) return static_cast<uint32_t>(Round(value));
  if (format == SampleFormat::kU32)
    return value >= 0x1p32F ? UINT32_MAX : static_cast<uint32_t>(rintf(ClampFloat(value, 0, 0x1p32F)));
  const bool is_half = format == SampleFormat::kF16;
  if ((single & 0x7FFFFFFF) <= 0x7F800000) return is_half ? ToFloat16(value) : ToBfloat16(value);
  const uint32_t payload = (single & 0x7FFFFF) >> (is_half ? 13 : 16);
  const uint32_t quiet = is_half ? 0x200 : 0x40;
  return (single >> 16 & 0x8000) | (is_half ? 0x7C00 : 0x7F80) | (payload != 0 ? payload : quiet);
}

// The result has no bits above those of its format.
J2K_HOST_DEVICE uint32_t CastSample(uint32_t bits, SampleFormat from, SampleFormat to) {
  const uint32_t cast = from == to ? bits : SingleAs(SingleOf(bits, from), to);
  return to == SampleFormat::kF16 ? cast & 0xFFFF : cast;
}

// What a job that maps stores for the sample at `address`.
J2K_HOST_DEVICE uint32_t MapSample(uint64_t address, SampleFormat from, SampleFormat to, SampleMap map) {
  const bool is_short = from == SampleFormat::kF16 || from == SampleFormat::kBf16;
  const uint32_t bits =
      is_short ? *reinterpret_cast<const uint16_t*>(address) : *reinterpret_cast<const uint32_t*>(address);
  if (from == SampleFormat::kCoded) return CastSample(FlipMagnitude(bits, map.sign_magnitude_depth), map.own, to);
  const uint32_t own = CastSample(bits, from, map.own);
  const uint32_t with_sign = map.own == SampleFormat::kF16 ? (own ^ 0x8000) - 0x8000 : own;
  return FlipMagnitude(with_sign, map.sign_magnitude_depth);
}

}  // namespace j2k
