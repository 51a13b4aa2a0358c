#pragma once

#include "src/plan/encode_jobs.h"

namespace j2k::cpu {

// Quantises and codes a classic block into its slot, and fills its PassList if it has one.
CodedBlock EncodeClassicBlock(const EncodeJob& job, BandCoding band, uint8_t* arena);

}  // namespace j2k::cpu
