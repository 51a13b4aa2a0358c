#include "cuda/store/convert.cuh"
#include "src/coding/sample_maps.h"

namespace j2k::kernels {

J2K_CONVERTING_KERNELS(J2K_DEFINE_CONVERTING, NoFunction)
J2K_DEFINE_CONVERT_PASS(NoFunction)

// Runs ConvertJobs that map. Threads, shared memory and bounds are as in ConvertSlice. A job may map in place, as a
// lane reads only the samples that it then stores.
extern "C" __global__ void __launch_bounds__(kThreads) MapPixels(const SliceParams p) {
  __shared__ ConvertJob jobs[kWarpsPerBlock];
  ConvertJob& job = jobs[threadIdx.x / kWarpSize];
  WithSlice(p, job, [&](uint32_t first, uint32_t end) {
    const SampleFormat from = job.input_format;
    const SampleFormat to = job.store.format;
    const SampleMap map = job.map;
    const auto mapped = [&](const ConvertInput& input, uint64_t line, uint32_t x) {
      return MapSample(line + uint64_t{InputColumn(input, x)} * input.rows.stride, from, to, map);
    };
    for (uint32_t patch = first + Lane(); patch < end; patch += kWarpSize) CopyPatch(job, patch, mapped);
  });
}

}  // namespace j2k::kernels
