#include "src/wave/table_writer.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "src/pixels/surface_conversion.h"

namespace j2k {
namespace {

constexpr size_t kRowsTaskBytes = 512 << 10;

// Copies `size` bytes from `stretch`, or if that is null, from whole ranges.
void Gather(const ByteRange* runs, const uint8_t* stretch, size_t size, uint8_t* to) {
  if (stretch != nullptr) {
    std::copy_n(stretch, size, to);
    return;
  }
  for (const uint8_t* end = to + size; to < end; ++runs) to = std::copy_n(runs->data, runs->size, to);
}

const SlicedJobs& WorkOf(const JobTables::Group& group, std::span<const JobLaunch> launches) {
  return std::ranges::find(launches, group.key.rank(), [](const JobLaunch& l) { return l.key.rank(); })->work;
}

class TableWriter {
 public:
  TableWriter(const JobTables& tables, const WaveLayout& layout, ArenaView out, uint64_t arena)
      : tables_(tables), offsets_(tables.offsets), layout_(layout), out_(out), arena_(arena) {}

  void Write() const {
    std::ranges::copy(tables_.words, out_.At<uint32_t>(WordOffset(0)));
    WriteDecoding();
    if (layout_.kind.windowed) {
      WriteWindows();
    } else {
      WriteSynthesis();
    }
    WritePixelJobs();
    WriteAnalysis();
    WriteCoding();
    if (layout_.kind.templated) WriteTemplatedJobs();
  }

 private:
  [[nodiscard]] uint32_t WordOffset(uint32_t index) const { return layout_.words + 4 * (offsets_.first_word + index); }
  [[nodiscard]] uint32_t ParametersAt(uint32_t word) const {
    return static_cast<uint32_t>(RoundUp(WordOffset(word), kParameterAlignment));
  }
  [[nodiscard]] uint64_t AddressOf(Base base) const { return tables_.AddressOf(base, arena_); }

  void WriteOrder(const JobTables::Bundles& own, const BlockLayout& blocks, uint32_t first) const {
    if (own.order.empty()) return;
    std::ranges::transform(own.order, out_.At<uint32_t>(blocks.order) + first,
                           [&](uint32_t number) { return number + first; });
  }

  // Writes each job, as `relocate` gives it, to the launch of its group.
  template <class Planned, class Relocate>
  void WriteLaunches(const std::vector<JobTables::Sliced<Planned>>& jobs, std::span<const JobTables::Group> groups,
                     std::span<const JobLaunch> launches, Relocate relocate) const {
    using Job = decltype(relocate(jobs[0].job));
    struct Cursor {
      Job* job;
      uint32_t* first_slice;
      uint32_t slice;
    };
    absl::InlinedVector<Cursor, 32> cursors;
    for (const JobTables::Group& group : groups) {
      const SlicedJobs& work = WorkOf(group, launches);
      cursors.push_back({out_.At<Job>(work.jobs.offset) + group.first_job,
                         out_.At<uint32_t>(work.first_slices) + group.first_job, group.first_slice});
    }
    for (const JobTables::Sliced<Planned>& planned : jobs) {
      Cursor& cursor = cursors[planned.group];
      *cursor.job++ = relocate(planned.job);
      *cursor.first_slice++ = std::exchange(cursor.slice, cursor.slice + planned.slices);
    }
  }

  void WriteDecoding() const {
    for (size_t t = 0; t < tables_.tiles.size(); ++t) {
      const JobTables::TilePayload& tile = tables_.tiles[t];
      if (!layout_.kind.templated) WriteBlocks(t);
      if (tile.staged) Gather(tile.runs, tile.stretch, tile.size, out_.At<uint8_t>(tile.offset));
    }
    if (layout_.kind.templated) return;
    WriteOrder(tables_.decoding, layout_.decoding, offsets_.first_block);
    std::ranges::transform(tables_.fills, out_.At<FillJob>(layout_.fills.offset) + offsets_.first_fill,
                           [&](FillJob fill) {
                             fill.out += offsets_.scratch;
                             return fill;
                           });
  }

  void WriteBlocks(size_t index) const {
    const JobTables::TilePayload& tile = tables_.tiles[index];
    const size_t end_block =
        index + 1 < tables_.tiles.size() ? tables_.tiles[index + 1].origin.first_block : tables_.blocks.size();
    BlockJob* table = out_.At<BlockJob>(layout_.decoding.jobs.offset) + offsets_.first_block;
    for (size_t b = tile.origin.first_block, i = 0; b < end_block; ++b, ++i) {
      BlockJob job = tables_.blocks[b];
      job.data =
          tile.offset + (tile.stretch != nullptr ? static_cast<uint32_t>(tile.runs[i].data - tile.stretch) : job.data);
      job.out += offsets_.scratch;
      if ((job.style & style::kHt) == 0) job.extra = WordOffset(job.extra);
      table[b] = job;
    }
  }

  void WriteSynthesis() const {
    SynthesisComponent* next = out_.At<SynthesisComponent>(layout_.synthesis_components) + offsets_.first_component;
    for (auto [component, base] : tables_.components) {
      for (BandView& band : component.bands)
        band.offset = band.pitch == 0 ? layout_.zeros.offset : band.offset + offsets_.scratch;
      component.target.address += AddressOf(base);
      *next++ = component;
    }
    WriteLaunches(tables_.synthesis, tables_.synthesis_groups, layout_.synthesis,
                  [&](WaveletJob job) { return AsWritten(job, tables_, layout_); });
  }

  void WriteWindows() const {
    const uint32_t deliveries = layout_.tiles.deliveries + offsets_.first_delivery * uint32_t{sizeof(Delivery)};
    const uint32_t places = layout_.tiles.level_places + offsets_.first_level_place * uint32_t{sizeof(LevelPlace)};
    std::ranges::transform(tables_.deliveries, out_.At<Delivery>(deliveries), [&](Delivery delivery) {
      delivery.store.parameters = ParametersAt(delivery.store.parameters);
      return delivery;
    });
    for (size_t i = 0; i < tables_.level_places.size(); ++i) {
      const JobTables::Group& group = tables_.synthesis_groups[i];
      const SlicedJobs& work = WorkOf(group, layout_.synthesis);
      LevelPlace& place = out_.At<LevelPlace>(places)[i] = tables_.level_places[i];
      place.jobs = work.jobs.offset + group.first_job * uint32_t{sizeof(WaveletJob)};
      place.first_slices = work.first_slices + 4 * group.first_job;
      place.first_slice = group.first_slice;
    }
    WindowJob* next = out_.At<WindowJob>(layout_.tiles.windows) + offsets_.first_tile;
    for (auto [job, base] : tables_.windows) {
      job.displacement += AddressOf(base);
      job.windows += layout_.tiles.words + 8 * offsets_.first_tile_word;
      job.deliveries = deliveries + job.deliveries * uint32_t{sizeof(Delivery)};
      job.places = places + tables_.level_uses[job.places].first_level * uint32_t{sizeof(LevelPlace)};
      *next++ = job;
    }
  }

  void WritePixelJobs() const {
    for (const auto& [bytes, word] : tables_.parameters) std::ranges::copy(bytes, out_.At<uint8_t>(ParametersAt(word)));
    for (auto [store, to, word] : tables_.stores) {
      for (SampleRows& output : store.outputs) output.address += AddressOf(to);
      store.parameters = ParametersAt(store.parameters);
      std::memcpy(out_.At<uint8_t>(WordOffset(word)), &store, sizeof(store));
    }
    WriteLaunches(tables_.resamplings, tables_.resampling_groups, layout_.resamplings, [&](JobTables::Resampling own) {
      own.job.from += AddressOf(own.from);
      own.job.to += AddressOf(Base::kTiles);
      return own.job;
    });
    WriteLaunches(tables_.passes, tables_.pass_groups, layout_.passes, [&](const JobTables::Pass& pass) {
      ConvertJob job = pass.job;
      Relocate(job, AddressOf(pass.from), AddressOf(pass.to));
      for (ConvertInput& input : job.inputs) input.palette = WordOffset(input.palette);
      job.store.parameters = ParametersAt(job.store.parameters);
      return job;
    });
  }

  // A source's `fault` and `range` are indices into the tables' surveys until they are written.
  void WriteAnalysis() const {
    const auto survey = [&](uint32_t index) {
      return static_cast<uint32_t>(layout_.surveys.offset + (offsets_.first_survey + index) * sizeof(SampleRange));
    };
    std::fill_n(out_.At<SampleRange>(survey(0)), tables_.surveys, SampleRange());
    AnalysisComponent* next =
        out_.At<AnalysisComponent>(layout_.analysis_components) + offsets_.first_analysis_component;
    for (auto [component, base] : tables_.analysis_components) {
      for (BandView& band : component.bands) band.offset += offsets_.scratch;
      SampleSource& source = component.source;
      source.address += AddressOf(base);
      source.fault = survey(source.fault);
      if (source.range != 0) source.range = survey(source.range);
      *next++ = component;
    }
    WriteLaunches(tables_.analysis, tables_.analysis_groups, layout_.analysis, [&](WaveletJob job) {
      job.first_component += offsets_.first_analysis_component;
      return job;
    });
  }

  void WriteCoding() const {
    std::ranges::copy(tables_.bands, out_.At<BandCoding>(layout_.bands.offset) + offsets_.first_band);
    if (layout_.kind.templated) return;
    std::ranges::transform(tables_.encode_jobs,
                           out_.At<EncodeJob>(layout_.coding.jobs.offset) + offsets_.first_encode_job,
                           [&](EncodeJob job) {
                             job.in += offsets_.scratch;
                             job.slot += offsets_.slots;
                             job.band += offsets_.first_band;
                             job.list += offsets_.lists;
                             return job;
                           });
    WriteOrder(tables_.coding, layout_.coding, offsets_.first_encode_job);
  }

  [[nodiscard]] uint64_t TemplateAddress(uint32_t place) const {
    const WaveTemplate& own = layout_.templates[place];
    return own.kept_at != 0 ? own.kept_at : arena_ + own.offset;
  }

  void WriteTemplatedJobs() const {
    const uint32_t words = layout_.tiles.words + 8 * offsets_.first_tile_word;
    std::ranges::copy(tables_.tile_words, out_.At<uint64_t>(words));
    for (size_t t = 0; t < tables_.tile_jobs.size(); ++t) {
      auto [source, place, flags, job] = tables_.tile_jobs[t];
      job.pattern = TemplateAddress(place);
      job.data = tables_.tiles[t].offset;
      job.parts += words;
      if (job.packets != 0) job.packets += words;
      job.index += job.nodes != 0 ? offsets_.zeroed : words;
      if (job.nodes != 0) job.nodes += offsets_.zeroed;
      job.scratch += offsets_.scratch;
      job.joined += offsets_.scratch;
      job.components += layout_.synthesis_components + offsets_.first_component * uint32_t{sizeof(SynthesisComponent)};
      job.slots += offsets_.slots;
      job.first_band += offsets_.first_band;
      job.first_block += offsets_.first_block;
      job.first_slice += offsets_.first_slice;
      job.first_precinct += offsets_.first_precinct;
      out_.At<TileJob>(layout_.tiles.jobs.offset)[offsets_.first_tile + t] = job;
      out_.At<TileResult>(layout_.tiles.results)[offsets_.first_tile + t] = {.flags = flags};
    }
    FileJob* next = out_.At<FileJob>(layout_.files.jobs.offset) + offsets_.first_file;
    for (auto [source, place, job] : tables_.file_jobs) {
      job.pattern = TemplateAddress(place);
      job.scratch += offsets_.scratch;
      job.slots += offsets_.slots;
      job.memory += offsets_.slots;
      job.first_band += offsets_.first_band;
      job.first_block += offsets_.first_encode_job;
      job.first_packet += offsets_.first_packet;
      job.first_run += offsets_.first_run;
      *next++ = job;
    }
  }

  const JobTables& tables_;
  const JobTables::Offsets& offsets_;
  const WaveLayout& layout_;
  ArenaView out_;
  uint64_t arena_;
};

// Writes the bundles of all tables by kind, and then by falling cost, with a counting sort.
void WriteBundles(TableList tables, JobTables::Bundles JobTables::* list, uint32_t JobTables::Offsets::* first_job,
                  Bundle* out) {
  const auto bucket = [](const Bundle& b) { return static_cast<size_t>(b.kind) * 256 + 255 - b.cost; };
  if (std::ranges::all_of(tables, [&](const auto& own) { return ((*own).*list).bundles.empty(); })) return;
  std::array<uint32_t, size_t{kBundleKinds} * 256> next{};
  for (const auto& own : tables) {
    for (const Bundle& bundle : ((*own).*list).bundles) ++next[bucket(bundle)];
  }
  uint32_t total = 0;
  for (uint32_t& count : next) total += std::exchange(count, total);
  for (const auto& own : tables) {
    for (Bundle bundle : ((*own).*list).bundles) {
      bundle.first += own->offsets.*first_job;
      bundle.scratch += own->offsets.scratch;
      out[next[bucket(bundle)]++] = bundle;
    }
  }
}

void WriteTemplates(const WaveLayout& layout, const Placement& placement, ArenaView out) {
  for (const WaveTemplate& own : layout.templates) {
    if (own.kept_at == 0) std::ranges::copy(own.source->bytes(), out.At<uint8_t>(own.offset));
  }
  std::ranges::copy(placement.decode_classes, out.At<DecodeClass>(layout.tiles.classes.offset));
  for (size_t i = 0; i < placement.decode_classes.size(); ++i)
    out.At<uint8_t>(layout.tiles.class_places)[placement.decode_classes[i].number] = static_cast<uint8_t>(i);
}

void StagePixels(TableList tables, ArenaView out, const ThreadPool& threads) {
  struct Rows {
    const PlanePart* part;
    uint8_t* to;
    size_t first;
    size_t end;
  };
  std::vector<Rows> copies;
  for (const auto& own : tables) {
    for (const auto& [part, base, offset] : own->inputs) {
      if (base != Base::kStagedInput) continue;
      const size_t rows = CeilDiv(kRowsTaskBytes, part.row_bytes);
      for (size_t y = 0; y < part.rows; y += rows) {
        copies.push_back(
            {&part, out.At<uint8_t>(own->offsets.staged_input + offset), y, std::min<size_t>(y + rows, part.rows)});
      }
    }
  }
  threads.InShares()(copies.size(), [&](size_t i) {
    const auto [part, to, first, end] = copies[i];
    for (size_t y = first; y < end; ++y)
      std::memcpy(to + y * part->row_bytes, part->data + y * part->pitch, part->row_bytes);
  });
}

}  // namespace

void WriteWave(TableList tables, const WaveLayout& layout, const Placement& placement, ArenaView out, uint64_t arena,
               const ThreadPool& threads) {
  threads.InShares()(tables.size(), [&](size_t t) {
    TableWriter(*tables[t], layout, out, arena).Write();
    if (t != 0) return;
    if (layout.kind.templated) {
      WriteTemplates(layout, placement, out);
    } else {
      WriteBundles(tables, &JobTables::decoding, &JobTables::Offsets::first_block,
                   out.At<Bundle>(layout.decoding.bundles[0].offset));
      WriteBundles(tables, &JobTables::coding, &JobTables::Offsets::first_encode_job,
                   out.At<Bundle>(layout.coding.bundles[0].offset));
    }
    if (placement.class_bundles.empty()) return;
    std::ranges::copy(placement.class_bundles, out.At<Bundle>(layout.coding.bundles[0].offset));
    std::ranges::copy(placement.class_starts, out.At<uint32_t>(layout.class_starts));
  });
  threads.InShares()(placement.long_copies.size(), [&](size_t i) {
    const auto& [runs, stretch, to] = placement.long_copies[i];
    Gather(runs, stretch, to.count, out.At<uint8_t>(to.offset));
  });
  StagePixels(tables, out, threads);
}

}  // namespace j2k
