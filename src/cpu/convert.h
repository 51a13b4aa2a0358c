#pragma once

#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "src/jobs/convert_jobs.h"

namespace j2k::cpu {

// Runs one slice of a pass.
void Convert(const ConvertJob& job, uint32_t slice, const uint8_t* arena);

// Must store rows [y0, y1) of the job that it is given, which is a part of the caller's.
using RowSynthesis =
    absl::FunctionRef<void(const WaveletJob& job, const SynthesisComponent* components, uint32_t y0, uint32_t y1)>;

// Runs rows [y0, y1) of a job that converts, in parts that stay in a cache. They are cut at multiples of 64 rows from
// y0 made even, so a segment stays whole.
void SynthesizeAndConvert(const WaveletJob& job, std::span<const SynthesisComponent> components, uint32_t y0,
                          uint32_t y1, const uint8_t* arena, RowSynthesis synthesize);

}  // namespace j2k::cpu
