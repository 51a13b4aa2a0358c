#include "src/cpu/convert.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "src/base/clones.h"
#include "src/coding/convert_inputs.h"
#include "src/coding/sample_maps.h"
#include "src/pixels/surface_conversion.h"

namespace j2k::cpu {
namespace {

// This many pixels of a row are worked on together. The loops over all of them are what the compiler vectorises.
constexpr uint32_t kRunLength = 64;
using Run = std::array<float, kRunLength>;
using RunInputs = std::array<Run, kMostMixed>;

// `input` is a copy, so that the compiler knows that storing a value cannot change it.
template <bool kMakesFinite>
void LoadRun(const ConvertInput input, SampleFormat format, const uint8_t* arena, uint32_t x, uint32_t y,
             uint32_t count, Run& values) {
  if (input.empty()) return values.fill(input.absent);
  const uint64_t line = InputLine(input, y);
  const uint64_t stride = input.rows.stride;
  const uint32_t first = InputColumn(input, x);
  const bool in_step = input.step_x == 1 && InputColumn(input, x + count - 1) - first == count - 1;
  WithLoader<kMakesFinite>(format, input, arena, [&](auto load) {
    for (uint64_t i = 0, at = line + first * stride; in_step && i < count; ++i, at += stride) values[i] = load(at);
    for (uint32_t i = 0; !in_step && i < count; ++i) values[i] = load(line + InputColumn(input, x + i) * stride);
  });
  if (input.center != 0) {
    for (float& value : std::span(values).first(count)) value -= input.center;
  }
  if (count % 2 != 0) values[count] = values[count - 1];  // A last pixel counts twice in its chroma.
}

void AddWeighed(const Mix& mix, const RunInputs& inputs, Run& sums) {
  for (uint32_t n = 0; n < kMostMixed; ++n) {
    const float weight = mix.weights[n];
    if (weight == 0) continue;
    for (uint32_t i = 0; i < kRunLength; ++i) sums[i] = fmaf(weight, inputs[n][i], sums[i]);
  }
}

void StoreRun(const PixelStore& store, uint32_t output, uint32_t x, uint32_t y, uint32_t count, Run values) {
  const Mix mix = store.mixes[output];
  if (store.keeps_floats) {
    for (float& value : values) value = WithOneNan(value);
  } else {
    for (float& value : values) value = ClampFloat(value, mix.low, mix.high);
  }
  std::array<uint32_t, kRunLength> bits;
  WithConverter(store.format, store.shift, [&](auto convert) {
    for (uint32_t i = 0; i < kRunLength; ++i) bits[i] = convert(values[i]);
  });
  const SampleRows rows = store.outputs[output];
  const auto store_as = [&](auto sample) {
    using Sample = decltype(sample);
    for (uint64_t i = 0, at = rows.At(x, y); i < count; ++i, at += rows.stride)
      *reinterpret_cast<Sample*>(at) = static_cast<Sample>(bits[i]);
  };
  if (store.sample_bytes == 1) return store_as(uint8_t{});
  store.sample_bytes == 2 ? store_as(uint16_t{}) : store_as(uint32_t{});
}

// Converts `count` pixels of rows y and y + 1, in the order of operations that cuda/store/patch.cuh has.
J2K_CLONED void ConvertRun(const ConvertJob& job, const uint8_t* arena, uint32_t x, uint32_t y, uint32_t count,
                           RunInputs& inputs) {
  const PixelStore& store = job.store;
  std::array<Run, 2> chroma{};
  const uint32_t rows = std::min(job.height - y, 2U);
  for (uint32_t r = 0; r < rows; ++r) {
    for (uint32_t n = 0; n < job.input_count; ++n) {
      if (store.keeps_floats) {
        LoadRun<false>(job.inputs[n], job.input_format, arena, x, y + r, count, inputs[n]);
      } else {
        LoadRun<true>(job.inputs[n], job.input_format, arena, x, y + r, count, inputs[n]);
      }
    }
    for (uint32_t o = 0; o < store.whole; ++o) {
      Run sums;
      sums.fill(store.mixes[o].offset);
      AddWeighed(store.mixes[o], inputs, sums);
      StoreRun(store, o, x, y + r, count, sums);
    }
    if (store.chroma == Chroma::kNone) continue;
    RunInputs pairs{};
    for (uint32_t n = 0; n < job.input_count; ++n) {
      for (size_t i = 0; i < kRunLength / 2; ++i) pairs[n][i] = inputs[n][2 * i] + inputs[n][2 * i + 1];
    }
    const uint32_t tall = store.chroma == Chroma::kTwoByTwo ? 1 : 0;
    for (uint32_t c = 0; c < 2; ++c) {
      const Mix mix = store.mixes[store.whole + c];
      AddWeighed(mix, pairs, chroma[c]);
      if (tall != 0 && r + 1 < rows) continue;
      const float share = (tall & r) != 0 ? 0.25F : 0.5F;
      for (float& sum : chroma[c]) sum = fmaf(sum, share, mix.offset);
      StoreRun(store, store.whole + c, x / 2, (y + r) >> tall, (count + 1) / 2, std::exchange(chroma[c], {}));
    }
  }
}

void ConvertPatches(const ConvertJob& job, PatchRange range, const uint8_t* arena) {
  RunInputs inputs{};
  ForEachRun(job, range, kRunLength,
             [&](uint32_t x, uint32_t y, uint32_t count) { ConvertRun(job, arena, x, y, count, inputs); });
}

// Stores `count` pixels of row y of a job that copies.
void CopyRow(const ConvertJob& job, const uint8_t* arena, uint32_t x, uint32_t y, uint32_t count) {
  const uint32_t sample_bytes = job.store.sample_bytes;
  for (uint32_t o = 0; o < job.store.whole; ++o) {
    const ConvertInput input = job.inputs[o];
    const SampleRows output = job.store.outputs[o];
    const uint64_t line = input.empty() ? 0 : InputLine(input, y);
    for (uint32_t column = x; column < x + count; ++column)
      StoreSample(output.At(column, y), sample_bytes, input.empty() ? 0 : CopiedSample(input, arena, line, column));
  }
}

// The same for one output of a job that maps. The arguments are copies, so that no store can change them.
template <class Sample>
[[gnu::flatten]] void MapRow(const ConvertInput input, const SampleRows output, SampleFormat from, SampleFormat to,
                             SampleMap map, uint32_t x, uint32_t y, uint32_t count) {
  const uint64_t line = input.empty() ? 0 : InputLine(input, y);
  const uint64_t stride = input.rows.stride;
  const auto store = [&](auto sample_at) {
    for (uint64_t i = 0, at = output.At(x, y); i < count; ++i, at += output.stride)
      *reinterpret_cast<Sample*>(at) = static_cast<Sample>(sample_at(static_cast<uint32_t>(i)));
  };
  if (input.empty()) return store([](uint32_t /*i*/) { return 0; });
  const uint32_t first = InputColumn(input, x);
  if (input.step_x != 1 || InputColumn(input, x + count - 1) - first != count - 1)
    return store([&](uint32_t i) { return MapSample(line + InputColumn(input, x + i) * stride, from, to, map); });
  const auto store_in_step = [&](SampleFormat known_from, SampleFormat known_to, SampleFormat own) {
    store([&](uint32_t i) {
      return MapSample(line + (first + i) * stride, known_from, known_to, {map.sign_magnitude_depth, own});
    });
  };
  // The usual jobs keep a float's format, and get loops with no choice in them.
  constexpr SampleFormat kOwn = sizeof(Sample) == 2 ? SampleFormat::kF16 : SampleFormat::kF32;
  if (map.own == kOwn && to == kOwn) return store_in_step(SampleFormat::kCoded, kOwn, kOwn);
  if (map.own == kOwn && from == kOwn) return store_in_step(kOwn, SampleFormat::kCoded, kOwn);
  store_in_step(from, to, map.own);
}

// Gives the store for the pixels that begin so far right and down.
PixelStore Moved(PixelStore store, uint64_t x, uint64_t y) {
  for (uint32_t o = 0; o < kMostMixed; ++o) {
    SampleRows& rows = store.outputs[o];
    const bool chroma = o >= store.whole;
    rows.address +=
        (chroma && store.chroma == Chroma::kTwoByTwo ? y / 2 : y) * rows.pitch + (chroma ? x / 2 : x) * rows.stride;
  }
  return store;
}

}  // namespace

void Convert(const ConvertJob& job, uint32_t slice, const uint8_t* arena) {
  if (!job.copies) return ConvertPatches(job, PatchesOfSlice(job, slice), arena);
  ForEachRun(job, PatchesOfSlice(job, slice), UINT32_MAX, [&](uint32_t x, uint32_t y, uint32_t count) {
    for (uint32_t row = y; row < y + std::min(job.height - y, 2U); ++row) CopyRow(job, arena, x, row, count);
  });
}

void Map(const ConvertJob& job, uint32_t slice, const uint8_t* /*arena*/) {
  const PixelStore& store = job.store;
  // A mapped channel is signed, so no surface holds it in bytes.
  const auto map_row = store.sample_bytes == 2 ? MapRow<uint16_t> : MapRow<uint32_t>;
  ForEachRun(job, PatchesOfSlice(job, slice), UINT32_MAX, [&](uint32_t x, uint32_t y, uint32_t count) {
    for (uint32_t row = y; row < y + std::min(job.height - y, 2U); ++row) {
      for (uint32_t o = 0; o < store.whole; ++o)
        map_row(job.inputs[o], store.outputs[o], job.input_format, store.format, job.map, x, row, count);
    }
  });
}

void SynthesizeAndConvert(const WaveletJob& job, std::span<const SynthesisComponent> components, uint32_t y0,
                          uint32_t y1, const uint8_t* arena, RowSynthesis synthesize) {
  constexpr uint32_t kPartWidth = 512;
  constexpr uint32_t kPartHeight = 64;
  constexpr uint64_t kPitch = uint64_t{4} * kPartWidth + 64;  // The padding keeps rows out of the same cache sets.
  thread_local std::vector<int32_t> samples(3 * kPitch * kPartHeight / 4);
  PixelStore store;
  std::memcpy(&store, arena + job.conversion, sizeof(store));
  WaveletJob part = job;
  part.pixel_stride = part.sample_bytes = 4;
  std::array<SynthesisComponent, 3> own{};
  for (uint32_t top = y0, bottom = 0; top < y1; top = bottom) {
    bottom = std::min((top & ~1U) + kPartHeight, y1);
    for (part.window_x0 = job.window_x0; part.window_x0 < job.window_x1; part.window_x0 = part.window_x1) {
      part.window_x1 = std::min((part.window_x0 & ~1U) + kPartWidth, job.window_x1);
      ConvertJob convert = MakeConvertJob(Moved(store, part.window_x0 - job.window_x0, top - job.window_y0),
                                          part.window_x1 - part.window_x0, bottom - top, components.size());
      for (size_t c = 0; c < components.size(); ++c) {
        const uint64_t address = reinterpret_cast<uintptr_t>(samples.data()) + c * kPitch * kPartHeight;
        convert.inputs[c] = MakeInput({address, kPitch, 4}, convert.width, convert.height);
        own[c] = components[c];
        own[c].target.address = address - (top - job.window_y0) * kPitch;
        own[c].target.pitch = kPitch;
      }
      synthesize(part, own.data(), top, bottom);
      ConvertPatches(convert, {0, Patches(convert)}, arena);
    }
  }
}

}  // namespace j2k::cpu
