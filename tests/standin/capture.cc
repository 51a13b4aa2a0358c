// Stream capture, as cuda.h and the Programming Guide describe it. Captured work is dropped: no graph can be launched.
#include <utility>

#include "tests/standin/driver.h"

using namespace j2k::standin;

namespace {

thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

// Invalidates the captures that a call conflicts with, and tells whether there were any.
bool InvalidateIf(const Driver& driver, const std::function<bool(const CUstream_st&)>& conflicts) {
  bool any = false;
  for (const auto& [handle, stream] : driver.streams) {
    if (stream->capture != nullptr && conflicts(*stream)) any = stream->capture->invalidated = true;
  }
  return any;
}

bool ImpliedByLegacy(const CUstream_st& stream) { return stream.blocking && stream.context == CurrentContext(); }

}  // namespace

namespace j2k::standin {

CUresult Driver::CheckUnsafeCall() const {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_SUCCESS;
  const bool prohibited = InvalidateIf(*this, [](const CUstream_st& stream) {
    const Capture& capture = *stream.capture;
    if (capture.thread == std::this_thread::get_id()) return capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
  });
  return prohibited ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
}

CUresult Driver::CheckUse(CUstream stream) const {
  if (stream == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  if (stream == &stream->context->legacy_stream && InvalidateIf(*this, ImpliedByLegacy))
    return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  return stream->capture != nullptr && stream->capture->invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                                                                    : CUDA_SUCCESS;
}

CUresult Driver::CheckWait(CUstream stream) const {
  if (stream == nullptr || stream->capture == nullptr) return CheckUse(stream);
  stream->capture->invalidated = true;
  return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUresult Driver::CheckWait(CUcontext context) const {
  const bool capturing = InvalidateIf(*this, [&](const CUstream_st& stream) { return stream.context == context; });
  return capturing ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
}

CUresult WaitInCapture(CUstream stream, const CUevent_st& event) {
  const std::shared_ptr<Capture> capture = event.capture.lock();
  if (capture == nullptr || (stream->capture != nullptr && stream->capture != capture)) {
    stream->capture->invalidated = true;
    return capture == nullptr ? CUDA_ERROR_STREAM_CAPTURE_ISOLATION : CUDA_ERROR_STREAM_CAPTURE_MERGE;
  }
  stream->capture = capture;
  capture->unjoined.erase(event.stream);
  capture->unjoined.insert(stream);
  return CUDA_SUCCESS;
}

}  // namespace j2k::standin

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return Call({.name = __func__, .needs = Needs::kInit}, [&](Driver&) {
    std::swap(*mode, thread_mode);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return Call({.name = __func__}, [&](const Driver& driver) {
    if (!driver.streams.contains(handle)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (handle->capture != nullptr) return CUDA_ERROR_ILLEGAL_STATE;
    handle->capture = std::make_shared<Capture>(Capture{.origin = handle, .mode = mode});
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return Call({.name = __func__}, [&](const Driver& driver) {
    *graph = nullptr;
    if (!driver.streams.contains(handle) || handle->capture == nullptr) return CUDA_ERROR_ILLEGAL_STATE;
    const std::shared_ptr<Capture> capture = handle->capture;
    if (capture->origin != handle) return CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != std::this_thread::get_id())
      return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    for (const auto& [other, stream] : driver.streams) {
      if (stream->capture == capture) stream->capture = nullptr;
    }
    if (capture->invalidated) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    capture->unjoined.erase(handle);
    return capture->unjoined.empty() ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  });
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return Call({.name = __func__}, [&](const Driver& driver) {
    CUstream stream = driver.FindInAnyContext(handle);
    if (stream == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    for (const auto& [other_handle, other] : driver.streams) {
      if (stream == &CurrentContext()->legacy_stream && other->capture != nullptr && ImpliedByLegacy(*other))
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    }
    *status = stream->capture == nullptr     ? CU_STREAM_CAPTURE_STATUS_NONE
              : stream->capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                             : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
  });
}
