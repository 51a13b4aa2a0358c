// Seeing that two files hold the same samples, for --verify.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>

#include "j2k/context.hpp"

namespace j2k::cli {

// Compares in horizontal bands, so that pictures of any size fit the budget. Any thread may use a Verifier.
class Verifier {
 public:
  // A band of one picture takes at most `band_bytes`. Up to `threads` threads compare at once.
  Verifier(const Context& context, uint64_t band_bytes, size_t threads);

  // Throws if either file cannot be decoded.
  bool SameSamples(const Image& one, const Image& other);

 private:
  const Context& context_;
  uint64_t band_bytes_;
  // Every thread can compare pictures of this size at once. Larger ones take turns, under the mutex.
  uint64_t small_bytes_;
  std::mutex large_;
};

}  // namespace j2k::cli
