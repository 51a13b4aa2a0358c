#include "tests/forge/random_spec.h"

#include <algorithm>
#include <sstream>

#include "tests/forge/grid.h"
#include "tests/forge/random.h"

namespace j2k::forge {
namespace {

class SpecMaker {
 public:
  SpecMaker(uint64_t seed, const Variety& variety) : variety_(variety), random_(seed) { spec_.seed = seed; }

  Spec Make() {
    ChooseComponents();
    ChooseGeometry();
    spec_.texture = random_.Pick({Texture::kNatural, Texture::kNatural, Texture::kNoise, Texture::kSparse});
    spec_.coding = RandomCoding();
    spec_.quantization = RandomQuantization();
    spec_.overrides = RandomOverrides(spec_.coding);
    if (variety_.overrides) ChooseTileHeaders();
    if (Maybe(variety_.lossy, 3)) spec_.passes.max_dropped = random_.Between(1, 12);
    spec_.passes.ht_placeholders = Maybe(variety_.ht_sets, 2);
    spec_.passes.ht_several_sets = Maybe(variety_.ht_sets, 2);
    ChooseFraming();
    return spec_;
  }

 private:
  bool Maybe(bool allowed, uint32_t one_in) { return allowed && random_.OneIn(one_in); }
  template <class T>
  T AnyOf(const std::vector<T>& choices) {
    return choices[random_.Below(choices.size())];
  }
  Progression RandomProgression() { return static_cast<Progression>(random_.Below(5)); }
  [[nodiscard]] uint32_t components() const { return static_cast<uint32_t>(spec_.components.size()); }

  Component RandomComponent(bool subsampled) {
    Component component{random_.OneIn(2) ? 8 : random_.Between(1, variety_.max_depth), Maybe(variety_.signs, 3)};
    if (subsampled) {
      component.dx = random_.Pick({1U, 1U, 2U, 2U, 3U, 4U});
      component.dy = random_.Pick({1U, 1U, 2U, 2U, 3U, 5U});
    }
    return component;
  }

  void ChooseComponents() {
    const Component common = RandomComponent(Maybe(variety_.unlike_components, 6));
    spec_.components.assign(AnyOf(variety_.component_counts), common);
    mct_ = components() >= 3 && random_.OneIn(2);
    if (!Maybe(variety_.unlike_components, 2)) return;
    for (uint32_t c = mct_ ? 3 : 0; c < components(); ++c) spec_.components[c] = RandomComponent(true);
  }

  // No component is left without samples, though it may have none in some tiles.
  void ChooseGeometry() {
    uint32_t least = 1;
    for (const Component& component : spec_.components) least = std::max({least, component.dx, component.dy});
    spec_.width = random_.Between(least, variety_.max_size);
    spec_.height = random_.Between(least, variety_.max_size);
    if (random_.OneIn(2)) {
      spec_.x0 = random_.Below(random_.Pick({4U, 70U, 5000U}));
      spec_.y0 = random_.Below(random_.Pick({4U, 70U, 5000U}));
    }
    if (random_.OneIn(2)) return;
    spec_.tile_width = random_.Between(spec_.width / 3 + 1, spec_.width + 4);
    spec_.tile_height = random_.Between(spec_.height / 3 + 1, spec_.height + 4);
    spec_.tile_x0 = spec_.x0 - random_.Below(std::min(spec_.x0 + 1, spec_.tile_width));
    spec_.tile_y0 = spec_.y0 - random_.Below(std::min(spec_.y0 + 1, spec_.tile_height));
  }

  uint8_t RandomStyle() {
    const uint8_t coder = AnyOf(variety_.coders);
    uint32_t allowed = coder == style::kHt ? style::kCausal : 0x3F;
    if ((coder & style::kMixed) != 0) allowed &= ~(style::kBypass | style::kTerminateAll);
    return static_cast<uint8_t>(coder | (random_.OneIn(2) ? 0 : random_.Below(64) & allowed));
  }

  Coding RandomCoding() {
    Coding coding{.levels = random_.Below(6), .reversible = !Maybe(variety_.lossy, 3)};
    coding.block_width = 4U << random_.Below(5);
    coding.block_height = 4U << random_.Below(5);
    coding.style = RandomStyle();
    for (uint32_t count = random_.OneIn(2) ? 0 : random_.Between(1, 3); count > 0; --count) {
      coding.precincts.push_back({random_.Between(2, 6), random_.Between(2, 6)});
    }
    coding.progression = RandomProgression();
    coding.layers = Maybe(variety_.layers, 2) ? random_.Between(2, 5) : 1;
    coding.mct = mct_;
    coding.sop = Maybe(variety_.framing, 4);
    coding.eph = Maybe(variety_.framing, 4);
    return coding;
  }

  Quantization RandomQuantization() {
    return {random_.Between(mct_ ? 3 : 2, 4), random_.Pick({0.25, 0.6, 1.0, 1.9}), random_.OneIn(3)};
  }

  // Any volumes will do, overlapping ones too, as long as the last covers everything.
  std::vector<ProgressionVolume> RandomVolumes(uint32_t layers) {
    std::vector<ProgressionVolume> volumes(random_.Between(1, 3));
    for (ProgressionVolume& volume : volumes) {
      volume.first_resolution = random_.Below(3);
      volume.first_component = random_.Below(components());
      volume.layer_end = random_.Between(1, layers);
      volume.resolution_end = volume.first_resolution + random_.Between(1, 3);
      volume.component_end = random_.Between(volume.first_component + 1, components());
      volume.progression = RandomProgression();
    }
    volumes.push_back({.component_end = components(), .progression = RandomProgression()});
    return volumes;
  }

  Overrides RandomOverrides(const Coding& defaults) {
    Overrides overrides;
    for (uint32_t c = 0; c < components(); ++c) {
      if (Maybe(variety_.overrides, 5)) {
        Coding& coding = overrides.coc[c] = RandomCoding();
        if (mct_ && c < 3) coding.reversible = defaults.reversible;
      }
      if (Maybe(variety_.overrides, 6)) overrides.qcc[c] = RandomQuantization();
      // Small enough for an HT cleanup to stay within 31 bits, and for 5/3 samples of 8 bits to leave a background.
      if (Maybe(variety_.roi, 6)) overrides.rgn[c] = random_.Between(1, 7);
    }
    if (Maybe(variety_.order_changes, 4)) overrides.poc = RandomVolumes(defaults.layers);
    return overrides;
  }

  void ChooseTileHeaders() {
    const size_t tiles = TileAreas(spec_).size();
    for (uint32_t count = random_.Below(3); count > 0; --count) {
      TileHeader header;
      if (random_.OneIn(2)) header.coding = RandomCoding();
      if (random_.OneIn(2)) header.quantization = RandomQuantization();
      header.overrides = RandomOverrides(header.coding.value_or(spec_.coding));
      spec_.tiles[random_.Below(tiles)] = header;
    }
    spec_.quirks.tile_defaults_last = Maybe(variety_.defaults_last, 2);
  }

  void ChooseFraming() {
    Framing& framing = spec_.framing;
    if (Maybe(variety_.packed_headers, 4)) {
      framing.packed_headers = random_.Pick({PackedHeaders::kPpm, PackedHeaders::kPpt});
    }
    if (Maybe(variety_.framing, 2)) framing.parts_per_tile = random_.Between(2, 4);
    framing.interleave_parts = Maybe(variety_.framing, 2);
    framing.tlm = Maybe(variety_.framing, 3);
    framing.plt = Maybe(variety_.framing, 3);
    framing.plm = Maybe(variety_.framing, 6);
    framing.crg = Maybe(variety_.framing, 6);
    if (Maybe(variety_.framing, 2)) framing.max_segment_bytes = random_.Between(100, 200);
  }

  const Variety& variety_;
  Random random_;
  Spec spec_;
  bool mct_ = false;
};

std::vector<Coding> AllCodings(const Spec& spec) {
  std::vector<Coding> codings = {spec.coding};
  for (const auto& [component, coding] : spec.overrides.coc) codings.push_back(coding);
  for (const auto& [index, tile] : spec.tiles) {
    if (tile.coding) codings.push_back(*tile.coding);
    for (const auto& [component, coding] : tile.overrides.coc) codings.push_back(coding);
  }
  return codings;
}

}  // namespace

Spec RandomSpec(uint64_t seed, const Variety& variety) { return SpecMaker(seed, variety).Make(); }

uint32_t FewestLevels(const Spec& spec) { return std::ranges::min(AllCodings(spec), {}, &Coding::levels).levels; }

int Tolerance(const Spec& spec) { return std::ranges::all_of(AllCodings(spec), &Coding::reversible) ? 0 : 1; }

std::string Summary(const Spec& spec) {
  const Coding& coding = spec.coding;
  std::ostringstream out;
  out << "seed " << spec.seed << ": " << spec.width << "x" << spec.height << " at " << spec.x0 << "," << spec.y0
      << ", tiles " << spec.tile_width << "x" << spec.tile_height << " at " << spec.tile_x0 << "," << spec.tile_y0
      << ", " << spec.components.size() << " components";
  for (size_t c = 0; c < std::min<size_t>(spec.components.size(), 4); ++c) {
    const Component& component = spec.components[c];
    out << (component.is_signed ? " s" : " u") << component.depth << "/" << component.dx << "x" << component.dy;
  }
  out << (coding.mct ? ", MCT, " : ", ") << coding.levels << (coding.reversible ? " levels 5/3" : " levels 9/7")
      << ", blocks " << coding.block_width << "x" << coding.block_height << " style 0x" << std::hex << +coding.style
      << std::dec << ", " << coding.layers << " layers, order " << static_cast<int>(coding.progression) << ", texture "
      << static_cast<int>(spec.texture) << ", drops " << spec.passes.min_dropped << "-" << spec.passes.max_dropped
      << ", " << spec.overrides.coc.size() << " COC, " << spec.overrides.rgn.size() << " RGN, "
      << spec.overrides.poc.size() << " POC, " << spec.tiles.size() << " tile headers, " << spec.framing.parts_per_tile
      << " parts, packing " << static_cast<int>(spec.framing.packed_headers);
  return out.str();
}

}  // namespace j2k::forge
