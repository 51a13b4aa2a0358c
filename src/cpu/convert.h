#pragma once

#include <cstdint>

#include "src/plan/jobs.h"

namespace j2k::cpu {

// Runs one slice of the ConvertJob that `pass` names.
void Convert(const SynthesisJob& pass, uint32_t slice, const uint8_t* arena);

}  // namespace j2k::cpu
