#include <array>

#include "j2k/j2k.hpp"

namespace j2k {
namespace {

template <class Enum, class T, size_t N>
T LookUp(Enum value, const std::array<T, N>& table, T otherwise) {
  return static_cast<size_t>(value) < N ? table[static_cast<size_t>(value)] : otherwise;
}

}  // namespace

const char* Version() noexcept { return J2K_VERSION; }

const char* Name(StatusCode code) noexcept {
  static constexpr std::array kNames = {"ok",           "invalid_argument", "truncated",     "malformed",
                                        "unsupported",  "limit_exceeded",   "out_of_memory", "no_device",
                                        "device_error", "io_error",         "internal",      "cancelled"};
  return LookUp(code, kNames, "unknown");
}

const char* Name(Stage stage) noexcept {
  static constexpr std::array kNames = {
      "parse",   "plan",  "upload",   "classic_blocks", "ht_cleanup",      "ht_refinement", "dequantize",
      "wavelet", "store", "readback", "load",           "status_readback", "headers",       "compaction"};
  return LookUp(stage, kNames, "unknown");
}

size_t SizeOf(SampleType type) noexcept {
  return LookUp(type, std::array<size_t, 9>{0, 1, 2, 2, 4, 4, 2, 2, 4}, size_t{0});
}

}  // namespace j2k
