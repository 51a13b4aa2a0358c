// Entry points for streams and events.
#include "tests/standin/driver.h"

using namespace j2k::standin;

namespace {

CUresult OnEvent(const EntryPoint& entry, CUevent event, const std::function<CUresult(Driver&)>& body) {
  return Call(entry,
              [&](Driver& driver) { return driver.events.contains(event) ? body(driver) : CUDA_ERROR_INVALID_HANDLE; });
}

// The host cannot ask about an event that was recorded in a capture, in any mode.
CUresult AwaitEvent(const char* name, CUevent event, const std::function<CUresult(Driver&)>& body) {
  return OnEvent({.name = name, .unsafe = true, .waits = true}, event, [&](Driver& driver) {
    const std::shared_ptr<Capture> capture = event->capture.lock();
    if (capture == nullptr) return body(driver);
    capture->invalidated = true;
    return CUDA_ERROR_CAPTURED_EVENT;
  });
}

// Each query that says "not ready" runs one operation, so polling ends.
CUresult Query(const Driver& driver, const Mark& mark) {
  if (mark.reached()) return CUDA_SUCCESS;
  driver.Run(mark, 1);
  return CUDA_ERROR_NOT_READY;
}

}  // namespace

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return Call({.name = __func__}, [&](Driver& driver) {
    const bool blocking = (flags & CU_STREAM_NON_BLOCKING) == 0;
    if (driver.spare_streams.empty()) driver.spare_streams.push_back(std::make_unique<CUstream_st>());
    *stream = driver.spare_streams.back().get();
    **stream = {.context = CurrentContext(), .blocking = blocking};
    driver.streams.emplace(*stream, std::move(driver.spare_streams.back()));
    driver.spare_streams.pop_back();
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return Call({.name = __func__, .releases = true}, [&](Driver& driver) {
    if (!driver.streams.contains(stream)) return CUDA_ERROR_INVALID_HANDLE;
    driver.destroyed_streams.push_back(*stream);
    driver.spare_streams.push_back(std::move(driver.streams.extract(stream).mapped()));
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamGetId(CUstream handle, unsigned long long* id) {
  return Call({.name = __func__}, [&](const Driver& driver) {
    CUstream stream = driver.FindInAnyContext(handle);
    if (stream == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    *id = stream->id;
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext* context) {
  return Call({.name = __func__, .needs = Needs::kInit}, [&](const Driver& driver) {
    if (!driver.streams.contains(handle) && CurrentContext() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    CUstream stream = driver.FindInAnyContext(handle);
    if (stream == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    *context = stream->context;
    return CUDA_SUCCESS;
  });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return Call({.name = __func__}, [&](Driver& driver) { return driver.Enqueue(stream, [=] { function(data); }); });
}

CUresult cuStreamQuery(CUstream handle) {
  return Call({.name = __func__, .unsafe = true, .waits = true}, [&](const Driver& driver) {
    CUstream stream = driver.FindStream(handle);
    const CUresult result = driver.CheckWait(stream);
    return result == CUDA_SUCCESS ? Query(driver, stream->queue->End()) : result;
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return Call({.name = __func__, .unsafe = true, .waits = true},
              [&](Driver& driver) { return driver.Synchronize(stream); });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return OnEvent({.name = __func__}, event, [&](Driver& driver) {
    if (flags != 0) return CUDA_ERROR_NOT_SUPPORTED;
    CUstream found = driver.FindStream(stream);
    if (found != nullptr && (found->capture != nullptr || !event->capture.expired()))
      return WaitInCapture(found, *event);
    return driver.Enqueue(stream, {}, event->mark);
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return Call({.name = __func__}, [&](Driver& driver) {
    const bool timed = (flags & CU_EVENT_DISABLE_TIMING) == 0;
    *event = Create(driver.events, {.context = CurrentContext(), .timed = timed});
    return CUDA_SUCCESS;
  });
}

CUresult cuEventDestroy(CUevent event) {
  return OnEvent({.name = __func__, .releases = true}, event, [&](Driver& driver) {
    driver.events.erase(event);
    return CUDA_SUCCESS;
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return OnEvent({.name = __func__}, event, [&](Driver& driver) {
    if (event->context != CurrentContext() || driver.FindStream(stream) == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    event->time = std::make_shared<std::chrono::steady_clock::time_point>();
    const CUresult result = driver.Enqueue(stream, [time = event->time] { *time = std::chrono::steady_clock::now(); });
    event->stream = driver.FindStream(stream);
    event->mark = event->stream->queue->End();
    event->capture = event->stream->capture;
    return result;
  });
}

CUresult cuEventQuery(CUevent event) {
  return AwaitEvent(__func__, event, [&](const Driver& driver) { return Query(driver, event->mark); });
}

CUresult cuEventSynchronize(CUevent event) {
  return AwaitEvent(__func__, event, [&](const Driver& driver) {
    driver.Run(event->mark);
    return CUDA_SUCCESS;
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return Call({.name = __func__}, [&](const Driver& driver) {
    for (CUevent event : {start, end}) {
      if (!driver.events.contains(event) || !event->timed || event->time == nullptr) return CUDA_ERROR_INVALID_HANDLE;
      if (!event->mark.reached()) return CUDA_ERROR_NOT_READY;
    }
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
    return CUDA_SUCCESS;
  });
}
