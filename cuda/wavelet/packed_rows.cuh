// Stores a warp's rows of whole pixels, whose three samples have one or two bytes each.
//
// A lane has three runs of four samples in a row. If it stored them itself, each store of the warp would write a third
// of every sector, and the L2 cache would limit the kernel. So the runs are dealt out again through shared memory.
#pragma once

#include "cuda/common/device.cuh"

namespace j2k::kernels {

// It lies in shared memory. All lanes of the warp take part in each call.
class PackedRows {
 public:
  // The lane stores the rows of its segment from `first_row` up to `end_row`. `address` is its place in row 0, and is
  // aligned to a run.
  J2K_DEVICE void Start(uint64_t address, uint32_t run_bytes, int32_t first_row, int32_t end_row) {
    for (uint32_t n = 0; n < 3; ++n) places_[3 * Lane() + n] = {address + uint64_t{n} * run_bytes, first_row, end_row};
  }

  // Rows come in their order, and `kParity` is that of `row`.
  template <uint32_t kParity, int kBytes>
  J2K_DEVICE void Store(int32_t row, uint32_t pitch, const Words<kBytes> (&runs)[3]) {
    auto* dealt = reinterpret_cast<Words<kBytes>*>(runs_[kParity]);
#pragma unroll
    for (uint32_t n = 0; n < 3; ++n) dealt[3 * Lane() + n] = runs[n];
    __syncwarp();
#pragma unroll
    for (uint32_t n = 0; n < 3; ++n) {
      const Place place = places_[n * kWarpSize + Lane()];
      const Words<kBytes> run = dealt[n * kWarpSize + Lane()];
      const uint64_t address = place.address + uint64_t{static_cast<uint32_t>(row)} * pitch;
      if (row >= place.first_row && row < place.end_row) StoreVector(address, run);
    }
  }

 private:
  struct alignas(16) Place {
    uint64_t address;
    int32_t first_row;
    int32_t end_row;
  };

  Place places_[3 * kWarpSize];
  Words<2> runs_[2][3 * kWarpSize];
};

}  // namespace j2k::kernels
