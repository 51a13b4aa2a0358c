#include "src/wave/placed_items.h"

#include <algorithm>

#include <cstring>

#include "src/pixels/surface_conversion.h"

namespace j2k {
namespace {

constexpr size_t kMostTasks = 64;
constexpr size_t kLeastDirectUpload = 64 << 10;
constexpr size_t kRowsTask = 512 << 10;  // Bytes.

bool CanSendAsItIs(const EncodeTables::Input& input) {
  return input.pinned && input.part.pitch == input.part.row_bytes && input.part.staging_bytes() >= kLeastDirectUpload;
}

// What placing an item needs to know. One thread places them all, and would wait for memory if it went to each.
struct Needs {
  uint64_t list_bytes, input_bytes, slot_bytes, coefficient_bytes;
  uint32_t blocks, bands, components, conversions, decoded_at;
  bool has_inputs, staged, refines;
};

Needs NeedsOf(const EncodeTables& tables) {
  return {.list_bytes = tables.list_bytes,
          .input_bytes = tables.input_bytes,
          .slot_bytes = tables.slot_bytes,
          .coefficient_bytes = tables.coefficient_bytes,
          .blocks = static_cast<uint32_t>(tables.blocks.size()),
          .bands = tables.bands,
          .components = static_cast<uint32_t>(tables.components.size()),
          .conversions = static_cast<uint32_t>(tables.conversions.size()),
          .decoded_at = tables.decoded_in != nullptr ? tables.decoded_in->placement.scratch : 0,
          .has_inputs = !tables.inputs.empty(),
          .staged = !std::ranges::all_of(tables.inputs, CanSendAsItIs),
          .refines = tables.refines};
}

// The place of the key's launch in a short list, or its size.
template <class Launches>
size_t PlaceOf(const Launches& launches, WaveletKey key) {
  return std::ranges::find(launches, key.rank(), [](const auto& l) { return l.key.rank(); }) - launches.begin();
}

}  // namespace

void ForEachItem(size_t count, ParallelLoop loop, absl::FunctionRef<void(size_t)> body) {
  const size_t size = CeilDiv(std::max<size_t>(count, 1), kMostTasks);
  loop(CeilDiv(count, size), [&](size_t task) {
    for (size_t i = task * size; i < std::min(count, (task + 1) * size); ++i) body(i);
  });
}

PlacedItems::PlacedItems(std::span<const std::unique_ptr<EncodeItem>> items, bool for_warps, const WaveLayout* source,
                         ParallelLoop loop)
    : items_(items), placements_(items.size()) {
  layout_.classic = items[0]->tables.classic;
  std::vector<Needs> needs(items.size());
  runs_.resize(std::min(items.size(), kMostTasks));
  loop(runs_.size(), [&](size_t r) {
    runs_[r].first = items.size() * r / runs_.size();
    runs_[r].end = items.size() * (r + 1) / runs_.size();
    for (size_t i = runs_[r].first; i < runs_[r].end; ++i) needs[i] = NeedsOf(items[i]->tables);
    Count(runs_[r], for_warps);
  });
  uint64_t blocks = 0;
  uint64_t bands = 0;
  uint64_t components = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    placements_[i].first_block = static_cast<uint32_t>(std::exchange(blocks, blocks + needs[i].blocks));
    placements_[i].first_band = static_cast<uint32_t>(std::exchange(bands, bands + needs[i].bands));
    placements_[i].bands = needs[i].bands;
    placements_[i].first_component = static_cast<uint32_t>(std::exchange(components, components + needs[i].components));
    placements_[i].staged = needs[i].staged;
    layout_.reads_surfaces = layout_.reads_surfaces || (!needs[i].has_inputs && source == nullptr);
    layout_.refines = layout_.refines || needs[i].refines;
  }
  if (for_warps) MakeBundles();
  PlaceAnalysis();

  ArenaCursor cursor;
  layout_.coded = cursor.Table<CodedBlock>(blocks);
  for (size_t i = 0; i < items.size(); ++i) placements_[i].lists = cursor.Take(needs[i].list_bytes, 4);
  layout_.faults = cursor.Table<uint8_t>(items.size());
  layout_.bands = cursor.Table<BandCoding>(bands);
  layout_.blocks = cursor.Table<EncodeJob>(blocks);
  layout_.order = cursor.Table<uint32_t>(for_warps && !layout_.classic ? blocks : 0).offset;
  layout_.class_starts = cursor.Table<uint32_t>(class_starts_.size()).offset;
  layout_.bundles = cursor.Table<Bundle>(bundles_.size());
  layout_.components = cursor.Table<AnalysisComponent>(components).offset;
  for (WaveletLaunch& launch : layout_.analysis) {
    launch.work.jobs = cursor.Table<WaveletJob>(launch.work.jobs.count);
    launch.work.first_slices = cursor.Table<uint32_t>(launch.work.jobs.count).offset;
  }
  for (size_t i = 0; i < items.size(); ++i) {
    placements_[i].conversions = cursor.Table<ConvertJob>(needs[i].conversions).offset;
    if (placements_[i].staged) placements_[i].input = cursor.Take(needs[i].input_bytes);
  }
  layout_.written = cursor.Since(layout_.faults.offset);
  for (size_t i = 0; i < items.size(); ++i) {
    Placement& place = placements_[i];
    if (!place.staged) place.input = cursor.Take(needs[i].input_bytes);
    if (!place.staged && needs[i].has_inputs) {
      for (const auto& [part, offset, pinned] : items[i]->tables.inputs)
        layout_.uploads.push_back(
            {part.data, {place.input + offset, static_cast<uint32_t>(part.row_bytes * part.rows)}});
    }
    place.slots = cursor.Take(needs[i].slot_bytes);
  }
  const uint32_t coefficients = cursor.Take(source != nullptr ? source->arena_bytes : 0);
  if (source != nullptr) layout_.source_bytes = uint64_t{source->written.count} + source->faults.count;
  for (size_t i = 0; i < items.size(); ++i) {
    placements_[i].coefficients =
        source != nullptr ? coefficients + needs[i].decoded_at : cursor.Take(needs[i].coefficient_bytes);
  }
  if (for_warps && layout_.classic) PlaceClassicScratch(cursor);
  layout_.coefficients = cursor.Since(coefficients);
  layout_.arena_bytes = cursor.end();
}

// Below kClassicClasses, and lower for larger blocks.
inline uint32_t PlacedItems::ClassNumber(const EncodeJob& job) const {
  return layout_.classic ? ClassOf(job) : 255 - ShapeClass(job.width, job.height);
}

void PlacedItems::Count(Run& run, bool for_warps) const {
  std::array<uint16_t, kClassicClasses> places{};  // In `run.classes`, from 1.
  for (const auto& item : items_.subspan(run.first, run.end - run.first)) {
    for (const EncodeTables::Analysis& analysis : item->tables.analysis) {
      const size_t place = PlaceOf(run.launches, analysis.key);
      if (place == run.launches.size()) run.launches.push_back({analysis.key, 0, 0, 0, 0});
      ++run.launches[place].jobs;
      run.launches[place].slices += analysis.slices;
    }
    if (!for_warps) continue;
    for (const EncodeJob& job : item->tables.blocks) {
      const uint32_t number = ClassNumber(job);
      if (places[number] == 0) {
        run.classes.push_back({number, 0, 0, {}});
        if (layout_.classic) run.classes.back().shape.planes = static_cast<uint8_t>(RoomForPlanes(job));
        places[number] = static_cast<uint16_t>(run.classes.size());
      }
      BlockClass& own = run.classes[places[number] - 1];
      ++own.count;
      own.shape.width = std::max(own.shape.width, job.width);
      own.shape.height = std::max(own.shape.height, job.height);
    }
  }
}

// Lines the classes up, and cuts each into bundles.
void PlacedItems::MakeBundles() {
  std::vector<BlockClass*> classes;
  for (Run& run : runs_) {
    for (BlockClass& own : run.classes) classes.push_back(&own);
  }
  std::ranges::sort(classes, {}, [](const BlockClass* c) { return std::pair(c->number, c); });
  if (layout_.classic) class_starts_.resize(kClassicClasses);
  uint32_t end = 0;
  for (auto next = classes.begin(); next != classes.end();) {
    const uint32_t number = (*next)->number;
    Bundle bundle = (*next)->shape;
    bundle.first = end;
    bundle.kind = layout_.classic ? BundleKind::kClassic : BundleKind::kHtPlain;
    if (layout_.classic) class_starts_[number] = end;
    for (; next != classes.end() && (*next)->number == number; ++next) {
      (*next)->first = std::exchange(end, end + (*next)->count);
      bundle.width = std::max(bundle.width, (*next)->shape.width);
      bundle.height = std::max(bundle.height, (*next)->shape.height);
    }
    for (; bundle.first < end; bundle.first += bundle.count) {
      bundle.count = static_cast<uint8_t>(std::min(end - bundle.first, kWarpSize));
      bundles_.push_back(bundle);
    }
    layout_.widest_bundle = std::max<uint32_t>(layout_.widest_bundle, bundle.width);
  }
}

void PlacedItems::PlaceClassicScratch(ArenaCursor& cursor) {
  layout_.order = cursor.Table<uint32_t>(layout_.blocks.count).offset;
  layout_.places = cursor.Table<uint64_t>(layout_.blocks.count).offset;
  layout_.bins = cursor.Table<uint32_t>(kClassicClasses * kWorkBins);
  for (Bundle& bundle : bundles_)
    bundle.scratch =
        cursor.Take(4 * kWarpSize * GroupCount(bundle.width, bundle.height) * (kGroupWords + bundle.planes));
}

void PlacedItems::PlaceAnalysis() {
  std::vector<WaveletLaunch>& launches = layout_.analysis;
  for (Run& run : runs_) {
    for (Launch& own : run.launches) {
      const size_t place = PlaceOf(launches, own.key);
      if (place == launches.size()) launches.push_back({own.key, {}});
      SlicedJobs& work = launches[place].work;
      own.first_job = std::exchange(work.jobs.count, work.jobs.count + own.jobs);
      own.first_slice = std::exchange(work.slices, work.slices + own.slices);
    }
  }
  std::ranges::sort(launches, {}, [](const WaveletLaunch& l) { return l.key.rank(); });
}

void PlacedItems::Write(uint8_t* mirror, uint64_t arena, ParallelLoop loop) const {
  std::memset(mirror + layout_.faults.offset, 0, layout_.faults.count);
  std::ranges::copy(class_starts_, reinterpret_cast<uint32_t*>(mirror + layout_.class_starts));
  std::ranges::copy(bundles_, reinterpret_cast<Bundle*>(mirror + layout_.bundles.offset));
  loop(runs_.size(), [&](size_t r) { WriteRun(runs_[r], mirror, arena); });

  struct Rows {
    const PlanePart* part;
    uint8_t* to;
    size_t first, end;
  };
  std::vector<Rows> copies;
  for (size_t i = 0; i < items_.size(); ++i) {
    if (!placements_[i].staged) continue;
    for (const auto& [part, offset, pinned] : items_[i]->tables.inputs) {
      const size_t rows = CeilDiv(kRowsTask, part.row_bytes);
      for (size_t y = 0; y < part.rows; y += rows)
        copies.push_back({&part, mirror + placements_[i].input + offset, y, std::min<size_t>(y + rows, part.rows)});
    }
  }
  ForEachItem(copies.size(), loop, [&](size_t i) {
    const auto [part, to, first, end] = copies[i];
    for (size_t y = first; y < end; ++y)
      std::memcpy(to + y * part->row_bytes, part->data + y * part->pitch, part->row_bytes);
  });
}

std::span<BandCoding> PlacedItems::BandsOf(size_t item, uint8_t* mirror) const {
  return {reinterpret_cast<BandCoding*>(mirror + layout_.bands.offset) + placements_[item].first_band,
          placements_[item].bands};
}

void PlacedItems::WriteItem(size_t index, uint8_t* mirror, uint64_t arena) const {
  const EncodeTables& tables = items_[index]->tables;
  const Placement& place = placements_[index];
  items_[index]->Quantize(BandsOf(index, mirror));
  std::ranges::transform(tables.blocks,
                         reinterpret_cast<EncodeJob*>(mirror + layout_.blocks.offset) + place.first_block,
                         [&](EncodeJob job) {
                           job.in += place.coefficients;
                           job.slot += place.slots;
                           job.band += place.first_band;
                           job.list += place.lists;
                           return job;
                         });
  auto* components = reinterpret_cast<AnalysisComponent*>(mirror + layout_.components) + place.first_component;
  for (auto [component, base] : tables.components) {
    for (BandView& band : component.bands) band.offset += place.coefficients;
    if (base != EncodeTables::Component::kCaller)
      component.source.address += arena + (base == EncodeTables::Component::kInput ? place.input : place.coefficients);
    component.source.fault = layout_.faults.offset + static_cast<uint32_t>(index);
    *components++ = component;
  }
  auto* conversions = reinterpret_cast<ConvertJob*>(mirror + place.conversions);
  for (const ConvertJob& job : tables.conversions)
    Relocate(*conversions++ = job, tables.inputs.empty() ? 0 : arena + place.input, arena + place.coefficients);
}

void PlacedItems::WriteRun(const Run& run, uint8_t* mirror, uint64_t arena) const {
  std::vector<Launch> launches = run.launches;
  std::array<uint32_t, kClassicClasses> next{};
  for (const BlockClass& own : run.classes) next[own.number] = own.first;

  for (size_t i = run.first; i < run.end; ++i) {
    WriteItem(i, mirror, arena);
    const EncodeTables& tables = items_[i]->tables;
    for (uint32_t b = 0; !layout_.classic && !run.classes.empty() && b < tables.blocks.size(); ++b)
      reinterpret_cast<uint32_t*>(mirror + layout_.order)[next[ClassNumber(tables.blocks[b])]++] =
          placements_[i].first_block + b;
    for (auto [job, key, slices] : tables.analysis) {
      Launch& own = launches[PlaceOf(launches, key)];
      const SlicedJobs& work = layout_.analysis[PlaceOf(layout_.analysis, key)].work;
      job.first_component += placements_[i].first_component;
      job.conversion += placements_[i].conversions;
      reinterpret_cast<WaveletJob*>(mirror + work.jobs.offset)[own.first_job] = job;
      reinterpret_cast<uint32_t*>(mirror + work.first_slices)[own.first_job++] = own.first_slice;
      own.first_slice += slices;
    }
  }
}

}  // namespace j2k
