// Runs a kernel on the host, with a fiber for each lane.
//
// Blocks run one after another. In a block, a warp runs until it meets a barrier or exits, and then the next does. In a
// warp, each lane runs up to a collective and switches straight to the next lane; the last switches to the first.
#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstdint>
#include <span>

namespace j2k::standin {

inline constexpr uint32_t kWarpSize = 32;
inline constexpr uint32_t kMaxBlockSize = 1024;
inline constexpr uint8_t kPoison = 0xCD;  // What fresh memory holds.

struct Kernel {
  const char* name;
  uint32_t params_size;
  void (*run)(const void* params);
};

std::span<const Kernel> Kernels();

struct Launch {
  const Kernel* kernel = nullptr;
  const void* params = nullptr;
  uint32_t blocks = 0;
  uint32_t block_size = 0;  // A whole number of warps.
  bool reverse = false;     // Runs blocks, warps and lanes from the last to the first.
};

// One call at a time, from any thread.
void RunGrid(const Launch& launch);

// Ends the process with a message that names the running kernel and lane.
[[noreturn]] void KernelFault(const char* what);

// The rest is for cuda_shim.h.

struct Index {
  uint32_t x, y, z;
};

struct Position {
  Index thread, block, block_size, grid_size;
};

// Of the running lane.
extern Position position __attribute__((visibility("hidden")));

enum class Collective : uint8_t { kExit, kBarrier, kSyncWarp, kShuffle, kShuffleUp, kShuffleDown, kShuffleXor, kVote };

// The two halves of a switch: Leave() gives the fiber that runs next, and Resume() takes the one that ran before.
boost::context::detail::fcontext_t Leave(Collective collective, int line, uint32_t value);
const uint32_t* Resume(boost::context::detail::fcontext_t previous);

// The bitwise OR of a warp's values.
uint32_t Union(const uint32_t* values);

// Waits for the other lanes, and gives the 32 values that the warp brought. They last until this lane's next call.
// Inlined because a return that crosses a switch is always mispredicted.
__attribute__((always_inline)) inline const uint32_t* Meet(Collective collective, int line, uint32_t value = 0) {
  return Resume(boost::context::detail::jump_fcontext(Leave(collective, line, value), nullptr).fctx);
}

}  // namespace j2k::standin
