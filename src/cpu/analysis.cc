#include "src/cpu/analysis.h"

#include <atomic>
#include <utility>

#include "src/base/clones.h"
#include "src/coding/analysis_math.h"
#include "src/cpu/patch.h"

namespace j2k::cpu {
namespace {

// Gives bits that are 0 if all samples were in range.
template <class T>
uint32_t Load(const WaveletJob& job, const SampleSource source, bool from_caller, Patch<T>& patch) {
  const auto index = [](int32_t position, uint32_t begin, uint32_t end) {
    return Mirror(position, static_cast<int32_t>(begin), static_cast<int32_t>(end)) - begin;
  };
  const int32_t width = patch.width();
  typename Patch<T>::Columns columns{};
  for (int32_t i = 0; i < width; ++i) columns[i] = index(patch.left() + i, job.x0, job.x1) * job.pixel_stride;
  uint32_t strays = 0;
  for (int32_t j = 0; j < patch.height(); ++j) {
    const uint64_t line = source.address + index(patch.top() + j, job.y0, job.y1) * source.pitch;
    T* row = patch.Row(j);
    if (!from_caller) {
      for (int32_t i = 0; i < width; ++i) row[i] = *reinterpret_cast<const T*>(line + columns[i]);
      continue;
    }
    WithSampleType(job, source, [&](auto type) {
      for (int32_t i = 0; i < width; ++i)
        row[i] = static_cast<T>(LevelShift(*reinterpret_cast<decltype(type)>(line + columns[i]), source, strays));
    });
  }
  return strays;
}

template <class T, int... kSteps>
void Split(const WaveletJob& job, Patch<T>& patch, std::integer_sequence<int, kSteps...> /*steps*/) {
  constexpr int kLast = kLiftingSteps<T> - 1;
  const auto negate = [](T sample, T /*before*/, T /*after*/) { return Negate(sample); };
  if (IsLoneOdd(job.y0, job.y1)) patch.LiftColumns(0, negate);
  (patch.LiftColumns((kLast - kSteps) % 2, [](T s, T a, T b) { return Unlift<kLast - kSteps>(s, a, b); }), ...);
  if (IsLoneOdd(job.x0, job.x1)) patch.LiftRows(0, negate);
  (patch.LiftRows((kLast - kSteps) % 2, [](T s, T a, T b) { return Unlift<kLast - kSteps>(s, a, b); }), ...);
}

template <class T>
void Store(const WaveletJob& job, const AnalysisComponent& component, bool wavelet, const Rect& area, Patch<T>& patch,
           uint8_t* arena) {
  const uint32_t stride = wavelet ? 2 : 1;
  for (uint32_t y = area.y0; y < area.y1; ++y) {
    for (uint32_t x = area.x0; x < std::min(area.x0 + stride, area.x1); ++x) {
      const BandView band = component.bands[wavelet ? 2 * (y & 1) + (x & 1) : 0];
      const uint32_t row = wavelet ? MirroredIndex(static_cast<int32_t>(y), job.y0, job.y1) : y - job.y0;
      const uint32_t column = wavelet ? MirroredIndex(static_cast<int32_t>(x), job.x0, job.x1) : x - job.x0;
      T* to = reinterpret_cast<T*>(arena + band.offset + size_t{row} * band.pitch) + column;
      const T* from = patch.At(x, y);
      for (uint32_t i = 0; i < area.x1 - x; i += stride) *to++ = Scaled<T>(from[i], band.scale);
    }
  }
}

template <class T>
void AnalyzeSegment(const WaveletJob& job, const AnalysisComponent* components, WaveletKind kind, uint32_t segment,
                    uint8_t* arena) {
  const uint32_t count = std::max<uint32_t>(kind.stores, 1);
  std::array<Patch<T>, 3> patches;
  uint32_t strays = 0;
  ForEachPatch(job, RowsOfSegment(job, segment), [&](const Rect& area) {
    for (uint32_t c = 0; c < count; ++c) {
      patches[c].Assign(area);
      strays |= Load(job, components[c].source, kind.stores != 0, patches[c]);
    }
    for (int32_t i = 0, end = count == 3 ? patches[0].width() * patches[0].height() : 0; i < end; ++i) {
      ForwardMct(patches[0].Row(0)[i], patches[1].Row(0)[i], patches[2].Row(0)[i]);
    }
    for (uint32_t c = 0; c < count; ++c) {
      if (kind.wavelet) Split(job, patches[c], std::make_integer_sequence<int, kLiftingSteps<T>>());
      Store(job, components[c], kind.wavelet, area, patches[c], arena);
    }
  });
  if (strays != 0) std::atomic_ref(arena[components[0].source.fault]).store(1, std::memory_order_relaxed);
}

J2K_CLONED void AnalyzeFloats(const WaveletJob& job, const AnalysisComponent* components, WaveletKind kind,
                              uint32_t segment, uint8_t* arena) {
  AnalyzeSegment<float>(job, components, kind, segment, arena);
}

}  // namespace

void Analyze(const WaveletJob& job, const AnalysisComponent* components, WaveletKind kind, uint32_t segment,
             uint8_t* arena) {
  if (kind.wide) return AnalyzeSegment<int64_t>(job, components, kind, segment, arena);
  (kind.irreversible ? AnalyzeFloats : AnalyzeSegment<int32_t>)(job, components, kind, segment, arena);
}

}  // namespace j2k::cpu
