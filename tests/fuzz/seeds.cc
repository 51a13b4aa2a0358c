// What the fuzzers of the library start from.
#include "tests/forge/byte_writer.h"
#include "tests/forge/forge.h"
#include "tests/forge/markers.h"
#include "tests/forge/random.h"
#include "tests/forge/random_spec.h"
#include "tests/fuzz/targets.h"

namespace j2k::fuzz {
namespace {

std::vector<uint8_t> RandomKnobs(size_t size, forge::Random& random) {
  std::vector<uint8_t> knobs(size);
  for (uint8_t& knob : knobs) knob = static_cast<uint8_t>(random.Next());
  return knobs;
}

// The tests' own writer knows the features that the encoder does not.
std::vector<uint8_t> ForgedFile(uint32_t seed, forge::Random& random) {
  forge::Spec spec = forge::RandomSpec(700'000 + seed, {.max_size = 20});
  if (const forge::Component& first = spec.components[0]; first.is_signed && random.OneIn(2)) {
    spec.quirks.extra_main_header =
        forge::Segment(0xFF76, forge::Join(forge::U16(0), forge::DepthByte(first.depth, true), forge::U8(3)));
  }
  if (!random.OneIn(4)) return forge::Make(spec).bytes;
  return forge::MakeFile(spec, {.enumerated_space = random.Pick({14, 16, 18}),
                                .palette = std::vector(random.Pick({0, 3}), forge::PaletteColumn{8, false, {5, 6, 7}}),
                                .channel_definitions = {{0, 0, 1}},
                                .capture_density = std::array<forge::Density, 2>{},
                                .associated_xml = {"<a/>"},
                                .uuids = {UuidBox{}}})
      .bytes;
}

}  // namespace

Seeds KnobSeeds(uint32_t count) {
  forge::Random random(1);
  Seeds seeds;
  while (seeds.size() < count) seeds.push_back(RandomKnobs(120, random));
  return seeds;
}

Seeds StreamSeeds(uint32_t count) {
  Seeds seeds;
  for (uint32_t seed = 0; seeds.size() < count; ++seed) {
    forge::Random random(seed);
    std::vector<uint8_t> file =
        seeds.size() % 3 == 0 ? EncodedFile(RandomKnobs(120, random)) : ForgedFile(seed, random);
    if (file.empty() || file.size() > 3000) continue;
    std::vector<uint8_t> knobs = RandomKnobs(random.Pick<size_t>({0, 1, kKnobBytes}), random);
    knobs.resize(kKnobBytes);
    file.insert(file.end(), knobs.begin(), knobs.end());
    seeds.push_back(std::move(file));
  }
  return seeds;
}

}  // namespace j2k::fuzz
