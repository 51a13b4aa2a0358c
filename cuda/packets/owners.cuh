// Finds the tile, band or file that a number which counts over many of them belongs to.
#pragma once

#include "cuda/common/device.cuh"

namespace j2k::kernels {

// Gives the index of the last entry whose `first` is at most `number`.
template <class Entry>
J2K_DEVICE uint32_t OwnerOf(const Entry* entries, uint32_t count, uint32_t Entry::* first, uint32_t number) {
  return LastAtMost(count, number, [&](uint32_t i) { return entries[i].*first; });
}

template <class Head>
J2K_DEVICE const Head& TemplateAt(uint64_t address) {
  return *reinterpret_cast<const Head*>(address);
}

}  // namespace j2k::kernels
