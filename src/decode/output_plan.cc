#include "src/decode/output_plan.h"

#include <algorithm>

#include "src/decode/cell_grid.h"

namespace j2k {
namespace {

// Each job looks through all outputs for its own.
constexpr size_t kMostOwnedOutputs = 16;

// The colours of sYCC share the first three inputs.
PerComponent<Linear> ListInputs(const Picture& picture, PerComponent<OutputPlan::Input>& inputs) {
  PerComponent<Linear> samples;
  const auto mixed = std::ranges::find(picture.channels, 3U, &Channel::source_count);
  for (size_t s = 0; mixed != picture.channels.end() && s < 3; ++s)
    inputs.push_back({mixed->sources[s], mixed->spacing});
  for (const Channel& channel : picture.channels) {
    if (channel.source_count == 1) {
      samples.push_back(Linear::Of(static_cast<uint32_t>(inputs.size())));
      inputs.push_back({channel.sources[0], channel.spacing});
      continue;
    }
    Linear& sum = samples.emplace_back();
    for (uint32_t s = 0; s < 3; ++s) sum.Add(channel.sources[s].weight, {{{s, 1}}, -channel.sources[s].center});
  }
  return samples;
}

// Whether the format's chroma begins on an even sample of the grid; and with `in_tiles`, does so in every tile.
bool ChromaIsAligned(const Picture& picture, const FormatTraits& format, bool in_tiles) {
  const ImageGrid& grid = picture.file->grid();
  const Spacing spacing = picture.channels[0].spacing;
  const Rect whole = Subsample(picture.region, spacing);
  if (whole.x0 % format.dx != 0 || whole.y0 % format.dy != 0) return false;
  const Rect tiles = grid.TilesOf(picture.region);
  const auto aligned = [&](uint32_t count, uint32_t first, uint32_t size, uint64_t step, uint32_t shared) {
    return !in_tiles || count == 1 || shared == 1 || (first % (step * shared) == 0 && size % (step * shared) == 0);
  };
  return aligned(tiles.width(), grid.tile_x0, grid.tile_width, spacing.x, format.dx) &&
         aligned(tiles.height(), grid.tile_y0, grid.tile_height, spacing.y, format.dy);
}

bool OneJobStoresAll(const Picture& picture, const Surface& surface, OutputPlan& output_plan) {
  if (output_plan.groups.size() != 1) return false;
  const ConvertGroup& group = output_plan.groups[0];
  if (group.inputs.empty() || !ChromaIsAligned(picture, TraitsOf(surface.format), true)) return false;
  const auto on_grid = [&](uint32_t c) {
    return c < picture.file->grid().components.size() && picture.SpacingOf(c) == picture.channels[0].spacing;
  };
  const auto component = [&](uint32_t input) { return output_plan.inputs[input].source.component; };
  const uint32_t first = component(group.inputs[0]);
  if (std::ranges::all_of(group.inputs, [&](uint32_t i) { return component(i) == first; })) return on_grid(first);
  output_plan.joins_trio = std::ranges::all_of(group.inputs, [&](uint32_t i) { return component(i) < 3; }) &&
                           on_grid(0) && on_grid(1) && on_grid(2);
  return output_plan.joins_trio;
}

// A constant goes with the first output.
bool EachOutputHasItsComponent(const Picture& picture, const Surface& surface, OutputPlan& output_plan) {
  const std::span<const ConvertedChannel> outputs = output_plan.conversion.outputs;
  if (output_plan.conversion.program != kPlainConversion || outputs.size() > kMostOwnedOutputs ||
      !ChromaIsAligned(picture, TraitsOf(surface.format), false))
    return false;
  PerComponent<uint32_t> owners;
  for (size_t o = 0; o < outputs.size(); ++o) {
    const auto& terms = outputs[o].value.terms;
    if (terms.size() > 1 || (terms.empty() && o == 0)) return false;
    const uint32_t owner = terms.empty() ? owners[0] : output_plan.inputs[terms[0].input].source.component;
    Spacing grid = GridOf(picture, surface, o);
    if (surface.format != PixelFormat::kChannels) grid = {grid.x * outputs[o].spacing.x, grid.y * outputs[o].spacing.y};
    if (picture.SpacingOf(owner) != grid || (outputs.size() > kMostMixed && std::ranges::count(owners, owner) != 0))
      return false;
    owners.push_back(owner);
  }
  output_plan.owners = std::move(owners);
  return true;
}

}  // namespace

ConvertedChannel SumOfSources(const Channel& channel) {
  ConvertedChannel sum;
  for (uint32_t s = 0; s < channel.source_count; ++s) sum.value.Add(channel.sources[s].weight, Linear::Of(s));
  sum.low = channel.info.is_signed ? -Levels(channel.info.depth) / 2 : 0;
  sum.high = sum.low + Levels(channel.info.depth) - 1;
  return sum;
}

Result<std::shared_ptr<const OutputPlan>> PlanOutput(Picture& picture, const PictureInfo& info,
                                                     const Surface& surface) {
  auto output_plan = std::make_shared<OutputPlan>();
  const PerComponent<Linear> samples = ListInputs(picture, output_plan->inputs);
  J2K_ASSIGN(output_plan->conversion, MakeConversion(info, {}, samples, surface));
  J2K_ASSIGN(output_plan->groups, GroupOutputs(output_plan->conversion, surface.format != PixelFormat::kChannels));
  bool has_palette = false;
  for (const ConvertGroup& group : output_plan->groups) {
    for (const uint32_t i : group.inputs) {
      output_plan->inputs[i].used = true;
      has_palette = has_palette || output_plan->inputs[i].source.palette != nullptr;
    }
  }
  // Outputs that are all constant still need a tile to carry their job.
  output_plan->inputs[0].used =
      output_plan->inputs[0].used || std::ranges::none_of(output_plan->inputs, &OutputPlan::Input::used);
  // The planes of a mosaic, and the tiles within its cells, need not have the same edges as each other or as chroma.
  const CellGrid* cells = picture.file->cells();
  const bool has_own_edges = cells != nullptr && (cells->planes() > 1 || TraitsOf(surface.format).dx > 1);
  // A conversion reads no integer beyond an int32_t.
  picture.maps = picture.maps || info.type == SampleType::kU32;
  picture.composed =
      has_palette || has_own_edges || picture.maps ||
      !(OneJobStoresAll(picture, surface, *output_plan) || EachOutputHasItsComponent(picture, surface, *output_plan));
  for (uint32_t c = 0; output_plan->joins_trio && c < 3; ++c)
    output_plan->inputs.push_back({{.component = c}, picture.channels[0].spacing, true});
  return std::shared_ptr<const OutputPlan>(std::move(output_plan));
}

}  // namespace j2k
