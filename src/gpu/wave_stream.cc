#include "src/gpu/wave_stream.h"

namespace j2k::gpu {

WaveStream::~WaveStream() {
  if (queued_ != 0) {
    const Device::Scope scope(device_);
    Synchronize();
  }
  GiveEventsBack();
  queues_.GiveBack(first_stream_);
}

Status WaveStream::Queued(CUresult result, const char* doing) {
  ++queued_;
  seal_ = nullptr;
  return device_.driver().Check(result, doing);
}

Status WaveStream::Run(Stage stage, absl::FunctionRef<Status()> queue) {
  const TraceRange range(stage);
  // A timer with no stage starts the clock again, after a wait that belongs to none.
  if (timed_ && (marks_.empty() || !marks_.back().timed)) J2K_TRY(Record(stream_, true, std::nullopt).status());
  const uint64_t before = queued_;
  J2K_TRY(queue());
  return timed_ && queued_ > before ? Record(stream_, true, stage).status() : Status();
}

Status WaveStream::Send(uint8_t* to, const uint8_t* from, size_t size) {
  costs_.counts.bytes_uploaded += size;
  return size == 0 ? Status()
                   : Queued(device_.driver().cuMemcpyHtoDAsync(DevicePointer(to), from, size, stream_), "uploading");
}

Status WaveStream::Fetch(uint8_t* to, const uint8_t* from, size_t size) {
  costs_.counts.bytes_read_back += size;
  return size == 0 ? Status()
                   : Queued(device_.driver().cuMemcpyDtoHAsync(to, DevicePointer(from), size, stream_), "reading back");
}

Status WaveStream::FetchRows(const PlanePart& to, const uint8_t* from, size_t from_pitch) {
  if (to.pitch == to.row_bytes && from_pitch == to.row_bytes) return Fetch(to.data, from, to.row_bytes * to.rows);
  CUDA_MEMCPY2D copy{};  // NOLINT(bugprone-invalid-enum-default-initialization): both are set below.
  copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcDevice = DevicePointer(from);
  copy.srcPitch = from_pitch;
  copy.WidthInBytes = to.row_bytes;
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = to.data;
  copy.dstPitch = to.pitch;
  copy.Height = to.rows;
  costs_.counts.bytes_read_back += to.row_bytes * to.rows;
  return Queued(device_.driver().cuMemcpy2DAsync(&copy, stream_), "reading back");
}

Status WaveStream::CopyOnDevice(uint8_t* to, const uint8_t* from, size_t size) {
  return Queued(device_.driver().cuMemcpyAsync(DevicePointer(to), DevicePointer(from), size, stream_), "copying");
}

Status WaveStream::Clear(uint8_t* to, size_t size) {
  return size == 0 ? Status()
                   : Queued(device_.driver().cuMemsetD8Async(DevicePointer(to), 0, size, stream_), "clearing memory");
}

Status WaveStream::Launch(CUfunction function, uint64_t warps, void* params) {
  const auto blocks = static_cast<uint32_t>(CeilDiv(warps, kernels::kWarpsPerBlock));
  ++costs_.counts.launches;
  return Queued(
      device_.driver().cuLaunchKernel(function, blocks, 1, 1, kernels::kThreads, 1, 1, 0, stream_, &params, nullptr),
      "launching a kernel");
}

Result<CUevent> WaveStream::Record(CUstream stream, bool timed, std::optional<Stage> stage) {
  if (marks_.size() == marks_.capacity()) marks_.reserve(2 * marks_.size() + 4);
  J2K_ASSIGN(CUevent event, queues_.TakeEvent(timed));
  marks_.push_back({event, timed, stage});
  J2K_TRY(Queued(device_.driver().cuEventRecord(event, stream), "recording an event"));
  return event;
}

Status WaveStream::Order(CUstream first, CUstream then) {
  J2K_ASSIGN(CUevent event, Record(first, false, std::nullopt));
  return Queued(device_.driver().cuStreamWaitEvent(then, event, 0), "ordering streams");
}

Status WaveStream::FollowCaller() {
  J2K_ASSIGN(CUstream caller, queues_.Usable(caller_));
  return Order(caller, stream_);
}

Status WaveStream::LeadCaller() {
  J2K_ASSIGN(CUstream caller, queues_.Usable(caller_));
  return Order(stream_, caller);
}

Status WaveStream::Seal() {
  J2K_ASSIGN(seal_, Record(stream_, false, std::nullopt));
  return {};
}

bool WaveStream::Ready() const {
  return seal_ == nullptr || device_.driver().cuEventQuery(seal_) != CUDA_ERROR_NOT_READY;
}

CUresult WaveStream::Synchronize() {
  const CUresult result = device_.waiter().ForStream(stream_, seal_);
  queued_ = 0;
  seal_ = nullptr;
  return result;
}

Status WaveStream::Wait() {
  if (queued_ != 0) J2K_TRY(device_.driver().Check(Synchronize(), "running kernels"));
  CUevent previous = nullptr;
  for (const Mark& mark : marks_) {
    if (mark.stage) {
      float milliseconds = 0;
      J2K_CUDA_TRY(device_, "reading a timer", cuEventElapsedTime(&milliseconds, previous, mark.event));
      costs_.AddTime(*mark.stage, milliseconds);
    }
    if (mark.timed) previous = mark.event;
  }
  GiveEventsBack();
  return {};
}

void WaveStream::GiveEventsBack() {
  for (const Mark& mark : marks_) queues_.GiveBack(mark.event, mark.timed);
  marks_.clear();
}

}  // namespace j2k::gpu
