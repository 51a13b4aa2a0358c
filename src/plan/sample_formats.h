// Floats to and from the samples of a surface, for both executors.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "src/plan/convert_jobs.h"
#include "src/plan/sample_math.h"

namespace j2k {

// A NaN gives `low`.
J2K_HOST_DEVICE float ClampFloat(float value, float low, float high) {
#ifdef __CUDA_ARCH__
  return fminf(fmaxf(value, low), high);
#else
  const float above = value > low ? value : low;
  return above < high ? above : high;
#endif
}

// So that a weight of 0 keeps a caller's infinity or NaN out of the other channels.
J2K_HOST_DEVICE float Finite(float value) { return ClampFloat(value, -0x1p100F, 0x1p100F); }

// These two round to the nearest, ties to even. `value` is not a NaN.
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

// Four samples, each in the low bytes of a word.
struct SampleBits {
  uint32_t of[4];
};

J2K_HOST_DEVICE SampleBits ToSamples(const float (&values)[4], SampleFormat format, uint32_t shift) {
  const auto each = [&](auto convert) {
    return SampleBits{{convert(values[0]), convert(values[1]), convert(values[2]), convert(values[3])}};
  };
  // The sum's low bits are the rounded value, sooner than a conversion gives them.
  if (format < SampleFormat::kI32)
    return each([&](float v) { return std::bit_cast<uint32_t>(v + 0x1.8p23F) << shift; });
  if (format == SampleFormat::kF16) return each([](float v) { return ToFloat16(v); });
  if (format == SampleFormat::kF32) return each([](float v) { return std::bit_cast<uint32_t>(v); });
  if (format == SampleFormat::kBf16) return each([](float v) { return ToBfloat16(v); });
  return each([](float v) { return static_cast<uint32_t>(Round(v)); });
}

// The low bytes, or halves, of `a` and `b` side by side.
J2K_HOST_DEVICE uint32_t JoinBytes(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
  return __byte_perm(a, b, 0x40);
#else
  return (a & 0xFF) | b << 8;
#endif
}

J2K_HOST_DEVICE uint32_t JoinHalves(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
  return __byte_perm(a, b, 0x5410);
#else
  return (a & 0xFFFF) | b << 16;
#endif
}

template <int N>
struct alignas(4 * N) Words {
  uint32_t of[N];
};

J2K_HOST_DEVICE uint32_t JoinFour(const SampleBits& s) {
  return JoinHalves(JoinBytes(s.of[0], s.of[1]), JoinBytes(s.of[2], s.of[3]));
}

// Stores runs of four samples one after another. `address` is aligned to a run.
template <int N>
J2K_HOST_DEVICE void StoreRuns(uint64_t address, uint32_t sample_bytes, const SampleBits (&runs)[N]) {
  if (sample_bytes == 1) {
    if constexpr (N == 4) {
      if (address % 16 == 0) {
        *reinterpret_cast<Words<4>*>(address) = {
            {JoinFour(runs[0]), JoinFour(runs[1]), JoinFour(runs[2]), JoinFour(runs[3])}};
        return;
      }
    }
    J2K_UNROLL
    for (int n = 0; n < N; ++n) reinterpret_cast<uint32_t*>(address)[n] = JoinFour(runs[n]);
  } else if (sample_bytes == 2) {
    J2K_UNROLL
    for (int n = 0; n < N; ++n) {
      const uint32_t (&s)[4] = runs[n].of;
      reinterpret_cast<Words<2>*>(address)[n] = {{JoinHalves(s[0], s[1]), JoinHalves(s[2], s[3])}};
    }
  } else {
    J2K_UNROLL
    for (int n = 0; n < N; ++n) {
      const uint32_t (&s)[4] = runs[n].of;
      reinterpret_cast<Words<4>*>(address)[n] = {{s[0], s[1], s[2], s[3]}};
    }
  }
}

// Calls `body` with a function from the address of a sample to its value. Only int32_t samples have a palette.
template <class Body>
J2K_HOST_DEVICE void WithLoader(SampleFormat format, const ComposeSource& source, const uint8_t* arena, Body body) {
  const auto half = [](uint64_t at) { return uint32_t{*reinterpret_cast<const uint16_t*>(at)}; };
  switch (format) {
    case SampleFormat::kU8:
      return body([](uint64_t at) { return static_cast<float>(*reinterpret_cast<const uint8_t*>(at)); });
    case SampleFormat::kU16:
      return body([&](uint64_t at) { return static_cast<float>(half(at)); });
    case SampleFormat::kI16:
      return body([](uint64_t at) { return static_cast<float>(*reinterpret_cast<const int16_t*>(at)); });
    case SampleFormat::kI32:
      return body([&](uint64_t at) {
        return static_cast<float>(LookUp(source, arena, *reinterpret_cast<const int32_t*>(at)));
      });
    case SampleFormat::kF32:
      return body([](uint64_t at) { return Finite(*reinterpret_cast<const float*>(at)); });
    case SampleFormat::kF16:
      return body([&](uint64_t at) { return Finite(FromFloat16(half(at))); });
    default:
      return body([&](uint64_t at) { return Finite(std::bit_cast<float>(half(at) << 16)); });
  }
}

}  // namespace j2k
