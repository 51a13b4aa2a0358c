#include "src/cpu/synthesis.h"

#include <algorithm>
#include <array>
#include <utility>

#include "src/base/clones.h"
#include "src/coding/sample_math.h"
#include "src/cpu/patch.h"

namespace j2k::cpu {
namespace {

template <class T>
void Interleave(const WaveletJob& job, const SynthesisComponent& component, bool narrow, const uintptr_t (&bands)[4],
                Patch<T>& patch) {
  const int32_t width = patch.width();
  typename Patch<T>::Columns columns{};
  for (int32_t i = 0; i < width; ++i) columns[i] = MirroredIndex(patch.left() + i, job.x0, job.x1);
  for (int32_t j = 0; j < patch.height(); ++j) {
    T* row = patch.Row(j);
    for (int32_t high = 0; high < 2; ++high) {
      const int32_t orientation = 2 * (j & 1) + high;
      const BandView band = component.bands[orientation];
      const uintptr_t line = bands[orientation] + size_t{MirroredIndex(patch.top() + j, job.y0, job.y1)} * band.pitch;
      const auto gather = [&](const auto* from) {
        for (int32_t i = high; i < width; i += 2) row[i] = Scaled<T>(from[columns[i]], band.scale);
      };
      narrow&& orientation != 0 ? gather(reinterpret_cast<const int16_t*>(line))
                                : gather(reinterpret_cast<const T*>(line));
    }
  }
}

template <class T, int... kSteps>
void Merge(Patch<T>& patch, std::integer_sequence<int, kSteps...> /*steps*/) {
  (patch.LiftRows(kSteps % 2, [](T s, T a, T b) { return Lift<kSteps>(s, a, b); }), ...);
  (patch.LiftColumns(kSteps % 2, [](T s, T a, T b) { return Lift<kSteps>(s, a, b); }), ...);
}

template <class T>
void CopyBand(const WaveletJob& job, const BandView& band, const Rect& area, uintptr_t address, Patch<T>& patch) {
  for (uint32_t y = area.y0; y < area.y1; ++y) {
    const T* from = reinterpret_cast<const T*>(address + size_t{y - job.y0} * band.pitch) + (area.x0 - job.x0);
    std::transform(from, from + area.width(), patch.At(area.x0, y),
                   [&](T value) { return Scaled<T>(value, band.scale); });
  }
}

template <class T>
void StoreRow(const WaveletJob job, const Target target, bool finish, const T* values, uint32_t x, uint32_t y,
              uint32_t count) {
  if (target.address == 0) return;
  const uint64_t address =
      target.address + (y - job.window_y0) * target.pitch + uint64_t{x - job.window_x0} * job.pixel_stride;
  if (!finish) {
    std::copy_n(values, count, reinterpret_cast<T*>(address));
    return;
  }
  for (uint32_t i = 0; i < count; ++i) {
    StoreSample(address + uint64_t{i} * job.pixel_stride, job.sample_bytes, FinishSample(values[i], target));
  }
}

template <class T>
void SynthesizeAs(const SynthesisRows& part) {
  const WaveletJob& job = *part.job;
  const WaveletKind kind = part.kind;
  const SynthesisComponent* components = part.components;
  const uint32_t count = std::max<uint32_t>(kind.stores, 1);
  std::array<Patch<T>, 3> patches;
  ForEachPatch(job, {part.y0, part.y1}, [&](const Rect& area) {
    for (uint32_t c = 0; c < count; ++c) {
      patches[c].Assign(area);
      if (!kind.wavelet) {
        CopyBand(job, components[c].bands[0], area, part.bands[c][0], patches[c]);
        continue;
      }
      Interleave(job, components[c], kind.narrow, part.bands[c], patches[c]);
      Merge(patches[c], std::make_integer_sequence<int, kLiftingSteps<T>>());
    }
    for (uint32_t y = area.y0; y < area.y1; ++y) {
      std::array<T*, 3> rows{};
      for (uint32_t c = 0; c < count; ++c) rows[c] = patches[c].At(area.x0, y);
      for (uint32_t i = 0, end = job.mct ? area.width() : 0; i < end; ++i)
        InverseMct(rows[0][i], rows[1][i], rows[2][i]);
      for (uint32_t c = 0; c < count; ++c)
        StoreRow(job, components[c].target, kind.stores != 0, rows[c], area.x0, y, area.width());
    }
  });
}

J2K_CLONED void SynthesizeFloats(const SynthesisRows& rows) { SynthesizeAs<float>(rows); }

}  // namespace

void Synthesize(const SynthesisRows& rows) {
  if (rows.kind.wide) return SynthesizeAs<int64_t>(rows);
  rows.kind.irreversible ? SynthesizeFloats(rows) : SynthesizeAs<int32_t>(rows);
}

void Synthesize(const WaveletJob& job, const SynthesisComponent* components, WaveletKind kind, uint32_t segment,
                const uint8_t* arena) {
  const auto [y0, y1] = RowsOfSegment(job, segment);
  SynthesisRows rows{&job, kind, y0, y1, {}, {}};
  for (uint32_t c = 0; c < std::max<uint32_t>(kind.stores, 1); ++c) {
    rows.components[c] = components[c];
    for (size_t b = 0; b < 4; ++b)
      rows.bands[c][b] = reinterpret_cast<uintptr_t>(arena) + components[c].bands[b].offset;
  }
  Synthesize(rows);
}

}  // namespace j2k::cpu
