// Many regions, of one image or of many, decoded by one call into one tensor.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "j2k/decode.hpp"
#include "j2k/encode.hpp"

namespace j2k {

struct StackRegion {
  uint32_t image = 0;                    // Its place among the call's images.
  std::optional<PaddedRegion> region{};  // Unset means the whole picture. What lies outside that is padded.
};

// What the regions of a stack have in common.
struct StackOptions {
  DecodeOptions decoding{};  // It names no region or tile. Channels are always brought to one size.
  // Resamples each region to this size, with a triangle filter that widens as the picture shrinks. It starts from the
  // smallest resolution that has at least so many pixels each way, and `decoding.reduce` is then the least reduction.
  // Without it, a region whose picture is not of the stack's size fails.
  std::optional<Size> size{};
  // The place of the first picture: its planes, or a buffer in which it is packed. The library allocates no stack.
  Surface output{};
  size_t step = 0;  // The bytes from one picture to the next. 0 means those of all its planes' rows.
};

// What became of one region.
struct J2K_API StackedImage {
  Status status;  // On failure, its place in the stack may have been partly written.
  Backend backend = Backend::kAuto;
  bool partial = false;  // As in DecodedImage.
  std::vector<std::string> warnings;
};

using StackTicket = Ticket<StackedImage>;

}  // namespace j2k
