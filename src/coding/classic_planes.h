// Quantises a classic block into bit-planes, as masks over groups. Both executors compile it.
#pragma once

#include <cstdint>

#include "src/coding/group_masks.h"
#include "src/coding/ht_coding.h"
#include "src/jobs/classic_groups.h"
#include "src/jobs/classic_jobs.h"

namespace j2k {

// Gives magnitudes with their fraction planes.
struct ClassicQuantizer {
  J2K_HOST_DEVICE ClassicQuantizer(const EncodeJob& job, const BandCoding& band)
      : floats(job.holds_floats()), scale(band.inverse_step * static_cast<float>(1U << FractionPlanes(job))) {}

  template <class Word>
  J2K_HOST_DEVICE Word operator()(Word bits) const {
    return Quantize(bits, floats, scale);
  }

  bool floats;
  float scale;
};

// Sums over a block's magnitudes.
template <class Word>
struct Survey {
  J2K_HOST_DEVICE void Add(Word magnitude, uint32_t fraction_planes) {
    const Word whole = magnitude >> fraction_planes;
    const uint32_t sixteenths = (2 * static_cast<uint32_t>(magnitude - (whole << fraction_planes)) + 1)
                                << (3 - fraction_planes);
    const uint32_t error = sixteenths - (whole != 0 ? 8 : 0);
    all |= whole;
    residual += error * error;
  }

  // Starts the block's results. One that overflows is left empty.
  J2K_HOST_DEVICE CodedBlock Finish(const EncodeJob& job, const BandCoding& band, uint8_t* arena) const {
    if (job.listed) *PassList(job, arena + job.list).residual = static_cast<float>(residual) / 256 * band.weight;
    CodedBlock coded{};
    coded.overflow = all >> band.magnitude_bits != 0;
    coded.planes = static_cast<uint8_t>(all == 0 || coded.overflow ? 0 : TopBit(all) + 1);
    return coded;
  }

  Word all = 0;           // The OR of their whole parts.
  uint32_t residual = 0;  // The squared error after all passes, in 1/256 of a squared step.
};

// Gives the group at (x, y) its first state, and its lowest `planes` bit-planes, rounded up to a multiple of four.
template <class Word, uint32_t kLanes>
J2K_HOST_DEVICE void SliceGroup(const uint8_t* arena, const EncodeJob& job, const ClassicQuantizer& quantize,
                                uint32_t x, uint32_t y, uint32_t planes, const GroupStore<kLanes>& store) {
  const uint32_t group = y / 4 * store.across + x / 8;
  Word values[4][8];
  LoadGroup(arena, job, x, y, values);
  uint32_t negative = 0;
  for (uint32_t row = 0; row < 4; ++row) {
    for (uint32_t column = 0; column < 8; ++column) {
      negative |= SignOf(values[row][column]) << (4 * column + row);
      values[row][column] = quantize(values[row][column]);
    }
  }
  store.State(group, kNegativeWord) = negative;
  store.State(group, kSignificantWord) = store.State(group, kVisitedWord) = store.State(group, kRefinedWord) = 0;
  for (uint32_t plane = 0; plane < planes; plane += 4) {
    uint32_t nibbles[4] = {};
    for (uint32_t row = 0; row < 4; ++row) {
      for (uint32_t column = 0; column < 8; ++column)
        nibbles[row] |= static_cast<uint32_t>(values[row][column] >> plane & 15) << 4 * column;
    }
    for (uint32_t i = 0; i < 4; ++i) {
      uint32_t bits = 0;
      for (uint32_t row = 0; row < 4; ++row) bits |= (nibbles[row] >> i & kTopRow) << row;
      store.Plane(group, plane + i) = bits;
    }
  }
}

}  // namespace j2k
