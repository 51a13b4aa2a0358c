#include "src/cpu/convert.h"

#include <algorithm>
#include <cstring>

#include "src/plan/convert_math.h"

namespace j2k::cpu {

// Without a clone for it, each fused multiply-add would be a call.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
[[gnu::target_clones("arch=x86-64-v3", "default"), gnu::flatten]]
#endif
static void ConvertPatches(const ConvertJob& job, uint32_t first, uint32_t end, const uint8_t* arena) {
  for (uint32_t patch = first; patch < end; ++patch) ConvertPatch<NoFunction>(job, arena, patch);
}

void Convert(const SynthesisJob& job, uint32_t slice, const uint8_t* arena) {
  ConvertJob aligned;
  std::memcpy(&aligned, arena + job.conversion, sizeof(aligned));
  ConvertPatches(aligned, slice * kPatchesPerSlice, std::min((slice + 1) * kPatchesPerSlice, Patches(aligned)), arena);
}

}  // namespace j2k::cpu
