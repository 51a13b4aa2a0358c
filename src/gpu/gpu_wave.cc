#include "src/gpu/gpu_wave.h"

#include <algorithm>
#include <cstring>

#include "src/base/guard.h"
#include "src/gpu/decode_launches.h"

namespace j2k::gpu {
namespace {

constexpr size_t kCopyTask = size_t{512} << 10;
// A copy of its own costs about as much as copying this many bytes once more on the host.
constexpr size_t kLeastDirectReadback = size_t{64} << 10;

bool IsDirect(const Readback& r) {
  return r.pinned && r.part.row_bytes * r.part.rows >= kLeastDirectReadback && r.part.pitch <= INT32_MAX;
}

// What is read back in one copy: the faults, and before them the pixels that cannot go straight to the caller.
Extent ReadBackExtent(const WaveLayout& layout) {
  const auto first = std::ranges::find_if_not(layout.readbacks, IsDirect);
  const uint32_t offset = first != layout.readbacks.end() ? first->offset : layout.faults.offset;
  return {offset, layout.faults.offset + layout.faults.count - offset};
}

size_t ReadBackStart(const WaveLayout& layout) { return RoundUp(layout.written.count, 256); }

}  // namespace

size_t GpuWave::PinnedBytes(const WaveLayout& layout) { return ReadBackStart(layout) + ReadBackExtent(layout).count; }

Status GpuWave::Launch(Wave& wave, const KernelSet& kernels) {
  const WaveLayout& layout = wave.layout();
  faults_ = layout.faults;
  origins_ = layout.origins;
  outcome_.costs.Count(*memory_.arena);
  outcome_.costs.Count(*memory_.pinned);
  {
    const HostStage timer(Stage::kUpload, outcome_.costs);
    wave.Write(memory_.pinned->data(), DevicePointer(memory_.arena->data()), threads_.InShares());
  }
  J2K_TRY(UploadDecode(layout, memory_.arena->data(), memory_.pinned->data(), stream_));
  J2K_TRY(LaunchDecode(layout, memory_.arena->data(), kernels, stream_));
  J2K_TRY(stream_.Run(Stage::kReadback, [&] { return ReadBack(layout); }));
  return stream_.Seal();
}

Status GpuWave::ReadBack(const WaveLayout& layout) {
  const uint8_t* arena = memory_.arena->data();
  for (const Readback& readback : layout.readbacks) {
    if (IsDirect(readback)) {
      J2K_TRY(stream_.FetchRows(readback.part, arena + readback.offset));
    } else {
      pageable_.push_back(readback);
    }
  }
  const Extent extent = ReadBackExtent(layout);
  uint8_t* to = memory_.pinned->data() + ReadBackStart(layout);
  read_back_ = to;
  read_back_offset_ = extent.offset;
  return stream_.Fetch(to, arena + extent.offset, extent.count);
}

bool GpuWave::Poll() noexcept {
  if (!finished_) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    const Device::Scope scope(stream_.device());
    if (!lock.owns_lock() || !stream_.Ready()) return false;
  }
  Wait();
  return true;
}

const WaveOutcome& GpuWave::Wait() noexcept {
  const std::scoped_lock lock(mutex_);
  if (finished_) return outcome_;
  outcome_.status = Guarded([&] { return Collect(); });
  memory_ = {};
  finished_ = true;
  return outcome_;
}

Status GpuWave::Collect() {
  const Device::Scope scope(stream_.device());
  J2K_TRY(stream_.Wait());
  const auto* faults = reinterpret_cast<const BlockFault*>(read_back_ + (faults_.offset - read_back_offset_));
  outcome_.failures = ExplainFaults({faults, faults_.count}, origins_);
  if (!pageable_.empty()) CopyOutPixels();
  return {};
}

// Each task copies the rows that begin in one stretch of the staged pixels.
void GpuWave::CopyOutPixels() {
  const HostStage timer(Stage::kReadback, outcome_.costs);
  threads_(CeilDiv(faults_.offset - read_back_offset_, kCopyTask), [&](size_t task) {
    const size_t begin = read_back_offset_ + task * kCopyTask;
    const size_t end = begin + kCopyTask;
    for (auto r = std::ranges::upper_bound(pageable_, begin, {}, &Readback::offset) - 1;
         r != pageable_.end() && r->offset < end; ++r) {
      const PlanePart& part = r->part;
      const size_t last = std::min<size_t>(CeilDiv(end - r->offset, part.row_bytes), part.rows);
      for (size_t y = CeilDiv(begin - std::min<size_t>(begin, r->offset), part.row_bytes); y < last; ++y) {
        std::memcpy(part.data + y * part.pitch, read_back_ + (r->offset - read_back_offset_) + y * part.row_bytes,
                    part.row_bytes);
      }
    }
  });
}

}  // namespace j2k::gpu
