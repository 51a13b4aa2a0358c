#include "src/encode/image_cost.h"

#include <algorithm>

#include "src/encode/truncation.h"
#include "src/pixels/surface_format.h"
#include "src/tables/classic_contexts.h"

namespace j2k {
namespace {

// The tables for one resolution of a tile-component take about as long as this many samples.
constexpr uint64_t kTimePerResolution = 256;
constexpr uint64_t kBytesPerResolution = 120;
constexpr uint64_t kBytesPerCodedBlock = 160;
constexpr uint64_t kBytesPerPacket = 64;
constexpr uint64_t kBytesPerListedPass = 4;
constexpr uint64_t kBytesPerBlockInLayer = 32;

// No memory holds more of anything than this, and the sums below then stay far from overflow.
uint64_t Bounded(double count) { return static_cast<uint64_t>(std::min(count, 0x1p44)); }

// What the components of an area have in all.
struct CodingCounts {
  CodingCounts(const EncodeSettings& settings, const Rect& area, uint32_t done) {
    const Rect tiles = settings.header.grid.TilesOf(area);
    if (tiles.empty()) return;
    for (const ComponentFormat& component : settings.header.grid.components) {
      const Rect bounds = Subsample(area, component.spacing().Reduced(done));
      const double planes = component.depth + 4.0;
      const double own_blocks = AddTiles(settings.style(), tiles, bounds, settings.style().levels - done);
      samples += static_cast<double>(bounds.area());
      sample_planes += static_cast<double>(bounds.area()) * planes;
      blocks += own_blocks;
      passes += own_blocks * planes * 3;
    }
  }

  // Adds the resolutions and precincts of one component, and gives its blocks. The tiles are taken to be of one size.
  double AddTiles(const CodingStyle& style, const Rect& tiles, const Rect& bounds, uint32_t finest) {
    const auto cells = [](uint32_t length, uint32_t shift) { return static_cast<double>(CeilShift(length, shift)); };
    const auto count = static_cast<double>(tiles.area());
    auto width = static_cast<uint32_t>(CeilDiv(bounds.width(), tiles.width()));
    auto height = static_cast<uint32_t>(CeilDiv(bounds.height(), tiles.height()));
    resolutions += count * (finest + 1);
    double own_blocks = 0;
    for (uint32_t r = finest;; --r) {
      const CellSize precinct = style.precincts[r];
      precincts += count * cells(width, precinct.x) * cells(height, precinct.y);
      const uint32_t halved = r > 0 ? 1 : 0;
      const uint32_t x = std::min<uint32_t>(style.block.x, std::max<uint32_t>(precinct.x, halved) - halved);
      const uint32_t y = std::min<uint32_t>(style.block.y, std::max<uint32_t>(precinct.y, halved) - halved);
      if (r == 0) return count * (own_blocks + cells(width, x) * cells(height, y));
      const double across = cells(width / 2, x);
      const double down = cells(height / 2, y);
      width -= width / 2;
      height -= height / 2;
      own_blocks += across * cells(height, y) + cells(width, x) * down + across * down;
    }
  }

  [[nodiscard]] uint64_t KeptBytes(const EncodeSettings& settings) const {
    const double layers = settings.header.coding.style.layers;
    const bool listed = settings.lists_passes();
    return Bounded(resolutions) * kBytesPerResolution + Bounded(blocks) * kBytesPerCodedBlock +
           Bounded(precincts * layers) * kBytesPerPacket + (listed ? Bounded(passes) * kBytesPerListedPass : 0) +
           Bounded(blocks * layers) + Bounded(std::min(blocks * (layers - 1), passes)) * kBytesPerBlockInLayer;
  }

  double samples = 0;
  double sample_planes = 0;
  double resolutions = 0;
  double precincts = 0;
  double blocks = 0;
  double passes = 0;
};

}  // namespace

PieceCost EstimateCost(const EncodeSettings& settings, const Rect& area, uint32_t done, uint32_t staged_bytes) {
  const CodingCounts counts(settings, area, done);
  const uint64_t samples = Bounded(counts.samples);
  const uint64_t resolutions = Bounded(counts.resolutions);
  // The coefficients of all levels take 16/3 bytes a sample, or twice that. A slot takes a bit for each plane, and so
  // does the state of the classic coder.
  const uint64_t slots = Bounded(counts.sample_planes) * (settings.options.coder == Coder::kClassic ? 2 : 1) / 7;
  const uint64_t mapped_bytes = done == 0 && HasFloats(settings.picture) ? 4 : 0;
  const uint64_t sorted = settings.cuts_blocks() ? Bounded(counts.passes) * Truncation::kBytesPerRun : 0;
  return {.samples = std::max(samples, resolutions * kTimePerResolution),
          .arena_bytes = samples * ((settings.wide ? 13 : 7) + mapped_bytes + staged_bytes) + slots +
                         Bounded(counts.blocks) * kBytesPerCodedBlock + resolutions * kBytesPerResolution,
          .staging_bytes = samples * staged_bytes,
          .table_bytes = counts.KeptBytes(settings) + sorted};
}

uint64_t EstimateKeptBytes(const EncodeSettings& settings, const Rect& area) {
  return CodingCounts(settings, area, 0).KeptBytes(settings);
}

}  // namespace j2k
