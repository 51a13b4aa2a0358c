// The last stage of a WaveletJob: colour, level shift, clamping and the store, for a row of one lane's cell.
#pragma once

#include <type_traits>

#include "cuda/common/device.cuh"
#include "src/coding/sample_math.h"

namespace j2k::kernels {

// `address` is aligned to the four samples.
J2K_DEVICE void StoreFour(uint64_t address, uint32_t sample_bytes, int32_t a, int32_t b, int32_t c, int32_t d) {
  if (sample_bytes == 1) {
    *reinterpret_cast<uint32_t*>(address) = Permute(Permute(a, b, 0x40), Permute(c, d, 0x40), 0x5410);
  } else if (sample_bytes == 2) {
    *reinterpret_cast<uint2*>(address) = make_uint2(Permute(a, b, 0x5410), Permute(c, d, 0x5410));
  } else {
    *reinterpret_cast<int4*>(address) = make_int4(a, b, c, d);
  }
}

// `kStores` is as in WaveletKind.
template <class T, int kStores>
class CellStore {
 public:
  static constexpr int kComponents = kStores == 0 ? 1 : kStores;

  // `x` is the cell's first column, which may lie before the window.
  J2K_DEVICE CellStore(const WaveletJob& job, const SynthesisComponent* components, int32_t x)
      : job_(job), components_(components), column_(x - static_cast<int32_t>(job.window_x0)) {
    columns_ = LowBits(min(job.window_x1 - x, kCellWidth)) & (column_ < 0 ? ~1U : ~0U);
  }

  // `y` is even.
  J2K_DEVICE void Store(T (&even)[kComponents][kCellWidth], T (&odd)[kComponents][kCellWidth], uint32_t y) const {
    if constexpr (kStores == 0 && kIsWide<T>) {
      StoreWideRow(even[0], y);
      StoreWideRow(odd[0], y + 1);
    } else {
      StoreRow(even, y);
      StoreRow(odd, y + 1);
    }
  }

 private:
  // The next level's LL, which no store of 32-bit samples can write.
  J2K_DEVICE void StoreWideRow(const T (&values)[kCellWidth], uint32_t y) const {
    struct alignas(16) Pair {
      T first, second;
    };
    if (y < job_.window_y0 || y >= job_.window_y1) return;
    const uint64_t address = AddressOf(0, y);
    if (columns_ == 15 && address % sizeof(Pair) == 0) {
      reinterpret_cast<Pair*>(address)[0] = {values[0], values[1]};
      reinterpret_cast<Pair*>(address)[1] = {values[2], values[3]};
      return;
    }
#pragma unroll
    for (uint32_t i = 0; i < kCellWidth; ++i) {
      if ((columns_ >> i & 1) != 0) reinterpret_cast<T*>(address)[i] = values[i];
    }
  }

  J2K_DEVICE void StoreRow(T (&values)[kComponents][kCellWidth], uint32_t y) const {
    if (y < job_.window_y0 || y >= job_.window_y1) return;
    if constexpr (kStores == 3) {
      if (job_.mct) {
#pragma unroll
        for (uint32_t i = 0; i < kCellWidth; ++i) InverseMct(values[0][i], values[1][i], values[2][i]);
      }
    }
    int32_t s[kComponents][kCellWidth];
#pragma unroll
    for (uint32_t n = 0; n < kComponents * kCellWidth; ++n) s[n / 4][n % 4] = Finish(values[n / 4][n % 4], n / 4);

    const uint32_t bytes = kStores == 0 ? 4 : job_.sample_bytes;
    const auto whole_vector = [&](uint64_t address) { return columns_ == 15 && (address & (4 * bytes - 1)) == 0; };
    if constexpr (kStores == 3) {
      if (const uint64_t address = AddressOf(0, y); job_.packed && whole_vector(address)) {
        StoreFour(address, bytes, s[0][0], s[1][0], s[2][0], s[0][1]);
        StoreFour(address + uint64_t{4} * bytes, bytes, s[1][1], s[2][1], s[0][2], s[1][2]);
        StoreFour(address + uint64_t{8} * bytes, bytes, s[2][2], s[0][3], s[1][3], s[2][3]);
        return;
      }
    }
#pragma unroll
    for (int c = 0; c < kComponents; ++c) {
      if (kStores == 3 && components_[c].target.address == 0) continue;
      const uint64_t address = AddressOf(c, y);
      if (job_.pixel_stride == bytes && whole_vector(address)) {
        StoreFour(address, bytes, s[c][0], s[c][1], s[c][2], s[c][3]);
        continue;
      }
#pragma unroll
      for (uint32_t i = 0; i < kCellWidth; ++i) {
        if ((columns_ >> i & 1) != 0) StoreSample(address + uint64_t{i} * job_.pixel_stride, bytes, s[c][i]);
      }
    }
  }

  [[nodiscard]] J2K_DEVICE int32_t Finish(T value, uint32_t component) const {
    if constexpr (kStores != 0) {
      return FinishSample(value, components_[component].target);
    } else if constexpr (std::is_same_v<T, float>) {
      return __float_as_int(value);
    } else {
      return value;
    }
  }

  [[nodiscard]] J2K_DEVICE uint64_t AddressOf(int component, uint32_t y) const {
    const Target& target = components_[component].target;
    return target.address + (y - job_.window_y0) * target.pitch +
           int64_t{column_} * static_cast<int32_t>(job_.pixel_stride);
  }

  const WaveletJob& job_;
  const SynthesisComponent* components_;
  int32_t column_;    // In the window.
  uint32_t columns_;  // A bit for each that the window has.
};

}  // namespace j2k::kernels
