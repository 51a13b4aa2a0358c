// This is Convert() for the jobs that palettes, upsampling and YCbCr need: from int32_t samples to integers.
namespace j2k::cpu::HWY_NAMESPACE {
namespace {

constexpr uint32_t kConvertedRun = 2 * kStripPairs;

bool ConvertsInVectors(const ConvertJob& job) {
  const auto regular = [](const ConvertInput& input) {
    return !input.empty() && input.rows.stride == sizeof(int32_t) && std::has_single_bit(input.repeat_x);
  };
  return job.input_format == SampleFormat::kI32 && job.store.format <= SampleFormat::kI32 && job.store.shift == 0 &&
         job.store.chroma == Chroma::kNone && std::all_of(job.inputs, job.inputs + job.input_count, regular);
}

HWY_INLINE Ints IndicesBelow(Ints v, uint32_t end) {
  return hn::Min(hn::Max(v, Zeros()), Splat(static_cast<int32_t>(end - 1)));
}

// Reads what `count` pixels from (x, y) on get of an input. It touches nothing beyond the input's row, which may be a
// caller's.
HWY_NOINLINE void ReadInput(const ConvertInput input, const uint8_t* arena, uint32_t x, uint32_t y, uint32_t count,
                            int32_t* out) {
  const auto* line = reinterpret_cast<const int32_t*>(InputLine(input, y));
  const auto* palette = reinterpret_cast<const int32_t*>(arena + input.palette);
  const Ints advance = Splat(static_cast<int32_t>(kLanes * input.step_x));
  Ints positions = (LaneNumbers() + Splat(static_cast<int32_t>(x))) * Splat(static_cast<int32_t>(input.step_x)) +
                   Splat(static_cast<int32_t>(input.phase_x));
  for (uint32_t i = 0; i < count; i += kLanes, positions += advance) {
    const Ints columns =
        IndicesBelow(ShiftDown(positions, Splat(std::countr_zero(input.repeat_x))) + Splat(input.first_x), input.width);
    const int32_t first = hn::GetLane(columns);
    Ints samples = input.step_x == 1 && static_cast<uint32_t>(first) + kLanes <= input.width
                       ? Permute(Load(line + first), columns - Splat(first))
                       : hn::GatherIndex(kAll<int32_t>, line, columns);
    if (input.palette_entries != 0)
      samples = hn::GatherIndex(kAll<int32_t>, palette, IndicesBelow(samples, input.palette_entries));
    Store(samples, out + i);
  }
}

// Replaces the job's inputs in `lines` by its outputs.
HWY_NOINLINE void MixLines(const ConvertJob& job, uint32_t count, FinishedLine* lines) {
  for (uint32_t i = 0; i < count; i += kLanes) {
    Floats inputs[kMostMixed];
#pragma GCC unroll 4
    for (uint32_t n = 0; n < kMostMixed; ++n) {
      inputs[n] = n < job.input_count
                      ? Converted<float>(Load(lines[n] + i)) - hn::Set(kAll<float>, job.inputs[n].center)
                      : hn::Zero(kAll<float>);
    }
    for (uint32_t o = 0; o < job.store.whole; ++o) {
      const Mix& mix = job.store.mixes[o];
      Floats sum = hn::Set(kAll<float>, mix.offset);
#pragma GCC unroll 4
      for (uint32_t n = 0; n < kMostMixed; ++n) sum = AddTimes(sum, mix.weights[n], inputs[n]);
      sum = hn::Min(hn::Max(sum, hn::Set(kAll<float>, mix.low)), hn::Set(kAll<float>, mix.high));
      Store(hn::NearestInt(sum), lines[o] + i);
    }
  }
}

void ConvertRow(const ConvertJob& job, const uint8_t* arena, uint32_t x, uint32_t y, uint32_t count) {
  alignas(kVectorBytes) FinishedLine lines[kMostMixed];
  for (uint32_t n = 0; n < job.input_count; ++n) ReadInput(job.inputs[n], arena, x, y, count, lines[n]);
  if (!job.copies) MixLines(job, count, lines);
  const PixelStore& store = job.store;
  if (store.packed && store.whole == 3 && count >= kLanes)
    return StorePixels(lines, count, store.outputs[0].At(x, y), store.sample_bytes);
  for (uint32_t o = 0; o < store.whole; ++o)
    StoreRun(lines[o], count, store.outputs[o].At(x, y), store.outputs[o].stride, store.sample_bytes);
}

void ConvertSlice(const ConvertJob& job, uint32_t slice, const uint8_t* arena) {
  if (!ConvertsInVectors(job)) return Convert(job, slice, arena);
  ForEachRun(job, PatchesOfSlice(job, slice), kConvertedRun, [&](uint32_t x, uint32_t y, uint32_t count) {
    for (uint32_t row = y; row < y + std::min(job.height - y, 2U); ++row) ConvertRow(job, arena, x, row, count);
  });
}

}  // namespace
}  // namespace j2k::cpu::HWY_NAMESPACE
