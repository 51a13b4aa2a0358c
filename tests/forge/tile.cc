#include "tests/forge/tile.h"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <utility>

#include "tests/forge/random.h"
#include "tests/forge/transforms.h"

namespace j2k::forge {
namespace {

Grid LoadSamples(const Spec& spec, const Component& component, const Raster& raster, const Area& tile) {
  const Area whole = ComponentArea(ImageArea(spec), component);
  Require(raster.width == whole.width() && raster.height == whole.height(), "the picture has the wrong size");
  Grid grid(ComponentArea(tile, component));
  grid.area().ForEach([&](int64_t x, int64_t y) {
    grid.at(x, y) = static_cast<double>(raster.at(x - whole.x0, y - whole.y0) - LevelShift(component));
  });
  return grid;
}

// The region of interest is a pattern of patches, and every coefficient too large to be told apart from it.
int64_t ShiftRoi(int64_t value, int64_t x, int64_t y, uint32_t shift) {
  const bool in_region = (x / 5 + y / 3) % 3 == 0 || std::abs(value) >> shift != 0;
  return in_region ? value * (int64_t{1} << shift) : value;
}

CodeBlock Quantize(const Grid& coefficients, const Area& area, const Parameters& parameters, size_t band) {
  CodeBlock block{static_cast<int>(area.width()), static_cast<int>(area.height()), {}};
  block.values.reserve(area.width() * area.height());
  const double step = parameters.step(band);
  area.ForEach([&](int64_t x, int64_t y) {
    block.values.push_back(ShiftRoi(static_cast<int64_t>(coefficients.at(x, y) / step), x, y, parameters.roi_shift));
  });
  Require(block.planes() <= parameters.planes(band), "a coefficient needs more guard bits");
  return block;
}

// Decides which of a block's passes go into which layer.
class Scheduler {
 public:
  Scheduler(const Passes& passes, uint32_t layers, uint64_t seed) : passes_(passes), layers_(layers), random_(seed) {}

  Schedule Decide(int planes, uint8_t block_style) {
    const bool ht = (block_style & style::kHt) != 0 && ((block_style & style::kMixed) == 0 || random_.OneIn(2));
    const uint32_t dropped = random_.Between(passes_.min_dropped, std::max(passes_.min_dropped, passes_.max_dropped));
    const auto passes = static_cast<uint32_t>(std::max(3 * planes - 2 - static_cast<int>(dropped), 0));
    Schedule schedule{ht, planes - 1, {}, {}};
    if (!ht || passes == 0) {
      schedule.layer_ends = Spread(0, passes);
      return schedule;
    }
    const uint32_t last_set = (passes - 1) / 3;
    const bool spread_all = passes_.ht_several_sets || passes_.ht_placeholders;
    schedule.layer_ends = Spread(spread_all ? 0 : 3 * last_set, passes);
    schedule.coded_sets = {last_set};
    for (const uint32_t end : schedule.layer_ends) {
      if (passes_.ht_several_sets && end > 0 && !random_.OneIn(3)) schedule.coded_sets.insert((end - 1) / 3);
    }
    const uint32_t leading = *schedule.coded_sets.begin();
    SkipSets(schedule, passes_.ht_placeholders ? random_.Below(leading / 2 + 1) : leading);
    return schedule;
  }

 private:
  std::vector<uint32_t> Spread(uint32_t low, uint32_t high) {
    std::vector<uint32_t> ends = {high};
    while (ends.size() < layers_) ends.push_back(random_.Between(low, high));
    std::sort(ends.begin(), ends.end());
    return ends;
  }

  // Signals the first sets as zero bit-planes in place of placeholder passes.
  static void SkipSets(Schedule& schedule, uint32_t count) {
    schedule.first_plane -= static_cast<int>(count);
    for (uint32_t& end : schedule.layer_ends) end -= std::min(end, 3 * count);
    for (const uint32_t set : std::exchange(schedule.coded_sets, {})) schedule.coded_sets.insert(set - count);
  }

  Passes passes_;
  uint32_t layers_;
  Random random_;
};

// `cell` is the precinct's part of the subband's plane, before clipping.
BlockGroup CutIntoBlocks(const Grid& coefficients, const Area& cell, const Parameters& parameters, size_t band,
                         Scheduler& scheduler) {
  const Area covered = coefficients.area().Within(cell);
  const int64_t width = std::min<int64_t>(parameters.coding.block_width, cell.width());
  const int64_t height = std::min<int64_t>(parameters.coding.block_height, cell.height());
  const Area indices = covered.Cells(width, height);
  BlockGroup group{band, static_cast<size_t>(indices.width()), {}};
  indices.ForEach([&](int64_t column, int64_t row) {
    const Area area = covered.Within(Cell(column, row, width, height));
    CodeBlock samples = Quantize(coefficients, area, parameters, band);
    Schedule schedule = scheduler.Decide(samples.planes(), parameters.coding.style);
    group.blocks.push_back({area, std::move(samples), std::move(schedule)});
  });
  return group;
}

void AddPrecincts(Tile& tile, const Area& area, uint32_t component, uint32_t resolution, std::span<const Grid> bands,
                  Scheduler& scheduler) {
  const Parameters& parameters = tile.components[component].parameters;
  const uint32_t reduction = parameters.coding.levels - resolution;
  const PrecinctExponents exponents = PrecinctsAt(parameters.coding, resolution);
  const int64_t width = int64_t{1} << exponents.x;
  const int64_t height = int64_t{1} << exponents.y;
  const Area indices = ComponentArea(area, parameters.component).Reduced(reduction).Cells(width, height);
  indices.ForEach([&](int64_t column, int64_t row) {
    const Area cell = Cell(column, row, width, height);
    Precinct precinct{component,
                      resolution,
                      std::max(area.x0, (cell.x0 << reduction) * parameters.component.dx),
                      std::max(area.y0, (cell.y0 << reduction) * parameters.component.dy),
                      {}};
    for (size_t band = resolution == 0 ? 0 : BandCount(resolution - 1); band < BandCount(resolution); ++band) {
      const Area band_cell = cell.Reduced(std::min(resolution, 1U));
      precinct.groups.push_back(CutIntoBlocks(bands[band], band_cell, parameters, band, scheduler));
    }
    tile.precincts.push_back(std::move(precinct));
  });
}

}  // namespace

Tile AnalyzeTile(const Spec& spec, const Picture& picture, uint32_t index, const Area& area) {
  Require(picture.size() == spec.components.size(), "the picture has the wrong number of components");
  const TileHeader& header = HeaderOf(spec, index);
  Tile tile{TileCoding(spec, header), {}, {}};
  std::vector<Grid> grids;
  for (uint32_t c = 0; c < spec.components.size(); ++c) {
    tile.components.push_back({Resolve(spec, header, c), {}});
    grids.push_back(LoadSamples(spec, spec.components[c], picture[c], area));
  }
  if (tile.has_mct()) ForwardMct(std::span(grids).first<3>(), tile.components[0].parameters.coding.reversible);

  Scheduler scheduler(spec.passes, tile.coding.layers, spec.seed << 16 | index);
  for (uint32_t c = 0; c < spec.components.size(); ++c) {
    const Coding& coding = tile.components[c].parameters.coding;
    const std::vector<Grid> bands = ForwardWavelet(std::move(grids[c]), coding.levels, coding.reversible);
    for (const Grid& band : bands) tile.components[c].bands.push_back(band.area());
    for (uint32_t resolution = 0; resolution <= coding.levels; ++resolution) {
      AddPrecincts(tile, area, c, resolution, bands, scheduler);
    }
  }
  return tile;
}

}  // namespace j2k::forge
