// This is the plain pixel pass, as a pass of its own and as the store of a last level.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "src/jobs/convert_jobs.h"

namespace j2k::cpu {

// The patches of a job are numbered row by row, and this holds those in [first, end).
struct PatchRange {
  uint32_t first, end;
};

inline PatchRange PatchesOfSlice(const ConvertJob& job, uint32_t slice) {
  return {slice * kPatchesPerSlice, std::min((slice + 1) * kPatchesPerSlice, Patches(job))};
}

// Calls body(x, y, count) for each run of the patches: at most `longest` pixels of row y, and of any row y + 1.
template <class Body>
void ForEachRun(const ConvertJob& job, PatchRange range, uint32_t longest, Body body) {
  const uint32_t across = PatchesAcross(job);
  for (uint32_t patch = range.first; patch < range.end;) {
    const uint32_t patches = std::min({longest / kPatchWidth, range.end - patch, across - patch % across});
    const uint32_t x = patch % across * kPatchWidth;
    body(x, patch / across * 2, std::min(patches * kPatchWidth, job.width - x));
    patch += patches;
  }
}

// These run one slice of a pass: the second of a job that maps, and the first of any other.
void Convert(const ConvertJob& job, uint32_t slice, const uint8_t* arena);
void Map(const ConvertJob& job, uint32_t slice, const uint8_t* arena);

// A RowSynthesis must store rows [y0, y1) of the job that it is given, which is a part of the caller's.
using RowSynthesis =
    absl::FunctionRef<void(const WaveletJob& job, const SynthesisComponent* components, uint32_t y0, uint32_t y1)>;

// Runs rows [y0, y1) of a job that converts, in parts that stay in a cache. They are cut at multiples of 64 rows from
// y0 made even, so a segment stays whole.
void SynthesizeAndConvert(const WaveletJob& job, std::span<const SynthesisComponent> components, uint32_t y0,
                          uint32_t y1, const uint8_t* arena, RowSynthesis synthesize);

}  // namespace j2k::cpu
