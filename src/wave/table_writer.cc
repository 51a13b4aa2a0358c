#include "src/wave/table_writer.h"

#include <algorithm>
#include <cstring>

#include "src/decode/piece_outputs.h"

namespace j2k {
namespace {

class TableWriter {
 public:
  TableWriter(JobTables& fragment, const WaveLayout& layout, uint8_t* out, uint64_t arena)
      : fragment_(fragment), place_(fragment.placement), layout_(layout), out_(out), arena_(arena) {}

  void Write() {
    for (size_t t = 0; t < fragment_.tiles.size(); ++t) WriteTile(t);
    std::ranges::transform(fragment_.order, At<uint32_t>(layout_.order) + place_.first_block,
                           [&](uint32_t number) { return number + place_.first_block; });
    std::ranges::copy(fragment_.words, At<uint32_t>(WordOffset(0)));
    std::ranges::transform(fragment_.fills, At<FillJob>(layout_.fills.offset) + place_.first_fill, [&](FillJob fill) {
      fill.out += place_.scratch;
      return fill;
    });
    WriteSynthesis();
    WriteComposes();
    WriteConversions(fragment_, WordOffset(0), At<uint8_t>(WordOffset(0)), arena_);
  }

 private:
  template <class T>
  [[nodiscard]] T* At(uint32_t offset) const {
    return reinterpret_cast<T*>(out_ + (offset - layout_.written.offset));
  }

  [[nodiscard]] uint32_t WordOffset(uint32_t index) const { return layout_.words + 4 * (place_.first_word + index); }

  [[nodiscard]] uint64_t Address(uint64_t address, Base base) const {
    return address + fragment_.AddressOf(base, arena_);
  }

  void WriteTile(size_t index) {
    const JobTables::TilePayload& tile = fragment_.tiles[index];
    const JobTables::TilePayload* next = index + 1 < fragment_.tiles.size() ? &tile + 1 : nullptr;
    const size_t end_block = next != nullptr ? next->origin.first_block : fragment_.blocks.size();
    const ByteRange* runs = fragment_.runs.data() + tile.first_run;
    BlockJob* table = At<BlockJob>(layout_.blocks.offset) + place_.first_block;
    for (size_t b = tile.origin.first_block, i = 0; b < end_block; ++b, ++i) {
      BlockJob job = fragment_.blocks[b];
      job.data =
          tile.offset + (tile.stretch != nullptr ? static_cast<uint32_t>(runs[i].data - tile.stretch) : job.data);
      job.out += place_.scratch;
      if ((job.style & style::kHt) == 0) job.extra = WordOffset(job.extra);
      table[b] = job;
    }
    if (tile.staged) Gather(runs, tile.stretch, tile.size, At<uint8_t>(tile.offset));
  }

  void WriteSynthesis() {
    SynthesisComponent* components = At<SynthesisComponent>(layout_.components) + place_.first_component;
    for (auto [component, base] : fragment_.components) {
      for (BandView& band : component.bands)
        band.offset = band.pitch == 0 ? layout_.zeros.offset : band.offset + place_.scratch;
      component.target.address = Address(component.target.address, base);
      *components++ = component;
    }
    absl::InlinedVector<const SlicedJobs*, 32> launches;
    for (const JobTables::SynthesisGroup& group : fragment_.groups) {
      launches.push_back(
          &std::ranges::find(layout_.synthesis, group.key.rank(), [](const auto& l) { return l.key.rank(); })->work);
    }
    for (JobTables::Synthesis& synthesis : fragment_.synthesis) {
      JobTables::SynthesisGroup& group = fragment_.groups[synthesis.group];
      const SlicedJobs& work = *launches[synthesis.group];
      synthesis.job.first_component += place_.first_component;
      synthesis.job.conversion = WordOffset(synthesis.job.conversion);
      At<WaveletJob>(work.jobs.offset)[group.first_job] = synthesis.job;
      At<uint32_t>(work.first_slices)[group.first_job++] = group.first_slice;
      group.first_slice += synthesis.slices;
    }
  }

  void WriteComposes() {
    uint32_t index = place_.first_compose;
    uint32_t slice = place_.first_compose_slice;
    for (JobTables::Compose& compose : fragment_.composes) {
      compose.job.address = Address(compose.job.address, compose.base);
      for (ComposeSource& source : compose.job.sources) source.palette = WordOffset(source.palette);
      At<ComposeJob>(layout_.compose.jobs.offset)[index] = compose.job;
      At<uint32_t>(layout_.compose.first_slices)[index++] = slice;
      slice += ComposeSlices(compose.job);
    }
  }

  JobTables& fragment_;
  const JobTables::Placement& place_;
  const WaveLayout& layout_;
  uint8_t* out_;
  uint64_t arena_;
};

}  // namespace

void Gather(const ByteRange* runs, const uint8_t* stretch, size_t size, uint8_t* to) {
  if (stretch != nullptr) return void(std::copy_n(stretch, size, to));
  for (const uint8_t* end = to + size; to < end; ++runs) to = std::copy_n(runs->data, runs->size, to);
}

void WriteTables(JobTables& fragment, const WaveLayout& layout, uint8_t* out, uint64_t arena) {
  TableWriter(fragment, layout, out, arena).Write();
}

}  // namespace j2k
