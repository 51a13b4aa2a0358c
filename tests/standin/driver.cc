#include "tests/standin/driver.h"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "tests/standin/lanes.h"

#ifdef J2K_STANDIN_ASAN
#include <sanitizer/asan_interface.h>
#endif

namespace j2k::standin {
namespace {

bool forked = false;

template <class T>
void ReadVariable(const char* name, T& value) {
  if (const char* text = std::getenv(name)) value = static_cast<T>(std::strtoull(text, nullptr, 10));
}

Settings SettingsFromEnvironment() {
  Settings settings;
  ReadVariable("J2K_STANDIN_DEVICES", settings.device_count);
  ReadVariable("J2K_STANDIN_DRIVER_VERSION", settings.driver_version);
  ReadVariable("J2K_STANDIN_MEMORY", settings.total_memory);
  ReadVariable("J2K_STANDIN_FAIL_CALL", settings.fail_call);
  ReadVariable("J2K_STANDIN_LOSE_AT_CALL", settings.lose_at_call);
  const char* lanes = std::getenv("J2K_STANDIN_LANES");
  settings.reverse_lanes = lanes != nullptr && std::string_view(lanes) == "reverse";
  return settings;
}

// Never destroyed: static objects of the program call the driver as they go.
Driver& TheDriver() {
  static Driver* const driver = [] {
    auto* created = new Driver;
    created->state.settings = SettingsFromEnvironment();
    pthread_atfork(nullptr, nullptr, [] { forked = true; });
    return created;
  }();
  return *driver;
}

CUresult CheckNeeds(const Driver& driver, Needs needs) {
  if (needs != Needs::kNothing && !driver.initialised) return CUDA_ERROR_NOT_INITIALIZED;
  if (needs != Needs::kContext) return CUDA_SUCCESS;
  if (CurrentContext() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  return CurrentContext()->references > 0 ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult NextFault(Driver& driver, const EntryPoint& entry) {
  State& state = driver.state;
  ++state.calls;
  if (state.calls == state.settings.lose_at_call) {
    state.failed_call = entry.name;
    driver.lost = true;
    for (CUstream stream : driver.AllStreams()) stream->queue->Drop();
  }
  if (driver.lost && entry.needs == Needs::kContext) return CUDA_ERROR_ILLEGAL_ADDRESS;
  if (entry.waits && state.settings.waits_fail) return entry.failure;
  if (state.calls != state.settings.fail_call) return CUDA_SUCCESS;
  state.failed_call = entry.name;
  return entry.failure;
}

// Hiding costs time in proportion to the size, at every wait.
[[maybe_unused]] bool WorthHiding(const Allocation& allocation) {
  return allocation.type == CU_MEMORYTYPE_DEVICE && !allocation.managed && allocation.size <= size_t{4} << 20;
}

}  // namespace

void HideFromHost([[maybe_unused]] const Allocation& allocation) {
#ifdef J2K_STANDIN_ASAN
  if (WorthHiding(allocation)) __asan_poison_memory_region(allocation.data, allocation.size);
#endif
}

void Reveal([[maybe_unused]] const Allocation& allocation) {
#ifdef J2K_STANDIN_ASAN
  if (WorthHiding(allocation)) __asan_unpoison_memory_region(allocation.data, allocation.size);
#endif
}

ContextStack& ThreadContexts() {
  thread_local ContextStack stack;
  return stack;
}

CUcontext CurrentContext() {
  const ContextStack& stack = ThreadContexts();
  return stack.depth == 0 ? nullptr : stack.contexts[stack.depth - 1];
}

std::vector<CUstream> Driver::AllStreams() {
  std::erase_if(destroyed_streams, [](const CUstream_st& stream) { return stream.queue->size() == 0; });
  std::vector<CUstream> all;
  for (CUctx_st& context : contexts) {
    all.push_back(&context.legacy_stream);
    all.push_back(&context.per_thread_stream);
  }
  for (const auto& [handle, owner] : streams) all.push_back(handle);
  for (CUstream_st& stream : destroyed_streams) all.push_back(&stream);
  return all;
}

CUstream Driver::FindStream(CUstream handle) const {
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return &CurrentContext()->legacy_stream;
  if (handle == CU_STREAM_PER_THREAD) return &CurrentContext()->per_thread_stream;
  return streams.contains(handle) && handle->context == CurrentContext() ? handle : nullptr;
}

CUstream Driver::FindInAnyContext(CUstream handle) const {
  return streams.contains(handle) ? handle : FindStream(handle);
}

CUresult Driver::Enqueue(CUstream handle, std::function<void()> work, const Mark& after) {
  CUstream stream = FindStream(handle);
  if (const CUresult result = CheckUse(stream); result != CUDA_SUCCESS) return result;
  if (stream->capture != nullptr) return CUDA_SUCCESS;
  std::vector<Mark> marks = {after};
  CUstream legacy = &stream->context->legacy_stream;
  if (stream == legacy) {
    for (CUstream other : AllStreams()) {
      if (other->context == stream->context && other->blocking) marks.push_back(other->queue->End());
    }
  } else if (stream->blocking) {
    marks.push_back(legacy->queue->End());
  }
  stream->queue->Push(std::move(work), std::move(marks));
  return CUDA_SUCCESS;
}

void Driver::Run(const Mark& mark, uint64_t steps) const {
  if (mark.reached()) return;
  for (const auto& [address, allocation] : allocations) Reveal(allocation);
  for (; steps > 0 && !mark.reached(); --steps) mark.Step();
  for (const auto& [address, allocation] : allocations) HideFromHost(allocation);
}

CUresult Driver::Synchronize(CUstream handle) {
  CUstream stream = FindStream(handle);
  if (const CUresult result = CheckWait(stream); result != CUDA_SUCCESS) return result;
  // A wait on the legacy stream covers the blocking streams too.
  if (stream == &stream->context->legacy_stream) Enqueue(handle, {});
  Run(stream->queue->End());
  return CUDA_SUCCESS;
}

void Driver::Synchronize(CUcontext context) {
  for (CUstream stream : AllStreams()) {
    if (stream->context == context) Run(stream->queue->End());
  }
}

CUresult Call(const EntryPoint& entry, const std::function<CUresult(Driver&)>& body) {
  if (forked) return CUDA_ERROR_NOT_INITIALIZED;
  Driver& driver = TheDriver();
  const std::scoped_lock lock(driver.mutex);
  const CUresult fault = NextFault(driver, entry);
  if (fault != CUDA_SUCCESS && !entry.releases) return fault;
  CUresult result = CheckNeeds(driver, entry.needs);
  if (result == CUDA_SUCCESS && entry.unsafe) result = driver.CheckUnsafeCall();
  if (result == CUDA_SUCCESS) result = body(driver);
  return fault != CUDA_SUCCESS ? fault : result;
}

}  // namespace j2k::standin

using j2k::standin::Driver;

void J2kStandinConfigure(const j2k::standin::Settings* settings) {
  Driver& driver = j2k::standin::TheDriver();
  const std::scoped_lock lock(driver.mutex);
  driver.state = {};
  driver.state.settings = *settings;
  for (const j2k::standin::Kernel& kernel : j2k::standin::Kernels())
    driver.state.kernels_not_launched.insert(kernel.name);
  driver.lost = false;
}

void J2kStandinInspect(j2k::standin::State* state) {
  Driver& driver = j2k::standin::TheDriver();
  const std::scoped_lock lock(driver.mutex);
  *state = driver.state;
  j2k::standin::Resources& live = state->live;
  live = {.streams = driver.streams.size(), .events = driver.events.size(), .modules = driver.modules.size()};
  for (const auto& [address, allocation] : driver.allocations) {
    ++(allocation.type == CU_MEMORYTYPE_DEVICE ? live.device_allocations : live.pinned_allocations);
  }
  for (const CUctx_st& context : driver.contexts) live.context_references += context.references;
  for (CUstream stream : driver.AllStreams()) state->queued += stream->queue->size();
}
