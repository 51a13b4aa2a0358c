// How tests steer the stand-in driver. They find these functions with dlsym; a real driver has neither.
#pragma once

#include <cstdint>
#include <set>
#include <string>

namespace j2k::standin {

// A process starts with the values of the environment variables that are named here.
struct Settings {
  int device_count = 1;                       // J2K_STANDIN_DEVICES, up to 4.
  int driver_version = 13000;                 // J2K_STANDIN_DRIVER_VERSION
  uint64_t total_memory = uint64_t{4} << 30;  // J2K_STANDIN_MEMORY, in bytes.
  bool reverse_lanes = false;                 // J2K_STANDIN_LANES=reverse
  bool runs_the_build = true;                 // Otherwise the card is too old for any code in the fatbins.
  bool freeing_waits = true;                  // Freeing memory waits for all streams, as cuda.h says that it may.
  bool waits_fail = false;                    // Every wait fails and runs nothing, and so does freeing.
  // Calls count from 1, and 0 means never. A call that releases something still does so when it fails.
  uint64_t fail_call = 0;  // J2K_STANDIN_FAIL_CALL: this call alone fails.
  uint64_t lose_at_call =
      0;  // J2K_STANDIN_LOSE_AT_CALL: queued work is dropped, and calls in a context fail from here.
};

struct Resources {
  uint64_t device_allocations = 0;
  uint64_t pinned_allocations = 0;
  uint64_t streams = 0;
  uint64_t events = 0;
  uint64_t modules = 0;
  uint64_t context_references = 0;
};

struct State {
  Settings settings;
  Resources live;
  uint64_t queued = 0;  // Operations that nothing has waited for yet.
  // Since the last J2kStandinConfigure().
  uint64_t calls = 0;
  uint64_t allocations = 0;  // Device and pinned.
  uint64_t launches = 0;
  std::set<std::string> kernels_not_launched;
  const char* failed_call = nullptr;  // The function that `fail_call` or `lose_at_call` struck.
};

}  // namespace j2k::standin

extern "C" {
// Also restarts the counts, and brings back a lost device.
__attribute__((visibility("default"))) void J2kStandinConfigure(const j2k::standin::Settings* settings);
__attribute__((visibility("default"))) void J2kStandinInspect(j2k::standin::State* state);
}
