// What a ConvertJob means for one patch of pixels. src/cpu/convert.cc rounds in the same order.
#pragma once

#include <cmath>
#include <cstdint>

#include "cuda/common/samples.cuh"
#include "src/coding/convert_inputs.h"
#include "src/coding/sample_formats.h"

namespace j2k::kernels {

// One row of a patch: N inputs of each pixel.
template <int N>
struct PatchRow {
  float of[N][kPatchWidth];
};

struct PatchPlace {
  int32_t column;  // The place counts from the job's top left. Without chroma, either part may be -1.
  int32_t row;
  uint32_t columns;  // These have a bit for each column and row that is stored.
  uint32_t rows;
};

// NoFunction stands in for a caller's function, which has `Apply(float (&pixel)[4], const uint8_t* parameters)`.
struct NoFunction {
  static constexpr bool kApplies = false;
};

J2K_DEVICE SampleBits ToSamples(const float (&values)[4], SampleFormat format, uint32_t shift) {
  return WithConverter(format, shift, [&](auto convert) {
    return SampleBits{{convert(values[0]), convert(values[1]), convert(values[2]), convert(values[3])}};
  });
}

template <int N>
J2K_DEVICE float Weigh(const Mix& mix, const PatchRow<N>& pixels, uint32_t i, float sum) {
#pragma unroll
  for (int n = 0; n < N; ++n) sum = fmaf(mix.weights[n], pixels.of[n][i], sum);
  return sum;
}

template <int N>
J2K_DEVICE float MixPixel(const Mix& mix, const PatchRow<N>& pixels, uint32_t i) {
  return ClampFloat(Weigh(mix, pixels, i, mix.offset), mix.low, mix.high);
}

template <int N>
J2K_DEVICE SampleBits MixRow(const PixelStore& store, uint32_t output, const PatchRow<N>& pixels) {
  const Mix& mix = store.mixes[output];
  const float values[] = {MixPixel(mix, pixels, 0), MixPixel(mix, pixels, 1), MixPixel(mix, pixels, 2),
                          MixPixel(mix, pixels, 3)};
  return ToSamples(values, store.format, store.shift);
}

J2K_DEVICE uint64_t AddressIn(const SampleRows& rows, int32_t column, uint32_t row) {
  return rows.address + row * rows.pitch + int64_t{column} * static_cast<int32_t>(rows.stride);
}

J2K_DEVICE bool TakesRuns(const PixelStore& store, uint64_t address, uint32_t columns) {
  return columns == 15 && (static_cast<uint32_t>(address) & (4U * store.sample_bytes - 1)) == 0;
}

// Here and in StoreWhole, `samples_of(o)` gives the SampleBits of output o.
template <class SamplesOf>
J2K_DEVICE void StorePacked(const PixelStore& store, uint64_t address, SamplesOf samples_of) {
  const SampleBits a = samples_of(0);
  const SampleBits b = samples_of(1);
  const SampleBits c = samples_of(2);
  if (store.whole == 3) {
    const SampleBits runs[] = {{{a.of[0], b.of[0], c.of[0], a.of[1]}},
                               {{b.of[1], c.of[1], a.of[2], b.of[2]}},
                               {{c.of[2], a.of[3], b.of[3], c.of[3]}}};
    return StoreRuns(address, store.sample_bytes, runs);
  }
  const SampleBits d = samples_of(3);
  const auto pixel = [&](int i) { return SampleBits{{a.of[i], b.of[i], c.of[i], d.of[i]}}; };
  const SampleBits runs[] = {pixel(0), pixel(1), pixel(2), pixel(3)};
  StoreRuns(address, store.sample_bytes, runs);
}

template <class SamplesOf>
J2K_DEVICE void StoreWhole(const PixelStore& store, const PatchPlace& place, uint32_t row, SamplesOf samples_of) {
#pragma unroll 1
  for (uint32_t o = 0; o < store.whole; ++o) {
    const SampleBits run[] = {samples_of(o)};
    const uint64_t address = AddressIn(store.outputs[o], place.column, row);
    const uint32_t stride = store.outputs[o].stride;
    const uint32_t bytes = store.sample_bytes;
    if (stride == bytes && TakesRuns(store, address, place.columns)) {
      StoreRuns(address, bytes, run);
      continue;
    }
#pragma unroll
    for (uint32_t i = 0; i < kPatchWidth; ++i) {
      if ((place.columns >> i & 1) != 0)
        StoreSample(address + uint64_t{i} * stride, bytes, static_cast<int32_t>(run[0].of[i]));
    }
  }
}

// Adds a row to the sums for Cb and Cr of the left pair of pixels, and of the right. A last pixel counts twice.
template <int N>
J2K_DEVICE void AddChroma(const PixelStore& store, uint32_t columns, PatchRow<N> pixels, float (&sums)[4]) {
#pragma unroll
  for (uint32_t i = 0; i < kPatchWidth; i += 2) {
#pragma unroll
    for (int n = 0; n < N; ++n) pixels.of[n][i] += (columns >> i & 2) != 0 ? pixels.of[n][i + 1] : pixels.of[n][i];
    sums[i] = Weigh(store.mixes[store.whole], pixels, i, sums[i]);
    sums[i + 1] = Weigh(store.mixes[store.whole + 1], pixels, i, sums[i + 1]);
  }
}

// Stores `share` of each sum, and clears them.
J2K_DEVICE void StoreChroma(const PixelStore& store, const PatchPlace& place, uint32_t row, float share,
                            float (&sums)[4]) {
  float values[4];
#pragma unroll
  for (uint32_t k = 0; k < 4; ++k) {
    const Mix& mix = store.mixes[store.whole + k % 2];
    values[k] = ClampFloat(fmaf(sums[k], share, mix.offset), mix.low, mix.high);
    sums[k] = 0;
  }
  const SampleBits run[] = {ToSamples(values, store.format, store.shift)};
  const SampleRows* outputs = store.outputs + store.whole;
  const uint64_t address = AddressIn(outputs[0], place.column >> 1, row);
  if (store.paired && TakesRuns(store, address, place.columns)) return StoreRuns(address, store.sample_bytes, run);
#pragma unroll
  for (int32_t k = 0; k < 4; ++k) {
    if ((place.columns >> (k & 2) & 1) == 0) continue;
    StoreSample(AddressIn(outputs[k % 2], (place.column >> 1) + k / 2, row), store.sample_bytes,
                static_cast<int32_t>(run[0].of[k]));
  }
}

template <class Function, int N>
J2K_DEVICE auto ApplyFunction(const PixelStore& store, const uint8_t* arena, const PatchRow<N>& inputs) {
  if constexpr (Function::kApplies) {
    PatchRow<kMostMixed> results;
#pragma unroll
    for (uint32_t i = 0; i < kPatchWidth; ++i) {
      float pixel[kMostMixed] = {};
#pragma unroll
      for (int n = 0; n < N; ++n) pixel[n] = inputs.of[n][i];
      if (store.mixes_before) {
#pragma unroll
        for (uint32_t n = 0; n < kMostMixed; ++n) pixel[n] = rintf(MixPixel(store.before[n], inputs, i));
      }
      Function::Apply(pixel, arena + store.parameters);
#pragma unroll
      for (uint32_t n = 0; n < kMostMixed; ++n) results.of[n][i] = Finite(pixel[n]);
    }
    return results;
  } else {
    return inputs;
  }
}

// `load(r)` gives the PatchRow of row 0 or 1. Its pixels that are not stored must still be within their channels'
// range.
template <class Function, class Load>
J2K_DEVICE void StorePatch(const PixelStore& store, const uint8_t* arena, const PatchPlace& place, Load load) {
  float sums[4] = {};
#pragma unroll 1
  for (uint32_t r = 0; r < 2; ++r) {
    if ((place.rows >> r & 1) == 0) continue;
    const uint32_t row = place.row + r;
    const auto pixels = ApplyFunction<Function>(store, arena, load(r));
    const auto samples_of = [&](uint32_t o) { return MixRow(store, o, pixels); };
    if (store.packed) {
      if (const uint64_t address = AddressIn(store.outputs[0], place.column, row);
          TakesRuns(store, address, place.columns)) {
        StorePacked(store, address, samples_of);
        sums[0] = sums[1] = sums[2] = sums[3] = 0;  // They are unused, and need then hold no registers above.
        continue;
      }
    }
    StoreWhole(store, place, row, samples_of);
    if (store.chroma == Chroma::kNone) continue;
    AddChroma(store, place.columns, pixels, sums);
    const uint32_t tall = store.chroma == Chroma::kTwoByTwo ? 1 : 0;
    if (tall == 0 || place.rows >> r == 1) StoreChroma(store, place, row >> tall, (tall & r) != 0 ? 0.25F : 0.5F, sums);
  }
}

template <bool kMakesFinite>
J2K_DEVICE void LoadInput(const ConvertInput& input, SampleFormat format, const uint8_t* arena, uint32_t x, uint32_t y,
                          float (&values)[kPatchWidth]) {
  if (input.empty()) {
    values[0] = values[1] = values[2] = values[3] = input.absent;
    return;
  }
  const uint64_t line = InputLine(input, y);
  uint64_t addresses[kPatchWidth];
#pragma unroll
  for (uint32_t i = 0; i < kPatchWidth; ++i)
    addresses[i] = line + uint64_t{InputColumn(input, x + i)} * input.rows.stride;
  WithLoader<kMakesFinite>(format, input, arena, [&](auto load) {
#pragma unroll
    for (uint32_t i = 0; i < kPatchWidth; ++i) values[i] = load(addresses[i]);
  });
#pragma unroll
  for (float& value : values) value -= input.center;
}

template <bool kMakesFinite>
J2K_DEVICE PatchRow<kMostMixed> LoadRow(const ConvertJob& job, const uint8_t* arena, uint32_t x, uint32_t y) {
  PatchRow<kMostMixed> pixels = {};
#pragma unroll
  for (uint32_t n = 0; n < kMostMixed; ++n) {
    if (n < job.input_count) LoadInput<kMakesFinite>(job.inputs[n], job.input_format, arena, x, y, pixels.of[n]);
  }
  return pixels;
}

J2K_DEVICE PatchPlace PlaceOf(const ConvertJob& job, uint32_t patch) {
  const uint32_t x = patch % PatchesAcross(job) * kPatchWidth;
  const uint32_t y = patch / PatchesAcross(job) * 2;
  return {static_cast<int32_t>(x), static_cast<int32_t>(y),
          job.width - x >= kPatchWidth ? 15 : (1U << (job.width - x)) - 1, job.height - y > 1 ? 3U : 1U};
}

// Stores the patch of that number of a job that copies. `sample_of(input, line, x)` is as CopiedSample.
template <class SampleOf>
J2K_DEVICE void CopyPatch(const ConvertJob& job, uint32_t patch, SampleOf sample_of) {
  const PatchPlace place = PlaceOf(job, patch);
#pragma unroll 1
  for (uint32_t r = 0; place.rows >> r != 0; ++r) {
    const uint32_t row = place.row + r;
    const auto samples_of = [&](uint32_t o) {
      const ConvertInput& input = job.inputs[o];
      SampleBits samples = {};
      if (input.empty()) return samples;
      const uint64_t line = InputLine(input, row);
#pragma unroll
      for (uint32_t i = 0; i < kPatchWidth; ++i) samples.of[i] = sample_of(input, line, place.column + i);
      return samples;
    };
    const uint64_t address = AddressIn(job.store.outputs[0], place.column, row);
    if (job.store.packed && TakesRuns(job.store, address, place.columns)) {
      StorePacked(job.store, address, samples_of);
    } else {
      StoreWhole(job.store, place, row, samples_of);
    }
  }
}

// Converts the job's patch of that number, as a pass of its own.
template <class Function>
J2K_DEVICE void ConvertPatch(const ConvertJob& job, const uint8_t* arena, uint32_t patch) {
  const PatchPlace place = PlaceOf(job, patch);
  StorePatch<Function>(job.store, arena, place,
                       [&](uint32_t r) { return LoadRow<true>(job, arena, place.column, place.row + r); });
}

// The same for a job that keeps floats.
J2K_DEVICE void MixFloats(const ConvertJob& job, const uint8_t* arena, uint32_t patch) {
  const PatchPlace place = PlaceOf(job, patch);
#pragma unroll 1
  for (uint32_t r = 0; place.rows >> r != 0; ++r) {
    const PatchRow<kMostMixed> pixels = LoadRow<false>(job, arena, place.column, place.row + r);
    StoreWhole(job.store, place, place.row + r, [&](uint32_t o) {
      const Mix& mix = job.store.mixes[o];
      float sums[kPatchWidth];
#pragma unroll
      for (uint32_t i = 0; i < kPatchWidth; ++i) {
        float sum = mix.offset;
#pragma unroll
        for (uint32_t n = 0; n < kMostMixed; ++n)
          sum = mix.weights[n] != 0 ? fmaf(mix.weights[n], pixels.of[n][i], sum) : sum;
        sums[i] = WithOneNan(sum);
      }
      return ToSamples(sums, job.store.format, 0);
    });
  }
}

}  // namespace j2k::kernels
