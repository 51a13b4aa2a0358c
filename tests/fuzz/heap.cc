#include "tests/fuzz/heap.h"

#include <dlfcn.h>
#include <execinfo.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <new>

namespace j2k::test {
namespace {

bool InsideDriver() {
  std::array<void*, 16> frames{};
  const int count = backtrace(frames.data(), frames.size());
  return std::any_of(frames.begin(), frames.begin() + count, [](void* frame) {
    Dl_info info{};
    return dladdr(frame, &info) != 0 && std::strstr(info.dli_fname, "libcuda.so") != nullptr;
  });
}

void* Allocate(size_t size) {
  Heap& heap = TheHeap();
  if (heap.armed) {
    heap.bytes += size;
    ++heap.count;
    if (heap.count >= heap.fail_from && heap.count <= heap.fail_to && !InsideDriver()) {
      ++heap.failures;
      return nullptr;
    }
  }
  return std::malloc(std::max<size_t>(size, 1));
}

}  // namespace

Heap& TheHeap() {
  thread_local Heap heap;
  return heap;
}

}  // namespace j2k::test

// The sanitizers replace each form, so none can be left to call another.
void* operator new(size_t size) {
  if (void* data = j2k::test::Allocate(size)) return data;
  throw std::bad_alloc();
}
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept { return j2k::test::Allocate(size); }
void operator delete(void* data) noexcept { std::free(data); }
void operator delete(void* data, size_t /*size*/) noexcept { std::free(data); }
void operator delete(void* data, const std::nothrow_t& /*tag*/) noexcept { std::free(data); }
