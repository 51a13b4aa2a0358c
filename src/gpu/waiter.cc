#include "src/gpu/waiter.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace j2k::gpu {
namespace {

// A whole page of the driver's, so that freeing it does not depend on what else has been allocated.
constexpr size_t kProbeBytes = size_t{2} << 20;

// Work that outlasts a call that frees memory without waiting.
void Linger(void* /*unused*/) { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }

}  // namespace

// After any of these errors, cuda.h says that the context cannot be used again.
bool IsOver(CUresult result) {
  static constexpr std::array kResults = {CUDA_SUCCESS,
                                          CUDA_ERROR_DEINITIALIZED,
                                          CUDA_ERROR_CONTEXT_IS_DESTROYED,
                                          CUDA_ERROR_ILLEGAL_ADDRESS,
                                          CUDA_ERROR_LAUNCH_TIMEOUT,
                                          CUDA_ERROR_ASSERT,
                                          CUDA_ERROR_HARDWARE_STACK_ERROR,
                                          CUDA_ERROR_ILLEGAL_INSTRUCTION,
                                          CUDA_ERROR_MISALIGNED_ADDRESS,
                                          CUDA_ERROR_INVALID_ADDRESS_SPACE,
                                          CUDA_ERROR_INVALID_PC,
                                          CUDA_ERROR_LAUNCH_FAILED,
                                          CUDA_ERROR_EXTERNAL_DEVICE};
  return std::ranges::find(kResults, result) != kResults.end();
}

CUresult Waiter::ForStream(CUstream stream, CUevent event) noexcept {
  const CUresult result = event != nullptr ? driver_.cuEventSynchronize(event) : driver_.cuStreamSynchronize(stream);
  if (!IsOver(result) && !IsOver(ForAllStreams())) ++failed_waits_;
  return result;
}

// cuCtxSynchronize invalidates every capture in the context, in any mode, and nothing tells whether there is one. Nor
// can a caller's streams be waited for by name, as they may have been destroyed. Freeing memory waits for all streams
// and leaves captures alone, but cuda.h says only that it may wait. So it is used on a driver that is seen to.
CUresult Waiter::ForAllStreams() noexcept {
  const uint64_t failed = failed_waits_;
  CUresult result = ByFreeing(/*pinned=*/false);
  if (!IsOver(result)) result = ByFreeing(/*pinned=*/true);  // The device's memory may be full.
  if (!IsOver(result)) result = driver_.cuCtxSynchronize();
  if (IsOver(result)) failed_waits_made_good_ = failed;
  return result;
}

// The first time, it queues work of its own on another stream, and looks whether that has ended once the memory is
// freed.
CUresult Waiter::ByFreeing(bool pinned) noexcept {
  std::atomic<Finding>& finding = freeing_[pinned ? 1 : 0];
  const Finding found = finding;
  if (found == Finding::kDoesNotWait) return CUDA_ERROR_NOT_READY;
  CUdeviceptr address = 0;
  void* data = nullptr;
  CUresult result = pinned ? driver_.cuMemHostAlloc(&data, kProbeBytes, 0) : driver_.cuMemAlloc(&address, kProbeBytes);
  if (result != CUDA_SUCCESS) return result;

  CUstream witness = nullptr;
  if (found == Finding::kUntried) result = driver_.cuStreamCreate(&witness, CU_STREAM_NON_BLOCKING);
  if (witness != nullptr) result = driver_.cuLaunchHostFunc(witness, Linger, nullptr);
  const CUresult freed = pinned ? driver_.cuMemFreeHost(data) : driver_.cuMemFree(address);
  if (result == CUDA_SUCCESS) result = freed;
  if (witness == nullptr) return result;

  if (result == CUDA_SUCCESS) result = driver_.cuStreamQuery(witness);
  if (result == CUDA_SUCCESS) finding = Finding::kWaits;
  if (result == CUDA_ERROR_NOT_READY) finding = Finding::kDoesNotWait;
  driver_.cuStreamDestroy(witness);
  return result;
}

}  // namespace j2k::gpu
