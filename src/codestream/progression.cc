#include "src/codestream/progression.h"

#include <algorithm>

namespace j2k {

Status PacketOrder::Assign(const ImageGrid& grid, const TileStyle& style, std::span<const ProgressionVolume> volumes,
                           const TileLayout& layout, uint64_t most, const Limits& limits) {
  const uint32_t layers = style.layers;
  const auto components = static_cast<uint32_t>(grid.components.size());
  const uint64_t all = uint64_t{layers} * layout.precincts.size();
  J2K_TRY(CheckLimit(all, limits.max_packets, "packets in a tile", "max_packets"));
  packets_.clear();
  next_layer_.assign(layout.precincts.size(), 0);
  most_ = most;
  steps_ = 0;
  // Enough for 32 volumes that each pass over all packets again. The tiles share any more than that.
  const uint64_t one_pass = std::min(all, most) + layout.precincts.size() + (kMaxLevels + 1) * uint64_t{components};
  most_steps_ = std::max(32 * one_pass, limits.max_packets / std::max(64U, grid.tile_count()));

  const ProgressionVolume whole{0, 0, layers, kMaxLevels + 1, components, style.order};
  for (ProgressionVolume volume : volumes.empty() ? std::span(&whole, 1) : volumes) {
    ++steps_;
    volume.end_layer = std::min(volume.end_layer, layers);
    volume.end_resolution = std::min(volume.end_resolution, kMaxLevels + 1);
    volume.end_component = std::min(volume.end_component, components);
    PlacePrecincts(grid, layout, volume);
    // Layers vary slowest within a run: the whole volume, one resolution, or one precinct.
    for (auto run = places_.begin(); run != places_.end();) {
      auto run_end = run + 1;
      if (volume.order == Progression::kLrcp) run_end = places_.end();
      while (volume.order == Progression::kRlcp && run_end != places_.end() &&
             run_end->major_and_y == run->major_and_y) {
        ++run_end;
      }
      EmitLayerByLayer({run, run_end}, volume.end_layer);
      run = run_end;
    }
    J2K_TRY(CheckLimit(steps_, most_steps_, "or more steps through a tile's progression changes", "max_packets"));
    if (packets_.size() >= most_) break;
  }
  return {};
}

void PacketOrder::PlacePrecincts(const ImageGrid& grid, const TileLayout& layout, const ProgressionVolume& volume) {
  const bool by_position = volume.order != Progression::kLrcp && volume.order != Progression::kRlcp;
  places_.clear();
  for (uint32_t c = volume.first_component; c < volume.end_component; ++c) {
    const std::span<const Resolution> resolutions = layout.ResolutionsOf(c);
    steps_ += resolutions.size();
    for (uint32_t r = volume.first_resolution; r < std::min<size_t>(volume.end_resolution, resolutions.size()); ++r) {
      const Resolution& resolution = resolutions[r];
      uint64_t major = volume.order == Progression::kCprl ? c : r;
      if (volume.order == Progression::kPcrl) major = 0;
      const Spacing spacing = grid.components[c].spacing().Reduced(static_cast<uint32_t>(resolutions.size()) - 1 - r);
      const uint32_t end = resolution.first_precinct + static_cast<uint32_t>(resolution.precincts.area());
      steps_ += end - resolution.first_precinct;
      for (uint32_t number = resolution.first_precinct; number < end; ++number) {
        if (next_layer_[number] >= volume.end_layer) continue;
        // The precinct's corner on the reference grid, or the tile's if it begins outside.
        const Precinct& p = layout.precincts[number];
        const uint64_t x = std::max<uint64_t>(layout.bounds.x0, (spacing.x * p.x) << resolution.precinct_size.x);
        const uint64_t y = std::max<uint64_t>(layout.bounds.y0, (spacing.y * p.y) << resolution.precinct_size.y);
        places_.push_back({major << 32 | (by_position ? y : 0), (by_position ? x << 32 : 0) | number});
      }
    }
  }
  std::sort(places_.begin(), places_.end());
}

void PacketOrder::EmitLayerByLayer(std::span<const Place> places, uint32_t end_layer) {
  uint32_t layer = end_layer;
  for (const Place& place : places) layer = std::min<uint32_t>(layer, next_layer_[place.precinct()]);
  for (; layer < end_layer && packets_.size() < most_; ++layer) {
    steps_ += places.size();
    for (const Place& place : places) {
      uint16_t& next = next_layer_[place.precinct()];
      if (next == layer) packets_.push_back({place.precinct(), next++});
    }
  }
}

}  // namespace j2k
