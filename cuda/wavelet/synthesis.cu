#include "cuda/wavelet/cell_store.cuh"
#include "cuda/wavelet/synthesis.cuh"

namespace j2k::kernels {
namespace {

template <class T, bool kWavelet, bool kNarrow, int kStores>
J2K_DEVICE void SynthesizePlainly(const SliceParams& p, WarpJob<SynthesisComponent>& shared) {
  using Store = CellStore<T, kStores>;
  Synthesize<T, kWavelet, kNarrow, Store::kComponents>(
      p, shared,
      [](const WaveletJob& job, const SynthesisComponent* components, int32_t x) { return Store(job, components, x); });
}

}  // namespace

#define J2K_DEFINE_SYNTHESIS(unused, name, wavelet, irreversible, narrow, stores, wide)                              \
  extern "C" __global__ void __launch_bounds__(kThreads, SynthesisBlocks(irreversible, stores, wide))                \
      name(const SliceParams p) {                                                                                    \
    __shared__ WarpJob<SynthesisComponent> jobs[kWarpsPerBlock];                                                     \
    SynthesizePlainly<TransformType<irreversible, wide>, wavelet, narrow, stores>(p, jobs[threadIdx.x / kWarpSize]); \
  }
J2K_SYNTHESIS_KERNELS(J2K_DEFINE_SYNTHESIS, _)

}  // namespace j2k::kernels
