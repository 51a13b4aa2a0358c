// The stand-in driver's state, and what all its entry points have in common.
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "tests/standin/control.h"
#include "tests/standin/queue.h"

namespace j2k::standin {

struct Capture {
  CUstream origin = nullptr;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::thread::id thread = std::this_thread::get_id();
  bool invalidated = false;
  std::set<CUstream> unjoined{};  // Streams with captured work that no other has waited for.
};

inline uint64_t NextStreamId() {
  static uint64_t last = 0;
  return ++last;
}

}  // namespace j2k::standin

// The types behind cuda.h's handles.

struct CUstream_st {
  CUcontext context = nullptr;
  bool blocking = true;  // Ordered with the legacy default stream.
  std::shared_ptr<j2k::standin::Queue> queue = std::make_shared<j2k::standin::Queue>();
  uint64_t id = j2k::standin::NextStreamId();
  std::shared_ptr<j2k::standin::Capture> capture{};  // Null unless it is capturing.
};

struct CUctx_st {
  int references = 0;
  CUstream_st legacy_stream{.context = this};
  CUstream_st per_thread_stream{.context = this};  // One for all threads, which orders more than a card does.
};

struct CUevent_st {
  CUcontext context = nullptr;
  bool timed = true;
  j2k::standin::Mark mark{};
  std::shared_ptr<std::chrono::steady_clock::time_point> time{};  // Null until recorded.
  CUstream stream = nullptr;                                      // Where it was last recorded.
  std::weak_ptr<j2k::standin::Capture> capture{};                 // Unexpired while that stream's capture goes on.
};

struct CUmod_st {};

namespace j2k::standin {

inline constexpr int kMaxDevices = 4;

struct Allocation {
  uint8_t* data = nullptr;
  size_t size = 0;
  CUmemorytype type = CU_MEMORYTYPE_DEVICE;
  CUcontext context = nullptr;
  bool managed = false;
};

// Live objects by their handles.
template <class T>
using Handles = std::map<T*, std::unique_ptr<T>>;

template <class T>
T* Create(Handles<T>& handles, T object) {
  auto owner = std::make_unique<T>(std::move(object));
  T* handle = owner.get();
  handles.emplace(handle, std::move(owner));
  return handle;
}

struct Driver {
  std::mutex mutex;  // Held for the whole of each call, and so while kernels run.
  State state;
  bool initialised = false;
  bool lost = false;
  std::array<CUctx_st, kMaxDevices> contexts;
  std::map<uintptr_t, Allocation> allocations;
  Handles<CUstream_st> streams;
  Handles<CUevent_st> events;
  Handles<CUmod_st> modules;
  std::vector<CUstream_st> destroyed_streams;               // Their work still runs.
  std::vector<std::unique_ptr<CUstream_st>> spare_streams;  // The next stream gets the last one's handle.

  [[nodiscard]] int Ordinal(CUcontext context) const { return static_cast<int>(context - contexts.data()); }
  std::vector<CUstream> AllStreams();
  // The stream of the current context that a handle names, or null.
  CUstream FindStream(CUstream handle) const;
  CUstream FindInAnyContext(CUstream handle) const;
  CUresult Enqueue(CUstream handle, std::function<void()> work, const Mark& after = {});
  // Runs the work before `mark`, or at most `steps` operations of it.
  void Run(const Mark& mark, uint64_t steps = UINT64_MAX) const;
  // Runs all the work of a stream, or of a context.
  CUresult Synchronize(CUstream handle);
  void Synchronize(CUcontext context);

  // Each gives the error for a call that conflicts with captures, and invalidates those. The calls are: one that cuda.h
  // deems potentially unsafe, one that queues work on a stream, and one that waits for a stream or a context.
  [[nodiscard]] CUresult CheckUnsafeCall() const;
  [[nodiscard]] CUresult CheckUse(CUstream stream) const;
  [[nodiscard]] CUresult CheckWait(CUstream stream) const;
  [[nodiscard]] CUresult CheckWait(CUcontext context) const;
};

// Makes a stream wait for an event, where either is part of a capture.
CUresult WaitInCapture(CUstream stream, const CUevent_st& event);

// Under AddressSanitizer, host code that touches device memory is an error, as it is with a card. Memory is revealed
// only while stream work runs.
void HideFromHost(const Allocation& allocation);
void Reveal(const Allocation& allocation);

// Has no destructor, so it still works while the thread's other variables are destroyed.
struct ContextStack {
  std::array<CUcontext, 16> contexts{};
  size_t depth = 0;
};

ContextStack& ThreadContexts();
CUcontext CurrentContext();

enum class Needs : uint8_t { kNothing, kInit, kContext };

struct EntryPoint {
  const char* name = nullptr;
  Needs needs = Needs::kContext;
  bool releases = false;  // Takes effect even when it is made to fail.
  bool unsafe = false;    // A capture prohibits it, unless the capture modes say otherwise.
  bool waits = false;
  CUresult failure = CUDA_ERROR_UNKNOWN;  // What it returns then.
};

// Takes the lock, counts the call, checks what it needs, injects any fault that is due, and runs `body`.
CUresult Call(const EntryPoint& entry, const std::function<CUresult(Driver&)>& body);

}  // namespace j2k::standin
