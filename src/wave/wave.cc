#include "src/wave/wave.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "src/wave/bundler.h"
#include "src/wave/placer.h"
#include "src/wave/table_writer.h"

namespace j2k {
namespace {

// Tiles of one size differ widely in what they cost, and so do cores.
constexpr uint64_t kTablesPerThread = 6;
// What planning costs, in samples' worth: a part beyond its samples, and the least that repays waking a thread.
constexpr uint64_t kPartCost = 1 << 16;
constexpr uint64_t kLeastTablesCost = 1 << 20;

// `groups` begin empty.
template <class Job>
void GroupByKey(std::vector<JobTables::Sliced<Job>>& jobs, std::vector<JobTables::Group>& groups) {
  absl::InlinedVector<uint32_t, 32> ranks;
  for (JobTables::Sliced<Job>& job : jobs) {
    const uint32_t rank = job.key.rank();
    job.group = static_cast<uint32_t>(std::ranges::find(ranks, rank) - ranks.begin());
    if (job.group == groups.size()) {
      groups.push_back({job.key, 0, 0});
      ranks.push_back(rank);
    }
    ++groups[job.group].jobs;
    groups[job.group].slices += job.slices;
  }
}

// The device makes these jobs, so only their numbers are known.
void GroupWindowLevels(JobTables& tables) {
  const LevelPlace* place = tables.level_places.data();
  for (const JobTables::LevelUse& use : tables.level_uses) {
    const auto& pattern = use.source->head<TileTemplate>();
    for (const TemplateLevel& level : std::span(pattern.levels.In(&pattern), pattern.levels.count)) {
      const WaveletKey key{level.step, level.kind, level.converts ? use.program : uint16_t{0}};
      tables.synthesis_groups.push_back({key, use.tiles, use.tiles * place++->slices});
    }
  }
}

}  // namespace

void Wave::Plan(std::span<Piece* const> pieces, PlanOptions options, const ThreadPool& threads) {
  layout_.kind = pieces[0]->kind;
  PlacePieces(pieces);

  first_parts_.assign(1, 0);
  options.threads = static_cast<uint32_t>(threads.threads());
  options.wave_samples = 0;
  for (const Piece* piece : pieces) {
    first_parts_.push_back(first_parts_.back() + piece->parts);
    options.wave_samples += piece->cost.samples;
  }
  options.segment_pairs = options.wave_samples / (uint64_t{2} * kCellWidth * kCellsPerWarp * options.parallel_slices);
  // A small wave leaves most of a card idle, and so takes as long as a segment has rows.
  if (options.for_warps)
    options.least_pairs = static_cast<uint8_t>(std::clamp<uint64_t>(options.segment_pairs / 4, 1, options.least_pairs));
  // The parts are cut into runs of equal cost.
  const uint64_t parts = first_parts_.back();
  const uint64_t cost = options.wave_samples + parts * kPartCost;
  const uint64_t wanted = std::clamp<uint64_t>(cost / kLeastTablesCost, 1,
                                               threads.threads() == 1 ? 1 : kTablesPerThread * threads.threads());
  absl::InlinedVector<uint64_t, 129> cuts = {0};
  uint64_t before = 0;
  for (size_t p = 0, next = 1; p < pieces.size(); ++p) {
    const uint64_t count = pieces[p]->parts;
    const uint64_t own = pieces[p]->cost.samples + count * kPartCost;
    for (; next < wanted && cost * next / wanted < before + own; ++next) {
      const uint64_t cut = first_parts_[p] + ((cost * next / wanted - before) * count + own / 2) / own;
      if (cut > cuts.back() && cut < parts) cuts.push_back(cut);
    }
    before += own;
  }
  cuts.push_back(parts);

  used_ = 0;
  while (tables_.size() < cuts.size() - 1) tables_.push_back(std::make_unique<JobTables>());
  used_ = cuts.size() - 1;
  threads.InShares()(used_, [&](size_t t) { PlanParts(pieces, cuts[t], cuts[t + 1], options, *tables_[t]); });

  bool any_failed = false;
  for (const auto& own : tables()) {
    for (const PlanNote& note : own->notes) {
      if (!note.failure.ok()) any_failed = note.request->failed = true;
    }
  }
  if (!any_failed) return;
  // A pass over a picture that failed would show its caller whatever the scratch memory held before.
  const auto has_failed = [](const auto& entry) { return entry.request->failed; };
  for (const auto& own : tables()) {
    std::erase_if(own->outputs, has_failed);
    std::erase_if(own->passes, [&](const auto& pass) { return has_failed(pass.job); });
    own->pass_groups.clear();
    GroupByKey(own->passes, own->pass_groups);
  }
}

void Wave::PlacePieces(std::span<Piece* const> pieces) {
  ArenaCursor cursor;
  cursor.Take(kArenaAlignment);  // An offset of 0 means "none".
  for (Piece* piece : pieces) {
    if (piece->shared_bytes != 0) piece->shared_offset = cursor.Take(piece->shared_bytes, 16);
  }
  cursor.Take(0);
  for (Piece* piece : pieces) {
    if (piece->readback_bytes != 0) piece->readback_offset = cursor.Take(piece->readback_bytes, 16);
  }
  after_pieces_ = cursor;
}

void Wave::PlanParts(std::span<Piece* const> pieces, uint64_t first, uint64_t end, const PlanOptions& options,
                     JobTables& tables) const {
  const auto start = std::chrono::steady_clock::now();
  tables.Clear();
  for (size_t p = std::ranges::upper_bound(first_parts_, first) - first_parts_.begin() - 1;
       p < pieces.size() && first_parts_[p] < end; ++p) {
    const auto own = [&](uint64_t part) {
      return static_cast<uint32_t>(std::clamp(part, first_parts_[p], first_parts_[p + 1]) - first_parts_[p]);
    };
    Status status = tables.AllOrNothing([&] { return pieces[p]->Plan(own(first), own(end), options, tables); });
    if (!status.ok()) tables.notes.push_back({pieces[p]->request, std::move(status), {}, false});
  }
  if (options.for_warps) MakeBundles(tables, layout_.kind.classic);
  GroupByKey(tables.synthesis, tables.synthesis_groups);
  GroupByKey(tables.analysis, tables.analysis_groups);
  GroupByKey(tables.passes, tables.pass_groups);
  GroupByKey(tables.resamplings, tables.resampling_groups);
  GroupWindowLevels(tables);
  tables.total_time = std::chrono::steady_clock::now() - start;
}

bool Wave::Place() {
  PlaceWave(tables(), after_pieces_, layout_, placement_);
  return layout_.arena_bytes <= UINT32_MAX;
}

void Wave::Write(ArenaView out, uint64_t arena, const ThreadPool& threads) const {
  WriteWave(tables(), layout_, placement_, out, arena, threads);
}

size_t Wave::memory() const {
  size_t total = 0;
  for (const auto& own : tables_) total += own->memory();
  return total;
}

void Wave::Release() {
  for (const auto& own : tables()) own->fetched.clear();
}

}  // namespace j2k
