#include "src/encode/placed_items.h"

#include <algorithm>

#include <cstring>

namespace j2k {
namespace {

constexpr size_t kMostTasks = 64;
constexpr size_t kLeastDirectUpload = 64 << 10;
constexpr size_t kRowsTask = 512 << 10;  // Bytes.

bool CanSendAsItIs(const EncodeTables::Input& input) {
  return input.pinned && input.part.pitch == input.part.row_bytes && input.part.staging_bytes() >= kLeastDirectUpload;
}

uint32_t SizeClass(const EncodeJob& job) { return 255 - ShapeClass(job.width, job.height); }

size_t LaunchOf(std::span<const SynthesisLaunch> launches, SynthesisKey key) {
  return std::ranges::lower_bound(launches, key.rank(), {}, [](const SynthesisLaunch& l) { return l.key.rank(); }) -
         launches.begin();
}

}  // namespace

void ForEachItem(size_t count, ParallelLoop loop, absl::FunctionRef<void(size_t)> body) {
  const size_t size = CeilDiv(std::max<size_t>(count, 1), kMostTasks);
  loop(CeilDiv(count, size), [&](size_t task) {
    for (size_t i = task * size; i < std::min(count, (task + 1) * size); ++i) body(i);
  });
}

PlacedItems::PlacedItems(std::span<const std::unique_ptr<EncodeItem>> items, bool for_warps, const WaveLayout* source)
    : items_(items), placements_(items.size()) {
  uint64_t blocks = 0;
  uint64_t bands = 0;
  uint64_t components = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    const EncodeTables& tables = items[i]->tables;
    placements_[i].first_block = static_cast<uint32_t>(std::exchange(blocks, blocks + tables.blocks.size()));
    placements_[i].first_band = static_cast<uint32_t>(std::exchange(bands, bands + tables.bands));
    placements_[i].first_component =
        static_cast<uint32_t>(std::exchange(components, components + tables.components.size()));
    placements_[i].staged = !std::ranges::all_of(tables.inputs, CanSendAsItIs);
    layout_.reads_surfaces = layout_.reads_surfaces || (tables.inputs.empty() && source == nullptr);
    layout_.refines = layout_.refines || tables.refines;
  }
  layout_.classic = items[0]->tables.classic;
  order_.resize(for_warps && !layout_.classic ? blocks : 0);
  if (for_warps) layout_.classic ? MakeClassicBundles() : MakeBundles();
  CountAnalysis();

  ArenaCursor cursor;
  layout_.coded = cursor.Table<CodedBlock>(blocks);
  for (size_t i = 0; i < items.size(); ++i) placements_[i].lists = cursor.Take(items[i]->tables.list_bytes, 4);
  layout_.faults = cursor.Table<uint8_t>(items.size());
  layout_.bands = cursor.Table<BandCoding>(bands);
  layout_.blocks = cursor.Table<EncodeJob>(blocks);
  layout_.order = cursor.Table<uint32_t>(order_.size()).offset;
  layout_.class_starts = cursor.Table<uint32_t>(class_starts_.size()).offset;
  layout_.bundles = cursor.Table<Bundle>(bundles_.size());
  layout_.components = cursor.Table<AnalysisComponent>(components).offset;
  for (SynthesisLaunch& launch : layout_.analysis) {
    launch.work.jobs = cursor.Table<SynthesisJob>(launch.work.jobs.count);
    launch.work.first_slices = cursor.Table<uint32_t>(launch.work.jobs.count).offset;
  }
  for (size_t i = 0; i < items.size(); ++i) {
    if (placements_[i].staged) placements_[i].input = cursor.Take(items[i]->tables.input_bytes);
  }
  layout_.written = cursor.Since(layout_.faults.offset);
  for (size_t i = 0; i < items.size(); ++i) {
    const EncodeTables& tables = items[i]->tables;
    Placement& place = placements_[i];
    if (!place.staged) place.input = cursor.Take(tables.input_bytes);
    for (size_t p = 0; !place.staged && p < tables.inputs.size(); ++p) {
      const PlanePart& part = tables.inputs[p].part;
      layout_.uploads.push_back(
          {part.data, {place.input + tables.inputs[p].offset, static_cast<uint32_t>(part.row_bytes * part.rows)}});
    }
    place.slots = cursor.Take(tables.slot_bytes);
  }
  const uint32_t coefficients = cursor.Take(source != nullptr ? source->arena_bytes : 0);
  if (source != nullptr) layout_.source_bytes = uint64_t{source->written.count} + source->faults.count;
  for (size_t i = 0; i < items.size(); ++i) {
    const EncodeTables& tables = items[i]->tables;
    placements_[i].coefficients =
        source != nullptr ? coefficients + tables.decoded_at : cursor.Take(tables.coefficient_bytes);
  }
  if (for_warps && layout_.classic) PlaceClassicScratch(cursor);
  layout_.coefficients = cursor.Since(coefficients);
  layout_.arena_bytes = cursor.end();
}

// A counting sort by size, the largest first.
void PlacedItems::MakeBundles() {
  struct Class {
    uint32_t next = 0;
    uint16_t width = 0;
    uint16_t height = 0;
  };
  std::array<Class, 256> classes{};
  for (const auto& item : items_) {
    for (const EncodeJob& job : item->tables.blocks) {
      Class& own = classes[SizeClass(job)];
      own = {own.next + 1, std::max(own.width, job.width), std::max(own.height, job.height)};
    }
  }
  uint32_t first = 0;
  for (Class& own : classes) {
    const uint32_t end = first + std::exchange(own.next, first);
    for (; first < end; first += bundles_.back().count) {
      bundles_.push_back({first, 0, own.width, own.height, static_cast<uint8_t>(std::min(end - first, kWarpSize)), 0,
                          BundleKind::kHtPlain, 0});
    }
    layout_.widest_bundle = std::max<uint32_t>(layout_.widest_bundle, own.width);
  }
  uint32_t number = 0;
  for (const auto& item : items_) {
    for (const EncodeJob& job : item->tables.blocks) order_[classes[SizeClass(job)].next++] = number++;
  }
}

void PlacedItems::MakeClassicBundles() {
  std::vector<Bundle> shapes(kClassicClasses);
  class_starts_.resize(kClassicClasses);
  for (const auto& item : items_) {
    for (const EncodeJob& job : item->tables.blocks) {
      const uint32_t own = ClassOf(job);
      Bundle& shape = shapes[own];
      ++class_starts_[own];
      shape.width = std::max(shape.width, job.width);
      shape.height = std::max(shape.height, job.height);
      shape.planes = static_cast<uint8_t>(RoomForPlanes(job));
    }
  }
  for (uint32_t own = 0, first = 0; own < kClassicClasses; ++own) {
    const uint32_t end = first + std::exchange(class_starts_[own], first);
    for (; first < end; first += bundles_.back().count) {
      Bundle& bundle = bundles_.emplace_back(shapes[own]);
      bundle.first = first;
      bundle.count = static_cast<uint8_t>(std::min(end - first, kWarpSize));
      layout_.widest_bundle = std::max<uint32_t>(layout_.widest_bundle, bundle.width);
    }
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

void PlacedItems::CountAnalysis() {
  std::vector<SynthesisLaunch>& launches = layout_.analysis;
  for (const auto& item : items_) {
    for (const EncodeTables::Analysis& analysis : item->tables.analysis) {
      const auto place = launches.begin() + static_cast<ptrdiff_t>(LaunchOf(launches, analysis.key));
      if (place == launches.end() || place->key.rank() != analysis.key.rank())
        launches.insert(place, {analysis.key, {}});
    }
  }
  for (size_t i = 0; i < items_.size(); ++i) {
    for (const SynthesisLaunch& launch : launches)
      placements_[i].starts.emplace_back(launch.work.jobs.count, launch.work.slices);
    for (const EncodeTables::Analysis& analysis : items_[i]->tables.analysis) {
      SlicedJobs& work = launches[LaunchOf(launches, analysis.key)].work;
      ++work.jobs.count;
      work.slices += analysis.slices;
    }
  }
}

void PlacedItems::Write(uint8_t* mirror, uint64_t arena, ParallelLoop loop) const {
  std::memset(mirror + layout_.faults.offset, 0, layout_.faults.count);
  if (!order_.empty()) std::ranges::copy(order_, reinterpret_cast<uint32_t*>(mirror + layout_.order));
  std::ranges::copy(class_starts_, reinterpret_cast<uint32_t*>(mirror + layout_.class_starts));
  std::ranges::copy(bundles_, reinterpret_cast<Bundle*>(mirror + layout_.bundles.offset));
  ForEachItem(items_.size(), loop, [&](size_t i) { WriteItem(i, mirror, arena); });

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

void PlacedItems::WriteItem(size_t index, uint8_t* mirror, uint64_t arena) const {
  const EncodeTables& tables = items_[index]->tables;
  const Placement& place = placements_[index];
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
  auto next = place.starts;
  for (auto [job, key, slices] : tables.analysis) {
    const size_t launch = LaunchOf(layout_.analysis, key);
    const SlicedJobs& work = layout_.analysis[launch].work;
    auto& [number, slice] = next[launch];
    job.first_component += place.first_component;
    reinterpret_cast<SynthesisJob*>(mirror + work.jobs.offset)[number] = job;
    reinterpret_cast<uint32_t*>(mirror + work.first_slices)[number++] = std::exchange(slice, slice + slices);
  }
}

}  // namespace j2k
