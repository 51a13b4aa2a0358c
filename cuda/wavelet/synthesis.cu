#include "cuda/wavelet/cell_store.cuh"
#include "cuda/wavelet/synthesis.cuh"

namespace j2k::kernels {
namespace {

template <class T, bool kWavelet, bool kNarrow, int kStores>
J2K_DEVICE void SynthesizePlainly(const SliceParams& p, WarpJob<SynthesisComponent>& shared,
                                  PackedRowsFor<kStores>& packed) {
  using Store = CellStore<T, kStores>;
  Synthesize<T, kWavelet, kNarrow, Store::kComponents>(
      p, shared, [&](const WaveletJob& job, const SynthesisComponent* components, StoredColumns columns) {
        return Store(job, components, columns, packed);
      });
}

}  // namespace

#define J2K_DEFINE_SYNTHESIS(unused, name, wavelet, irreversible, narrow, stores, wide)                              \
  extern "C" __global__ void __launch_bounds__(kThreads, WaveletPolicy::SynthesisBlocks(irreversible, stores, wide)) \
      name(const SliceParams p) {                                                                                    \
    __shared__ WarpJob<SynthesisComponent> jobs[kWarpsPerBlock];                                                     \
    __shared__ PackedRowsFor<stores> packed[kWarpsPerBlock];                                                         \
    const uint32_t warp = threadIdx.x / kWarpSize;                                                                   \
    SynthesizePlainly<TransformType<irreversible, wide>, wavelet, narrow, stores>(p, jobs[warp], packed[warp]);      \
  }
J2K_SYNTHESIS_KERNELS(J2K_DEFINE_SYNTHESIS, _)

}  // namespace j2k::kernels
