// From what a block decoder knows of a sample to the coefficient that it stores (T.800 E.1 and H.1).
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "src/base/host_device.h"
#include "src/jobs/jobs.h"

namespace j2k::cpu {

// A block can have far more than 32 bit-planes when it has an ROI shift, but only one of the two parts matters for any
// one sample, and each fits a word.
struct DecodedSample {
  // A magnitude with this bit saturates in any format, so any higher one may be moved down to it.
  static constexpr int kSaturatingBit = 48;

  uint64_t upper = 0;  // The planes at or above the ROI shift, shifted down. With no shift, the whole magnitude.
  uint64_t lower = 0;  // The planes below the ROI shift.
  int undecoded = 0;   // How many low planes are unknown, counted with the ROI shift.
  bool negative = false;
};

// The value that CoefficientFormat describes. It saturates, which a damaged block or an HT magnitude of 2^31 can
// bring about.
template <class Stored, bool kReversible>
Stored Reconstruct(const DecodedSample& sample, int roi_shift) {
  const bool shifted = sample.upper != 0;
  const auto magnitude = static_cast<int64_t>(shifted ? sample.upper : sample.lower);
  const int64_t span = int64_t{magnitude != 0}
                       << std::clamp(sample.undecoded - (shifted ? roi_shift : 0), 0, DecodedSample::kSaturatingBit);
  const int64_t word_limit = kReversible ? int64_t{INT32_MAX} + (shifted && sample.negative ? 1 : 0) : UINT32_MAX;
  const int64_t limit = sizeof(Stored) == 2 ? INT16_MAX : (kIsWide<Stored> ? int64_t{kLargestWide} : word_limit);
  const int64_t value = std::min(kReversible ? magnitude + span / 2 : 2 * magnitude + span, limit);
  return static_cast<Stored>(sample.negative ? -value : value);
}

template <class Stored, bool kReversible, class SampleAt>
void StoreBlockAs(const BlockJob job, uint8_t* out, const SampleAt& sample_at) {
  for (int y = 0; y < job.height; ++y) {
    uint8_t* row = out + static_cast<size_t>(y) * job.pitch;
    for (int x = 0; x < job.width; ++x) {
      const auto value = Reconstruct<Stored, kReversible>(sample_at(x, y), job.roi_shift);
      std::memcpy(row + static_cast<size_t>(x) * sizeof(Stored), &value, sizeof(Stored));
    }
  }
}

// Writes all the job's coefficients. `sample_at(x, y)` gives a DecodedSample.
template <class SampleAt>
void StoreBlock(const BlockJob& job, uint8_t* out, const SampleAt& sample_at) {
  switch (job.format) {
    case CoefficientFormat::kReversible32:
      return StoreBlockAs<int32_t, true>(job, out, sample_at);
    case CoefficientFormat::kReversible64:
      return StoreBlockAs<int64_t, true>(job, out, sample_at);
    case CoefficientFormat::kReversible16:
      return StoreBlockAs<int16_t, true>(job, out, sample_at);
    case CoefficientFormat::kIrreversibleFloat:
      return StoreBlockAs<float, false>(job, out, sample_at);
    case CoefficientFormat::kIrreversible16:
      return StoreBlockAs<int16_t, false>(job, out, sample_at);
  }
}

}  // namespace j2k::cpu
