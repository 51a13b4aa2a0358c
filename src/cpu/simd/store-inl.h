// These functions move finished samples to the memory of a surface.
namespace j2k::cpu::HWY_NAMESPACE {
namespace {

template <class Sample>
HWY_INLINE auto LoadAs(const int32_t* from) {
  const auto wide = hn::BitCast(kAll<uint32_t>, Load(from));
  if constexpr (sizeof(Sample) == 4) {
    return wide;
  } else {
    return hn::TruncateTo(kSame<Sample>, wide);
  }
}

template <class Sample>
HWY_INLINE void StoreRunAs(const int32_t* from, uint32_t count, uint64_t address, uint32_t pixel_stride) {
  auto* to = reinterpret_cast<Sample*>(address);
  const size_t stride = pixel_stride / sizeof(Sample);
  if (count >= kLanes && stride == 1) {
    for (uint32_t i = 0; i < count; i += kLanes)
      hn::StoreU(LoadAs<Sample>(from + Within(i, count)), kSame<Sample>, to + Within(i, count));
  } else {
#pragma GCC unroll 4
    for (uint32_t i = 0; i < count; ++i) to[i * stride] = static_cast<Sample>(from[i]);
  }
}

// Stores samples of one channel.
HWY_NOINLINE void StoreRun(const int32_t* from, uint32_t count, uint64_t address, uint32_t pixel_stride,
                           uint32_t sample_bytes) {
  if (sample_bytes == 1) return StoreRunAs<uint8_t>(from, count, address, pixel_stride);
  if (sample_bytes == 2) return StoreRunAs<uint16_t>(from, count, address, pixel_stride);
  StoreRunAs<uint32_t>(from, count, address, pixel_stride);
}

using FinishedLine = int32_t[2 * kStripPairs + kLanes];

template <class Sample>
HWY_INLINE void StorePixelsAs(const FinishedLine* lines, uint32_t count, uint64_t address) {
  for (uint32_t i = 0; i < count; i += kLanes) {
    const size_t at = Within(i, count);
    hn::StoreInterleaved3(LoadAs<Sample>(lines[0] + at), LoadAs<Sample>(lines[1] + at), LoadAs<Sample>(lines[2] + at),
                          kSame<Sample>, reinterpret_cast<Sample*>(address) + 3 * at);
  }
}

// Stores whole pixels from three lines. There must be at least a vector of them.
HWY_NOINLINE void StorePixels(const FinishedLine* lines, uint32_t count, uint64_t address, uint32_t sample_bytes) {
  if (sample_bytes == 1) return StorePixelsAs<uint8_t>(lines, count, address);
  if (sample_bytes == 2) return StorePixelsAs<uint16_t>(lines, count, address);
  StorePixelsAs<uint32_t>(lines, count, address);
}

}  // namespace
}  // namespace j2k::cpu::HWY_NAMESPACE
