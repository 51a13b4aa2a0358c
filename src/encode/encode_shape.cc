#include "src/encode/encode_shape.h"

#include "src/encode/image_coder.h"
#include "src/encode/input_channels.h"
#include "src/wave/level_jobs.h"

namespace j2k {

bool EncodeShape::Plan(size_t most_bytes) {
  const bool classic = settings.options.coder == Coder::kClassic;
  if (settings.lists_passes() || cost.table_bytes > most_bytes || cost.arena_bytes > INT32_MAX) {
    return false;
  }
  const MainHeader& header = settings.header;
  EncodeSettings stepped = settings;
  Warnings unused;
  ImageCoder coder(stepped, header.grid.bounds, nullptr, unused);
  tables_.coders.emplace_back();
  coder.MakeRoom();
  if (!PlanImageLike(stepped, tables_, packets_.plan, loaded_).ok()) return false;
  uint64_t work = 0;
  for (const EncodeJob& job : tables_.encode_jobs) work += uint64_t{job.width} * job.height * MostPasses(job);
  if (tables_.encode_jobs.empty() || work > Limits().max_work) return false;

  packets_.markers = coder.markers;
  packets_.counts = FileCounts(header.grid, header.coding);
  packets_.Build(std::exchange(tables_.encode_jobs, {}), classic);
  // The estimate allows for any steps and sizes. The plan tells what these take, and more pictures then share a wave.
  cost.arena_bytes = tables_.scratch_bytes + tables_.needs.slots + packets_.arena_bytes() + cost.staging_bytes +
                     tables_.analysis.size() * sizeof(WaveletJob) +
                     tables_.analysis_components.size() * sizeof(AnalysisComponent);
  is_fixed_ = !settings.has_target() && !coder.surveys();
  if (!is_fixed_) return true;
  coder.Quantize(tables_.AddBands(coder.band_count()));
  frame_ = FrameOf(stepped);
  return true;
}

Status EncodeShape::AddImage(const Surface& own, bool staged, bool surveyed, const PlanOptions& options,
                             JobTables& tables) const {
  const ImageInput input{own, settings.header.grid.bounds, staged, surveyed};
  J2K_ASSIGN(const InputChannels channels, PlaceInput(settings.picture, input.area, own, staged, tables));
  FileJob& file = packets_.AddFile(tables);
  file.scratch = tables.Allocate(tables_.scratch_bytes);
  file.slots = JobTables::Take(tables.needs.slots, tables_.needs.slots);
  tables.needs.output += tables_.needs.output;
  tables.refines = tables.refines || tables_.refines;
  tables.needs.routes.on_device += settings.header.grid.tile_count();
  tables.needs.routes.from_templates += settings.header.grid.tile_count();

  const auto first_level = tables.analysis.size();
  const auto first_component = static_cast<uint32_t>(tables.analysis_components.size());
  for (const JobTables::Level& level : tables_.analysis) AddLevelLike(level, first_component, options, tables.analysis);
  for (const auto& planned : tables_.analysis_components) {
    AnalysisComponent& added = tables.analysis_components.emplace_back(planned).component;
    for (BandView& band : added.bands) band.offset += file.scratch;
    added.source.address += file.scratch;
  }
  const uint32_t surveys = tables.coders.back().surveys.offset;
  for (const LoadedComponent& loaded : loaded_) {
    auto& [added, base] = tables.analysis_components[first_component + loaded.entry];
    added.source = SourceOf(settings, input, channels, loaded.component, loaded.support, 0, surveys);
    base = channels.base;
    if (loaded.entry != tables_.analysis[loaded.level].job.first_component) continue;
    WaveletJob& job = tables.analysis[first_level + loaded.level].job;
    job.pixel_stride = channels.rows[loaded.component].stride;
    job.sample_bytes = static_cast<uint8_t>(SizeOf(channels.type));
  }
  return {};
}

size_t EncodeShape::memory() const {
  return sizeof(EncodeShape) + tables_.memory() + loaded_.capacity() * sizeof(LoadedComponent) + packets_.memory() +
         settings.header.memory() + MetadataBytes(settings.options) + frame_.size();
}

}  // namespace j2k
