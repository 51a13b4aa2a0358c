#pragma once

#include "src/coding/classic_planes.h"
#include "src/jobs/encode_jobs.h"

namespace j2k::cpu {

inline constexpr size_t kMostClassicGroups = GroupCount(4, 1024);

// Quantises and codes a classic block into its slot, and fills its PassList if it has one.
template <class Word = uint32_t>
CodedBlock EncodeClassicBlock(const EncodeJob& job, BandCoding band, uint8_t* arena);

// The second half of that, for a block that is in the store and has `coded.planes`.
void CodeClassicPasses(const EncodeJob& job, BandCoding band, const GroupStore<1>& store, uint8_t* arena,
                       CodedBlock& coded);

}  // namespace j2k::cpu
