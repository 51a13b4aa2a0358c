// The kernels that convert pixels, as templates: nvcc compiles them with no function, and NVRTC with a caller's.
#pragma once

#include "cuda/store/patch.cuh"
#include "cuda/wavelet/synthesis.cuh"

namespace j2k::kernels {

// The same word. What follows from it is then worked out where it is used, and not kept in registers through a loop.
template <class T>
J2K_DEVICE T Opaque(T word) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+r"(word));
#endif
  return word;
}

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

  // `x` is the cell's first column, which may lie before the window.
  J2K_DEVICE ConvertingStore(const WaveletJob& job, const SynthesisComponent* components, const PixelStore& store,
                             const uint8_t* arena, int32_t x)
      : job_(job),
        components_(components),
        store_(store),
        arena_(arena),
        column_(x - static_cast<int32_t>(job.window_x0)) {
    columns_ = LowBits(min(job.window_x1 - x, kCellWidth)) & (column_ < 0 ? ~1U : ~0U);
  }

  // `y` is even.
  J2K_DEVICE void Store(T (&even)[kComponents][kCellWidth], T (&odd)[kComponents][kCellWidth], uint32_t y) const {
    if (y >= job_.window_y1) return;
    const auto row = static_cast<int32_t>(y - job_.window_y0);
    const uint32_t rows = (row >= 0 ? 1 : 0) | (y + 1 < job_.window_y1 ? 2 : 0);
    // Each row is taken from `even` in its turn, so that one copy of the code serves both.
    const auto advance = [&] {
#pragma unroll
      for (uint32_t n = 0; n < kComponents * kCellWidth; ++n) even[n / 4][n % 4] = odd[n / 4][n % 4];
    };
    if (row < 0) advance();
    StorePatch<Function>(store_, arena_, {Opaque(column_), row, Opaque(columns_), rows}, [&](uint32_t /*r*/) {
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
  int32_t column_;    // In the window.
  uint32_t columns_;  // A bit for each that the window has.
};

// Synthesize, with each warp's PixelStore in shared memory too.
template <bool kIrreversible, bool kNarrow, int kComponents, class Function>
J2K_DEVICE void SynthesizeAndConvert(const SliceParams& p, WarpJob<SynthesisComponent>& shared, PixelStore& store) {
  using T = TransformType<kIrreversible, false>;
  using Store = ConvertingStore<T, kComponents, Function>;
  Synthesize<T, true, kNarrow, kComponents>(
      p, shared, [&](const WaveletJob& job, const SynthesisComponent* components, int32_t x) {
        FetchConversion(p.arena, job.conversion, store);
        return Store(job, components, store, p.arena, x);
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
    for (uint32_t patch = first + Lane(); patch < end; patch += kWarpSize) ConvertPatch<Function>(job, p.arena, patch);
  });
}

// Thread blocks that a multiprocessor should hold: as many as leave the registers unspilled.
constexpr int ConvertingBlocks(bool irreversible, int stores) {
  if (stores != 3) return 6;
  return irreversible ? 3 : 4;
}

}  // namespace j2k::kernels

// These take the arguments of J2K_CONVERTING_KERNELS.
#define J2K_DEFINE_CONVERTING(Function, name, wavelet, irreversible, narrow, stores)              \
  extern "C" __global__ void __launch_bounds__(kThreads, ConvertingBlocks(irreversible, stores))  \
      name(const SliceParams p) {                                                                 \
    __shared__ WarpJob<SynthesisComponent> jobs[kWarpsPerBlock];                                  \
    __shared__ PixelStore stores_of[kWarpsPerBlock];                                              \
    const uint32_t warp = threadIdx.x / kWarpSize;                                                \
    SynthesizeAndConvert<irreversible, narrow, stores, Function>(p, jobs[warp], stores_of[warp]); \
  }

#define J2K_DEFINE_CONVERT_PASS(Function)                                                     \
  extern "C" __global__ void __launch_bounds__(kThreads) ConvertPixels(const SliceParams p) { \
    __shared__ ConvertJob jobs[kWarpsPerBlock];                                               \
    ConvertSlice<Function>(p, jobs[threadIdx.x / kWarpSize]);                                 \
  }
