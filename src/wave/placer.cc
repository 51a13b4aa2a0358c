#include "src/wave/placer.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "src/wave/template_placer.h"

namespace j2k {
namespace {

// Tiles in pinned memory are sent in one copy if they lie no further apart than this.
constexpr uint64_t kLongestGap = 4 << 10;
constexpr uint32_t kLongCopy = 256 << 10;

class Placer {
 public:
  Placer(TableList tables, ArenaCursor cursor, WaveLayout& layout, Placement& placement)
      : tables_(tables),
        cursor_(cursor),
        layout_(layout),
        placement_(placement),
        templates_(tables, total_, cursor_, layout, placement) {}

  void Run() {
    Number();
    BundleByClass();
    PlaceResults();
    PlaceTables();
    PlaceInputs();
    PlaceWorkingMemory();
    ListResults();
    layout_.arena_bytes = cursor_.end();
  }

 private:
  using Offsets = JobTables::Offsets;
  using Needs = JobTables::Needs;

  // A tile whose bytes are those of another in its wave.
  struct Twin {
    JobTables::TilePayload* tile;
    const JobTables::TilePayload* first;
  };

  // Numbers the entries of all tables through the wave, and leaves their totals in `total_`.
  void Number() {
    layout_.uses_surfaces = layout_.refines = false;
    layout_.output_bytes = layout_.likely_bytes = 0;
    layout_.routes = {};
    size_t coders = 0;
    for (const auto& own : tables_) {
      own->offsets = total_;
      total_.first_block += static_cast<uint32_t>(own->blocks.size() + own->needs.tile_blocks);
      total_.first_word += static_cast<uint32_t>(own->words.size());
      total_.first_fill += static_cast<uint32_t>(own->fills.size());
      total_.first_component += static_cast<uint32_t>(own->components.size() + own->needs.tile_components);
      total_.first_encode_job += static_cast<uint32_t>(own->encode_jobs.size() + own->needs.file_blocks);
      total_.first_band += static_cast<uint32_t>(own->bands.size());
      total_.first_analysis_component += static_cast<uint32_t>(own->analysis_components.size());
      total_.first_survey += own->surveys;
      total_.first_tile += static_cast<uint32_t>(own->tile_jobs.size());
      total_.first_tile_word += static_cast<uint32_t>(own->tile_words.size());
      total_.first_slice += static_cast<uint32_t>(own->needs.tile_slices);
      total_.first_precinct += static_cast<uint32_t>(own->needs.tile_precincts);
      total_.first_file += static_cast<uint32_t>(own->file_jobs.size());
      total_.first_packet += static_cast<uint32_t>(own->needs.file_packets);
      total_.first_run += static_cast<uint32_t>(own->needs.file_runs);
      total_.first_delivery += static_cast<uint32_t>(own->deliveries.size());
      total_.first_level_place += static_cast<uint32_t>(own->level_places.size());
      layout_.routes.on_host += own->needs.routes.on_host;
      layout_.routes.on_device += own->needs.routes.on_device;
      layout_.routes.from_templates += own->needs.routes.from_templates;
      coders += own->coders.size();
      layout_.uses_surfaces = layout_.uses_surfaces || own->uses_surfaces;
      layout_.refines = layout_.refines || own->refines;
      layout_.output_bytes += own->needs.output;
      layout_.likely_bytes += own->needs.likely_bytes;
    }
    layout_.has_surveys = total_.first_survey > coders;
  }

  void BundleByClass() {
    ClassList classes;
    for (const auto& own : tables_) {
      for (const BlockClass& more : own->classes) classes.Add(more);
    }
    templates_.Collect(classes);
    const std::vector<BlockClass> sorted = std::move(classes).Sorted();
    coding_classes_ = sorted.size();
    BundleClasses(sorted, placement_.class_starts, placement_.class_bundles);
  }

  // Counts those of so many blocks that the host has planned. The others' tables lie on the device alone.
  [[nodiscard]] uint32_t Planned(uint32_t blocks) const { return layout_.kind.templated ? 0 : blocks; }

  void PlaceEach(uint64_t Needs::* need, uint32_t Offsets::* offset) {
    for (const auto& own : tables_) {
      const uint64_t bytes = own->needs.*need;
      own->offsets.*offset = cursor_.Take(bytes, bytes != 0 ? kArenaAlignment : 1);
    }
  }

  void PlaceResults() {
    layout_.decoding.results = cursor_.Table<BlockFault>(total_.first_block).offset;
    layout_.coding.results = cursor_.Table<CodedBlock>(Planned(total_.first_encode_job)).offset;
    templates_.PlaceResults();
    PlaceEach(&Needs::lists, &Offsets::lists);
    layout_.written.offset = cursor_.Take(0);
    layout_.surveys = cursor_.Table<SampleRange>(total_.first_survey);
    templates_.PlaceTileResults();
    layout_.read_back = cursor_.Since(layout_.decoding.results);
  }

  void PlaceTables() {
    layout_.bands = cursor_.Table<BandCoding>(total_.first_band);
    layout_.decoding.jobs = cursor_.Table<BlockJob>(Planned(total_.first_block));
    layout_.coding.jobs = cursor_.Table<EncodeJob>(Planned(total_.first_encode_job));
    templates_.PlaceTables();
    PlaceBundles(&JobTables::decoding, {}, layout_.decoding);
    PlaceBundles(&JobTables::coding, placement_.class_bundles, layout_.coding);
    layout_.class_starts = cursor_.Table<uint32_t>(placement_.class_starts.size()).offset;
    layout_.words = cursor_.Table<uint32_t>(total_.first_word).offset;
    layout_.fills = cursor_.Table<FillJob>(total_.first_fill);
    if (!layout_.kind.windowed) PlaceSynthesis();
    layout_.analysis_components = cursor_.Table<AnalysisComponent>(total_.first_analysis_component).offset;
    PlaceLaunches<WaveletJob>(&JobTables::analysis_groups, layout_.analysis);
    PlaceLaunches<ConvertJob>(&JobTables::pass_groups, layout_.passes);
    PlaceLaunches<ResampleJob>(&JobTables::resampling_groups, layout_.resamplings);
  }

  void PlaceSynthesis() {
    layout_.synthesis_components = cursor_.Table<SynthesisComponent>(total_.first_component).offset;
    PlaceLaunches<WaveletJob>(&JobTables::synthesis_groups, layout_.synthesis);
    std::ranges::reverse(layout_.synthesis);
  }

  void PlaceBundles(JobTables::Bundles JobTables::* list, std::span<const Bundle> more, BlockLayout& blocks) {
    uint64_t ordered = 0;
    std::array<uint32_t, kBundleKinds> counts{};
    blocks.widest_bundle = {};
    const auto count = [&](std::span<const Bundle> bundles) {
      for (const Bundle& bundle : bundles) {
        const auto kind = static_cast<size_t>(bundle.kind);
        ++counts[kind];
        blocks.widest_bundle[kind] = std::max<uint32_t>(blocks.widest_bundle[kind], bundle.width);
      }
    };
    for (const auto& own : tables_) {
      ordered += ((*own).*list).order.size();
      count(((*own).*list).bundles);
    }
    count(more);
    blocks.order = cursor_.Table<uint32_t>(ordered).offset;
    for (size_t kind = 0; kind < kBundleKinds; ++kind)
      blocks.bundles[kind] = {cursor_.Take(counts[kind] * sizeof(Bundle), alignof(Bundle)), counts[kind]};
  }

  // Joins the groups that have the same key into one launch. The launches are left in the order of their ranks.
  template <class Job>
  void PlaceLaunches(std::vector<JobTables::Group> JobTables::* groups, std::vector<JobLaunch>& launches) {
    launches.clear();
    for (const auto& own : tables_) {
      for (JobTables::Group& group : (*own).*groups) {
        auto launch =
            std::ranges::find_if(launches, [&](const JobLaunch& l) { return l.key.rank() >= group.key.rank(); });
        if (launch == launches.end() || launch->key.rank() != group.key.rank())
          launch = launches.insert(launch, {group.key, {}});
        group.first_job = std::exchange(launch->work.jobs.count, launch->work.jobs.count + group.jobs);
        group.first_slice = std::exchange(launch->work.slices, launch->work.slices + group.slices);
      }
    }
    for (JobLaunch& launch : launches) {
      launch.work.jobs = cursor_.Table<Job>(launch.work.jobs.count);
      launch.work.first_slices = cursor_.Table<uint32_t>(launch.work.jobs.count).offset;
    }
  }

  // The staged inputs end what is written, and those that are sent as they lie follow it.
  void PlaceInputs() {
    layout_.uploads.clear();
    PlaceEach(&Needs::staged_input, &Offsets::staged_input);
    std::vector<JobTables::TilePayload*> payloads = ListPayloads();
    const std::vector<Twin> twins = layout_.kind.windowed ? TakeTwins(payloads) : std::vector<Twin>();
    const std::vector<std::span<JobTables::TilePayload* const>> direct = StagePayloads(payloads);
    layout_.written = cursor_.Since(layout_.written.offset);
    for (const auto neighbours : direct) SendPayloads(neighbours);
    for (const auto [twin, first] : twins) {
      twin->offset = first->offset;
      twin->staged = false;
    }
    PlaceEach(&Needs::sent_input, &Offsets::sent_input);
    for (const auto& own : tables_) {
      for (const auto& [part, base, offset] : own->inputs) {
        const Extent to{own->offsets.sent_input + offset, static_cast<uint32_t>(part.row_bytes * part.rows)};
        if (base == Base::kSentInput) layout_.uploads.push_back({part.data, to});
      }
    }
    cursor_.Take(kOverread);  // Other threads write what follows while the inputs are read.
  }

  std::vector<JobTables::TilePayload*> ListPayloads() {
    layout_.origins.clear();
    std::vector<JobTables::TilePayload*> payloads;
    for (const auto& own : tables_) {
      for (JobTables::TilePayload& tile : own->tiles) {
        tile.runs = own->runs.data() + tile.first_run;
        payloads.push_back(&tile);
        layout_.origins.emplace_back(tile.origin).first_block += own->offsets.first_block;
      }
    }
    return payloads;
  }

  // Windows may share a tile. This leaves one payload of each, in the order of their bytes, and gives the others.
  static std::vector<Twin> TakeTwins(std::vector<JobTables::TilePayload*>& payloads) {
    const auto bytes_of = [](const JobTables::TilePayload* tile) {
      return std::tuple(tile->pinned_allocation, reinterpret_cast<uintptr_t>(tile->stretch), tile->size);
    };
    if (!std::ranges::is_sorted(payloads, {}, bytes_of)) std::ranges::sort(payloads, {}, bytes_of);
    std::vector<Twin> twins;
    size_t kept = 0;
    for (JobTables::TilePayload* tile : payloads) {
      if (kept != 0 && tile->stretch != nullptr && bytes_of(tile) == bytes_of(payloads[kept - 1])) {
        twins.push_back({tile, payloads[kept - 1]});
      } else {
        payloads[kept++] = tile;
      }
    }
    payloads.resize(kept);
    return twins;
  }

  // Tiles that follow each other closely in one pinned allocation are sent as they lie, and this gives those runs of
  // them. It places the rest, which are staged.
  std::vector<std::span<JobTables::TilePayload* const>> StagePayloads(std::span<JobTables::TilePayload* const> tiles) {
    const auto continues = [](const JobTables::TilePayload& a, const JobTables::TilePayload& b) {
      return b.stretch != nullptr && b.pinned_allocation == a.pinned_allocation && b.stretch >= a.stretch + a.size &&
             static_cast<uint64_t>(b.stretch - a.stretch) - a.size <= kLongestGap;
    };
    placement_.long_copies.clear();
    std::vector<std::span<JobTables::TilePayload* const>> direct;
    cursor_.Take(kDataPadding);
    for (size_t first = 0, last = 0; first < tiles.size(); first = ++last) {
      if (tiles[first]->stretch != nullptr && tiles[first]->pinned_allocation != 0) {
        while (last + 1 < tiles.size() && continues(*tiles[last], *tiles[last + 1])) ++last;
        if (tiles[first]->on_device ||
            tiles[last]->stretch - tiles[first]->stretch + tiles[last]->size >= kLeastDirectCopy) {
          direct.push_back(tiles.subspan(first, last + 1 - first));
          continue;
        }
      }
      for (JobTables::TilePayload* tile : tiles.subspan(first, last + 1 - first)) {
        tile->offset = cursor_.Take(tile->size, 16);
        tile->staged = tile->size <= kLongCopy;
        if (!tile->staged) AddLongCopies(*tile);
      }
    }
    cursor_.Take(kDataPadding, 1);
    return direct;
  }

  void AddLongCopies(const JobTables::TilePayload& tile) {
    const ByteRange* run = tile.runs;
    for (uint64_t done = 0; done < tile.size;) {
      LongCopy copy{run, nullptr, {static_cast<uint32_t>(tile.offset + done), 0}};
      const auto size = static_cast<uint32_t>(std::min<uint64_t>(kLongCopy, tile.size - done));
      if (tile.stretch != nullptr) copy = {nullptr, tile.stretch + done, {copy.to.offset, size}};
      while (copy.to.count < size) copy.to.count += run++->size;
      done += copy.to.count;
      placement_.long_copies.push_back(copy);
    }
  }

  void SendPayloads(std::span<JobTables::TilePayload* const> tiles) {
    const uint8_t* begin = tiles.front()->stretch;
    const uint64_t size = tiles.back()->stretch - begin + tiles.back()->size;
    // The copy engine is fastest when both ends are aligned alike.
    const auto indent = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(begin) % kArenaAlignment);
    const uint32_t offset = cursor_.Take(indent + size + kDataPadding) + indent;
    layout_.uploads.push_back({begin, {offset, static_cast<uint32_t>(size)}, tiles.front()->on_device});
    for (JobTables::TilePayload* tile : tiles) {
      tile->offset = offset + static_cast<uint32_t>(tile->stretch - begin);
      tile->staged = false;
    }
  }

  void PlaceWorkingMemory() {
    PlaceEach(&Needs::tiles, &Offsets::tiles);
    PlaceEach(&Needs::slots, &Offsets::slots);
    templates_.PlaceKept();
    uint32_t zero_row = 0;
    for (const auto& own : tables_) zero_row = std::max(zero_row, own->zero_row_bytes);
    const uint32_t zeros = cursor_.Take(zero_row);
    templates_.PlaceZeros();
    layout_.zeros = cursor_.Since(zeros);
    const uint32_t scratch = cursor_.Take(0);
    for (const auto& own : tables_) own->offsets.scratch = cursor_.Take(own->scratch_bytes);
    templates_.PlaceScratch();
    if (layout_.kind.windowed) PlaceSynthesis();
    if (!placement_.class_bundles.empty())
      layout_.coding.order = cursor_.Table<uint32_t>(layout_.coding.jobs.count).offset;
    if (!placement_.class_bundles.empty() && layout_.kind.classic) {
      layout_.places = cursor_.Table<uint64_t>(layout_.coding.jobs.count).offset;
      layout_.bins = cursor_.Table<uint32_t>(coding_classes_ * kWorkBins);
      for (Bundle& bundle : placement_.class_bundles) bundle.scratch = cursor_.Take(ScratchBytes(bundle));
    }
    layout_.scratch = cursor_.Since(scratch);
  }

  void ListResults() {
    layout_.readbacks.clear();
    layout_.coders.clear();
    for (const auto& own : tables_) {
      for (const auto& [readback, base, request] : own->outputs) {
        const uint32_t offset = readback.offset + static_cast<uint32_t>(own->AddressOf(base, 0));
        layout_.readbacks.emplace_back(readback).offset = offset;
        if (!readback.direct && offset < layout_.read_back.offset)
          layout_.read_back = {offset, layout_.read_back.offset + layout_.read_back.count - offset};
      }
      for (JobTables::Coder coder : own->coders) {
        coder.jobs.offset += own->offsets.first_encode_job;
        coder.bands.offset += own->offsets.first_band;
        coder.surveys.offset += own->offsets.first_survey;
        coder.packets.offset += own->offsets.first_packet;
        layout_.coders.push_back(coder);
      }
    }
  }

  TableList tables_;
  ArenaCursor cursor_;
  WaveLayout& layout_;
  Placement& placement_;
  Offsets total_{};
  size_t coding_classes_ = 0;
  TemplatePlacer templates_;
};

}  // namespace

void PlaceWave(TableList tables, ArenaCursor cursor, WaveLayout& layout, Placement& placement) {
  Placer(tables, cursor, layout, placement).Run();
}

}  // namespace j2k
