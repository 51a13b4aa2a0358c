#include "src/cpu/flow.h"

#include <algorithm>

#include "src/wave/table_writer.h"

namespace j2k::cpu {
namespace {

template <class T>
const T* TableAt(const uint8_t* arena, uint32_t offset) {
  return reinterpret_cast<const T*>(arena + offset);
}

// How many samples of [begin, end) a band has.
uint32_t BandLength(uint32_t begin, uint32_t end, bool wavelet, bool high) {
  if (!wavelet) return end - begin;
  return high ? end / 2 : (end + 1) / 2 - begin;
}

void AddLevels(const JobTables& tables, const SynthesisComponent* components, Flow& flow) {
  uint32_t first_level = 0;
  for (const JobTables::Level& synthesis : flow.jobs) {
    const WaveletJob& job = synthesis.job;
    const WaveletKind kind = synthesis.key.kind;
    const auto level = static_cast<uint32_t>(flow.levels.size());
    flow.levels.push_back({&synthesis, {}, job.window_y0});
    flow.levels.back().bands.fill(Flow::kNone);
    const uint32_t count = std::max<uint32_t>(kind.stores, 1);
    for (uint32_t slot = 0; slot < 4 * count; slot += kind.wavelet ? 1 : 4) {
      const BandView& view = components[job.first_component + slot / 4].bands[slot % 4];
      if (view.pitch == 0) continue;
      const uint32_t sample_bytes = kind.narrow && slot % 4 != 0 ? 2 : 4;
      flow.bands.push_back({view.offset, view.pitch, BandLength(job.y0, job.y1, kind.wavelet, (slot & 2) != 0),
                            sample_bytes * BandLength(job.x0, job.x1, kind.wavelet, (slot & 1) != 0), slot, level});
    }
    if (tables.components[job.first_component - tables.offsets.first_component].base == Base::kScratch) continue;
    flow.trees.push_back({first_level, level, uint64_t{count} * job.x1 * job.y1});
    first_level = level + 1;
  }
  std::ranges::sort(flow.bands, {}, &Flow::Band::offset);
  for (uint32_t b = 0; b < flow.bands.size(); ++b) flow.levels[flow.bands[b].level].bands[flow.bands[b].slot] = b;
}

bool LinkLevels(const SynthesisComponent* components, const uint8_t* arena, Flow& flow) {
  for (uint32_t l = 0, tree = 0; l < flow.levels.size(); ++l) {
    if (tree == flow.trees.size()) return false;
    if (l == flow.trees[tree].root) {
      ++tree;
      continue;
    }
    const JobTables::Level& synthesis = *flow.levels[l].synthesis;
    const uint64_t offset =
        components[synthesis.job.first_component].target.address - reinterpret_cast<uintptr_t>(arena);
    const auto band = std::ranges::lower_bound(flow.bands, offset, {}, &Flow::Band::offset);
    if (band == flow.bands.end() || band->offset != offset) return false;
    band->source = l;
  }
  return true;
}

// Each part overlaps what is read of its band, and no other band lies within it.
bool LinkParts(Flow& flow) {
  uint32_t next = 0;
  for (Flow::Band& band : flow.bands) {
    band.next_part = next;
    for (; next < flow.parts.size() && flow.parts[next].begin < band.end(); ++next) {
      const Flow::Part& part = flow.parts[next];
      if (part.end <= band.offset) return false;
      band.tallest = std::max(band.tallest, part.end - part.begin);
    }
    band.end_part = next;
    if ((band.next_part == next) == (band.source == Flow::kNone)) return false;
  }
  return next == flow.parts.size();
}

}  // namespace

bool Flow::Assign(const JobTables& tables, const WaveLayout& layout, const uint8_t* arena) {
  const auto* components = TableAt<SynthesisComponent>(arena, layout.synthesis_components);
  bands.reserve(4 * tables.components.size());
  levels.reserve(tables.synthesis.size());
  jobs = tables.synthesis;
  for (JobTables::Level& level : jobs) level.job = AsWritten(level.job, tables, layout);
  AddLevels(tables, components, *this);

  const auto by_offset = [](const Part& a, const Part& b) { return a.begin < b.begin; };
  parts.reserve(tables.blocks.size() + tables.fills.size());
  for (uint32_t i = tables.offsets.first_block; parts.size() < tables.blocks.size(); ++i) {
    const BlockJob& job = TableAt<BlockJob>(arena, layout.decoding.jobs.offset)[i];
    parts.push_back(
        {job.out, job.out + (job.height - 1) * job.pitch + job.width * CoefficientBytes(job.format), i, false});
  }
  for (uint32_t i = tables.offsets.first_fill; parts.size() < tables.blocks.size() + tables.fills.size(); ++i) {
    const FillJob& job = TableAt<FillJob>(arena, layout.fills.offset)[i];
    parts.push_back({job.out, job.out + (job.rows - 1) * job.pitch + job.row_bytes, i, true});
  }
  // With one precinct to a band, blocks and fills are each in order already.
  const auto fills = parts.begin() + std::ssize(tables.blocks);
  if (std::is_sorted(parts.begin(), fills, by_offset) && std::is_sorted(fills, parts.end(), by_offset)) {
    std::vector<Part> merged(parts.size());
    std::merge(parts.begin(), fills, fills, parts.end(), merged.begin(), by_offset);
    parts = std::move(merged);
  } else {
    std::ranges::sort(parts, by_offset);
  }
  return LinkLevels(components, arena, *this) && LinkParts(*this);
}

}  // namespace j2k::cpu
