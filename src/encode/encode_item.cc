#include "src/encode/encode_item.h"

#include <algorithm>
#include <bit>

#include "src/wave/level_jobs.h"

namespace j2k {
namespace {

constexpr size_t kLongestCopy = 16 << 10;  // One warp makes it.

}  // namespace

void EncodeTables::AddAnalysis(const Rect& area, WaveletKey key, uint32_t pixel_stride, uint32_t sample_bytes,
                               const PlanOptions& options) {
  WaveletJob job = MakeLevelJob(area, area, key.step, options);
  job.first_component = static_cast<uint32_t>(components.size());
  job.pixel_stride = pixel_stride;
  job.sample_bytes = static_cast<uint8_t>(sample_bytes);
  analysis.push_back({job, key, SlicesOf(job, options)});
}

void Assembly::AddBytes(std::span<const uint8_t> bytes) {
  for (size_t done = 0; done < bytes.size(); done += kLongestCopy) {
    const auto size = static_cast<uint32_t>(std::min(kLongestCopy, bytes.size() - done));
    if (!copies_.empty() && copies_.back().kind == CopyKind::kHeaders && copies_.back().size + size <= kLongestCopy) {
      copies_.back().size = static_cast<uint16_t>(copies_.back().size + size);
      size_ += size;
    } else {
      AddCopy(static_cast<uint32_t>(headers_.size() + done), size, CopyKind::kHeaders);
    }
  }
  headers_.insert(headers_.end(), bytes.begin(), bytes.end());
}

}  // namespace j2k
