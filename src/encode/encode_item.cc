#include "src/encode/encode_item.h"

#include <algorithm>
#include <bit>

#include "src/plan/level_jobs.h"

namespace j2k {
namespace {

constexpr size_t kLongestCopy = 16 << 10;  // One warp makes it.

}  // namespace

void EncodeTables::AddAnalysis(const Rect& area, SynthesisKey key, uint32_t pixel_stride, uint32_t sample_bytes,
                               const PlanOptions& options) {
  SynthesisJob job = MakeLevelJob(area, area, key.step, options);
  job.first_component = static_cast<uint32_t>(components.size());
  job.pixel_stride = pixel_stride;
  job.sample_bytes = static_cast<uint8_t>(sample_bytes);
  analysis.push_back({job, key, SlicesOf(job, options)});
}

void Assembly::AddCopy(uint64_t from, uint32_t size, bool from_headers) {
  if (size == 0) return;
  if (from_headers && !copies_.empty() && copies_.back().from_headers != 0 &&
      copies_.back().size + size <= kLongestCopy) {
    copies_.back().size = static_cast<uint16_t>(copies_.back().size + size);
  } else {
    copies_.emplace_back() = {static_cast<uint32_t>(from), static_cast<uint32_t>(size_), static_cast<uint16_t>(size),
                              from_headers};
  }
  size_ += size;
}

void Assembly::AddBytes(std::span<const uint8_t> bytes) {
  for (size_t done = 0; done < bytes.size(); done += kLongestCopy) {
    AddCopy(headers_.size() + done, static_cast<uint32_t>(std::min(kLongestCopy, bytes.size() - done)), true);
  }
  headers_.insert(headers_.end(), bytes.begin(), bytes.end());
}

[[gnu::flatten]] void Assembly::AddBlock(const EncodeJob& job, const CodedBlock& coded) {
  if (coded.back == 0) return;
  const Slot slot(job);
  AddCopy(job.slot, coded.front, false);
  AddCopy(job.slot + slot.pairs - coded.back, coded.back, false);
  AddCopy(job.slot + slot.refinement, coded.refinement, false);
}

}  // namespace j2k
