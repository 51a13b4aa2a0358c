// What a decoder must make of a stream, from the writer's own record of what it sent.
#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <span>
#include <vector>

#include "tests/forge/forge.h"
#include "tests/forge/tile.h"
#include "tests/forge/transforms.h"

namespace j2k::forge {
namespace {

// The last pass that a decoder runs when it has this many layers.
std::optional<uint32_t> LastPass(const Schedule& schedule, uint32_t layers) {
  const uint32_t passes =
      layers == 0 || layers > schedule.layer_ends.size() ? schedule.passes() : schedule.layer_ends[layers - 1];
  if (passes == 0) return std::nullopt;
  if (!schedule.ht) return passes - 1;
  const auto later = schedule.coded_sets.upper_bound((passes - 1) / 3);
  if (later == schedule.coded_sets.begin()) return std::nullopt;
  return std::min(passes - 1, 3 * *std::prev(later) + 2);
}

// In steps, for a magnitude that is known down to `plane`.
double Midpoint(uint64_t magnitude, int plane, const Parameters& parameters) {
  uint64_t known = magnitude >> plane << plane;
  if (known == 0) return 0;
  if (known >> parameters.roi_shift != 0) {
    known >>= parameters.roi_shift;
    plane = std::max(plane - static_cast<int>(parameters.roi_shift), 0);
  }
  return static_cast<double>(known) + (parameters.coding.reversible && plane == 0 ? 0 : std::ldexp(0.5, plane));
}

void Dequantize(const Block& block, uint32_t last_pass, const Parameters& parameters, double step, Grid& band) {
  const CodeBlock& samples = block.samples;
  const int plane = block.schedule.first_plane - static_cast<int>(last_pass + 2) / 3;
  const uint32_t kind = last_pass % 3;
  const bool causal = (parameters.coding.style & style::kCausal) != 0;
  const std::vector<bool> members = kind == 0 ? std::vector<bool>() : PropagationMembers(samples, plane, causal);
  ScanBlock(samples, [&](int x, int y) {
    const uint64_t magnitude = samples.magnitude(x, y);
    const bool reached = kind == 0 || members[samples.index(x, y)] || (kind == 2 && magnitude >> plane > 1);
    const double value = step * Midpoint(magnitude, reached ? plane : plane + 1, parameters);
    band.at(block.area.x0 + x, block.area.y0 + y) = samples.sign(x, y) != 0 ? -value : value;
  });
}

// By component, then by subband.
std::vector<std::vector<Grid>> ReceivedBands(const Tile& tile, uint32_t layers) {
  std::vector<std::vector<Grid>> bands;
  for (const TileComponent& component : tile.components) {
    bands.emplace_back(component.bands.begin(), component.bands.end());
  }
  for (const Precinct& precinct : tile.precincts) {
    const Parameters& parameters = tile.components[precinct.component].parameters;
    for (const BlockGroup& group : precinct.groups) {
      for (const Block& block : group.blocks) {
        if (const std::optional<uint32_t> pass = LastPass(block.schedule, layers)) {
          Dequantize(block, *pass, parameters, parameters.step(group.band), bands[precinct.component][group.band]);
        }
      }
    }
  }
  return bands;
}

std::vector<Grid> Synthesize(const Tile& tile, const View& view) {
  const std::vector<std::vector<Grid>> bands = ReceivedBands(tile, view.layers);
  std::vector<Grid> grids;
  for (size_t c = 0; c < bands.size(); ++c) {
    const Coding& coding = tile.components[c].parameters.coding;
    Require(view.reduce <= coding.levels, "too few levels for the reduction");
    grids.push_back(
        InverseWavelet(std::span(bands[c]).first(BandCount(coding.levels - view.reduce)), coding.reversible));
  }
  if (tile.has_mct() && !view.skip_mct) {
    InverseMct(std::span(grids).first<3>(), tile.components[0].parameters.coding.reversible);
  }
  return grids;
}

void Store(const Grid& grid, const Component& component, const Area& whole, Raster& raster) {
  const double half = std::ldexp(0.5, static_cast<int>(component.depth));
  grid.area().ForEach([&](int64_t x, int64_t y) {
    const auto value = static_cast<int64_t>(std::clamp(std::nearbyint(grid.at(x, y)), -half, half - 1));
    raster.at(x - whole.x0, y - whole.y0) = static_cast<int32_t>(value + LevelShift(component));
  });
}

}  // namespace

Picture Predict(const Spec& spec, const Picture& picture, const View& view) {
  std::vector<Area> areas;
  Picture predicted;
  for (const Component& component : spec.components) {
    const Area& area = areas.emplace_back(ComponentArea(ImageArea(spec), component).Reduced(view.reduce));
    predicted.push_back({static_cast<uint32_t>(area.width()), static_cast<uint32_t>(area.height()),
                         std::vector<int32_t>(area.width() * area.height())});
  }
  uint32_t index = 0;
  for (const Area& tile : TileAreas(spec)) {
    const std::vector<Grid> grids = Synthesize(AnalyzeTile(spec, picture, index++, tile), view);
    for (size_t c = 0; c < grids.size(); ++c) Store(grids[c], spec.components[c], areas[c], predicted[c]);
  }
  return predicted;
}

}  // namespace j2k::forge
