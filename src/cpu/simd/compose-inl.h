// Palettes, upsampling and the sYCC matrix, as ComposePixel() does them.
namespace j2k::cpu::HWY_NAMESPACE {
namespace {

// One row of a source whose samples repeat by a power of two.
class SourceRow {
 public:
  SourceRow() = default;
  HWY_INLINE SourceRow(const ComposeSource& source, const uint8_t* arena, uint32_t y)
      : source_(source), palette_(reinterpret_cast<const int32_t*>(arena + source.palette)) {
    const auto row = static_cast<int32_t>((y * source.step_y + source.phase_y) / source.repeat_y) + source.first_y;
    samples_ = reinterpret_cast<const int32_t*>(arena + source.offset) +
               size_t{source.width} * Clamp(row, 0, static_cast<int32_t>(source.height) - 1);
  }

  [[nodiscard]] HWY_INLINE Ints Read(uint32_t x) const {
    const Ints scaled = (LaneNumbers() + Splat(static_cast<int32_t>(x))) * Splat(static_cast<int32_t>(source_.step_x)) +
                        Splat(static_cast<int32_t>(source_.phase_x));
    const Ints columns =
        Below(ShiftDown(scaled, Splat(std::countr_zero(source_.repeat_x))) + Splat(source_.first_x), source_.width);
    const int32_t first = hn::GetLane(columns);
    const Ints samples = source_.step_x == 1 ? Permute(Load(samples_ + first), columns - Splat(first))
                                             : hn::GatherIndex(kAll<int32_t>, samples_, columns);
    if (source_.palette_entries == 0) return samples;
    return hn::GatherIndex(kAll<int32_t>, palette_, Below(samples, source_.palette_entries));
  }

 private:
  static HWY_INLINE Ints Below(Ints v, uint32_t end) {
    return hn::Min(hn::Max(v, Zeros()), Splat(static_cast<int32_t>(end - 1)));
  }

  ComposeSource source_{};
  const int32_t* palette_ = nullptr;
  const int32_t* samples_ = nullptr;
};

HWY_NOINLINE void ComposeRun(const ComposeJob& job, const uint8_t* arena, uint32_t x, uint32_t y, uint32_t count,
                             int32_t* out) {
  SourceRow rows[3];
  for (uint32_t s = 0; s < job.source_count; ++s) rows[s] = {job.sources[s], arena, y};
  for (uint32_t i = 0; i < count; i += kLanes) {
    if (job.source_count == 1) {
      Store(rows[0].Read(x + i), out + i);
      continue;
    }
    Floats sum = hn::Zero(kAll<float>);
    for (uint32_t s = 0; s < 3; ++s) {
      const ComposeSource& source = job.sources[s];
      if (source.weight == 0) continue;
      sum = AddTimes(sum, source.weight, Converted<float>(rows[s].Read(x + i)) - hn::Set(kAll<float>, source.center));
    }
    Store(hn::Min(hn::Max(hn::NearestInt(sum), Splat(job.min)), Splat(job.max)), out + i);
  }
}

void ComposeSlice(const ComposeJob& job, uint32_t slice, const uint8_t* arena) {
  const bool regular = std::all_of(job.sources, job.sources + job.source_count, [](const ComposeSource& source) {
    return source.width != 0 && source.height != 0 && std::has_single_bit(source.repeat_x);
  });
  if (!regular || job.width < kLanes) return Compose(job, slice, arena);
  int32_t samples[kComposeSlice + kLanes];
  const uint32_t end = std::min((slice + 1) * kComposeSlice, job.width * job.height);
  for (uint32_t pixel = slice * kComposeSlice, count = 0; pixel < end; pixel += count) {
    const uint32_t x = pixel % job.width;
    const uint32_t y = pixel / job.width;
    count = std::min(job.width - x, end - pixel);
    ComposeRun(job, arena, x, y, count, samples);
    StoreRun(samples, count, job.address + y * job.pitch + uint64_t{x} * job.pixel_stride, job.pixel_stride,
             job.sample_bytes);
  }
}

}  // namespace
}  // namespace j2k::cpu::HWY_NAMESPACE
