// The part of PieceOutputs that is for surfaces that convert.
#include <algorithm>

#include "src/decode/output_plan.h"
#include "src/decode/piece_outputs.h"
#include "src/pixels/surface_conversion.h"

namespace j2k {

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

void PieceOutputs::AddConvertPasses(JobTables& tables) const {
  const OpenRequest& image = *piece_.image;
  const OutputPlan& output_plan = *image.output_plan;
  for (const ConvertGroup& group : output_plan.groups) {
    const Spacing grid = GridOf(image.picture, *image.surface, group.outputs[0]);
    const Rect rect = Subsample(DeliveredArea(piece_), grid);
    if (rect.empty()) continue;
    ConvertJob job{MakeStore(output_plan.conversion, group, RowsOf(group, {0, 0}), kInOrder),
                   rect.width(),
                   rect.height(),
                   static_cast<uint32_t>(group.inputs.size()),
                   SampleFormat::kI32,
                   {}};
    for (size_t i = 0; i < group.inputs.size(); ++i) {
      const ChannelSource& source = output_plan.inputs[group.inputs[i]].source;
      const SamplePlace& place = components_[source.component];
      job.inputs[i] = {{place.address, place.pitch, 4}, MakeSource(source, grid, rect, tables)};
      job.inputs[i].source.center = source.center;
    }
    tables.AddPass({.job = job, .from = Base::kArena, .to = channels_[0].base, .request = &image},
                   output_plan.conversion.program, output_plan.conversion.parameters);
  }
}

// The store for the job of these components, whose inputs they are.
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
  if (last.key.kind.wavelet && own == count) {
    tables.AddStore(last, StoreOf(first, count, window), channels_[0].base, conversion.program, conversion.parameters);
    return;
  }

  // The tile goes through scratch memory. If its trio is three jobs, the first of them plans the pass for all.
  last.job.pixel_stride = last.job.sample_bytes = 4;
  const uint32_t slot = own == count ? 0 : first;
  if (slot == 0) {
    ConvertJob job{StoreOf(first, count, window), window.width(), window.height(), count, SampleFormat::kI32, {}};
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

bool PieceOutputs::joins_trio() const {
  return piece_.image->output_plan != nullptr && piece_.image->output_plan->joins_trio;
}

}  // namespace j2k
