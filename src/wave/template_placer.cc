#include "src/wave/template_placer.h"

#include <algorithm>
#include <unordered_map>

#include "src/jobs/file_jobs.h"

namespace j2k {

template <class Entry>
void TemplatePlacer::Collect(std::vector<Entry> JobTables::* list, ClassList& decoding, ClassList& coding) {
  struct Use {
    uint32_t place;  // In the layout's list.
    uint32_t count;
  };
  std::unordered_map<const JobTemplate*, Use> uses;
  const JobTemplate* last = nullptr;
  Use* use = nullptr;
  for (const auto& own : tables_) {
    for (Entry& entry : (*own).*list) {
      if (use == nullptr || entry.source != last) {
        last = entry.source;
        use = &uses.try_emplace(last, Use{static_cast<uint32_t>(layout_.templates.size()), 0}).first->second;
        if (use->count == 0) layout_.templates.push_back({last, last->kept_at(), 0});
      }
      ++use->count;
      entry.place = use->place;
    }
  }
  for (const auto& [source, counted] : uses) {
    for (const BlockClass& own : source->decoding_classes)
      decoding.Add({own.number, own.count * counted.count, own.shape});
    for (const BlockClass& own : source->coding_classes) coding.Add({own.number, own.count * counted.count, own.shape});
  }
}

void TemplatePlacer::Collect(ClassList& coding) {
  layout_.templates.clear();
  layout_.tiles = {};
  layout_.files = {};
  placement_.decode_classes.clear();
  if (!layout_.kind.templated) return;
  ClassList decoding;
  Collect(&JobTables::tile_jobs, decoding, coding);
  Collect(&JobTables::file_jobs, decoding, coding);
  decoding_ = std::move(decoding).Sorted();

  TemplatedTiles& tiles = layout_.tiles;
  tiles.slices = total_.first_slice;
  tiles.precincts = total_.first_precinct;
  layout_.files.runs = total_.first_run;
  for (const auto& own : tables_) {
    tiles.unread += own->needs.unread_tiles;
    tiles.likely_jobs += own->needs.likely_jobs;
    tiles.joins = tiles.joins || own->joins_layers;
    tiles.may_be_general = tiles.may_be_general || own->may_be_general;
  }
}

void TemplatePlacer::PlaceResults() { layout_.files.packets = cursor_.Table<uint32_t>(total_.first_packet); }

void TemplatePlacer::PlaceTileResults() { layout_.tiles.results = cursor_.Table<TileResult>(total_.first_tile).offset; }

void TemplatePlacer::PlaceTables() {
  if (!layout_.kind.templated) return;
  layout_.tiles.jobs = cursor_.Table<TileJob>(total_.first_tile);
  if (layout_.kind.windowed) {
    layout_.tiles.windows = cursor_.Table<WindowJob>(total_.first_tile).offset;
    layout_.tiles.deliveries = cursor_.Table<Delivery>(total_.first_delivery).offset;
    layout_.tiles.level_places = cursor_.Table<LevelPlace>(total_.first_level_place).offset;
  }
  layout_.tiles.words = cursor_.Table<uint64_t>(total_.first_tile_word).offset;
  layout_.tiles.classes = cursor_.Table<DecodeClass>(decoding_.size());
  layout_.tiles.class_places = cursor_.Table<uint8_t>(kDecodeClasses).offset;
  layout_.files.jobs = cursor_.Table<FileJob>(total_.first_file);
  for (WaveTemplate& own : layout_.templates) {
    if (own.kept_at == 0) own.offset = cursor_.Take(own.source->bytes().size(), 32);
  }
}

void TemplatePlacer::PlaceKept() {
  if (!layout_.kind.templated) return;
  layout_.coding.jobs = cursor_.Table<EncodeJob>(total_.first_encode_job);
  layout_.coding.results = cursor_.Table<CodedBlock>(total_.first_encode_job).offset;
}

void TemplatePlacer::PlaceZeros() {
  if (!layout_.kind.templated) return;
  layout_.tiles.bins = cursor_.Table<uint32_t>(decoding_.size() * kDecodeBins).offset;
  for (const auto& own : tables_) own->offsets.zeroed = cursor_.Take(own->needs.zeroed, 32);
  layout_.files.parts = cursor_.Table<PacketPart>(uint64_t{total_.first_encode_job} + total_.first_packet);
  layout_.files.cursors = cursor_.Table<uint32_t>(kClassicClasses).offset;
}

// Each class has the bundles and the scratch memory that it would need if all of its blocks had all of their passes.
void TemplatePlacer::PlaceScratch() {
  if (!layout_.kind.templated) return;
  BlockLayout& blocks = layout_.decoding;
  blocks.jobs = cursor_.Table<BlockJob>(total_.first_block);
  blocks.order = cursor_.Table<uint32_t>(total_.first_block).offset;
  layout_.tiles.places = cursor_.Table<uint64_t>(total_.first_block).offset;
  if (layout_.kind.windowed) layout_.tiles.homes = cursor_.Table<uint64_t>(total_.first_block).offset;
  layout_.fills = cursor_.Table<FillJob>(layout_.codes() ? 0 : total_.first_block);
  uint32_t ordered = 0;
  uint32_t bundles = 0;
  uint32_t classic_bundles = 0;
  uint32_t widest = 0;
  uint32_t widest_ht = 0;
  for (auto [number, count, first] : decoding_) {
    first.first = std::exchange(ordered, ordered + count);
    first.count = kWarpSize;
    const auto own = static_cast<uint32_t>(CeilDiv(count, kWarpSize));
    first.scratch = cursor_.Take(uint64_t{own} * ScratchBytes(first), 128);
    placement_.decode_classes.push_back({first, std::exchange(bundles, bundles + own), own, number});
    widest = std::max<uint32_t>(widest, first.width);
    if (first.kind == BundleKind::kClassic) {
      classic_bundles = bundles;
    } else {
      widest_ht = std::max<uint32_t>(widest_ht, first.width);
    }
  }
  const Extent all = cursor_.Table<Bundle>(bundles);
  const Extent ht{static_cast<uint32_t>(all.offset + classic_bundles * sizeof(Bundle)), bundles - classic_bundles};
  blocks.bundles = {Extent{all.offset, classic_bundles}, ht, layout_.tiles.may_be_general ? ht : Extent{ht.offset, 0}};
  blocks.widest_bundle = {widest, widest_ht, widest_ht};
  if (!layout_.recodes() || layout_.kind.classic) return;
  // The HT encoder takes the blocks in the bundles that they were decoded in.
  layout_.coding.order = blocks.order;
  layout_.coding.bundles = {Extent{all.offset, 0}, all, Extent{all.offset, 0}};
  layout_.coding.widest_bundle = {0, widest, 0};
}

}  // namespace j2k
