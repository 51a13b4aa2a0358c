#pragma once

#include <cstdint>

#include "src/jobs/encode_jobs.h"

namespace j2k::cpu {

// Codes the job's coefficients into its slot, one pair of quads at a time.
template <class Word = uint32_t>
CodedBlock EncodeHtBlock(const EncodeJob& job, BandCoding band, uint8_t* arena);

// The first step of that. Gives CodedBlock::refinement.
template <class Word = uint32_t>
uint16_t EncodeHtRefinement(const EncodeJob& job, BandCoding band, uint8_t* arena);

}  // namespace j2k::cpu
