#include "src/cpu/synthesis.h"

#include <algorithm>
#include <array>
#include <bit>
#include <type_traits>
#include <utility>
#include <vector>

#include "src/base/geometry.h"
#include "src/plan/sample_math.h"

// Without this, each fused multiply-add would be a call.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define J2K_WITH_FMA [[gnu::target_clones("arch=x86-64-v3", "default"), gnu::flatten]]
#else
#define J2K_WITH_FMA
#endif

namespace j2k::cpu {
namespace {

constexpr uint32_t kPatchWidth = 512;
constexpr int32_t kMargin = 4;  // Even, and as far as either filter reaches.

// A part of a job's window with a margin around it, in which the subbands are interleaved and then lifted in place.
template <class T>
class Patch {
 public:
  void Assign(const Rect& area) {
    left_ = static_cast<int32_t>(area.x0 & ~1U) - kMargin;
    top_ = static_cast<int32_t>(area.y0 & ~1U) - kMargin;
    width_ = static_cast<int32_t>(RoundUp(area.x1, 2)) + kMargin - left_;
    height_ = static_cast<int32_t>(RoundUp(area.y1, 2)) + kMargin - top_;
    samples_.resize(static_cast<size_t>(width_) * height_);
  }

  T* At(uint32_t x, uint32_t y) { return Row(static_cast<int32_t>(y) - top_) + (static_cast<int32_t>(x) - left_); }

  void Interleave(const SynthesisJob& job, const SynthesisComponent& component, bool narrow, const uint8_t* arena) {
    std::array<uint32_t, kPatchWidth + 2 * kMargin + 2> columns{};
    for (int32_t i = 0; i < width_; ++i) columns[i] = MirroredIndex(left_ + i, job.x0, job.x1);
    for (int32_t j = 0; j < height_; ++j) {
      for (int32_t high = 0; high < 2; ++high) {
        const int32_t orientation = 2 * (j & 1) + high;
        const BandView& band = component.bands[orientation];
        const uint8_t* line = arena + band.offset + size_t{MirroredIndex(top_ + j, job.y0, job.y1)} * band.pitch;
        const auto gather = [&](const auto* from) {
          for (int32_t i = high; i < width_; i += 2) Row(j)[i] = Scaled<T>(from[columns[i]], band.scale);
        };
        narrow&& orientation != 0 ? gather(reinterpret_cast<const int16_t*>(line))
                                  : gather(reinterpret_cast<const T*>(line));
      }
    }
  }

  // Each step spoils one more sample at the patch's edges, which the margin is there for.
  template <int... kSteps>
  void Lift(std::integer_sequence<int, kSteps...> /*steps*/) {
    for (int32_t j = 0; j < height_; ++j) (LiftRow<kSteps>(Row(j)), ...);
    (LiftColumns<kSteps>(), ...);
  }

 private:
  T* Row(int32_t j) { return samples_.data() + static_cast<size_t>(j) * width_; }

  template <int kStep>
  void LiftRow(T* row) const {
    const int32_t end = width_ - 1;
    for (int32_t i = 2 - kStep % 2; i < end; i += 2) row[i] = j2k::Lift<kStep>(row[i], row[i - 1], row[i + 1]);
  }

  template <int kStep>
  void LiftColumns() {
    const int32_t width = width_;
    for (int32_t j = 2 - kStep % 2; j + 1 < height_; j += 2) {
      T* row = Row(j);
      for (int32_t i = 0; i < width; ++i) row[i] = j2k::Lift<kStep>(row[i], row[i - width], row[i + width]);
    }
  }

  int32_t left_ = 0;
  int32_t top_ = 0;
  int32_t width_ = 0;
  int32_t height_ = 0;
  std::vector<T> samples_;
};

template <class T>
void CopyBand(const SynthesisJob& job, const BandView& band, const Rect& area, const uint8_t* arena, Patch<T>& patch) {
  for (uint32_t y = area.y0; y < area.y1; ++y) {
    const T* from =
        reinterpret_cast<const T*>(arena + band.offset + size_t{y - job.y0} * band.pitch) + (area.x0 - job.x0);
    std::transform(from, from + area.width(), patch.At(area.x0, y),
                   [&](T value) { return Scaled<T>(value, band.scale); });
  }
}

template <class T>
void StoreRow(const SynthesisJob job, const Target target, bool finish, const T* values, uint32_t x, uint32_t y,
              uint32_t count) {
  if (target.address == 0) return;
  const uint64_t address =
      target.address + (y - job.window_y0) * target.pitch + uint64_t{x - job.window_x0} * job.pixel_stride;
  for (uint32_t i = 0; i < count; ++i) {
    StoreSample(address + uint64_t{i} * job.pixel_stride, job.sample_bytes,
                finish ? FinishSample(values[i], target) : std::bit_cast<int32_t>(values[i]));
  }
}

template <class T>
void SynthesizeRows(const SynthesisJob& job, const SynthesisComponent* components, SynthesisKind kind, Rect area,
                    const uint8_t* arena) {
  const uint32_t count = std::max<uint32_t>(kind.stores, 1);
  std::array<Patch<T>, 3> patches;
  for (area.x0 = job.window_x0; area.x0 < job.window_x1; area.x0 = area.x1) {
    area.x1 = std::min(area.x0 + kPatchWidth, job.window_x1);
    for (uint32_t c = 0; c < count; ++c) {
      patches[c].Assign(area);
      if (!kind.wavelet) {
        CopyBand(job, components[c].bands[0], area, arena, patches[c]);
        continue;
      }
      patches[c].Interleave(job, components[c], kind.narrow, arena);
      patches[c].Lift(std::make_integer_sequence<int, kLiftingSteps<T>>());
    }
    for (uint32_t y = area.y0; y < area.y1; ++y) {
      std::array<T*, 3> rows{};
      for (uint32_t c = 0; c < count; ++c) rows[c] = patches[c].At(area.x0, y);
      for (uint32_t i = 0, end = job.mct ? area.width() : 0; i < end; ++i)
        InverseMct(rows[0][i], rows[1][i], rows[2][i]);
      for (uint32_t c = 0; c < count; ++c)
        StoreRow(job, components[c].target, kind.stores != 0, rows[c], area.x0, y, area.width());
    }
  }
}

J2K_WITH_FMA void SynthesizeFloats(const SynthesisJob& job, const SynthesisComponent* components, SynthesisKind kind,
                                   const Rect& area, const uint8_t* arena) {
  SynthesizeRows<float>(job, components, kind, area, arena);
}

}  // namespace

void Synthesize(const SynthesisJob& job, const SynthesisComponent* components, SynthesisKind kind, uint32_t segment,
                const uint8_t* arena) {
  const uint32_t top = (job.window_y0 & ~1U) + 2 * segment * job.segment_pairs;
  const Rect area{0, std::max(top, job.window_y0), 0, std::min(top + 2 * job.segment_pairs, job.window_y1)};
  kind.irreversible ? SynthesizeFloats(job, components, kind, area, arena)
                    : SynthesizeRows<int32_t>(job, components, kind, area, arena);
}

}  // namespace j2k::cpu
