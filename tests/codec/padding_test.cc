// Regions that reach past the image.
#include "tests/codec/mosaic_maker.h"

namespace j2k::test {
namespace {

TEST_CASE("a padded region is a crop of the picture among zeros") {
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(20); ++seed) {
    const Subject subject(forge::RandomSpec(900'000 + seed));
    const Spec& spec = subject.spec();
    Random random(seed);
    const uint32_t reduce = random.Between(0, forge::FewestLevels(spec));
    const Case whole = subject.Ask({.reduce = reduce, .color_space = ColorSpace::kOther});
    for (const PaddedRegion& region :
         {RandomPaddedRegion(spec.width, spec.height, random), PaddedRegion{-3, -5, spec.width + 7, spec.height + 6},
          PaddedRegion{-(int64_t{1} << 40), 1, 9, 4}}) {
      Case& one = cases.emplace_back(whole);
      one.options.padded_region = region;
      one.output.memory = random.Pick({Memory::kAuto, Memory::kHost, Memory::kPinned});
      for (size_t c = 0; c < one.expected.size(); ++c) {
        const Spacing spacing = {int64_t{spec.components[c].dx} << reduce, int64_t{spec.components[c].dy} << reduce};
        one.expected[c] = CropOf(whole.expected[c], region, spacing, 0, spec.x0, spec.y0);
      }
    }
  }
  Verify(cases);
}

TEST_CASE("padding reaches every kind of surface as a border in the picture does") {
  const Spec inner = {.width = 20, .height = 14, .components = {{}, {}, {}}};
  const auto [picture, bytes] = forge::Make(inner);
  const bool is_ycbcr = GENERATE(false, true);
  const PaddedRegion region = {-4, -2, 29, 21};
  Picture bordered;
  for (size_t c = 0; c < 3; ++c) bordered.push_back(CropOf(picture[c], region, {}, is_ycbcr && c > 0 ? 128 : 255));
  const Bytes outer = forge::WriteCodestream({.width = 29, .height = 21, .components = inner.components}, bordered);
  MosaicFile file{{.fill = 1, .color_space = is_ycbcr ? ColorSpace::kSycc : ColorSpace::kSrgb}};
  file.Add(bytes);
  const Context& context = TestContext(GENERATE(from_range(TestBackends())));
  for (const Surface& surface : KindsOfSurface()) {
    CAPTURE(is_ycbcr, surface.format, surface.type, surface.layout);
    const bool same =
        SamePlanes(PlanesOf(context, {{}, file.InMemory(), {.padded_region = region}, surface}),
                   PlanesOf(context, {outer, {}, {.color_space = file.mosaic.color_space}, surface}), surface.type);
    CHECK(same);
  }
}

TEST_CASE("under a palette, padding is black and a missing cell takes the nearest entry") {
  const Spec spec = {.width = 8, .height = 8, .components = {{.depth = 2}}};
  MosaicFile file{{.width = 16, .height = 8, .cell_width = 8, .cell_height = 8}};
  file.Add(forge::MakeFile(spec, {.palette = {{.entries = {200, 90, 7, 255}}}}).bytes);
  file.Add({});
  Case one = {.name = "palette", .image = file.InMemory(), .options = {.padded_region = PaddedRegion{15, 0, 2, 1}}};
  one.expected = {{2, 1, {7, 0}}};
  Verify(one);
}

TEST_CASE("padding that is larger than a wave is written in parts") {
  const auto [picture, bytes] = forge::Make({.width = 8, .height = 8});
  const PaddedRegion region = {-700, -900, 1000, 1100};
  const Context context = Must(Context::Create(
      {.backend = GENERATE(from_range(TestBackends())), .threads = 1, .device_budget = size_t{1} << 20}));
  const Bytes plane = PlanesOf(context, {bytes, {}, {.padded_region = region}})[0];
  CHECK(std::ranges::equal(plane, CropOf(picture[0], region, {}, 0).samples));
}

TEST_CASE("a padded region that cannot be given is refused") {
  const Bytes bytes = forge::Make({.components = {{}, {}, {}}}).bytes;
  const auto refusal = [&](const char* message, const DecodeOptions& options) {
    return Refusal(message, bytes, StatusCode::kInvalidArgument, message, options);
  };
  std::vector cases = {refusal("is empty", {.padded_region = PaddedRegion{0, 0, 0, 5}}),
                       refusal("too far", {.padded_region = PaddedRegion{INT64_MAX, 0, 5, 5}}),
                       refusal("takes the place", {.tile = 0, .padded_region = PaddedRegion{0, 0, 5, 5}}),
                       refusal("reaches outside", {.region = Region{60, 0, 5, 5}}),
                       refusal("even number", {.padded_region = PaddedRegion{-1, 0, 6, 6}})};
  cases.back().output = {.format = PixelFormat::kNv12};
  cases.push_back(Refusal("huge", bytes, StatusCode::kLimitExceeded, "max_samples",
                          {.padded_region = PaddedRegion{0, 0, UINT32_MAX, UINT32_MAX}}));
  Verify(cases);
}

}  // namespace
}  // namespace j2k::test
