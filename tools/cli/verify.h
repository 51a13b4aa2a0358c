// Seeing that a file holds the samples that it should, for --verify.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>

#include "j2k/context.hpp"
#include "tools/imageio/picture.h"

namespace j2k::cli {

// Compares in horizontal bands, so that pictures of any size fit the budget. Any thread may use a Verifier.
class Verifier {
 public:
  // A band of one picture takes at most `band_bytes`. Up to `threads` threads compare at once.
  Verifier(const Context& context, uint64_t band_bytes, size_t threads);

  // Throws if either file cannot be decoded.
  bool SameSamples(const Image& one, const Image& other);

  // Gives the components' samples in a band. They must last until the next call.
  using Expected = std::function<imageio::Band(const Region& band)>;
  // Throws if the file cannot be decoded, which is all that it checks if `expected` is empty.
  bool HasSamples(const Image& image, const Expected& expected);

 private:
  bool EveryBand(const Image& image, const std::function<bool(const Region& band)>& passes);

  const Context& context_;
  uint64_t band_bytes_;
  // Every thread can compare pictures of this size at once. Larger ones take turns, under the mutex.
  uint64_t small_bytes_;
  std::mutex large_;
};

}  // namespace j2k::cli
