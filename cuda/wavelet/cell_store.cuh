// The last stage of a WaveletJob: colour, level shift, clamping and the store, for a row of one lane's cell.
#pragma once

#include <type_traits>

#include "cuda/common/samples.cuh"
#include "cuda/wavelet/cell_place.cuh"
#include "cuda/wavelet/packed_rows.cuh"

namespace j2k::kernels {

// The shared memory that a warp's stores take. `kStores` is as in WaveletKind.
struct NoPackedRows {};
template <int kStores>
using PackedRowsFor = std::conditional_t<kStores == 3, PackedRows, NoPackedRows>;

// All lanes of the warp take part in each call.
template <class T, int kStores>
class CellStore {
 public:
  static constexpr int kComponents = kStores == 0 ? 1 : kStores;

  J2K_DEVICE CellStore(const WaveletJob& job, const SynthesisComponent* components, StoredColumns columns,
                       PackedRowsFor<kStores>& packed)
      : job_(job), components_(components), packed_(packed), columns_(columns) {
    if constexpr (kStores == 3) StartPacking();
  }

  // `y` is even.
  J2K_DEVICE void Store(T (&even)[kComponents][kCellWidth], T (&odd)[kComponents][kCellWidth], uint32_t y) const {
    if constexpr (kStores == 0 && kIsWide<T>) {
      StoreWideRow(even[0], y);
      StoreWideRow(odd[0], y + 1);
    } else {
      StoreRow<0>(even, y);
      StoreRow<1>(odd, y + 1);
    }
  }

 private:
  using Row = T[kComponents][kCellWidth];

  enum class Packing : uint32_t {
    kNone,
    kWholeBytes,  // All three components have 8 bits, so saturating does the clamping and `flips_` all the rest.
    kBytes,
    kHalves,
  };

  // Leaves in `columns_` only what PackedRows does not store.
  J2K_DEVICE void StartPacking() {
    const Target& first = components_[0].target;
    const uint32_t run_bytes = kCellWidth * job_.sample_bytes;
    if (!job_.packed || job_.sample_bytes > 2 || first.pitch > UINT32_MAX || first.pitch % run_bytes != 0) return;
    bool whole_bytes = !kIsWide<T> && (first.bias & ~128) == 0;
    for (int c = 0; c < kComponents; ++c) {
      const Target& own = components_[c].target;
      whole_bytes = whole_bytes && own.max == 127 && own.bias == first.bias && own.flip == first.flip;
    }
    packing_ = job_.sample_bytes == 2 ? Packing::kHalves : (whole_bytes ? Packing::kWholeBytes : Packing::kBytes);
    flips_ = RepeatByte(first.bias ^ first.flip, 0);
    const auto first_row = static_cast<int32_t>(job_.window_y0) - columns_.top;
    const uint64_t address = AddressOf(0, job_.window_y0) - int64_t{first_row} * first.pitch;
    const bool packs = IsRun(address, run_bytes);
    packed_.Start(address, run_bytes, first_row, packs ? static_cast<int32_t>(job_.window_y1) - columns_.top : 0);
    if (packs) columns_.mask = 0;
  }

  [[nodiscard]] J2K_DEVICE bool IsRun(uint64_t address, uint32_t run_bytes) const {
    return columns_.mask == 15 && (address & (run_bytes - 1)) == 0;
  }
  [[nodiscard]] J2K_DEVICE bool Stores(uint32_t y) const {
    return columns_.mask != 0 && y >= job_.window_y0 && y < job_.window_y1;
  }

  // The next level's LL, which no store of 32-bit samples can write.
  J2K_DEVICE void StoreWideRow(const T (&values)[kCellWidth], uint32_t y) const {
    struct alignas(16) Pair {
      T first, second;
    };
    if (!Stores(y)) return;
    const uint64_t address = AddressOf(0, y);
    if (IsRun(address, sizeof(Pair))) {
      reinterpret_cast<Pair*>(address)[0] = {values[0], values[1]};
      reinterpret_cast<Pair*>(address)[1] = {values[2], values[3]};
      return;
    }
#pragma unroll
    for (uint32_t i = 0; i < kCellWidth; ++i) {
      if ((columns_.mask >> i & 1) != 0) reinterpret_cast<T*>(address)[i] = values[i];
    }
  }

  template <uint32_t kParity>
  J2K_DEVICE void StoreRow(Row& values, uint32_t y) const {
    if constexpr (kStores == 3) {
      if (job_.mct) {
#pragma unroll
        for (uint32_t i = 0; i < kCellWidth; ++i) InverseMct(values[0][i], values[1][i], values[2][i]);
      }
      Pack<kParity>(values, static_cast<int32_t>(y) - columns_.top);
    }
    if (Stores(y)) StoreAlone(values, y);
  }

  template <uint32_t kParity>
  J2K_DEVICE void Pack(const Row& values, int32_t row) const {
    const auto store = [&](auto run_of) {
      const decltype(run_of(0)) runs[] = {run_of(0), run_of(1), run_of(2)};
      packed_.template Store<kParity>(row, static_cast<uint32_t>(components_[0].target.pitch), runs);
    };
    if (packing_ == Packing::kWholeBytes) {
      if constexpr (!kIsWide<T>) {
        const auto rounded = [&](int n) { return Round(values[n % 3][n / 3]); };
        store([&](int run) {
          const int n = 4 * run;
          return Words<1>{{PackSaturated(rounded(n), rounded(n + 1), rounded(n + 2), rounded(n + 3)) ^ flips_}};
        });
      }
    } else if (packing_ == Packing::kBytes) {
      store([&](int run) { return Packed<1>(RunOfPixels(values, run)); });
    } else if (packing_ == Packing::kHalves) {
      store([&](int run) { return Packed<2>(RunOfPixels(values, run)); });
    }
  }

  J2K_DEVICE void StoreAlone(const Row& values, uint32_t y) const {
    const uint32_t bytes = kStores == 0 ? 4 : job_.sample_bytes;
    if constexpr (kStores == 3) {
      if (const uint64_t address = AddressOf(0, y); job_.packed && IsRun(address, kCellWidth * bytes)) {
        const SampleBits runs[] = {RunOfPixels(values, 0), RunOfPixels(values, 1), RunOfPixels(values, 2)};
        return StoreRuns(address, bytes, runs);
      }
    }
#pragma unroll
    for (int c = 0; c < kComponents; ++c) {
      if (kStores == 3 && components_[c].target.address == 0) continue;
      const uint64_t address = AddressOf(c, y);
      const SampleBits run[] = {
          {{Finish(values, c, 0), Finish(values, c, 1), Finish(values, c, 2), Finish(values, c, 3)}}};
      if (job_.pixel_stride == bytes && IsRun(address, kCellWidth * bytes)) {
        StoreRuns(address, bytes, run);
        continue;
      }
#pragma unroll
      for (uint32_t i = 0; i < kCellWidth; ++i) {
        if ((columns_.mask >> i & 1) != 0)
          StoreSample(address + uint64_t{i} * job_.pixel_stride, bytes, static_cast<int32_t>(run[0].of[i]));
      }
    }
  }

  // Gives one of the three runs that the cell's pixels make.
  [[nodiscard]] J2K_DEVICE SampleBits RunOfPixels(const Row& values, int run) const {
    const auto sample = [&](int n) { return Finish(values, n % 3, n / 3); };
    return {{sample(4 * run), sample(4 * run + 1), sample(4 * run + 2), sample(4 * run + 3)}};
  }

  [[nodiscard]] J2K_DEVICE uint32_t Finish(const Row& values, int component, int column) const {
    const T value = values[component][column];
    if constexpr (kStores != 0) {
      return FinishSample(value, components_[component].target);
    } else if constexpr (std::is_same_v<T, float>) {
      return __float_as_uint(value);
    } else {
      return value;
    }
  }

  [[nodiscard]] J2K_DEVICE uint64_t AddressOf(int component, uint32_t y) const {
    const Target& target = components_[component].target;
    return target.address + (y - job_.window_y0) * target.pitch +
           int64_t{columns_.first} * static_cast<int32_t>(job_.pixel_stride);
  }

  const WaveletJob& job_;
  const SynthesisComponent* components_;
  PackedRowsFor<kStores>& packed_;
  StoredColumns columns_;
  Packing packing_ = Packing::kNone;
  uint32_t flips_ = 0;
};

}  // namespace j2k::kernels
