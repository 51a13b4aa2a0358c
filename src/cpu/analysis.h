// The plain load, colour transform and forward wavelet.
#pragma once

#include <cstdint>

#include "src/jobs/encode_jobs.h"

namespace j2k::cpu {

// Runs one segment of a job. `components` are the job's own.
void Analyze(const WaveletJob& job, const AnalysisComponent* components, WaveletKind kind, uint32_t segment,
             uint8_t* arena);

}  // namespace j2k::cpu
