// The wavelets, the component transforms and the stores, over the sizes at which a kernel changes its way of working.
#include <algorithm>

#include "tests/codec/harness.h"

namespace j2k::test {
namespace {

using forge::Component;

Spec Noise(uint32_t width, uint32_t height, std::vector<Component> components, bool reversible, uint64_t seed) {
  const bool mct = components.size() >= 3;
  return {.width = width,
          .height = height,
          .components = std::move(components),
          .coding = {.levels = 1, .reversible = reversible, .style = style::kHt, .mct = mct},
          .quantization = {.guard_bits = 3},
          .seed = seed,
          .texture = forge::Texture::kNoise};
}

TEST_CASE("the wavelets over the smallest sizes and both parities", "[kernels]") {
  const bool reversible = GENERATE(true, false);
  std::vector<Case> cases;
  for (const uint32_t width : {1, 2, 3, 4, 5, 9}) {
    for (const uint32_t height : {1, 2, 3, 4, 5, 9}) {
      for (uint32_t parity = 0; parity < 4; ++parity) {
        Spec spec = Noise(width, height, {{.depth = 12}}, reversible, cases.size());
        spec.x0 = parity % 2;
        spec.y0 = parity / 2;
        spec.passes.max_dropped = parity == 3 ? 6 : 0;
        cases.push_back(Whole(spec));
      }
    }
  }
  Verify(cases);
}

TEST_CASE("the wavelets over long rows and long columns", "[kernels]") {
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(72); ++seed) {
    Random random(seed);
    const uint32_t length = (32U << seed % 6) + random.Below(9) - random.Pick({4, 4, 12, 20});
    const uint32_t breadth = random.Between(1, 6);
    const bool is_row = seed / 6 % 3 != 0;
    const std::vector components(random.Pick({1, 3}), Component{random.Pick({8U, 8U, 16U})});
    Spec spec = Noise(is_row ? length : breadth, is_row ? breadth : length, components, random.OneIn(2), seed);
    spec.coding.levels = random.Between(1, 3);
    spec.x0 = random.Pick({0, 0, 1, 2, 3, 5});
    spec.y0 = random.Pick({0, 0, 1, 2, 3, 5});
    const Subject subject(spec);
    cases.push_back(subject.Ask({}, random.Pick({Layout::kPlanar, Layout::kInterleaved})));
    cases.push_back(subject.Ask({.region = subject.RandomRegion(random)}, Layout::kInterleaved));
  }
  Verify(cases);
}

TEST_CASE("the wavelets over a picture of several strips in both directions", "[kernels]") {
  Spec spec = Noise(301, 150, std::vector<Component>(GENERATE(1, 3)), GENERATE(true, false), 1);
  spec.coding.levels = 5;
  spec.texture = forge::Texture::kNatural;
  Verify(Subject(spec).Ask({}, Layout::kInterleaved));
}

// The caller's planes in one buffer, with margins all round that must stay as they are.
class Canvas {
 public:
  static constexpr uint8_t kUntouched = 0xA5;

  Canvas(const Context& context, Case& one, Random& random) : context_(context) {
    Surface& surface = one.output;
    const size_t sample_bytes = SizeOf(surface.type);
    const bool planar = surface.layout == Layout::kPlanar;
    std::vector<size_t> offsets;
    for (size_t p = 0; p < (planar ? one.expected.size() : 1); ++p) {
      const forge::Raster& raster = one.expected[p];
      const size_t pixel_bytes = sample_bytes * (planar ? 1 : one.expected.size());
      const uint32_t width = raster.width + random.Below(2);
      const size_t pitch = width * pixel_bytes + sample_bytes * random.Pick({0, 1, 2, 16});
      offsets.push_back(written_.size() + sample_bytes * random.Pick({0, 1, 3, 16}));
      written_.resize(offsets.back() + pitch * (raster.height + 1));
      for (size_t y = 0; y < raster.height; ++y) {
        std::fill_n(&written_[offsets.back() + y * pitch], raster.width * pixel_bytes, 1);
      }
      surface.planes.push_back({nullptr, pitch, width, raster.height + 1});
    }
    buffer_ = Must(context.Allocate(surface.memory, written_.size()));
    REQUIRE(context.Copy(buffer_.data(), Bytes(written_.size(), kUntouched).data(), written_.size()).ok());
    for (size_t p = 0; p < offsets.size(); ++p) surface.planes[p].data = buffer_.data() + offsets[p];
  }

  [[nodiscard]] size_t CountStrayWrites() const {
    Bytes bytes(written_.size());
    REQUIRE(context_.Copy(bytes.data(), buffer_.data(), bytes.size()).ok());
    size_t strays = 0;
    for (size_t i = 0; i < bytes.size(); ++i) strays += written_[i] == 0 && bytes[i] != kUntouched ? 1 : 0;
    return strays;
  }

 private:
  const Context& context_;
  Bytes written_;  // 1 for each byte of the picture.
  Buffer buffer_;
};

Component RandomComponentFor(SampleType type, Random& random) {
  if (type == SampleType::kU8) return {random.Pick({8U, 8U, 5U})};
  if (type == SampleType::kU16) return {random.Pick({8U, 12U, 16U})};
  const Component component = {random.Pick({8U, 15U, 16U}), random.OneIn(2)};
  return {component.depth, component.is_signed || (type == SampleType::kI16 && component.depth == 16)};
}

// Dropped passes make the samples overshoot, so that they must be clamped.
Case RandomStore(uint32_t seed, Random& random) {
  const auto type = static_cast<SampleType>(1 + seed % 4);
  const std::vector components(random.Pick({1, 2, 3, 3, 4}), RandomComponentFor(type, random));
  const uint32_t width = random.Pick({1, 3, 4, 16, 33, 130});
  const uint32_t height = random.Between(1, 5);
  Spec spec = Noise(width, height, components, random.OneIn(2), seed);
  spec.coding.levels = random.Below(2);
  spec.coding.mct &= !random.OneIn(3);
  spec.passes.max_dropped = random.Pick({0, 15});
  if (!spec.coding.mct && random.OneIn(4)) spec.components.back().dx = 2;
  Case one = Subject(spec).Ask({}, seed / 4 % 2 == 0 ? Layout::kPlanar : Layout::kInterleaved);
  one.output.type = type;
  one.output.memory = random.Pick({Memory::kAuto, Memory::kAuto, Memory::kHost, Memory::kPinned});
  one.name +=
      ", type " + std::to_string(1 + seed % 4) + ", memory " + std::to_string(static_cast<int>(one.output.memory));
  return one;
}

TEST_CASE("every sample type and layout is stored at any pitch and alignment, and nothing beside it", "[kernels]") {
  const Context& context = TestContext(GENERATE(from_range(TestBackends())));
  std::vector<Case> cases;
  std::vector<Canvas> canvases;
  for (uint32_t seed = 0; seed < Seeds(160); ++seed) {
    Random random(seed);
    canvases.emplace_back(context, cases.emplace_back(RandomStore(seed, random)), random);
  }
  const Batch batch = DecodeBatchOf(context, cases);
  for (size_t i = 0; i < cases.size(); ++i) {
    CheckOutcome(cases[i], batch.outcomes[i]);
    INFO(cases[i].name);
    CHECK(canvases[i].CountStrayWrites() == 0);
  }
}

TEST_CASE("upsampling keeps every bit of any number of deep channels", "[kernels]") {
  std::vector<Case> cases;
  for (const uint32_t count : {2, 3, 4, 9}) {
    for (const uint32_t repeat : {2, 3}) {
      Spec spec = Noise(count == 3 ? 1101 : 37, 5, std::vector(count, Component{27, repeat == 3}), true, count);
      spec.coding.levels = 0;
      spec.coding.mct = false;
      spec.x0 = 1;
      spec.components[0].dx = spec.components[0].dy = repeat;
      const Subject subject(spec);
      cases.push_back(subject.Ask({}, Layout::kInterleaved));
      cases.push_back(subject.Ask({.upsample = true}, Layout::kPlanar));
    }
  }
  Verify(cases);
}

TEST_CASE("a sample type that cannot hold the samples is refused") {
  std::vector<Case> cases;
  for (const auto& [component, type] : std::vector<std::pair<Component, SampleType>>{{{9, false}, SampleType::kU8},
                                                                                     {{8, true}, SampleType::kU16},
                                                                                     {{16, false}, SampleType::kI16},
                                                                                     {{17, true}, SampleType::kI16}}) {
    const Spec spec = Noise(4, 4, {component}, true, 1);
    cases.push_back(Refusal(forge::Summary(spec), forge::Make(spec).bytes, StatusCode::kInvalidArgument));
    cases.back().output.type = type;
  }
  Verify(cases);
}

}  // namespace
}  // namespace j2k::test
