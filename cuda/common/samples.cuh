// Stores samples four at a time.
#pragma once

#include <cstdint>

#include "cuda/common/intrinsics.cuh"

namespace j2k::kernels {

// Four samples, each in the low bytes of a word.
struct SampleBits {
  uint32_t of[4];
};

// Gives them side by side, in `kBytes` each.
template <int kBytes>
J2K_DEVICE Words<kBytes> Packed(const SampleBits& samples) {
  const uint32_t (&s)[4] = samples.of;
  if constexpr (kBytes == 1) return {{Permute(Permute(s[0], s[1], 0x40), Permute(s[2], s[3], 0x40), 0x5410)}};
  if constexpr (kBytes == 2) return {{Permute(s[0], s[1], 0x5410), Permute(s[2], s[3], 0x5410)}};
  if constexpr (kBytes == 4) return {{s[0], s[1], s[2], s[3]}};
}

// Stores runs of four samples one after another. `address` is aligned to a run.
template <int kBytes, int N>
J2K_DEVICE void StoreRunsOf(uint64_t address, const SampleBits (&runs)[N]) {
  if constexpr (kBytes == 1 && N == 4) {
    if (address % 16 == 0) {
      const auto word = [&](int n) { return Packed<1>(runs[n]).of[0]; };
      return StoreVector<4>(address, {{word(0), word(1), word(2), word(3)}});
    }
  }
#pragma unroll
  for (int n = 0; n < N; ++n) StoreVector(address + sizeof(Words<kBytes>) * n, Packed<kBytes>(runs[n]));
}

template <int N>
J2K_DEVICE void StoreRuns(uint64_t address, uint32_t sample_bytes, const SampleBits (&runs)[N]) {
  if (sample_bytes == 1) return StoreRunsOf<1>(address, runs);
  if (sample_bytes == 2) return StoreRunsOf<2>(address, runs);
  StoreRunsOf<4>(address, runs);
}

}  // namespace j2k::kernels
