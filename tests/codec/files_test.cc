// JP2, JPH and JPX: their metadata, palettes, channel order and colour, and the caller's overrides.
#include <algorithm>
#include <cmath>

#include "tests/codec/harness.h"

namespace j2k::test {
namespace {

using forge::BoxLength;
using forge::FileSpec;

constexpr uint32_t kSyccSpace = 18;

Spec Rgb(size_t components = 3) {
  return {.width = 19, .height = 14, .components = std::vector<forge::Component>(components)};
}

std::vector<ChannelRole> Roles(const PictureInfo& picture) {
  std::vector<ChannelRole> roles;
  for (const ChannelInfo& channel : picture.channels) roles.push_back(channel.role);
  return roles;
}

forge::PaletteColumn RandomColumn(uint32_t depth, bool is_signed, uint32_t entries, uint64_t seed) {
  const Spec row = {.width = entries,
                    .height = 1,
                    .components = {{depth, is_signed}},
                    .seed = seed,
                    .texture = forge::Texture::kNoise};
  return {depth, is_signed, forge::MakePicture(row)[0].samples};
}

forge::Raster LookUp(forge::Raster indices, const forge::PaletteColumn& column) {
  const auto last = static_cast<int32_t>(column.entries.size() - 1);
  for (int32_t& sample : indices.samples) sample = column.entries[std::clamp(sample, 0, last)];
  return indices;
}

// A reduction keeps every 2^r-th index of the full resolution, since indices cannot be filtered.
Case AskPalette(const Subject& subject, const FileSpec& file, const DecodeOptions& options, Layout layout) {
  Case one = subject.Ask(file, options, layout);
  const int64_t spacing = int64_t{1} << options.reduce;
  one.expected.clear();
  for (const forge::PaletteColumn& column : file.palette) {
    one.expected.push_back(LookUp(subject.Resample(0, 0, options, {spacing, spacing}), column));
  }
  return one;
}

// `one` expects Y, Cb and Cr of one size.
Case ExpectRgb(Case one, uint32_t depth) {
  Picture& picture = one.expected;
  const int32_t half = 1 << (depth - 1);
  const auto sample = [&](double value) {
    return std::clamp(static_cast<int32_t>(std::lround(value)), 0, 2 * half - 1);
  };
  for (size_t i = 0; i < picture[0].samples.size(); ++i) {
    const double luma = picture[0].samples[i];
    const double cb = picture[1].samples[i] - half;
    const double cr = picture[2].samples[i] - half;
    picture[0].samples[i] = sample(luma + 1.402 * cr);
    picture[1].samples[i] = sample(luma - 0.344136 * cb - 0.714136 * cr);
    picture[2].samples[i] = sample(luma + 1.772 * cb);
  }
  one.tolerance = 1;
  return one;
}

TEST_CASE("each format is recognised by its content, with either coder and any kind of box length") {
  std::vector<Case> cases;
  for (const uint8_t coder : {uint8_t{0}, style::kHt}) {
    const Subject subject({.width = 19, .height = 14, .coding = {.style = coder}});
    for (const FileFormat format : {FileFormat::kCodestream, FileFormat::kJp2, FileFormat::kJph, FileFormat::kJpx}) {
      for (const BoxLength length : {BoxLength::kPlain, BoxLength::k64Bit, BoxLength::kZero}) {
        CAPTURE(format, length);
        Case& one = cases.emplace_back(subject.Ask({.format = format, .codestream_length = length}, {}));
        one.warning = "";
        const ImageInfo info = Must(Image::Open(one.bytes)).info();
        CHECK(info.format == format);
        CHECK(info.coder == (coder == 0 ? Coder::kClassic : Coder::kHt));
      }
    }
  }
  Verify(cases);
}

TEST_CASE("the main header is described") {
  Spec spec = {.width = 50,
               .height = 33,
               .components = {{}, {12, true, 2, 3}},
               .coding = {.block_width = 32, .block_height = 16, .progression = Progression::kRpcl, .layers = 4},
               .x0 = 5,
               .y0 = 2,
               .tile_width = 20,
               .tile_height = 30};
  spec.overrides.coc[1] = {.levels = 1, .reversible = false, .style = style::kHt};
  const Bytes bytes = forge::Make(spec).bytes;
  const ImageInfo info = Must(Image::Open(bytes)).info();
  using Numbers = std::vector<uint32_t>;
  CHECK(Numbers{info.width, info.height, info.x0, info.y0, info.layers} == Numbers{50, 33, 5, 2, 4});
  CHECK(Numbers{info.tile_width, info.tile_height, info.tiles_across, info.tiles_down} == Numbers{20, 30, 3, 2});
  CHECK(info.progression == Progression::kRpcl);
  CHECK(info.coder == Coder::kMixed);
  const auto numbers = [](const ComponentInfo& c) {
    return Numbers{c.width, c.height, c.depth,      c.is_signed,   c.dx,
                   c.dy,    c.levels, c.reversible, c.block_width, c.block_height};
  };
  REQUIRE(info.components.size() == 2);
  CHECK(numbers(info.components[0]) == Numbers{50, 33, 8, 0, 1, 1, 3, 1, 32, 16});
  CHECK(numbers(info.components[1]) == Numbers{25, 11, 12, 1, 2, 3, 1, 0, 64, 64});
}

TEST_CASE("profiles, densities, XML, UUID boxes and comments are exposed") {
  Spec spec = Rgb();
  spec.framing.comments = {{true, "caf\xE9"}, {false, std::string("\0\xFF\x90", 3)}};
  Bytes profile(200, 7);
  std::ranges::copy(std::string("RGB "), profile.begin() + 16);
  const FileSpec file = {.icc_profile = profile,
                         .capture_density = {{{{3, 2, 3}, {5, 1, -1}}}},
                         .display_density = {{{{7, 1, 0}, {9, 1, 1}}}},
                         .xml = {"<a/>", "<b/>"},
                         .associated_xml = {"<gml/>"},
                         .uuids = {{{1, 2, 3}, {4, 5}}},
                         .metadata_last = GENERATE(false, true)};
  const Case one = Subject(spec).Ask(file, {});
  const ImageInfo info = Must(Image::Open(one.bytes)).info();
  CHECK(info.color_space == ColorSpace::kIcc);
  CHECK(info.icc_profile == profile);
  CHECK(info.capture_density.value().x == 1500);
  CHECK(std::abs(info.capture_density.value().y - 0.5) < 1e-12);
  CHECK(info.display_density.value().x == 7);
  CHECK(info.display_density.value().y == 90);
  CHECK(info.xml == std::vector<std::string>{"<a/>", "<b/>", "<gml/>"});
  REQUIRE(info.uuids.size() == 1);
  CHECK(info.uuids[0].id == file.uuids[0].id);
  CHECK(info.uuids[0].bytes == file.uuids[0].bytes);
  REQUIRE(info.comments.size() == 2);
  for (size_t i = 0; i < 2; ++i) {
    CHECK(info.comments[i].is_text == spec.framing.comments[i].is_text);
    CHECK(info.comments[i].bytes == spec.framing.comments[i].bytes);
  }
  Verify(one);
}

TEST_CASE("colour spaces other than sYCC are named, and their samples left alone") {
  const auto [number, space, components] = GENERATE(table<uint32_t, ColorSpace, size_t>({{16, ColorSpace::kSrgb, 3},
                                                                                         {17, ColorSpace::kGray, 1},
                                                                                         {12, ColorSpace::kCmyk, 4},
                                                                                         {14, ColorSpace::kLab, 3},
                                                                                         {21, ColorSpace::kOther, 3}}));
  for (const Batch& batch : Verify(Subject(Rgb(components)).Ask({.enumerated_space = number}, {}))) {
    CHECK(batch.outcomes[0].image.picture.color_space == space);
  }
}

TEST_CASE("a tiled palette file gives its colours, by region and reduced") {
  const Subject subject({.width = 45, .height = 37, .x0 = 3, .y0 = 6, .tile_width = 13, .tile_height = 11});
  // There are fewer entries than indices, so some are clamped.
  const FileSpec file = {
      .palette = {RandomColumn(8, false, 200, 1), RandomColumn(8, false, 200, 2), RandomColumn(8, false, 200, 3)}};
  Random random(1);
  std::vector<Case> cases = {subject.Ask(file, {.raw_components = true}),
                             subject.Ask(file, {.reduce = 1, .raw_components = true})};
  for (uint32_t reduce = 0; reduce <= 3; ++reduce) {
    for (const Layout layout : {Layout::kPlanar, Layout::kInterleaved}) {
      cases.push_back(AskPalette(subject, file, {.reduce = reduce}, layout));
      cases.push_back(AskPalette(subject, file, {.tile = 5, .reduce = reduce}, layout));
      cases.push_back(AskPalette(subject, file, {.region = subject.RandomRegion(random), .reduce = reduce}, layout));
    }
  }
  CHECK(Must(Image::Open(cases[0].bytes)).info().has_palette);
  Verify(cases);
}

TEST_CASE("palette columns have their own depths and signs") {
  const Subject subject({.width = 30, .height = 20, .components = {{.depth = 10}}, .texture = forge::Texture::kNoise});
  const FileSpec file = {.palette = {RandomColumn(4, false, 1024, 1), RandomColumn(12, true, 1024, 2),
                                     RandomColumn(GENERATE(9, 16, 31), false, 1024, 3)}};
  for (const Batch& batch : Verify(AskPalette(subject, file, {}, Layout::kInterleaved))) {
    for (size_t c = 0; c < 3; ++c) {
      CHECK(batch.outcomes[0].image.picture.channels.at(c).depth == file.palette[c].depth);
      CHECK(batch.outcomes[0].image.picture.channels.at(c).is_signed == file.palette[c].is_signed);
    }
  }
}

TEST_CASE("channel definitions apply after a palette, beside a direct channel") {
  const Subject subject(Rgb(2));
  const FileSpec file = {
      .palette = {RandomColumn(8, false, 256, 1), RandomColumn(8, false, 256, 2), RandomColumn(8, false, 256, 3)},
      .channel_sources = {{0}, {1, 2}, {1, 0}, {1, 1}},
      .channel_definitions = {{0, 1, 0}, {1, 0, 2}, {2, 0, 3}, {3, 0, 1}}};
  Case one = subject.Ask(file, {}, GENERATE(Layout::kPlanar, Layout::kInterleaved));
  const Picture& source = subject.source();
  one.expected = {LookUp(source[1], file.palette[1]), LookUp(source[1], file.palette[2]),
                  LookUp(source[1], file.palette[0]), source[0]};
  Verify(one);
}

TEST_CASE("channels come as colours, then alpha, then the rest") {
  const Subject subject(Rgb(5));
  const bool premultiplied = GENERATE(false, true);
  const auto alpha_type = static_cast<uint16_t>(premultiplied ? 2 : 1);
  const FileSpec file = {
      .channel_definitions = {{4, 0, 1}, {0, 65535, 65535}, {1, alpha_type, 0}, {2, 0, 3}, {3, 0, 2}}};
  std::vector cases = {subject.Ask(file, {.channels = {4, 3, 2, 1, 0}}, Layout::kInterleaved),
                       subject.Ask(file, {.channels = {1, 4}}), subject.Ask(file, {.raw_components = true})};
  cases[0].options.channels = {};
  cases[1].options.channels = {3, 0};
  const ChannelRole alpha = premultiplied ? ChannelRole::kPremultipliedAlpha : ChannelRole::kAlpha;
  for (const Batch& batch : Verify(cases)) {
    CHECK(Roles(batch.outcomes[0].image.picture) ==
          std::vector{ChannelRole::kColor, ChannelRole::kColor, ChannelRole::kColor, alpha, ChannelRole::kOther});
    CHECK(Roles(batch.outcomes[1].image.picture) == std::vector{alpha, ChannelRole::kColor});
  }
}

TEST_CASE("sYCC becomes RGB, by region, across odd tiles") {
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(12); ++seed) {
    Random random(seed);
    const uint32_t depth = random.Pick({8, 8, 10, 16});
    const forge::Component chroma = {depth, false, seed % 6 == 5 ? 1U : 2U, seed % 6 >= 4 ? 1U : 2U};
    const Subject subject({.width = 37,
                           .height = 33,
                           .components = {{depth}, chroma, chroma},
                           .coding = {.levels = 2, .style = style::kHt},
                           .seed = seed,
                           .x0 = random.Below(4),
                           .y0 = random.Below(4),
                           .tile_width = random.Pick({11U, 17U}),
                           .tile_height = random.Pick({9U, 15U})});
    const FileSpec file = {.enumerated_space = kSyccSpace};
    cases.push_back(subject.Ask(file, {.raw_components = true}));
    for (const DecodeOptions& options :
         {DecodeOptions{}, DecodeOptions{.tile = 4}, DecodeOptions{.region = subject.RandomRegion(random)},
          DecodeOptions{.region = subject.RandomRegion(random), .reduce = random.Between(1, 2)}}) {
      Case& one = cases.emplace_back(ExpectRgb(subject.Ask(file, options, Layout::kInterleaved), depth));
      if (random.OneIn(2)) one.output.layout = Layout::kPlanar;
    }
  }
  for (const Batch& batch : Verify(cases)) CHECK(batch.outcomes[1].image.picture.color_space == ColorSpace::kSrgb);
}

TEST_CASE("the caller can override the colour space, both to and from sYCC") {
  const Subject subject(Rgb());
  Verify(std::vector{ExpectRgb(subject.Ask({.color_space = ColorSpace::kSycc}), 8),
                     ExpectRgb(subject.Ask({.enumerated_space = 16}, {.color_space = ColorSpace::kSycc}), 8),
                     subject.Ask({.enumerated_space = kSyccSpace}, {.color_space = ColorSpace::kSrgb}),
                     Refusal("one channel", Subject(Rgb(1)).bytes(), StatusCode::kInvalidArgument, "channels",
                             {.color_space = ColorSpace::kSycc})});
}

TEST_CASE("the caller can override the sign, which keeps each sample's bits") {
  std::vector<Case> cases;
  for (const uint32_t depth : {1, 7, 8, 13, 16, 24}) {
    for (const bool coded_signed : {false, true}) {
      const Subject subject(
          {.width = 15, .height = 9, .components = {{depth, coded_signed}}, .texture = forge::Texture::kNoise});
      cases.push_back(subject.Ask({.is_signed = coded_signed}));
      const int32_t range = 1 << depth;
      for (int32_t& sample : cases.emplace_back(subject.Ask({.is_signed = !coded_signed})).expected[0].samples) {
        if (sample < 0 || sample >= range / 2) sample += coded_signed ? range : -range;
      }
    }
  }
  Verify(cases);
}

TEST_CASE("Describe tells what a decode will deliver") {
  for (uint32_t seed = 0; seed < Seeds(50); ++seed) {
    const Subject subject(forge::RandomSpec(500'000 + seed));
    Random random(seed);
    const Case one =
        subject.Ask({.region = subject.RandomRegion(random), .reduce = forge::FewestLevels(subject.spec())});
    INFO(one.name);
    const PictureInfo picture = Must(Describe(Must(Image::Open(one.bytes)), one.options, Layout::kPlanar));
    REQUIRE(picture.channels.size() == one.expected.size());
    for (size_t c = 0; c < picture.channels.size(); ++c) {
      CHECK(picture.channels[c].width == one.expected[c].width);
      CHECK(picture.channels[c].height == one.expected[c].height);
      CHECK(picture.channels[c].depth == subject.spec().components[c].depth);
    }
  }
}

}  // namespace
}  // namespace j2k::test
