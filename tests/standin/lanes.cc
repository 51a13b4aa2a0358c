#include "tests/standin/lanes.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#ifdef J2K_STANDIN_ASAN
#include <sanitizer/common_interface_defs.h>
#endif

// From shared_memory.ld.
extern "C" uint64_t j2k_shared_begin[];
extern "C" uint64_t j2k_shared_end[];

// This file is built without sanitizers. It uses no library template, for which the linker could pick a copy that has
// them.
namespace j2k::standin {

Position position = {.thread = {0, 0, 0}, .block = {0, 0, 0}, .block_size = {1, 1, 1}, .grid_size = {1, 1, 1}};

namespace {

using boost::context::detail::fcontext_t;
using boost::context::detail::jump_fcontext;
using boost::context::detail::make_fcontext;
using boost::context::detail::transfer_t;

constexpr size_t kStackSize = size_t{256} << 10;
constexpr size_t kStackStagger = 448;  // Keeps the tops of a warp's stacks out of each other's cache sets.

struct Fiber {
  fcontext_t context = nullptr;
  const void* stack = nullptr;
  size_t stack_size = 0;
  void* fake_stack = nullptr;  // AddressSanitizer's.
};

// The warp that is running.
struct Warp {
  uint32_t first = 0;  // Thread indices, in running order.
  uint32_t last = 0;
  Collective collective = Collective::kExit;  // Where its first lane has stopped.
  int line = 0;
  // Early lanes fill one row for the next collective while late ones have yet to read the other.
  uint32_t values[2][kWarpSize] = {};
  uint32_t filling = 0;
};

Launch launch;
Warp warp;
Fiber lanes[kMaxBlockSize];  // Made on first use, and kept.
Fiber host;
Fiber* leaving = nullptr;
Fiber* running = &host;

fcontext_t StartSwitch(Fiber& to) {
  leaving = running;
  running = &to;
#ifdef J2K_STANDIN_ASAN
  __sanitizer_start_switch_fiber(&leaving->fake_stack, to.stack, to.stack_size);
#endif
  return to.context;
}

void FinishSwitch(fcontext_t previous) {
  leaving->context = previous;
#ifdef J2K_STANDIN_ASAN
  __sanitizer_finish_switch_fiber(running->fake_stack, &leaving->stack, &leaving->stack_size);
#endif
}

[[noreturn]] void LaneMain(transfer_t from) {
  FinishSwitch(from.fctx);
  for (;;) {
    launch.kernel->run(launch.params);
    Meet(Collective::kExit, 0);
  }
}

void CreateLane(uint32_t thread) {
  void* stack = mmap(nullptr, kStackSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED || mprotect(stack, getpagesize(), PROT_NONE) != 0) KernelFault("no memory for a stack");
  const size_t used = kStackSize - (thread % kWarpSize * kStackStagger);
  lanes[thread] = {.context = make_fcontext(static_cast<char*>(stack) + used, used, LaneMain),
                   .stack = stack,
                   .stack_size = kStackSize};
}

const char* Name(Collective collective) {
  constexpr const char* kNames[] = {"the exit",       "__syncthreads",    "__syncwarp",      "__shfl_sync",
                                    "__shfl_up_sync", "__shfl_down_sync", "__shfl_xor_sync", "a vote"};
  return kNames[static_cast<int>(collective)];
}

[[noreturn]] __attribute__((noinline)) void Diverged(Collective collective, int line) {
  char what[160];
  std::snprintf(what, sizeof(what), "reached %s (line %d), but thread %u of its warp reached %s (line %d)",
                Name(collective), line, warp.first, Name(warp.collective), warp.line);
  KernelFault(what);
}

uint32_t InOrder(uint32_t i, uint32_t count) { return launch.reverse ? count - 1 - i : i; }

// Runs a warp up to its next barrier. False if it has exited instead.
bool RunWarp(uint32_t index) {
  warp.first = (index * kWarpSize) + InOrder(0, kWarpSize);
  warp.last = (index * kWarpSize) + InOrder(kWarpSize - 1, kWarpSize);
  position.thread.x = warp.first;
  FinishSwitch(jump_fcontext(StartSwitch(lanes[warp.first]), nullptr).fctx);
  return warp.collective != Collective::kExit;
}

void RunBlock() {
  for (uint64_t* word = j2k_shared_begin; word != j2k_shared_end; ++word) *word = kPoison * (UINT64_MAX / 0xFF);
  const uint32_t warps = launch.block_size / kWarpSize;
  uint64_t alive = (uint64_t{1} << warps) - 1;
  while (alive != 0) {
    for (uint32_t i = 0; i < warps; ++i) {
      const uint32_t index = InOrder(i, warps);
      if ((alive >> index & 1) != 0 && !RunWarp(index)) alive &= ~(uint64_t{1} << index);
    }
  }
}

}  // namespace

fcontext_t Leave(Collective collective, int line, uint32_t value) {
  uint32_t& thread = position.thread.x;
  if (thread == warp.first) {
    warp.collective = collective;
    warp.line = line;
  } else if (collective != warp.collective || line != warp.line) {
    Diverged(collective, line);
  }
  warp.values[warp.filling][thread % kWarpSize] = value;
  if (thread != warp.last) {
    thread = launch.reverse ? thread - 1 : thread + 1;
  } else if (collective == Collective::kExit || collective == Collective::kBarrier) {
    return StartSwitch(host);
  } else {
    warp.filling ^= 1;
    thread = warp.first;
  }
  return StartSwitch(lanes[thread]);
}

const uint32_t* Resume(fcontext_t previous) {
  FinishSwitch(previous);
  return warp.values[warp.filling ^ 1];
}

uint32_t Union(const uint32_t* values) {
  uint32_t all = 0;
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) all |= values[lane];
  return all;
}

void KernelFault(const char* what) {
  std::fprintf(stderr, "stand-in driver: %s, block %u, thread %u: %s\n", launch.kernel->name, position.block.x,
               position.thread.x, what);
  std::abort();
}

void RunGrid(const Launch& what) {
  launch = what;
  position.block_size.x = launch.block_size;
  position.grid_size.x = launch.blocks;
  for (uint32_t thread = 0; thread < launch.block_size; ++thread) {
    if (lanes[thread].context == nullptr) CreateLane(thread);
  }
  for (uint32_t i = 0; i < launch.blocks; ++i) {
    position.block.x = InOrder(i, launch.blocks);
    RunBlock();
  }
}

}  // namespace j2k::standin
