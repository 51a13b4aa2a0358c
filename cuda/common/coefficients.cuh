// From decoded magnitudes to stored coefficients, as CoefficientFormat describes them.
#pragma once

#include <type_traits>

#include "cuda/common/device.cuh"

namespace j2k::kernels {

template <class Word>
J2K_DEVICE bool HoldsIntegers(CoefficientFormat format) {
  return kIsWide<Word> || IsReversibleWord(format);
}

// Stored values have this many bits below the point.
template <class Word>
J2K_DEVICE uint32_t FractionBits(CoefficientFormat format) {
  return HoldsIntegers<Word>(format) ? 0 : 1;
}

// `magnitude` holds the bits from `plane` up, counted with the ROI shift; the rest are unknown. The result saturates
// at what its format holds, as on the CPU. Only an HT block can reach -2^31, so only that needs to give the `sign`.
template <class Word>
J2K_DEVICE Word Reconstruct(Word magnitude, uint32_t plane, uint32_t sign, const BlockJob& job) {
  if (magnitude == 0) return 0;
  const uint32_t roi_shift = job.roi_shift;
  if (TopBit(magnitude) + plane >= roi_shift) {
    magnitude >>= roi_shift - min(plane, roi_shift);
    plane -= min(plane, roi_shift);
  } else {
    sign = 0;
  }
  const uint32_t shift = plane + FractionBits<Word>(job.format);
  const Word value = shift > LeadingZeros(magnitude) ? ~Word{0} : (magnitude << shift) + (Word{1} << shift >> 1);
  const uint32_t word_limit = HoldsIntegers<Word>(job.format) ? INT32_MAX + (sign & 1) : UINT32_MAX;
  const Word limit =
      kIsWide<Word> ? static_cast<Word>(kLargestWide) : (IsNarrow(job.format) ? uint32_t{INT16_MAX} : word_limit);
  return min(value, limit);
}

// What a block's row has room for, from a column that is a multiple of four on.
struct RowRoom {
  J2K_DEVICE RowRoom(const BlockJob& job, uint32_t x)
      : count(job.width - min(x, uint32_t{job.width})), alignment(job.out | job.pitch) {}

  uint32_t count;      // Of coefficients.
  uint32_t alignment;  // Every row of the block is aligned as this number is.
};

// Stores as many of the neighbouring samples that `words` hold as there is room for. A coefficient is `kParts` of them.
template <class Sample, uint32_t kParts = 1, int N>
J2K_DEVICE void StoreWords(uint8_t* out, const uint32_t (&words)[N], RowRoom room) {
  const uint32_t count = kParts * room.count;
  constexpr uint32_t kPerWord = 4 / sizeof(Sample);
  if (__builtin_expect(count >= N * kPerWord && room.alignment % (N == 2 ? 8 : 16) == 0, 1)) {
    if constexpr (N == 2) {
      *reinterpret_cast<uint2*>(out) = make_uint2(words[0], words[1]);
    } else {
#pragma unroll
      for (int i = 0; i < N; i += 4) {
        reinterpret_cast<uint4*>(out)[i / 4] = make_uint4(words[i], words[i + 1], words[i + 2], words[i + 3]);
      }
    }
    return;
  }
#pragma unroll
  for (uint32_t i = 0; i < N * kPerWord; ++i) {
    if (i < count) reinterpret_cast<Sample*>(out)[i] = static_cast<Sample>(words[i / kPerWord] >> i % kPerWord * 16);
  }
}

// The same for N coefficients. Bit 0 of a sign says that the value is negative.
template <bool kNarrow, int N>
J2K_DEVICE void StoreCoefficients(uint8_t* out, const uint32_t (&magnitudes)[N], const uint32_t (&signs)[N],
                                  bool reversible, RowRoom room) {
  const auto integer = [&](int i) { return (signs[i] & 1) != 0 ? 0 - magnitudes[i] : magnitudes[i]; };
  uint32_t words[kNarrow ? N / 2 : N];
  if constexpr (kNarrow) {
#pragma unroll
    for (int i = 0; i < N; i += 2) words[i / 2] = Permute(integer(i), integer(i + 1), 0x5410);
  } else if (reversible) {
#pragma unroll
    for (int i = 0; i < N; ++i) words[i] = integer(i);
  } else {
#pragma unroll
    for (int i = 0; i < N; ++i) words[i] = __float_as_uint(static_cast<float>(magnitudes[i])) | signs[i] << 31;
  }
  StoreWords<std::conditional_t<kNarrow, uint16_t, uint32_t>>(out, words, room);
}

// The same for wide coefficients.
template <bool kNarrow, int N>
J2K_DEVICE void StoreCoefficients(uint8_t* out, const uint64_t (&magnitudes)[N], const uint32_t (&signs)[N],
                                  bool /*reversible*/, RowRoom room) {
  static_assert(!kNarrow);
  uint32_t words[2 * N];
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const uint64_t value = (signs[i] & 1) != 0 ? 0 - magnitudes[i] : magnitudes[i];
    words[2 * i] = static_cast<uint32_t>(value);
    words[2 * i + 1] = static_cast<uint32_t>(value >> 32);
  }
  StoreWords<uint32_t, 2>(out, words, room);
}

template <class Word, bool kNarrow>
inline constexpr uint32_t kCoefficientBytes = kNarrow ? 2 : sizeof(Word);

}  // namespace j2k::kernels
