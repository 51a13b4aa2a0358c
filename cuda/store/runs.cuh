// Storing four samples at a time.
#pragma once

#include <cstdint>

#include "cuda/common/intrinsics.cuh"
#include "src/coding/sample_formats.h"

namespace j2k::kernels {

// Four samples, each in the low bytes of a word.
struct SampleBits {
  uint32_t of[4];
};

J2K_DEVICE SampleBits ToSamples(const float (&values)[4], SampleFormat format, uint32_t shift) {
  return WithConverter(format, shift, [&](auto convert) {
    return SampleBits{{convert(values[0]), convert(values[1]), convert(values[2]), convert(values[3])}};
  });
}

// The low halves of `a` and `b` side by side.
J2K_DEVICE uint32_t JoinHalves(uint32_t a, uint32_t b) { return Permute(a, b, 0x5410); }

template <int N>
struct alignas(4 * N) Words {
  uint32_t of[N];
};

J2K_DEVICE uint32_t JoinFour(const SampleBits& s) {
  return JoinHalves(Permute(s.of[0], s.of[1], 0x40), Permute(s.of[2], s.of[3], 0x40));
}

// Stores runs of four samples one after another. `address` is aligned to a run.
template <int N>
J2K_DEVICE void StoreRuns(uint64_t address, uint32_t sample_bytes, const SampleBits (&runs)[N]) {
  if (sample_bytes == 1) {
    if constexpr (N == 4) {
      if (address % 16 == 0) {
        *reinterpret_cast<Words<4>*>(address) = {
            {JoinFour(runs[0]), JoinFour(runs[1]), JoinFour(runs[2]), JoinFour(runs[3])}};
        return;
      }
    }
#pragma unroll
    for (int n = 0; n < N; ++n) reinterpret_cast<uint32_t*>(address)[n] = JoinFour(runs[n]);
  } else if (sample_bytes == 2) {
#pragma unroll
    for (int n = 0; n < N; ++n) {
      const uint32_t (&s)[4] = runs[n].of;
      reinterpret_cast<Words<2>*>(address)[n] = {{JoinHalves(s[0], s[1]), JoinHalves(s[2], s[3])}};
    }
  } else {
#pragma unroll
    for (int n = 0; n < N; ++n) {
      const uint32_t (&s)[4] = runs[n].of;
      reinterpret_cast<Words<4>*>(address)[n] = {{s[0], s[1], s[2], s[3]}};
    }
  }
}

}  // namespace j2k::kernels
