// Seeded pictures of any shape, with any lossless options.
#pragma once

#include <vector>

#include "tests/encode/checks.h"

namespace j2k::test {

// A side has from `least_side` to 74 more pixels.
std::vector<Job> RandomJobs(uint32_t first_seed, uint32_t count, uint32_t least_side = 1);
std::vector<Job> RandomClassicJobs(uint32_t first_seed, uint32_t count, uint32_t least_side = 1);
// Halves, floats and integers of 28 to 32 bits, alone and mixed, for each coder in turn.
std::vector<Job> RandomDeepJobs(uint32_t first_seed, uint32_t count, uint32_t least_side = 1);

bool IsSubsampled(const Spec& spec);
// The six flags in the order of their fields, from bit 0.
BlockStyle StyleOf(uint32_t bits);

}  // namespace j2k::test
