// This part of PieceOutputs makes the ConvertJobs and PixelStores of a piece.
#include <algorithm>
#include <numeric>

#include "src/decode/output_plan.h"
#include "src/decode/piece_outputs.h"
#include "src/pixels/surface_conversion.h"

namespace j2k {
namespace {

struct AxisMapping {
  uint32_t step, phase, repeat;
  int32_t first;
};

// Maps a channel's samples, beginning at `start`, to those of a component's window. One spacing divides the other, but
// for a common power of two.
AxisMapping MapAxis(uint32_t start, uint64_t channel, uint64_t component, uint32_t window_start) {
  const uint64_t common = std::gcd(channel, component);
  const uint64_t step = channel / common;
  const uint64_t repeat = component / common;
  // A step of 2^32 leaves a single sample, so it need not be exact.
  return {static_cast<uint32_t>(std::min<uint64_t>(step, UINT32_MAX)), static_cast<uint32_t>(start * step % repeat),
          static_cast<uint32_t>(repeat), static_cast<int32_t>(start * step / repeat - window_start)};
}

// Counts the inputs up to the last that has a weight.
uint32_t CountInputs(const Conversion& conversion) {
  uint32_t count = 0;
  for (const ConvertedChannel& output : conversion.outputs) {
    for (const Linear::Term& term : output.value.terms) count = std::max(count, term.input + 1);
  }
  return count;
}

}  // namespace

// Makes the input that reads `from` for the samples `rect` of a grid with that spacing.
ConvertInput PieceOutputs::InputOf(const ChannelSource& from, Spacing spacing, const Rect& rect,
                                   JobTables& tables) const {
  const Rect& window = piece_.windows[from.component];
  const SamplePlace& place = components_[from.component];
  const Spacing own = piece_.image->picture.SpacingOf(from.component);
  const AxisMapping x = MapAxis(rect.x0, spacing.x, own.x, window.x0);
  const AxisMapping y = MapAxis(rect.y0, spacing.y, own.y, window.y0);
  ConvertInput input{.rows = {place.address, place.pitch, 4},
                     .width = window.width(),
                     .height = window.height(),
                     .step_x = x.step,
                     .step_y = y.step,
                     .phase_x = x.phase,
                     .phase_y = y.phase,
                     .repeat_x = x.repeat,
                     .repeat_y = y.repeat,
                     .first_x = x.first,
                     .first_y = y.first,
                     .palette = 0,
                     .palette_entries = 0,
                     .center = 0,
                     .absent = 0};
  if (from.palette != nullptr) {
    input.palette = static_cast<uint32_t>(tables.words.size());
    input.palette_entries = static_cast<uint32_t>(from.palette->entries.size());
    tables.words.insert(tables.words.end(), from.palette->entries.begin(), from.palette->entries.end());
  }
  return input;
}

// Adds the job that maps `rect` of some channels, which have one grid and format, to samples of `type` at `places`.
void PieceOutputs::AddMapPass(std::span<const Channel> channels, const Rect& rect, SampleType type,
                              std::span<const SamplePlace> places, JobTables& tables) const {
  const ComponentFormat& format = piece_.image->picture.file->grid().components[channels[0].sources[0].component];
  ChannelInfo part = channels[0].info;
  part.width = rect.width();
  part.height = rect.height();
  PerComponent<SampleRows> rows;
  for (const SamplePlace& place : places) rows.push_back({place.address, place.pitch, place.pixel_stride});
  ConvertJob job =
      MakeMapJob(MapDirection::kFromCoded, part, format.sign_magnitude, type, rows, places[0].sample_bytes);
  for (size_t i = 0; i < channels.size(); ++i)
    job.inputs[i] = InputOf(channels[i].sources[0], channels[i].spacing, rect, tables);
  tables.AddPass({.job = job, .from = Base::kArena, .to = places[0].base, .request = piece_.image}, kMapping, {});
}

// Replaces the samples of each component by their values as floats, for a conversion to read.
void PieceOutputs::MapComponentsToFloats(JobTables& tables) const {
  const Picture& picture = piece_.image->picture;
  for (uint32_t c = 0; c < components_.size(); ++c) {
    if (piece_.windows[c].empty()) continue;
    const ComponentFormat& format = picture.file->grid().components[c];
    Channel channel{.info = {.depth = format.depth, .is_signed = picture.IsSigned(c), .is_float = format.is_float},
                    .spacing = picture.SpacingOf(c)};
    channel.sources[0].component = c;
    AddMapPass({&channel, 1}, piece_.windows[c], SampleType::kF32, {&components_[c], 1}, tables);
  }
}

// Adds the job for channels [first, end), which lie on one grid. Either each is a copy of its one source, or all are
// mixed from the same three.
void PieceOutputs::AddChannelPass(uint32_t first, uint32_t end, JobTables& tables) const {
  const OpenRequest& image = *piece_.image;
  const std::span<const Channel> channels = std::span(image.picture.channels).subspan(first, end - first);
  const Rect rect = Subsample(piece_.area, channels[0].spacing);
  if (rect.empty()) return;
  if (image.picture.maps)
    return AddMapPass(channels, rect, image.surface->type, std::span(channels_).subspan(first, end - first), tables);
  Conversion conversion;
  conversion.type = image.surface->type;
  ConvertGroup group{.outputs = {}, .inputs = {0, 1, 2}};
  PerComponent<SampleRows> rows;
  for (uint32_t o = 0; o < channels.size(); ++o) {
    const SamplePlace& place = channels_[first + o];
    conversion.outputs.push_back(SumOfSources(channels[o]));
    group.outputs.push_back(o);
    rows.push_back({place.address, place.pitch, place.pixel_stride});
  }
  const bool copies = channels[0].source_count == 1;
  const size_t input_count = copies ? channels.size() : CountInputs(conversion);
  ConvertJob job =
      MakeConvertJob(MakeStore(conversion, group, rows, kInOrder), rect.width(), rect.height(), input_count);
  job.copies = copies;
  for (uint32_t i = 0; i < job.input_count; ++i) {
    const ChannelSource& source = copies ? channels[i].sources[0] : channels[0].sources[i];
    job.inputs[i] = InputOf(source, channels[0].spacing, rect, tables);
    job.inputs[i].center = source.center;
  }
  tables.AddPass({.job = job, .from = Base::kArena, .to = channels_[first].base, .request = &image}, kPlainConversion,
                 {});
}

// These passes deliver the picture's own channels. Neighbours that are made alike share a job.
void PieceOutputs::AddChannelPasses(JobTables& tables) const {
  const Picture& picture = piece_.image->picture;
  const std::span<const Channel> channels = picture.channels;
  const auto format_of = [&](const Channel& c) { return picture.file->grid().components[c.sources[0].component]; };
  for (uint32_t first = 0, end = 0; first < channels.size(); first = end) {
    const auto like_first = [&](const Channel& channel) {
      return channel.spacing == channels[first].spacing && channel.source_count == channels[first].source_count &&
             (!picture.maps || format_of(channel) == format_of(channels[first]));
    };
    while (end < channels.size() && end - first < kMostMixed && like_first(channels[end])) ++end;
    AddChannelPass(first, end, tables);
  }
}

// `corner` is in samples of the job's grid, from the piece's top left.
PerComponent<SampleRows> PieceOutputs::RowsOf(const ConvertGroup& group, Spacing corner) const {
  PerComponent<SampleRows> rows;
  for (const uint32_t o : group.outputs) {
    const SamplePlace& place = channels_[o];
    const Spacing shared = group.averages ? piece_.image->output_plan->conversion.outputs[o].spacing : Spacing();
    rows.push_back({place.address + corner.y / shared.y * place.pitch + corner.x / shared.x * place.pixel_stride,
                    place.pitch, place.pixel_stride});
  }
  return rows;
}

// These passes deliver the channels of a surface that converts the picture.
void PieceOutputs::AddSurfacePasses(JobTables& tables) const {
  const OpenRequest& image = *piece_.image;
  const OutputPlan& output_plan = *image.output_plan;
  if (image.picture.maps) MapComponentsToFloats(tables);
  for (const ConvertGroup& group : output_plan.groups) {
    const Spacing grid = GridOf(image.picture, *image.surface, group.outputs[0]);
    const Rect rect = Subsample(DeliveredArea(piece_), grid);
    if (rect.empty()) continue;
    ConvertJob job = MakeConvertJob(MakeStore(output_plan.conversion, group, RowsOf(group, {0, 0}), kInOrder),
                                    rect.width(), rect.height(), group.inputs.size());
    if (image.picture.maps) job.input_format = SampleFormat::kF32;
    for (size_t i = 0; i < group.inputs.size(); ++i) {
      const ChannelSource& source = output_plan.inputs[group.inputs[i]].source;
      job.inputs[i] = InputOf(source, grid, rect, tables);
      job.inputs[i].absent = source.center;  // The conversion's offsets take the centre off.
    }
    tables.AddPass({.job = job, .from = Base::kArena, .to = channels_[0].base, .request = &image},
                   output_plan.conversion.program, output_plan.conversion.parameters);
  }
}

// Makes the store for the job of these components, which are its inputs.
PixelStore PieceOutputs::StoreOf(uint32_t first, uint32_t count, const Rect& window) const {
  const OutputPlan& output_plan = *piece_.image->output_plan;
  ConvertGroup owned;
  for (uint32_t o = 0; o < output_plan.owners.size(); ++o) {
    if (output_plan.owners[o] - first >= count) continue;
    owned.outputs.push_back(o);
    for (const Linear::Term& term : output_plan.conversion.outputs[o].value.terms) owned.inputs.push_back(term.input);
  }
  const ConvertGroup& group = output_plan.owners.empty() ? output_plan.groups[0] : owned;
  PerComponent<uint32_t> slots;
  for (const uint32_t input : group.inputs) slots.push_back(output_plan.inputs[input].source.component - first);
  const Rect& whole = piece_.windows[first + slots[0]];
  PixelStore store =
      MakeStore(output_plan.conversion, group, RowsOf(group, {window.x0 - whole.x0, window.y0 - whole.y0}), slots);
  // A component that is no argument of a function must not show through as one.
  store.mixes_before = store.mixes_before || output_plan.conversion.arguments.size() < count;
  return store;
}

void PieceOutputs::ConvertLastJob(uint32_t first, const Rect& window, JobTables& tables) const {
  const OpenRequest& image = *piece_.image;
  if (image.output_plan == nullptr || image.picture.composed) return;
  const OutputPlan& output_plan = *image.output_plan;
  JobTables::Level& last = tables.synthesis.back();
  const uint32_t own = last.key.kind.stores;
  const uint32_t count = output_plan.joins_trio ? 3 : own;
  const Conversion& conversion = output_plan.conversion;
  if (last.key.kind.wavelet && !last.key.kind.wide && own == count) {
    tables.AddStore(last, StoreOf(first, count, window), channels_[0].base, conversion.program, conversion.parameters);
    return;
  }

  // The tile goes through scratch memory. If its trio is three jobs, the first of them plans the pass for all.
  last.job.pixel_stride = last.job.sample_bytes = 4;
  const uint32_t slot = own == count ? 0 : first;
  if (slot == 0) {
    ConvertJob job = MakeConvertJob(StoreOf(first, count, window), window.width(), window.height(), count);
    const uint64_t pitch = RoundUp(uint64_t{4} * window.width(), 16);
    for (ConvertInput& input : std::span(job.inputs, count)) {
      input = MakeInput({JobTables::Take(tables.needs.tiles, pitch * window.height()), pitch, 4}, window.width(),
                        window.height());
    }
    tables.AddPass({.job = job, .from = Base::kTiles, .to = channels_[0].base, .request = &image}, conversion.program,
                   conversion.parameters);
  }
  const ConvertInput* input = tables.passes.back().job.job.inputs + slot;
  for (auto& [component, base] : std::span(tables.components).last(own)) {
    component.target.address = input->rows.address;
    component.target.pitch = input++->rows.pitch;
    base = Base::kTiles;
  }
}

uint16_t PieceOutputs::last_program() const {
  const OpenRequest& image = *piece_.image;
  return image.output_plan == nullptr || image.picture.composed ? 0 : image.output_plan->conversion.program;
}

Delivery PieceOutputs::DeliveryOf(uint32_t first, uint32_t count, const Rect& window, JobTables& tables) const {
  Delivery delivery{};
  for (uint32_t c = 0; c < count; ++c) delivery.targets[c] = TargetOf(first + c, window);
  if (last_program() == 0) return delivery;
  delivery.store = StoreOf(first, count, window);
  delivery.store.parameters = tables.AddParameters(piece_.image->output_plan->conversion.parameters);
  return delivery;
}

bool PieceOutputs::joins_trio() const {
  return piece_.image->output_plan != nullptr && piece_.image->output_plan->joins_trio;
}

}  // namespace j2k
