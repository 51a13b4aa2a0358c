// Regions, reductions, layers, channels and single tiles. What is expected is always a crop of the whole picture.
#include <algorithm>

#include "tests/codec/harness.h"

namespace j2k::test {
namespace {

// Upsampling has nothing to repeat where a reduction leaves a component with no samples.
bool HasAllComponents(const Spec& spec, uint32_t reduce) {
  return std::ranges::none_of(spec.components, [&](const forge::Component& component) {
    return forge::ComponentArea(forge::ImageArea(spec), component).Reduced(reduce).empty();
  });
}

TEST_CASE("any region at any reduction is a crop of the whole picture") {
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(100); ++seed) {
    const Subject subject(forge::RandomSpec(200'000 + seed, {.max_size = 70}));
    Random random(seed);
    for (uint32_t reduce = 0; reduce <= forge::FewestLevels(subject.spec()); ++reduce) {
      const bool interleave = HasAllComponents(subject.spec(), reduce) && random.OneIn(3);
      cases.push_back(subject.Ask({.region = subject.RandomRegion(random), .reduce = reduce},
                                  interleave ? Layout::kInterleaved : Layout::kPlanar));
    }
  }
  Verify(cases);
}

TEST_CASE("a lossy region equals the crop of the executor's own whole picture exactly") {
  const Subject subject(
      {.width = 90,
       .height = 70,
       .components = std::vector(3, forge::Component{.depth = 16}),
       .coding = {.reversible = false, .block_width = 8, .block_height = 8, .style = style::kHt, .mct = true},
       .quantization = {.step = 100}});
  Random random(1);
  std::vector<Case> cases = {subject.Ask()};
  while (cases.size() < 20) cases.push_back(subject.Ask({.region = subject.RandomRegion(random)}));
  for (const Batch& batch : Verify(cases)) {
    for (size_t i = 1; i < cases.size(); ++i) {
      const Region region = cases[i].options.region.value();
      Picture crop = cases[i].expected;
      for (size_t c = 0; c < crop.size(); ++c) {
        forge::Area{0, 0, region.width, region.height}.ForEach([&](int64_t x, int64_t y) {
          crop[c].at(x, y) = batch.outcomes[0].picture.at(c).at(region.x + x, region.y + y);
        });
      }
      INFO(cases[i].name);
      CHECK(forge::Difference(batch.outcomes[i].picture, crop) == "");
    }
  }
}

TEST_CASE("all the partial options combine") {
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(150); ++seed) {
    const Subject subject(forge::RandomSpec(300'000 + seed));
    const Spec& spec = subject.spec();
    Random random(seed);
    DecodeOptions options = {.reduce = random.Between(0, forge::FewestLevels(spec)), .layers = random.Below(4)};
    if (random.OneIn(2)) {
      options.tile = random.Below(forge::TileAreas(spec).size());
    } else {
      options.region = subject.RandomRegion(random);
    }
    for (uint32_t count = random.Below(4); count > 0; --count) {
      options.channels.push_back(random.Below(spec.components.size()));
    }
    options.skip_mct = random.OneIn(4);
    options.upsample = HasAllComponents(spec, options.reduce) && random.OneIn(3);
    cases.push_back(subject.Ask(options));
  }
  Verify(cases);
}

TEST_CASE("a region may start on a tile's last pixel, or end on its first") {
  const Subject subject(
      {.width = 50,
       .height = 45,
       .components = {{}, {.dx = 2, .dy = 2}},
       .coding = {.levels = 2, .reversible = GENERATE(true, false), .block_width = 4, .block_height = 4},
       .tile_width = GENERATE(16U, 17U),
       .tile_height = 15});
  const uint32_t last_x = subject.spec().tile_width - 1;
  std::vector<Case> cases;
  for (const Region region : {Region{last_x, 14, 1, 1}, Region{last_x, 14, 2, 2}, Region{last_x, 14, 30, 25},
                              Region{3, 2, last_x - 1, 14}, Region{49, 44, 1, 1}}) {
    for (uint32_t reduce = 0; reduce <= 2; ++reduce) cases.push_back(subject.Ask({.region = region, .reduce = reduce}));
  }
  Verify(cases);
}

TEST_CASE("8 x 8 tiles can be reduced until they vanish") {
  const Subject subject({.width = 67,
                         .height = 42,
                         .coding = {.levels = 6, .reversible = GENERATE(true, false), .style = style::kHt},
                         .x0 = GENERATE(0U, 5U),
                         .tile_width = 8,
                         .tile_height = 8});
  std::vector<Case> cases;
  for (uint32_t reduce = 0; reduce <= 6; ++reduce) {
    cases.push_back(subject.Ask({.reduce = reduce}));
    cases.push_back(subject.Ask({.region = Region{9, 7, 50, 30}, .reduce = reduce}));
    cases.push_back(subject.Ask({.tile = 10, .reduce = reduce}));
  }
  Verify(cases);
}

TEST_CASE("a layer limit gives the first layers, in every progression") {
  std::vector<Case> cases;
  for (uint32_t order = 0; order < 5; ++order) {
    const Subject subject(
        {.width = 33,
         .height = 29,
         .components = {{}, {}},
         .coding = {.precincts = {{4, 4}}, .progression = static_cast<Progression>(order), .layers = 3},
         .seed = order});
    for (const uint32_t layers : {1, 2, 3, 4, 70000}) cases.push_back(subject.Ask({.layers = layers}));
    CHECK(cases.back().expected == subject.source());
    CHECK(subject.Ask({.layers = 2}).expected != subject.source());
  }
  Verify(cases);
}

TEST_CASE("a channel behind the MCT can be had alone, twice or out of order") {
  const Subject subject({.width = 21,
                         .height = 17,
                         .components = {{}, {}, {}, {.depth = 12}},
                         .coding = {.reversible = GENERATE(true, false), .mct = true}});
  std::vector<Case> cases;
  for (const std::vector<uint32_t>& channels :
       std::vector<std::vector<uint32_t>>{{0}, {1}, {2}, {3}, {2, 1, 0}, {3, 1}, {1, 1}, {0, 1, 2}, {3, 0, 1, 2}}) {
    cases.push_back(subject.Ask({.channels = channels}));
    cases.push_back(subject.Ask({.channels = channels}, Layout::kInterleaved));
    cases.push_back(subject.Ask({.channels = channels, .skip_mct = true}));
  }
  Verify(cases);
}

TEST_CASE("a request outside the picture is the caller's mistake") {
  const Bytes bytes = forge::Make({.width = 30, .height = 20, .tile_width = 16}).bytes;
  const auto wrong = [&](const char* word, const DecodeOptions& options) {
    return Refusal(word, bytes, StatusCode::kInvalidArgument, word, options);
  };
  Verify(std::vector{wrong("region", {.region = Region{0, 0, 31, 20}}),
                     wrong("region", {.region = Region{0, 20, 1, 1}}), wrong("region", {.region = Region{5, 5, 0, 1}}),
                     wrong("region", {.region = Region{5, 5, UINT32_MAX, 1}}), wrong("tile", {.tile = 2}),
                     wrong("tile", {.region = Region{0, 0, 1, 1}, .tile = 0}), wrong("levels", {.reduce = 4}),
                     wrong("levels", {.reduce = UINT32_MAX}), wrong("channel", {.channels = {1}})});
}

TEST_CASE("a reduction beyond one tile's own levels is refused, unless that tile is not asked for") {
  Spec spec = {.width = 32, .height = 16, .tile_width = 16};
  const Case left = Subject(spec).Ask({.tile = 0, .reduce = 2});
  spec.tiles[1].coding = {.levels = 1};
  std::vector cases = {
      left, Refusal("both tiles", Subject(spec).bytes(), StatusCode::kInvalidArgument, "levels", {.reduce = 2})};
  cases[0].bytes = cases[1].bytes;
  Verify(cases);
}

TEST_CASE("only the blocks that contribute are decoded and uploaded") {
  const Subject subject({.width = 256,
                         .height = 256,
                         .components = {{}, {}},
                         .coding = {.levels = 2, .block_width = 32, .block_height = 32, .style = style::kHt},
                         .texture = forge::Texture::kNoise});
  REQUIRE(subject.census().ht_blocks == 128);
  // This region and its filter margins lie inside one block of each of the seven subbands.
  const Region corner = {20, 20, 16, 16};
  const std::vector<std::pair<DecodeOptions, uint64_t>> requests = {
      {{}, 128},          {{.channels = {1}}, 64},  {{.reduce = 1}, 32},
      {{.reduce = 2}, 8}, {{.region = corner}, 14}, {{.region = corner, .reduce = 1, .channels = {0}}, 4}};
  for (const auto& [options, blocks] : requests) {
    const Case one = subject.Ask(options);
    INFO(one.name);
    for (const Batch& batch : Verify(one)) {
      CHECK(batch.report.blocks == blocks);
      if (batch.outcomes[0].image.backend != Backend::kCuda) continue;
      const uint64_t share = subject.bytes().size() * blocks / 128;
      CHECK(batch.report.bytes_uploaded > share / 2);
      CHECK(batch.report.bytes_uploaded < share + share / 4 + 4096);
    }
  }
}

}  // namespace
}  // namespace j2k::test
