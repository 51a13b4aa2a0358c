// The kernels that convert pixels, as templates: nvcc compiles them with no function, and NVRTC with a caller's.
#pragma once

#include "cuda/store/patch.cuh"
#include "cuda/wavelet/synthesis.cuh"

namespace j2k::kernels {

// Copies the start of a ConvertJob, which is aligned only to a word. All lanes of the warp take part.
template <class Part>
J2K_DEVICE void FetchConversion(uint8_t* arena, uint32_t offset, Part& shared) {
  CopyWords(At<uint32_t>(arena, offset), reinterpret_cast<uint32_t*>(&shared), sizeof(Part) / 4);
  __syncwarp();
}

// The last stage of a WaveletJob that converts: colour, level shift and clamping, and then its PixelStore.
template <class T, int kComponents, class Function>
class ConvertingStore {
 public:
  static_assert(kCellWidth == kPatchWidth);

  J2K_DEVICE ConvertingStore(const WaveletJob& job, const SynthesisComponent* components, const PixelStore& store,
                             const uint8_t* arena, StoredColumns columns)
      : job_(job), components_(components), store_(store), arena_(arena), columns_(columns) {}

  // `y` is even.
  J2K_DEVICE void Store(T (&even)[kComponents][kCellWidth], T (&odd)[kComponents][kCellWidth], uint32_t y) const {
    if (columns_.mask == 0 || y >= job_.window_y1) return;
    const auto row = static_cast<int32_t>(y - job_.window_y0);
    const uint32_t rows = (row >= 0 ? 1 : 0) | (y + 1 < job_.window_y1 ? 2 : 0);
    // Each row is taken from `even` in its turn, so that one copy of the code serves both.
    const auto advance = [&] {
#pragma unroll
      for (uint32_t n = 0; n < kComponents * kCellWidth; ++n) even[n / 4][n % 4] = odd[n / 4][n % 4];
    };
    if (row < 0) advance();
    StorePatch<Function>(store_, arena_, {Opaque(columns_.first), row, Opaque(columns_.mask), rows},
                         [&](uint32_t /*r*/) {
                           const PatchRow<kComponents> pixels = Finish(even);
                           advance();
                           return pixels;
                         });
  }

 private:
  J2K_DEVICE PatchRow<kComponents> Finish(T (&values)[kComponents][kCellWidth]) const {
    if constexpr (kComponents == 3) {
      if (job_.mct) {
#pragma unroll
        for (uint32_t i = 0; i < kCellWidth; ++i) InverseMct(values[0][i], values[1][i], values[2][i]);
      }
    }
    PatchRow<kComponents> pixels;
#pragma unroll
    for (uint32_t n = 0; n < kComponents * kCellWidth; ++n)
      pixels.of[n / 4][n % 4] = static_cast<float>(FinishSample(values[n / 4][n % 4], components_[n / 4].target));
    return pixels;
  }

  const WaveletJob& job_;
  const SynthesisComponent* components_;
  const PixelStore& store_;
  const uint8_t* arena_;
  StoredColumns columns_;
};

// Synthesize, with each warp's PixelStore in shared memory too.
template <bool kIrreversible, bool kNarrow, int kComponents, class Function>
J2K_DEVICE void SynthesizeAndConvert(const SliceParams& p, WarpJob<SynthesisComponent>& shared, PixelStore& store) {
  using T = TransformType<kIrreversible, false>;
  using Store = ConvertingStore<T, kComponents, Function>;
  Synthesize<T, true, kNarrow, kComponents>(
      p, shared, [&](const WaveletJob& job, const SynthesisComponent* components, StoredColumns columns) {
        FetchConversion(p.arena, job.conversion, store);
        return Store(job, components, store, p.arena, columns);
      });
}

// Fetches the job of this warp's slice, and calls `body` with the range of its patches.
template <class Body>
J2K_DEVICE void WithSlice(const SliceParams& p, ConvertJob& job, Body body) {
  if (Warp() >= p.slices) return;
  const uint32_t* first_slices = At<uint32_t>(p.arena, p.first_slices);
  const uint32_t index = JobOfSlice(first_slices, p.count, Warp());
  FetchConversion(p.arena, p.jobs + index * static_cast<uint32_t>(sizeof(ConvertJob)), job);
  const uint32_t first = (Warp() - first_slices[index]) * kPatchesPerSlice;
  body(first, min(first + kPatchesPerSlice, Patches(job)));
}

// Runs ConvertJobs as a pass of their own.
// Threads: a warp per slice, and a lane per patch.
// Shared:  each warp's job.
// Bounds:  sample positions and palette indices are clamped, and stores clipped to the job's size.
template <class Function>
J2K_DEVICE void ConvertSlice(const SliceParams& p, ConvertJob& job) {
  WithSlice(p, job, [&](uint32_t first, uint32_t end) {
    if (!Function::kApplies && job.copies) {
      const auto copied = [&](const ConvertInput& input, uint64_t line, uint32_t x) {
        return CopiedSample(input, p.arena, line, x);
      };
      for (uint32_t patch = first + Lane(); patch < end; patch += kWarpSize) CopyPatch(job, patch, copied);
      return;
    }
    if (!Function::kApplies && job.store.keeps_floats) {
      for (uint32_t patch = first + Lane(); patch < end; patch += kWarpSize) MixFloats(job, p.arena, patch);
      return;
    }
    for (uint32_t patch = first + Lane(); patch < end; patch += kWarpSize) ConvertPatch<Function>(job, p.arena, patch);
  });
}

}  // namespace j2k::kernels

// These take the arguments of J2K_CONVERTING_KERNELS.
#define J2K_DEFINE_CONVERTING(Function, name, wavelet, irreversible, narrow, stores)                            \
  extern "C" __global__ void __launch_bounds__(kThreads, WaveletPolicy::ConvertingBlocks(irreversible, stores)) \
      name(const SliceParams p) {                                                                               \
    __shared__ WarpJob<SynthesisComponent> jobs[kWarpsPerBlock];                                                \
    __shared__ PixelStore stores_of[kWarpsPerBlock];                                                            \
    const uint32_t warp = threadIdx.x / kWarpSize;                                                              \
    SynthesizeAndConvert<irreversible, narrow, stores, Function>(p, jobs[warp], stores_of[warp]);               \
  }

#define J2K_DEFINE_CONVERT_PASS(Function)                                                     \
  extern "C" __global__ void __launch_bounds__(kThreads) ConvertPixels(const SliceParams p) { \
    __shared__ ConvertJob jobs[kWarpsPerBlock];                                               \
    ConvertSlice<Function>(p, jobs[threadIdx.x / kWarpSize]);                                 \
  }
