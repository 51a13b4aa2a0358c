#include "src/cpu/flow.h"

#include <algorithm>

#include "src/wave/table_writer.h"

namespace j2k::cpu {
namespace {

// Gives how many samples of [begin, end) a band has.
uint32_t BandLength(uint32_t begin, uint32_t end, bool wavelet, bool high) {
  if (!wavelet) return end - begin;
  return high ? end / 2 : (end + 1) / 2 - begin;
}

void AddParts(const JobTables& tables, const JobTables::BandFeed& feed, Flow::Band& band,
              std::vector<Flow::Part>& parts) {
  band.next_part = static_cast<uint32_t>(parts.size());
  const auto add = [&](uint32_t begin, uint32_t bytes, uint32_t index, bool fill) {
    parts.push_back({begin, begin + bytes, index, fill});
    band.tallest = std::max(band.tallest, bytes);
  };
  for (uint32_t i = feed.blocks.offset; i < feed.blocks.offset + feed.blocks.count; ++i) {
    const BlockJob& job = tables.blocks[i];
    add(job.out, (job.height - 1) * job.pitch + job.width * CoefficientBytes(job.format),
        tables.offsets.first_block + i, false);
  }
  for (uint32_t i = feed.fills.offset; i < feed.fills.offset + feed.fills.count; ++i) {
    const FillJob& job = tables.fills[i];
    add(job.out, (job.rows - 1) * job.pitch + job.row_bytes, tables.offsets.first_fill + i, true);
  }
  band.end_part = static_cast<uint32_t>(parts.size());
  // The planner goes precinct by precinct, and strips go row by row.
  const std::span<Flow::Part> own = std::span(parts).subspan(band.next_part);
  if (!std::ranges::is_sorted(own, {}, &Flow::Part::begin)) std::ranges::sort(own, {}, &Flow::Part::begin);
}

void AddBand(const JobTables& tables, const JobTables::Level& level, uint32_t slot, Flow& flow) {
  const WaveletJob& job = level.job;
  const WaveletKind kind = level.key.kind;
  const BandView& view = tables.components[job.first_component + slot / 4].component.bands[slot % 4];
  if (view.pitch == 0) return;
  const JobTables::BandFeed& feed = tables.feeds[job.first_component + slot / 4][slot % 4];
  const uint32_t sample_bytes = kind.narrow && slot % 4 != 0 ? 2 : kind.sample_bytes();
  flow.bands.push_back({.offset = view.offset,
                        .pitch = view.pitch,
                        .rows = BandLength(job.y0, job.y1, kind.wavelet, (slot & 2) != 0),
                        .row_bytes = sample_bytes * BandLength(job.x0, job.x1, kind.wavelet, (slot & 1) != 0),
                        .slot = slot,
                        .source = feed.level});
  AddParts(tables, feed, flow.bands.back(), flow.parts);
}

}  // namespace

// The levels of a tree follow each other, and its root comes last.
Flow::Flow(const JobTables& tables, const WaveLayout& layout) {
  parts.reserve(tables.blocks.size() + tables.fills.size());
  bands.reserve(4 * tables.components.size());
  levels.reserve(tables.synthesis.size());
  const auto bands_since = [&](uint32_t first) { return Extent{first, static_cast<uint32_t>(bands.size()) - first}; };
  uint32_t first_of_tree = 0;
  for (const JobTables::Level& level : tables.synthesis) {
    const WaveletJob& job = level.job;
    const uint32_t count = std::max<uint32_t>(level.key.kind.stores, 1);
    const auto first_of_level = static_cast<uint32_t>(bands.size());
    for (uint32_t slot = 0; slot < 4 * count; ++slot) AddBand(tables, level, slot, *this);
    levels.push_back({AsWritten(job, tables, layout), level.key, bands_since(first_of_level), job.window_y0});
    if (tables.components[job.first_component].base == Base::kScratch) continue;
    trees.push_back(
        {static_cast<uint32_t>(levels.size() - 1), bands_since(first_of_tree), uint64_t{count} * job.x1 * job.y1});
    first_of_tree = static_cast<uint32_t>(bands.size());
  }
}

}  // namespace j2k::cpu
