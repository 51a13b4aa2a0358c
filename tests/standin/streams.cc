// Entry points for streams and events.
#include "tests/standin/driver.h"

using namespace j2k::standin;

namespace {

CUresult OnEvent(const EntryPoint& entry, CUevent event, const std::function<CUresult(Driver&)>& body) {
  return Call(entry,
              [&](Driver& driver) { return driver.events.contains(event) ? body(driver) : CUDA_ERROR_INVALID_HANDLE; });
}

}  // namespace

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return Call({.name = __func__}, [&](Driver& driver) {
    const bool blocking = (flags & CU_STREAM_NON_BLOCKING) == 0;
    *stream = Create(driver.streams, {.context = CurrentContext(), .blocking = blocking});
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return Call({.name = __func__, .releases = true}, [&](Driver& driver) {
    if (!driver.streams.contains(stream)) return CUDA_ERROR_INVALID_HANDLE;
    driver.destroyed_streams.push_back(*stream);
    driver.streams.erase(stream);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return Call({.name = __func__}, [&](Driver& driver) { return driver.Synchronize(stream); });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return OnEvent({.name = __func__}, event, [&](Driver& driver) {
    return flags == 0 ? driver.Enqueue(stream, {}, event->mark) : CUDA_ERROR_NOT_SUPPORTED;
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
    event->mark = driver.FindStream(stream)->queue->End();
    return result;
  });
}

// Each query that says "not ready" runs one operation, so polling ends.
CUresult cuEventQuery(CUevent event) {
  return OnEvent({.name = __func__}, event, [&](const Driver& driver) {
    if (event->mark.reached()) return CUDA_SUCCESS;
    driver.Run(event->mark, 1);
    return CUDA_ERROR_NOT_READY;
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return OnEvent({.name = __func__}, event, [&](const Driver& driver) {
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
