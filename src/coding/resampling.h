// The arithmetic of a ResampleJob. Both executors compile it, and so round alike.
#pragma once

#include "src/coding/convert_inputs.h"
#include "src/jobs/resample_jobs.h"

namespace j2k {

// Stores the output's sample of that number. It is the mean of the input under a triangle around its centre, which
// reaches one output sample to either side, and at least one input sample. What lies outside the input has no weight.
J2K_HOST_DEVICE void Resample(const ResampleJob& job, uint32_t number) {
  const uint32_t k = number % job.side_by_side;
  const uint32_t i = number / job.side_by_side % job.to_count;
  const uint32_t line = number / job.side_by_side / job.to_count;
  const double reach = job.ratio > 1 ? job.ratio : 1;
  const double center = (i + 0.5) * job.ratio - 0.5;
  const double last_input = job.from_count - 1;
  const uint32_t first = center < reach ? 0 : static_cast<uint32_t>(center - reach) + 1;
  const auto last = static_cast<uint32_t>(center + reach < last_input ? center + reach : last_input);
  const auto start = static_cast<float>(first - center);
  const auto width = static_cast<float>(reach);
  const float share = 0.5F / (width * width);  // The weights then add up to less than 1, so no sum overflows.

  uint64_t address = job.from + line * job.line_step + first * job.step + uint64_t{k} * job.sample_bytes;
  float sum = 0;
  float weights = 0;
  WithLoader</*kMakesFinite=*/false>(job.format, ConvertInput{}, nullptr, [&](auto load) {
    for (uint32_t n = 0; n <= last - first; ++n, address += job.step) {
      const float weight = share * (width - fabsf(start + static_cast<float>(n)));
      if (weight <= 0) continue;  // It would spread an infinity or a NaN.
      sum = fmaf(weight, load(address), sum);
      weights += weight;
    }
  });
  reinterpret_cast<float*>(job.to)[number] = sum / weights;
}

}  // namespace j2k
