// What a window needs of each level of a tile, by the same rules as src/decode/level_planner.cc, and the jobs for it.
#pragma once

#include "cuda/packets/owners.cuh"
#include "src/jobs/window_jobs.h"

namespace j2k::kernels {

J2K_DEVICE bool IsEmpty(const Window& w) { return w.x0 >= w.x1 || w.y0 >= w.y1; }

J2K_DEVICE Window Overlap(const Window& a, const Window& b) {
  const Window both{max(a.x0, b.x0), max(a.y0, b.y0), min(a.x1, b.x1), min(a.y1, b.y1)};
  return IsEmpty(both) ? Window{} : both;
}

// T.800 (B-15): the coefficients that these samples have in a subband, which an Orientation numbers.
J2K_DEVICE Window InBand(const Window& w, uint32_t band) {
  const auto half = [](uint32_t v, uint32_t high) { return high != 0 ? v / 2 : v - v / 2; };
  return {half(w.x0, band & 1), half(w.y0, band & 2), half(w.x1, band & 1), half(w.y1, band & 2)};
}

// All three are in the coordinates of one resolution of a tile-component.
struct LevelArea {
  Window bounds;
  Window window;   // What it must give.
  Window support;  // What is synthesised for that.
};

// One component of the window of a tile.
class ComponentWindow {
 public:
  J2K_DEVICE ComponentWindow(uint8_t* arena, const TileTemplate& pattern, const WindowJob& job, uint32_t number)
      : component_(pattern.components.In(&pattern)[number]),
        piece_(At<Window>(arena, job.windows)[number]),
        shift_x_(job.origin_x / component_.spacing_x),
        shift_y_(job.origin_y / component_.spacing_y) {}

  [[nodiscard]] J2K_DEVICE uint32_t levels() const { return component_.levels; }

  // `step` is as in WaveletKey.
  [[nodiscard]] J2K_DEVICE LevelArea AreaAt(uint32_t step) const {
    const auto own = [](uint32_t v, uint32_t shift) { return v - min(v, shift); };
    const uint32_t reach = step == 0 ? 0 : component_.reach;
    Window bounds = component_.bounds;
    Window w = {own(piece_.x0, shift_x_), own(piece_.y0, shift_y_), own(piece_.x1, shift_x_), own(piece_.y1, shift_y_)};
    for (uint32_t level = 1;; ++level) {
      w = Overlap(w, bounds);
      if (IsEmpty(w)) return {};
      const Window support = {w.x0 - min(reach, w.x0 - bounds.x0), w.y0 - min(reach, w.y0 - bounds.y0),
                              w.x1 + min(reach, bounds.x1 - w.x1), w.y1 + min(reach, bounds.y1 - w.y1)};
      if (level >= step) return {bounds, w, support};
      w = InBand(support, 0);
      bounds = InBand(bounds, 0);
    }
  }

  // Whether the window needs any of these coefficients of the band.
  [[nodiscard]] J2K_DEVICE bool Needs(const TemplateBand& band, const Window& coefficients) const {
    if (band.resolution > levels()) return false;
    const uint32_t step = band.resolution == 0 ? levels() : levels() + 1 - band.resolution;
    const Window support = AreaAt(step).support;
    const auto orientation = static_cast<uint32_t>(band.shared.orientation);
    return !IsEmpty(Overlap(step == 0 ? support : InBand(support, orientation), coefficients));
  }

  // The bytes from the piece's first sample to the first of `window`, which is of the resolution that is delivered.
  [[nodiscard]] J2K_DEVICE uint64_t BytesBefore(const Window& window, uint64_t pitch, uint32_t stride) const {
    return (window.y0 + shift_y_ - piece_.y0) * pitch + uint64_t{window.x0 + shift_x_ - piece_.x0} * stride;
  }

 private:
  TemplateComponent component_;
  Window piece_;
  uint32_t shift_x_;
  uint32_t shift_y_;
};

// A level that is not the last puts its window at the start of its buffer, so that its cells are aligned.
J2K_DEVICE uint32_t StartOfLevel(uint32_t whole_offset, const Window& window) {
  return (whole_offset & ~31U) + (window.x0 & 1) * 4;
}

// Gives the geometry of MakeLevelJob to a job, in at most as many slices as its place has.
J2K_DEVICE void SetArea(const LevelArea& area, uint32_t segment_pairs, WaveletJob& job) {
  const uint32_t x = area.support.x0 & ~1U;
  const uint32_t y = area.support.y0 & ~1U;
  job.x0 = area.support.x0 - x;
  job.y0 = area.support.y0 - y;
  job.x1 = area.support.x1 - x;
  job.y1 = area.support.y1 - y;
  job.window_x0 = area.window.x0 - x;
  job.window_y0 = area.window.y0 - y;
  job.window_x1 = area.window.x1 - x;
  job.window_y1 = area.window.y1 - y;
  job.segment_pairs = static_cast<uint8_t>(segment_pairs);
  if (RowPairs(job) != 0) job.segment_pairs = static_cast<uint8_t>((RowPairs(job) - 1) / Segments(job) + 1);
}

// Points the views of a whole level at the coefficients that `area` reads.
J2K_DEVICE void NarrowViews(const TemplateLevel& level, const LevelArea& area, bool follows_level, uint32_t scratch,
                            uint32_t zeros, SynthesisComponent& component) {
#pragma unroll
  for (uint32_t b = 0; b < 4; ++b) {
    BandView& view = component.bands[b];
    const Window whole = level.kind.wavelet ? InBand(area.bounds, b) : area.bounds;
    const Window part = level.kind.wavelet ? InBand(area.support, b) : area.support;
    const uint32_t bytes = b != 0 && level.kind.narrow ? 2 : 4;
    if (view.pitch == 0) {
      view.offset = zeros;
    } else if (b == 0 && follows_level) {
      view.offset = scratch + StartOfLevel(view.offset, part);
    } else {
      view.offset += scratch + (part.y0 - whole.y0) * view.pitch + (part.x0 - whole.x0) * bytes;
    }
  }
}

// Writes the job of one level of a tile, with its components and its store.
J2K_DEVICE void MakeLevel(const TileParams& p, const TileJob& tile, const WindowJob& window, uint32_t number) {
  const auto& pattern = TemplateAt<TileTemplate>(tile.pattern);
  const TemplateLevel& level = pattern.levels.In(&pattern)[number];
  const LevelPlace place = At<LevelPlace>(p.arena, window.places)[number];
  const Delivery& delivery = At<Delivery>(p.arena, window.deliveries)[level.delivery];
  const ComponentWindow first(p.arena, pattern, window, level.component);
  const LevelArea area = first.AreaAt(level.step);

  WaveletJob job = level.job;
  SetArea(area, place.segment_pairs, job);
  job.first_component += (tile.components - p.components) / uint32_t{sizeof(SynthesisComponent)};
  job.conversion += tile.scratch;
  At<WaveletJob>(p.arena, place.jobs)[window.rank] = job;
  At<uint32_t>(p.arena, place.first_slices)[window.rank] = place.first_slice + window.rank * place.slices;

  for (uint32_t c = 0; c < max(uint32_t{level.kind.stores}, 1U); ++c) {
    SynthesisComponent component = pattern.level_components.In(&pattern)[level.job.first_component + c];
    const bool follows_level = level.step < pattern.components.In(&pattern)[level.component + c].levels;
    NarrowViews(level, area, follows_level, tile.scratch, p.zeros, component);
    Target& target = component.target;
    if (level.kind.stores == 0) {
      target.address = reinterpret_cast<uintptr_t>(p.arena) + tile.scratch +
                       StartOfLevel(static_cast<uint32_t>(target.address), area.window);
    } else if (target = delivery.targets[c]; target.address != 0) {
      target.address += window.displacement + first.BytesBefore(area.window, target.pitch, job.pixel_stride);
    }
    At<SynthesisComponent>(p.arena, tile.components)[level.job.first_component + c] = component;
  }
  if (!level.converts) return;
  PixelStore& store = *At<PixelStore>(p.arena, job.conversion);
  store = delivery.store;
  for (SampleRows& rows : store.outputs)
    rows.address += window.displacement + first.BytesBefore(area.window, rows.pitch, rows.stride);
}

}  // namespace j2k::kernels
