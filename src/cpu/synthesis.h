// The plain inverse wavelet, colour transform and store.
#pragma once

#include <cstdint>

#include "src/jobs/jobs.h"

namespace j2k::cpu {

// Rows [y0, y1) of a job's window. Only the rows of the bands that these need have to exist.
struct SynthesisRows {
  const WaveletJob* job;
  WaveletKind kind;
  uint32_t y0, y1;
  SynthesisComponent components[3];
  uintptr_t bands[3][4];  // Addresses, in place of BandView::offset.
};

void Synthesize(const SynthesisRows& rows);

// Runs one segment of a job. `components` are the job's own.
void Synthesize(const WaveletJob& job, const SynthesisComponent* components, WaveletKind kind, uint32_t segment,
                const uint8_t* arena);

}  // namespace j2k::cpu
