#include "src/cpu/survey.h"

#include <atomic>

#include "src/coding/analysis_math.h"

namespace j2k::cpu {
namespace {

void RaiseTo(uint32_t value, uint32_t& shared) {
  const std::atomic_ref word(shared);
  uint32_t seen = word.load(std::memory_order_relaxed);
  while (seen < value && !word.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
}

// The bins are read first and written last, so one that is set comes with a lowest and a highest value.
SampleRange Snapshot(SampleRange& shared) {
  const auto load = [](uint32_t& word) { return std::atomic_ref(word).load(std::memory_order_acquire); };
  SampleRange range{.bins = {load(shared.bins[0]), load(shared.bins[1])}};
  range.highest = load(shared.highest);
  range.lowest_inverted = load(shared.lowest_inverted);
  return range;
}

// Whether no further sample could change what the range says. Most pictures come to that within their first rows.
bool IsFull(const SampleRange& range, const SampleSource& source) {
  const uint32_t depth = TopBit(2U * source.max + 1) + 1;
  return (range.bins[0] | range.bins[1]) != 0 && UsedBits(range, depth, source.bias == 0) == depth;
}

}  // namespace

void SurveySamples(const WaveletJob& job, const AnalysisComponent* components, uint32_t segment, uint8_t* arena) {
  const uint32_t top = 2 * segment * job.segment_pairs;
  for (uint32_t c = 0; c < (job.mct ? 3 : 1); ++c) {
    const SampleSource source = components[c].source;
    if (source.range == 0) continue;
    SampleRange& shared = *reinterpret_cast<SampleRange*>(arena + source.range);
    SampleRange own = Snapshot(shared);
    const uint32_t bin_shift = BinShift(source);
    for (uint32_t y = std::max(top, job.y0); y < std::min(top + 2 * job.segment_pairs, job.y1); ++y) {
      if (IsFull(own, source)) break;
      const uint64_t line = source.address + (y - job.y0) * source.pitch;
      WithSampleType(job, source, [&](auto type) {
        SampleRange row = own;
        for (uint64_t x = 0; x < job.x1 - job.x0; ++x)
          AddToRange(*reinterpret_cast<decltype(type)>(line + x * job.pixel_stride), source, bin_shift, row);
        own = row;
      });
    }
    RaiseTo(own.highest, shared.highest);
    RaiseTo(own.lowest_inverted, shared.lowest_inverted);
    for (size_t i = 0; i < 2; ++i) std::atomic_ref(shared.bins[i]).fetch_or(own.bins[i], std::memory_order_release);
  }
}

}  // namespace j2k::cpu
