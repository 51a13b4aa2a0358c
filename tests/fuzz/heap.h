// Watches the heap of a suite that links heap.cc, by replacing operator new. For one thread at a time.
#pragma once

#include <cstddef>
#include <cstdint>

namespace j2k::test {

struct Heap {
  bool armed = false;  // Only then are allocations counted, and made to fail.
  uint64_t count = 0;  // From 1.
  uint64_t fail_from = UINT64_MAX;
  uint64_t fail_to = 0;  // Included.
  uint64_t failures = 0;
  uint64_t bytes = 0;  // Asked for in all.
};

// This thread's. What the driver allocates never fails.
Heap& TheHeap();

// Gives what `body` does, with the heap armed meanwhile.
template <class Body>
auto Armed(Body body) {
  TheHeap().armed = true;
  auto result = body();
  TheHeap().armed = false;
  return result;
}

}  // namespace j2k::test
