// What the kernels that sort blocks into bundles share.
#pragma once

#include "cuda/common/device.cuh"

namespace j2k::kernels {

// Where a block goes in the order.
struct alignas(8) Place {
  uint32_t bin;   // Counted over all classes.
  uint32_t rank;  // In the bin.
};

// Gives one of `bins` bins, the most work first. There are 2^fraction_bits of them for each doubling of `work + least`,
// and `least` is a power of two.
J2K_DEVICE uint32_t BinOf(uint32_t work, uint32_t least, uint32_t fraction_bits, uint32_t bins) {
  const auto logarithm = [&](uint32_t value) {
    return __float_as_uint(static_cast<float>(value)) >> (23 - fraction_bits);
  };
  return bins - 1 - min(logarithm(work + least) - logarithm(least), bins - 1);
}

}  // namespace j2k::kernels
