#include "src/gpu/gpu_wave.h"

#include <algorithm>
#include <cstring>

#include "src/gpu/launcher.h"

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

Status GpuWave::Launch(Wave& wave, const KernelSet& kernels, const BatchOptions& options) {
  const WaveLayout& layout = wave.layout();
  timed_ = options.timings;
  faults_ = layout.faults;
  origins_ = layout.origins;
  outcome_.costs.Count(*memory_.arena);
  outcome_.costs.Count(*memory_.pinned);
  stream_ = queues_.NextStream();
  {
    const HostStage timer(Stage::kUpload, outcome_.costs);
    wave.Write(memory_.pinned->data(), DevicePointer(memory_.arena->data()), threads_);
  }
  J2K_TRY(Upload(layout));
  J2K_TRY(RunKernels(layout, kernels, options.stream));
  J2K_TRY(ReadBack(layout));
  J2K_ASSIGN(done_, Record(stream_, false, std::nullopt));
  return {};
}

Result<CUevent> GpuWave::Record(CUstream stream, bool timed, std::optional<Stage> stage) {
  if (marks_.size() == marks_.capacity()) marks_.reserve(2 * marks_.size() + 4);
  J2K_ASSIGN(CUevent event, queues_.TakeEvent(timed));
  marks_.push_back({event, timed, stage});
  J2K_CUDA_TRY(device_, "recording an event", cuEventRecord(event, stream));
  return event;
}

// With no stage, the time since the last mark is not counted.
Status GpuWave::EndStage(std::optional<Stage> stage) {
  return timed_ ? Record(stream_, true, stage).status() : Status();
}

Status GpuWave::Upload(const WaveLayout& layout) {
  const TraceRange range(Stage::kUpload);
  const CUdeviceptr arena = DevicePointer(memory_.arena->data());
  const auto send = [&](const uint8_t* from, Extent to) {
    outcome_.costs.counts.bytes_uploaded += to.count;
    return device_.driver().Check(device_.driver().cuMemcpyHtoDAsync(arena + to.offset, from, to.count, stream_),
                                  "uploading");
  };
  J2K_TRY(EndStage(std::nullopt));
  J2K_TRY(send(memory_.pinned->data(), layout.written));
  for (const j2k::Upload& upload : layout.uploads) J2K_TRY(send(upload.from, upload.to));
  if (layout.zeros.count > 0) {
    J2K_CUDA_TRY(device_, "clearing memory",
                 cuMemsetD8Async(arena + layout.zeros.offset, 0, layout.zeros.count, stream_));
  }
  return EndStage(Stage::kUpload);
}

// Only the kernels that write the caller's surfaces are ordered with the caller's stream. All that comes before them
// overlaps whatever that stream is doing, earlier batches included.
Status GpuWave::RunKernels(const WaveLayout& layout, const KernelSet& kernels, CUstream caller) {
  const auto order = [&](CUstream first, CUstream then) -> Status {
    J2K_ASSIGN(CUevent event, Record(first, false, std::nullopt));
    return device_.driver().Check(device_.driver().cuStreamWaitEvent(then, event, 0), "ordering streams");
  };
  const auto run = [&](Stage stage, absl::FunctionRef<Status()> launch) -> Status {
    const TraceRange range(stage);
    const uint64_t before = outcome_.costs.counts.launches;
    J2K_TRY(launch());
    return outcome_.costs.counts.launches > before ? EndStage(stage) : Status();
  };
  const Launcher launcher(device_, kernels, layout, memory_.arena->data(), stream_, outcome_.costs.counts.launches);
  J2K_TRY(run(Stage::kClassicBlocks, [&] { return launcher.ClassicBlocks(); }));
  J2K_TRY(run(Stage::kDequantize, [&] { return launcher.Dequantize(); }));
  J2K_TRY(run(Stage::kHtCleanup, [&] { return launcher.HtVlc(); }));
  J2K_TRY(run(Stage::kHtRefinement, [&] { return launcher.HtRefinement(); }));
  J2K_TRY(run(Stage::kHtCleanup, [&] { return launcher.HtMagSgn(); }));

  const auto synthesize = [&](bool stores) -> Status {
    for (const SynthesisLaunch& launch : layout.synthesis) {
      if ((launch.key.kind.stores != 0) == stores)
        J2K_TRY(run(StageOf(launch), [&] { return launcher.Synthesis(launch); }));
    }
    return {};
  };
  J2K_TRY(synthesize(false));
  if (layout.writes_surfaces) {
    J2K_TRY(order(caller, stream_));
    J2K_TRY(EndStage(std::nullopt));
  }
  J2K_TRY(synthesize(true));
  J2K_TRY(run(Stage::kStore, [&] { return launcher.Compose(); }));
  return layout.writes_surfaces ? order(stream_, caller) : Status();
}

Status GpuWave::ReadBack(const WaveLayout& layout) {
  const TraceRange range(Stage::kReadback);
  const CUdeviceptr arena = DevicePointer(memory_.arena->data());
  for (const Readback& readback : layout.readbacks) {
    if (!IsDirect(readback)) {
      pageable_.push_back(readback);
      continue;
    }
    const PlanePart& part = readback.part;
    CUDA_MEMCPY2D copy{};
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = arena + readback.offset;
    copy.srcPitch = copy.WidthInBytes = part.row_bytes;
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = part.data;
    copy.dstPitch = part.pitch;
    copy.Height = part.rows;
    const size_t size = part.row_bytes * part.rows;
    const Driver& driver = device_.driver();
    J2K_TRY(driver.Check(part.pitch == part.row_bytes
                             ? driver.cuMemcpyDtoHAsync(part.data, copy.srcDevice, size, stream_)
                             : driver.cuMemcpy2DAsync(&copy, stream_),
                         "reading pixels back"));
    outcome_.costs.counts.bytes_read_back += size;
  }
  const Extent extent = ReadBackExtent(layout);
  uint8_t* to = memory_.pinned->data() + ReadBackStart(layout);
  read_back_ = to;
  read_back_offset_ = extent.offset;
  outcome_.costs.counts.bytes_read_back += extent.count;
  if (extent.count > 0)
    J2K_CUDA_TRY(device_, "reading back", cuMemcpyDtoHAsync(to, arena + extent.offset, extent.count, stream_));
  return EndStage(Stage::kReadback);
}

bool GpuWave::Poll() noexcept {
  if (finished_) return true;
  {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock.owns_lock()) return false;
    const Device::Scope scope(device_);
    if (!finished_ && device_.driver().cuEventQuery(done_) == CUDA_ERROR_NOT_READY) return false;
  }
  Finish();
  return true;
}

const WaveOutcome& GpuWave::Wait() noexcept {
  Finish();
  return outcome_;
}

void GpuWave::Finish() noexcept {
  const std::scoped_lock lock(mutex_);
  if (finished_) return;
  try {
    const Device::Scope scope(device_);
    outcome_.status = Synchronize();
    if (outcome_.status.ok() && done_ != nullptr) outcome_.status = Collect();
  } catch (...) {
    outcome_.status = Status(StatusCode::kOutOfMemory, "out of memory");
  }
  for (const Mark& mark : marks_) queues_.GiveBack(mark.event, mark.timed);
  memory_ = {};
  finished_ = true;
}

// However it fails, the work is over when this returns: a context that cannot be waited for runs nothing any more.
Status GpuWave::Synchronize() {
  if (stream_ == nullptr) return {};
  const Driver& driver = device_.driver();
  const CUresult result = done_ != nullptr ? driver.cuEventSynchronize(done_) : driver.cuStreamSynchronize(stream_);
  if (result != CUDA_SUCCESS) driver.cuCtxSynchronize();
  return driver.Check(result, "decoding");
}

Status GpuWave::Collect() {
  const auto* faults = reinterpret_cast<const BlockFault*>(read_back_ + (faults_.offset - read_back_offset_));
  outcome_.failures = ExplainFaults({faults, faults_.count}, origins_);
  if (!pageable_.empty()) CopyOutPixels();
  CUevent previous = nullptr;
  for (const Mark& mark : marks_) {
    if (mark.stage) {
      float milliseconds = 0;
      J2K_CUDA_TRY(device_, "reading a timer", cuEventElapsedTime(&milliseconds, previous, mark.event));
      outcome_.costs.AddTime(*mark.stage, milliseconds);
    }
    if (mark.timed) previous = mark.event;
  }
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
