// Finds out which values the samples of a picture have.
#pragma once

#include <cstdint>

#include "src/jobs/encode_jobs.h"

namespace j2k::cpu {

// Adds one segment of a first level's samples to their SampleRanges. `components` are the job's own.
void SurveySamples(const WaveletJob& job, const AnalysisComponent* components, uint32_t segment, uint8_t* arena);

}  // namespace j2k::cpu
