// Values at the edge of what the decoder's words hold, and blocks on which the executors could part.
#include <algorithm>
#include <cstdint>

#include "tests/codec/harness.h"
#include "tests/forge/byte_writer.h"
#include "tests/forge/markers.h"

namespace j2k::test {
namespace {

// Overwrites bytes of the first segment with that marker, at an offset from the marker.
void Overwrite(Bytes& bytes, uint16_t marker, size_t offset, const Bytes& replacement) {
  const auto found = std::ranges::search(bytes, forge::Join(forge::U16(marker)));
  REQUIRE(!found.empty());
  std::ranges::copy(replacement, found.begin() + static_cast<ptrdiff_t>(offset));
}

forge::Raster Filled(const Spec& spec, int32_t value) {
  return {spec.width, spec.height, std::vector(size_t{spec.width} * spec.height, value)};
}

// The pixels of a damaged block have no right value, so each executor is held to the CPU's.
void VerifyExecutorsAgree(std::vector<Case> cases) {
  const Batch plain = DecodeBatchOf(TestContext(Backend::kCpu), cases);
  size_t decoded = 0;
  for (size_t i = 0; i < cases.size(); ++i) {
    cases[i].code = plain.outcomes[i].image.status.code();
    cases[i].expected = plain.outcomes[i].picture;
    cases[i].tolerance = 0;
    decoded += cases[i].code == StatusCode::kOk ? 1 : 0;
  }
  CHECK(decoded > cases.size() / 2);
  Verify(cases);
}

TEST_CASE("a stream decodes if its coefficients fit 31 bits and the values between them do not") {
  const Spec spec = {.width = 12,
                     .height = 12,
                     .components = {{32, true}},
                     .coding = {.levels = 1, .style = GENERATE(uint8_t{0}, style::kHt)}};
  // The vertical high-pass value of this column is 1.25 * 2^31, and the horizontal filters spread it.
  forge::Raster spike = Filled(spec, 0);
  spike.at(6, 5) = 5 << 28;
  spike.at(6, 4) = spike.at(6, 6) = -(5 << 28);
  std::vector cases(2, Lossless(Subject(spec, {spike})));
  // A depth that the coefficients belie proves nothing.
  Overwrite(cases[1].bytes, forge::kSiz, 40, {0x80 | 15});
  for (int32_t& sample : cases[1].expected[0].samples) sample = std::clamp(sample, -32768, 32767);
  Verify(cases);
}

TEST_CASE("deep components decode while their blocks have few bits, whatever their headers allow") {
  const uint8_t coder = GENERATE(uint8_t{0}, style::kHt);
  Spec spec = {.width = 20,
               .height = 17,
               .components = {{21, true}, {21, true}, {21, true}},
               .coding = {.levels = 4, .style = coder, .mct = true},
               .texture = forge::Texture::kExtremes};
  const Picture small = forge::MakePicture(spec);
  spec.components.assign(3, {32, true});
  Verify(Lossless(Subject(spec, small)));
}

TEST_CASE("the deepest samples that the encoder takes decode at their extremes") {
  const uint8_t coder = GENERATE(uint8_t{0}, style::kHt);
  std::vector<Case> cases;
  for (const auto& [depth, levels, mct] : {std::tuple(28U, 5U, false), {28, 32, false}, {27, 5, true}, {30, 0, true}}) {
    const Subject subject({.width = 33,
                           .height = 19,
                           .components = std::vector<forge::Component>(3, {depth}),
                           .coding = {.levels = levels, .style = coder, .layers = 3, .mct = mct},
                           .texture = forge::Texture::kExtremes});
    cases.push_back(Lossless(subject));
    cases.push_back(subject.Ask({.layers = 1}));
  }
  Verify(cases);
}

TEST_CASE("HT coefficients of 2^31 saturate to the ends of an i32") {
  const Spec spec = {.width = 4,
                     .height = 2,
                     .components = {{32, true}},
                     .coding = {.levels = 0, .style = style::kHt},
                     .quantization = {.guard_bits = 1}};
  forge::Raster raster = Filled(spec, 0);
  raster.at(0, 0) = -(1 << 30);
  raster.at(3, 1) = 1 << 30;
  Case one = Lossless(Subject(spec, {raster}));
  Overwrite(one.bytes, forge::kQcd, 4, {2 << 5});  // One more guard bit doubles the values.
  one.expected[0].at(0, 0) = INT32_MIN;
  one.expected[0].at(3, 1) = INT32_MAX;
  Verify(one);
}

TEST_CASE("the executors agree on a background that outgrows a word under an ROI shift") {
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(64); ++seed) {
    const uint8_t coder = seed % 2 == 0 ? 0 : style::kHt;
    const bool reversible = seed / 4 % 2 == 0;
    const Subject subject({.width = 9,
                           .height = 6,
                           .components = {{10, true}},
                           .coding = {.levels = seed / 2 % 2, .reversible = reversible, .style = coder},
                           .quantization = {.guard_bits = 7},
                           .seed = seed,
                           .texture = forge::Texture::kNoise,
                           .passes = {.max_dropped = 5},
                           .quirks = {.extra_main_header = forge::Segment(forge::kRgn, {0, 0, 0})}});
    // A shift moves every bit-plane up, and the loss of the guard bits moves the lowest back below the shift.
    Case& one = cases.emplace_back(subject.Ask());
    Overwrite(one.bytes, forge::kRgn, 6, {static_cast<uint8_t>(28 + seed / 8 % 8 * 2)});
    Overwrite(one.bytes, forge::kQcd, 4, {static_cast<uint8_t>(reversible ? 0 : 2)});
  }
  VerifyExecutorsAgree(cases);
}

TEST_CASE("the samples by which an HT block's quads overhang it are nobody's neighbours") {
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(24); ++seed) {
    const Spec spec = {.width = 2 + 2 * (seed % 4),
                       .height = 16,
                       .components = {{8, true}},
                       .coding = {.levels = 0, .style = style::kHt},
                       .passes = {.min_dropped = 1, .max_dropped = 1}};
    // The last column is cut off below. Only the tops of its stripes are significant, and SigProp has much to say.
    Random random(seed);
    forge::Raster raster = Filled(spec, 0);
    for (int32_t& sample : raster.samples) sample = random.Pick({-1, 0, 1});
    for (uint32_t y = 4; y < spec.height; y += 4) raster.at(spec.width - 1, y) = 100;
    Case& one = cases.emplace_back(Subject(spec, {raster}).Ask());
    Overwrite(one.bytes, forge::kSiz, 6, forge::Join(forge::U32(spec.width - 1)));
  }
  VerifyExecutorsAgree(cases);
}

}  // namespace
}  // namespace j2k::test
