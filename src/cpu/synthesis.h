// The plain inverse wavelet, colour transform and store.
#pragma once

#include <cstdint>

#include "src/jobs/jobs.h"

namespace j2k::cpu {

// Runs one segment of a job. `components` are the job's own.
void Synthesize(const WaveletJob& job, const SynthesisComponent* components, WaveletKind kind, uint32_t segment,
                const uint8_t* arena);

}  // namespace j2k::cpu
