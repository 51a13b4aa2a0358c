// The plain block decoders: one sample at a time, as the standards describe them. They are the oracle for the kernels.
#pragma once

#include <cstdint>

#include "src/jobs/jobs.h"

namespace j2k::cpu {

// Each reads the job's bytes from `arena`, and writes all the job's coefficients from `out` on.
BlockFault DecodeClassicBlock(const BlockJob& job, const uint8_t* arena, uint8_t* out);
BlockFault DecodeHtBlock(const BlockJob& job, const uint8_t* arena, uint8_t* out);

inline BlockFault DecodeBlock(const BlockJob& job, const uint8_t* arena, uint8_t* out) {
  return ((job.style & style::kHt) != 0 ? DecodeHtBlock : DecodeClassicBlock)(job, arena, out);
}

}  // namespace j2k::cpu
