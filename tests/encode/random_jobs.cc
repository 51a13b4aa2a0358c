#include "tests/encode/random_jobs.h"

#include <array>

namespace j2k::test {
namespace {

using forge::Component;
using forge::Texture;

uint32_t RandomSide(Random& random, uint32_t least_side) {
  return least_side - 1 + random.Pick({1U, 2U, random.Between(3, 20), random.Between(21, 75)});
}

std::vector<Component> RandomComponents(uint32_t seed, Random& random) {
  const Component usual = {.depth = seed % 5 == 4 ? random.Between(17, 27) : seed % 16 + 1,
                           .is_signed = random.OneIn(3)};
  std::vector<Component> components(random.Pick({1, 1, 1, 2, 3, 3, 3, 4, 5}), usual);
  const bool subsampled = random.OneIn(4);
  const bool unlike = random.OneIn(6);
  for (Component& one : std::span(components).subspan(1)) {
    if (unlike) one = {.depth = random.Between(1, 16), .is_signed = random.OneIn(2)};
    if (subsampled) one = {one.depth, one.is_signed, random.Pick({1U, 2U, 2U, 3U}), random.Pick({1U, 2U})};
  }
  return components;
}

Spec RandomShape(uint32_t seed, Random& random, uint32_t least_side) {
  Spec spec = {.width = RandomSide(random, least_side), .height = RandomSide(random, least_side), .seed = seed};
  spec.components = RandomComponents(seed, random);
  spec.texture = random.Pick(
      {Texture::kNatural, Texture::kNoise, Texture::kNoise, Texture::kExtremes, Texture::kSparse, Texture::kFlat});
  if (random.OneIn(3)) {
    spec.x0 = random.Below(70);
    spec.y0 = random.Below(70);
  }
  if (random.OneIn(3)) {
    spec.tile_x0 = random.Between(0, spec.x0);
    spec.tile_y0 = random.Between(0, spec.y0);
    spec.tile_width = spec.x0 - spec.tile_x0 + random.Between(spec.width / 3 + 1, spec.width);
    spec.tile_height = spec.y0 - spec.tile_y0 + random.Between(spec.height / 3 + 1, spec.height);
  }
  const auto is_empty = [&](const Component& one) { return ComponentArea(ImageArea(spec), one).empty(); };
  return std::ranges::any_of(spec.components, is_empty) ? RandomShape(seed, random, least_side) : spec;
}

EncodeOptions RandomOptions(Random& random) {
  EncodeOptions options = {.format = FileFormat::kCodestream, .refinement = random.OneIn(3)};
  if (random.OneIn(4)) options.mct = false;
  if (random.OneIn(2)) options.levels = random.Below(8);
  if (random.OneIn(2)) {
    const uint32_t across = random.Between(2, 10);
    options.block = {1U << across, 1U << random.Between(2, 12 - across)};
  }
  while (random.OneIn(3)) options.precincts.push_back({2U << random.Between(2, 6), 2U << random.Between(1, 6)});
  options.progression = static_cast<Progression>(random.Below(5));
  if (random.OneIn(2) && options.progression != Progression::kPcrl) {
    options.tile_parts = options.progression == Progression::kCprl ? TileParts::kByComponent : TileParts::kByResolution;
  }
  for (bool* flag : {&options.tlm, &options.plt, &options.sop, &options.eph}) *flag = random.OneIn(3);
  return options;
}

}  // namespace

bool IsSubsampled(const Spec& spec) {
  return std::ranges::any_of(spec.components, [](const Component& one) { return one.dx * one.dy > 1; });
}

std::vector<Job> RandomJobs(uint32_t first_seed, uint32_t count, uint32_t least_side) {
  std::vector<Job> jobs;
  for (uint32_t seed = first_seed; seed < first_seed + count; ++seed) {
    Random random(seed);
    const Spec spec = RandomShape(seed, random, least_side);
    const Layout layout = IsSubsampled(spec) || random.OneIn(2) ? Layout::kPlanar : Layout::kInterleaved;
    const Arrangement arrangement = {.layout = layout, .padding = random.Below(3)};
    jobs.emplace_back(spec, RandomOptions(random), arrangement);
  }
  return jobs;
}

BlockStyle StyleOf(uint32_t bits) {
  return {(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0, (bits & 8) != 0, (bits & 16) != 0, (bits & 32) != 0};
}

std::vector<Job> RandomClassicJobs(uint32_t first_seed, uint32_t count, uint32_t least_side) {
  std::vector<Job> jobs = RandomJobs(first_seed, count, least_side);
  for (Job& job : jobs) {
    Random random(job.spec.seed + 1);
    job.options.coder = Coder::kClassic;
    job.options.refinement = false;
    job.options.block_style = StyleOf(random.OneIn(3) ? 0 : random.Below(64));
    if (random.OneIn(2)) job.options.layers = random.Between(2, 9);
  }
  return jobs;
}

std::vector<Job> RandomDeepJobs(uint32_t first_seed, uint32_t count, uint32_t least_side) {
  std::vector<Job> jobs;
  for (uint32_t seed = first_seed; seed < first_seed + count; ++seed) {
    const Job usual = (seed % 2 == 0 ? RandomJobs : RandomClassicJobs)(seed, 1, least_side).at(0);
    Random random(seed + 2);
    const auto draw = [&](uint32_t kind) {
      const std::array<Component, 5> kinds = {
          {{16, true}, {32, true}, {32, false}, {random.Between(28, 32), random.OneIn(2)}, {8, false}}};
      return kinds.at(kind);
    };
    Spec spec = usual.spec;
    const Component first = draw(seed / 2 % 4);
    const bool mixed = random.OneIn(4);
    for (Component& one : spec.components) {
      const Component kind = mixed ? draw(random.Below(5)) : first;
      one = {kind.depth, kind.is_signed, one.dx, one.dy};
    }
    const Layout layout = IsSubsampled(spec) || random.OneIn(2) ? Layout::kPlanar : Layout::kInterleaved;
    jobs.emplace_back(spec, usual.options,
                      Arrangement{.layout = layout, .padding = random.Below(3), .floats = seed / 2 % 4 < 2 || mixed});
  }
  return jobs;
}

}  // namespace j2k::test
