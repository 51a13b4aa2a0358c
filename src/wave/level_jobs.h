// The geometry of a wavelet job, in either direction.
#pragma once

#include <algorithm>

#include "src/wave/job_tables.h"

namespace j2k {

// Cuts a job's window into segments. `step` is 1 for the finest level.
inline void SetSegments(WaveletJob& job, uint32_t step, const PlanOptions& options) {
  const uint64_t pairs = options.segment_pairs >> (2 * std::clamp<uint32_t>(step, 1, 31) - 2);
  const uint32_t rows = RowPairs(job);
  job.segment_pairs = static_cast<uint8_t>(std::clamp<uint64_t>(pairs, options.least_pairs, options.most_pairs));
  job.segment_pairs = static_cast<uint8_t>(rows <= job.segment_pairs ? rows : (rows - 1) / Segments(job) + 1);
}

// What follows the geometry is left to the caller.
inline WaveletJob MakeLevelJob(const Rect& support, const Rect& window, uint32_t step, const PlanOptions& options) {
  const uint32_t x = support.x0 & ~1U;
  const uint32_t y = support.y0 & ~1U;
  WaveletJob job{};
  job.x0 = support.x0 - x;
  job.y0 = support.y0 - y;
  job.x1 = support.x1 - x;
  job.y1 = support.y1 - y;
  job.window_x0 = window.x0 - x;
  job.window_y0 = window.y0 - y;
  job.window_x1 = window.x1 - x;
  job.window_y1 = window.y1 - y;
  SetSegments(job, step, options);
  return job;
}

inline uint32_t SlicesOf(const WaveletJob& job, const PlanOptions& options) {
  return options.for_warps ? WaveletWarps(job) : Segments(job);
}

// Adds a copy of a level that was planned for another wave, and whose components are added from `first_component` on.
inline JobTables::Level& AddLevelLike(const JobTables::Level& planned, uint32_t first_component,
                                      const PlanOptions& options, std::vector<JobTables::Level>& levels) {
  JobTables::Level& level = levels.emplace_back(planned);
  level.job.first_component += first_component;
  SetSegments(level.job, level.key.step, options);
  level.slices = SlicesOf(level.job, options);
  return level;
}

// Takes scratch memory for a band or a level of the forward wavelet.
inline BandView AddBandBuffer(const Rect& area, float scale, uint32_t sample_bytes, JobTables& tables) {
  const uint64_t pitch = RoundUp(uint64_t{sample_bytes} * area.width(), 32);
  return {tables.Allocate(pitch * area.height()), static_cast<uint32_t>(pitch), scale};
}

// Adds a level of the forward wavelet over `area`. Its components are the next to be added.
inline void AddAnalysis(const Rect& area, WaveletKey key, uint32_t pixel_stride, uint32_t sample_bytes,
                        const PlanOptions& options, JobTables& tables) {
  WaveletJob job = MakeLevelJob(area, area, key.step, options);
  job.first_component = static_cast<uint32_t>(tables.analysis_components.size());
  job.pixel_stride = pixel_stride;
  job.sample_bytes = static_cast<uint8_t>(sample_bytes);
  job.mct = key.kind.stores == 3;
  tables.analysis.push_back({job, key, SlicesOf(job, options)});
}

}  // namespace j2k
