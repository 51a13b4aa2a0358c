// Whole pictures, from every kind of legal codestream.
#include "tests/codec/harness.h"

namespace j2k::test {
namespace {

using forge::Component;
using forge::PackedHeaders;
using forge::Texture;

constexpr uint8_t kMixedBlocks = style::kHt | style::kMixed;

TEST_CASE("random lossless streams give their source") {
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(120); ++seed) {
    cases.push_back(Lossless(Subject(forge::RandomSpec(seed, {.lossy = false}))));
  }
  Verify(cases);
}

TEST_CASE("random streams of every kind give what was sent") {
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(200); ++seed) {
    const Subject subject(forge::RandomSpec(100'000 + seed));
    cases.push_back(subject.Ask({}, seed % 3 == 0 ? Layout::kInterleaved : Layout::kPlanar));
  }
  Verify(cases);
}

TEST_CASE("all 64 block styles decode, over several layers") {
  std::vector<Case> cases;
  for (uint8_t bits = 0; bits < 64; ++bits) {
    const forge::Coding coding = {.levels = 1, .block_width = 16, .block_height = 8, .style = bits, .layers = 4};
    const Subject subject({.width = 27, .height = 22, .components = {{.depth = 10}}, .coding = coding, .seed = bits});
    cases.push_back(Lossless(subject));
    cases.back().warning = "";
    cases.push_back(subject.Ask({.layers = 2}));
  }
  Verify(cases);
}

TEST_CASE("the classic style bits do not affect HT blocks, but for the causal one") {
  std::vector<Case> cases;
  for (uint8_t bits = 0; bits < 64; ++bits) {
    cases.push_back(Whole({.width = 20,
                           .height = 18,
                           .coding = {.levels = 1, .style = static_cast<uint8_t>(style::kHt | bits)},
                           .seed = bits,
                           .passes = {.max_dropped = 5, .ht_placeholders = true}}));
  }
  Verify(cases);
}

TEST_CASE("every block size decodes") {
  std::vector<Case> cases;
  for (const uint8_t coder : {uint8_t{0}, style::kHt}) {
    for (uint32_t width = 4; width <= 1024; width *= 2) {
      for (uint32_t height = 4; width * height <= 4096; height *= 2) {
        cases.push_back(Lossless(Subject({.width = width + 3,
                                          .height = height + 1,
                                          .components = {{.depth = 4}},
                                          .coding = {0, true, width, height, coder},
                                          .seed = width + height})));
      }
    }
  }
  Verify(cases);
}

TEST_CASE("every depth decodes, in both signs, to the narrowest type") {
  std::vector<Case> cases;
  std::vector<SampleType> types;
  for (uint32_t depth = 1; depth <= 31; ++depth) {
    for (const bool is_signed : {false, true}) {
      for (const uint8_t coder : {uint8_t{0}, style::kHt}) {
        cases.push_back(Lossless(Subject({.width = 13,
                                          .height = 11,
                                          .components = {{depth, is_signed}},
                                          .coding = {.levels = depth <= 28 ? 2U : 0, .style = coder},
                                          .seed = depth,
                                          .texture = depth % 2 == 0 ? Texture::kNoise : Texture::kExtremes})));
        const SampleType if_unsigned = depth <= 8 ? SampleType::kU8 : SampleType::kU16;
        types.push_back(depth > 16 ? SampleType::kI32 : (is_signed ? SampleType::kI16 : if_unsigned));
      }
    }
  }
  for (const Batch& batch : Verify(cases)) {
    for (size_t i = 0; i < cases.size(); ++i) {
      INFO(cases[i].name);
      CHECK(batch.outcomes[i].image.surface.type == types[i]);
    }
  }
}

TEST_CASE("every depth up to 16 decodes through 9/7 and both component transforms") {
  std::vector<Case> cases;
  for (uint32_t depth = 1; depth <= 16; ++depth) {
    for (uint32_t variant = 0; variant < 4; ++variant) {
      cases.push_back(Whole({.width = 12,
                             .height = 9,
                             .components = std::vector(3, Component{depth, variant % 2 == 0}),
                             .coding = {.levels = 2, .reversible = variant < 2, .style = style::kHt, .mct = true},
                             .quantization = {.guard_bits = 3, .step = 0.25},
                             .seed = depth,
                             .texture = Texture::kExtremes}));
    }
  }
  Verify(cases);
}

TEST_CASE("0 to 32 levels decode, at both ends of the reference grid") {
  std::vector<Case> cases;
  for (uint32_t levels = 0; levels <= 32; ++levels) {
    for (const uint32_t origin : {0U, 1U, 0x7FFFFFF9U, 0xFFFFFFFFU - 14}) {
      const Subject subject({.width = 14,
                             .height = 11,
                             .coding = {.levels = levels,
                                        .reversible = levels % 3 != 1,
                                        .style = levels % 2 == 0 ? style::kHt : uint8_t{0},
                                        .progression = static_cast<Progression>(levels % 5)},
                             .quantization = {.guard_bits = 3},
                             .seed = levels,
                             .x0 = origin,
                             .y0 = origin});
      cases.push_back(subject.Ask({.reduce = origin == 0 && levels % 2 == 0 ? levels : 0}));
    }
  }
  Verify(cases);
}

TEST_CASE("subsampling goes up to 255") {
  Verify(Lossless(Subject({.width = 600,
                           .height = 520,
                           .components = {{8, false, 255, 7}, {8, false, 13, 255}, {8, false, 254, 253}},
                           .coding = {.precincts = {{1, 1}}, .progression = Progression::kPcrl, .layers = 2},
                           .x0 = 100,
                           .y0 = 3,
                           .tile_width = 301,
                           .tile_height = 200})));
}

TEST_CASE("precincts can be a single sample") {
  std::vector<Case> cases;
  for (uint32_t order = 0; order < 5; ++order) {
    const forge::Coding coding = {.levels = 2, .precincts = {{0, 0}}, .progression = static_cast<Progression>(order)};
    cases.push_back(Lossless(Subject({.width = 11, .height = 9, .coding = coding, .x0 = 3, .y0 = 1})));
  }
  Verify(cases);
}

TEST_CASE("component indices take two bytes from 257 components, up to 16384") {
  const uint32_t count = GENERATE(256, 257, 16384);
  Spec spec = {.width = 2, .height = 1, .components = std::vector<Component>(count), .coding = {.levels = 0}};
  spec.texture = count > 257 ? Texture::kSparse : Texture::kNoise;
  spec.components.back() = {12, true};
  spec.overrides = {.coc = {{count - 2, {.levels = 1, .style = style::kHt}}},
                    .rgn = {{count - 1, 3}},
                    .poc = {{.first_component = count - 3}, {.progression = Progression::kCprl}}};
  const Subject subject(spec);
  Verify(std::vector{Lossless(subject), subject.Ask({.channels = {count - 1, 0}}, Layout::kInterleaved)});
}

TEST_CASE("a packet header may end in FF") {
  const PackedHeaders packing = GENERATE(PackedHeaders::kNone, PackedHeaders::kPpt);
  const bool eph = GENERATE(false, true);
  std::vector<Case> cases;
  // It takes a last block of 255 bytes, whose length ends on a byte border. The guard bits move that border.
  for (uint32_t seed = 0; cases.size() < 2; ++seed) {
    REQUIRE(seed < 5000);
    const uint8_t coder = cases.empty() ? style::kHt : 0;
    const Subject subject({.width = 180 + seed % 71,
                           .height = 1,
                           .components = {{}, {.depth = 7 + seed % 3}},
                           .coding = {.levels = 0, .block_width = 256, .block_height = 4, .style = coder, .eph = eph},
                           .quantization = {.guard_bits = 1 + seed % 7},
                           .seed = seed,
                           .texture = Texture::kNoise,
                           .framing = {.packed_headers = packing}});
    if (subject.census().headers_ending_in_ff > 0) cases.push_back(Lossless(subject));
  }
  Verify(cases);
}

TEST_CASE("packed headers may be spread over many segments and tile-parts") {
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < 12; ++seed) {
    cases.push_back(
        Lossless(Subject({.width = 30,
                          .height = 20,
                          .coding = {.levels = 2, .layers = 2, .sop = seed % 3 == 0, .eph = seed % 4 < 2},
                          .seed = seed,
                          .tile_width = 16,
                          .framing = {.parts_per_tile = 3,
                                      .empty_parts = seed >= 6,
                                      .interleave_parts = true,
                                      .packed_headers = seed % 2 == 0 ? PackedHeaders::kPpm : PackedHeaders::kPpt,
                                      .max_segment_bytes = 3 + seed},
                          .quirks = {.ppt_index_restarts = seed % 4 == 1}})));
  }
  Verify(cases);
}

TEST_CASE("a tile may have 255 parts, and a stream thousands of layers") {
  Verify(std::vector{
      Lossless(Subject({.width = 20, .height = 20, .coding = {.layers = 100}, .framing = {.parts_per_tile = 255}})),
      Lossless(Subject({.width = 8, .height = 8, .coding = {.levels = 1, .layers = 40000, .sop = true}}))});
}

TEST_CASE("an ROI shift may take a classic block beyond 31 bit-planes") {
  std::vector<Case> cases;
  for (const uint32_t shift : {13, 19, 20, 21, 30, 31, 32, 33, 37}) {
    for (const bool reversible : {true, false}) {
      const Subject subject({.width = 18,
                             .height = 14,
                             .coding = {.levels = 1,
                                        .reversible = reversible,
                                        .block_width = 4,
                                        .block_height = 4,
                                        .style = static_cast<uint8_t>(shift % 2),
                                        .layers = 4},
                             .seed = shift,
                             .overrides = {.rgn = {{0, shift}}}});
      for (const uint32_t layers : {1, 3, 4}) cases.push_back(subject.Ask({.layers = layers}));
    }
  }
  Verify(cases);
}

TEST_CASE("an ROI shift may do so in HT blocks, while their cleanup stays within 31 bits") {
  std::vector<Case> cases;
  for (const uint32_t shift : {20, 26, 31, 37}) {
    Spec spec = {.width = 18, .height = 14, .coding = {.levels = 1, .style = style::kHt}, .seed = shift};
    spec.overrides.rgn[0] = shift;
    if (shift > 30) cases.push_back(Refusal("all planes", Subject(spec).bytes(), StatusCode::kUnsupported, "bits"));
    spec.passes = {.min_dropped = 3 * (shift - 20), .max_dropped = 3 * (shift + 2)};
    cases.push_back(Whole(spec));
  }
  Verify(cases);
}

TEST_CASE("HT blocks may have placeholders and several sets, alone or mixed with classic ones") {
  const uint8_t coder = GENERATE(style::kHt, kMixedBlocks);
  const Subject subject({.width = 60,
                         .height = 44,
                         .coding = {.levels = 2, .block_width = 8, .block_height = 8, .style = coder, .layers = 5},
                         .passes = {.max_dropped = 4, .ht_placeholders = true, .ht_several_sets = true}});
  const forge::Census& census = subject.census();
  CHECK(census.refined_ht_blocks > 0);
  CHECK(census.ht_blocks_with_placeholders > 0);
  CHECK(census.ht_blocks_with_several_sets > 0);
  CHECK((census.classic_blocks > 0) == (coder == kMixedBlocks));
  std::vector<Case> cases;
  for (uint32_t layers = 1; layers <= 5; ++layers) cases.push_back(subject.Ask({.layers = layers}));
  Verify(cases);
}

TEST_CASE("components and tiles may each declare their own coder, wavelet and levels") {
  Spec spec = {.width = 40, .height = 30, .components = {{}, {12, true}, {3, false, 2, 1}}, .tile_width = 16};
  spec.overrides.coc[1] = {.levels = 5, .reversible = false, .style = style::kHt};
  spec.tiles[1].coding = {.levels = 1, .style = style::kHt, .progression = Progression::kCprl, .layers = 3};
  spec.tiles[1].overrides.coc[2] = {.levels = 0, .style = style::kBypass};
  spec.tiles[2].quantization = {.guard_bits = 7, .step = 4, .derived = true};
  spec.quirks.tile_defaults_last = GENERATE(false, true);
  Verify(Whole(spec));
}

TEST_CASE("a flat picture after a busy one of the same shape is flat") {
  Spec spec = {.width = 70,
               .height = 40,
               .components = {{}, {}, {}},
               .coding = {.reversible = GENERATE(true, false), .style = GENERATE(uint8_t{0}, style::kHt), .mct = true},
               .quantization = {.guard_bits = 3}};
  for (const Texture texture : {Texture::kNoise, Texture::kFlat, Texture::kSparse}) {
    spec.texture = texture;
    const Subject subject(spec);
    Verify(texture == Texture::kFlat ? Lossless(subject) : subject.Ask());
  }
}

}  // namespace
}  // namespace j2k::test
