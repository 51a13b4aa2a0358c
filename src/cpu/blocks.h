// The plain block decoders: one sample at a time, as the standards describe them. They are the oracle for the kernels.
#pragma once

#include <cstdint>

#include "src/plan/jobs.h"

namespace j2k::cpu {

// Each reads the job's bytes from `arena`, and writes all the job's coefficients there.
BlockFault DecodeClassicBlock(const BlockJob& job, uint8_t* arena);
BlockFault DecodeHtBlock(const BlockJob& job, uint8_t* arena);

}  // namespace j2k::cpu
