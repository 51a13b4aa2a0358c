#include "src/wave/wave.h"

#include <algorithm>
#include <cstring>

#include "src/decode/tile_planner.h"
#include "src/wave/bundler.h"
#include "src/wave/table_writer.h"

namespace j2k {
namespace {

// What planning costs, in samples' worth: a tile beyond its samples, and the least that repays waking a thread.
constexpr uint64_t kTileCost = 1 << 16;
constexpr uint64_t kLeastFragmentCost = 1 << 20;

// A copy of its own costs about as much as staging this many bytes.
constexpr uint64_t kLeastDirectUpload = 64 << 10;
constexpr uint64_t kLongestGap = 4 << 10;
constexpr uint32_t kLongCopy = 256 << 10;

void FinishFragment(const PlanOptions& options, JobTables& fragment) {
  if (options.for_warps) MakeBundles(fragment);
  std::vector<JobTables::SynthesisGroup>& groups = fragment.groups;
  for (JobTables::Synthesis& synthesis : fragment.synthesis) {
    const auto found = std::ranges::find(groups, synthesis.key.rank(), [](const auto& g) { return g.key.rank(); });
    synthesis.group = static_cast<uint32_t>(found - groups.begin());
    if (found == groups.end()) groups.push_back({synthesis.key, 0, 0});
    ++groups[synthesis.group].jobs;
    groups[synthesis.group].slices += synthesis.slices;
  }
}

}  // namespace

void Wave::Plan(std::span<Piece* const> pieces, PlanOptions options, size_t threads, ParallelLoop loop) {
  PlacePieces(pieces);

  first_tiles_.assign(1, 0);
  options.wave_samples = 0;
  for (const Piece* piece : pieces) {
    first_tiles_.push_back(first_tiles_.back() + piece->tiles.area());
    options.wave_samples += piece->samples;
  }
  // Cut the tiles into runs of equal cost.
  const uint64_t tiles = first_tiles_.back();
  const uint64_t cost = options.wave_samples + tiles * kTileCost;
  const uint64_t wanted =
      std::clamp<uint64_t>(cost / kLeastFragmentCost, 1, threads == 1 ? 1 : kFragmentsPerThread * threads);
  absl::InlinedVector<uint64_t, 129> cuts = {0};
  uint64_t before = 0;
  for (size_t p = 0, next = 1; p < pieces.size(); ++p) {
    const uint64_t count = pieces[p]->tiles.area();
    const uint64_t own = pieces[p]->samples + count * kTileCost;
    for (; next < wanted && cost * next / wanted < before + own; ++next) {
      const uint64_t cut = first_tiles_[p] + ((cost * next / wanted - before) * count + own / 2) / own;
      if (cut > cuts.back() && cut < tiles) cuts.push_back(cut);
    }
    before += own;
  }
  cuts.push_back(tiles);

  UseFragments(cuts.size() - 1);
  loop(used_, [&](size_t f) { PlanFragment(cuts[f], cuts[f + 1], options, *fragments_[f]); });
  for (const auto& fragment : fragments()) {
    for (const TileNote& note : fragment->notes) note.image->failed = note.image->failed || !note.failure.ok();
  }
}

void Wave::PlanFragment(uint64_t first_tile, uint64_t end_tile, const PlanOptions& options, JobTables& fragment) const {
  const auto start = std::chrono::steady_clock::now();
  fragment.Clear();
  for (size_t p = std::ranges::upper_bound(first_tiles_, first_tile) - first_tiles_.begin() - 1;
       p < pieces_.size() && first_tiles_[p] < end_tile; ++p) {
    const Piece& piece = *pieces_[p];
    const PieceOutputs outputs(piece);
    const uint32_t tiles_across = piece.image->picture.file->grid().tiles_across;
    if (first_tiles_[p] >= first_tile) outputs.AddComposeJobs(fragment);
    for (uint64_t t = std::max(first_tile, first_tiles_[p]); t < std::min(end_tile, first_tiles_[p + 1]); ++t) {
      const auto i = static_cast<uint32_t>(t - first_tiles_[p]);
      const uint32_t tile =
          (piece.tiles.y0 + i / piece.tiles.width()) * tiles_across + piece.tiles.x0 + i % piece.tiles.width();
      PlanTile(outputs, tile, options, fragment);
      if (!fragment.notes.empty() && fragment.notes.back().image == piece.image && !fragment.notes.back().failure.ok())
        break;
    }
  }
  FinishFragment(options, fragment);
  fragment.total_time = std::chrono::steady_clock::now() - start;
}

void Wave::PlanJobs(const PlanOptions& options, size_t fragments, ParallelLoop loop,
                    absl::FunctionRef<void(size_t, JobTables&)> add_jobs) {
  PlacePieces({});
  UseFragments(fragments);
  loop(fragments, [&](size_t f) {
    fragments_[f]->Clear();
    add_jobs(f, *fragments_[f]);
    FinishFragment(options, *fragments_[f]);
  });
}

void Wave::UseFragments(size_t count) {
  used_ = 0;
  while (fragments_.size() < count) fragments_.push_back(std::make_unique<JobTables>());
  used_ = count;
}

void Wave::PlacePieces(std::span<Piece* const> pieces) {
  pieces_ = pieces;
  ArenaCursor cursor;
  cursor.Take(kArenaAlignment);  // An address of 0 means "none".
  for (Piece* piece : pieces_) {
    if (piece->compose_bytes != 0) piece->compose_offset = cursor.Take(piece->compose_bytes, 16);
  }
  cursor.Take(0);
  for (Piece* piece : pieces_) {
    if (piece->staging_bytes != 0) piece->staging_offset = cursor.Take(piece->staging_bytes, 16);
  }
  pieces_end_ = cursor.end();
}

bool Wave::Place() {
  ArenaCursor cursor(pieces_end_);
  uint64_t blocks = 0;
  for (const auto& fragment : fragments()) blocks += fragment->blocks.size();
  layout_.faults = cursor.Table<BlockFault>(blocks);
  layout_.written.offset = cursor.Take(0);
  layout_.blocks = cursor.Table<BlockJob>(blocks);
  PlaceTables(cursor);
  PlaceSynthesis(cursor);
  PlacePayloads(cursor);
  cursor.Take(kOverread);  // Other threads write what follows while blocks are decoded.

  for (const auto& fragment : fragments()) fragment->placement.tiles = cursor.Take(fragment->tile_bytes);
  uint32_t zero_row = 0;
  for (const auto& fragment : fragments()) zero_row = std::max(zero_row, fragment->zero_row_bytes);
  layout_.zeros = {cursor.Take(zero_row), zero_row};
  for (const auto& fragment : fragments()) fragment->placement.scratch = cursor.Take(fragment->scratch_bytes);
  layout_.arena_bytes = cursor.end();

  layout_.readbacks.clear();
  layout_.writes_surfaces = pieces_.empty() && !layout_.synthesis.empty();
  for (const Piece* piece : pieces_) {
    layout_.writes_surfaces = layout_.writes_surfaces || !piece->image->staged;
    if (piece->staging_bytes == 0 || piece->image->failed) continue;
    uint32_t offset = piece->staging_offset;
    for (size_t p = 0; p < PlaneCount(*piece); ++p) {
      const PlanePart part = PartOfPlane(*piece, p);
      if (part.data != nullptr)
        layout_.readbacks.push_back({offset, part, piece->image->surface->memory == Memory::kPinned});
      offset += static_cast<uint32_t>(part.staging_bytes());
    }
  }
  return layout_.arena_bytes <= UINT32_MAX;
}

void Wave::PlaceTables(ArenaCursor& cursor) {
  JobTables::Placement next{};
  uint64_t ordered = 0;
  std::array<uint32_t, kBundleKinds> bundles{};
  layout_.widest_bundle = {};
  for (const auto& fragment : fragments()) {
    // Composing a failed image would show it whatever its scratch memory held before.
    std::erase_if(fragment->composes, [](const JobTables::Compose& c) { return c.image->failed; });
    fragment->placement = next;
    next.first_block += static_cast<uint32_t>(fragment->blocks.size());
    next.first_word += static_cast<uint32_t>(fragment->words.size());
    next.first_fill += static_cast<uint32_t>(fragment->fills.size());
    next.first_component += static_cast<uint32_t>(fragment->components.size());
    next.first_compose += static_cast<uint32_t>(fragment->composes.size());
    for (const JobTables::Compose& compose : fragment->composes) next.first_compose_slice += ComposeSlices(compose.job);
    ordered += fragment->order.size();
    for (const Bundle& bundle : fragment->bundles) {
      const auto kind = static_cast<size_t>(bundle.kind);
      ++bundles[kind];
      layout_.widest_bundle[kind] = std::max<uint32_t>(layout_.widest_bundle[kind], bundle.width);
    }
  }
  layout_.order = cursor.Table<uint32_t>(ordered).offset;
  for (size_t kind = 0; kind < kBundleKinds; ++kind) {
    layout_.bundles[kind] = {cursor.Take(bundles[kind] * sizeof(Bundle), alignof(Bundle)), bundles[kind]};
  }
  layout_.words = cursor.Table<uint32_t>(next.first_word).offset;
  layout_.fills = cursor.Table<FillJob>(next.first_fill);
  layout_.components = cursor.Table<SynthesisComponent>(next.first_component).offset;
  layout_.compose = {cursor.Table<ComposeJob>(next.first_compose), cursor.Table<uint32_t>(next.first_compose).offset,
                     next.first_compose_slice};
}

void Wave::PlaceSynthesis(ArenaCursor& cursor) {
  std::vector<WaveletLaunch>& launches = layout_.synthesis;
  launches.clear();
  for (const auto& fragment : fragments()) {
    for (JobTables::SynthesisGroup& group : fragment->groups) {
      auto launch = std::ranges::find_if(launches, [&](const auto& l) { return l.key.rank() <= group.key.rank(); });
      if (launch == launches.end() || launch->key.rank() != group.key.rank())
        launch = launches.insert(launch, {group.key, {}});
      group.first_job = std::exchange(launch->work.jobs.count, launch->work.jobs.count + group.jobs);
      group.first_slice = std::exchange(launch->work.slices, launch->work.slices + group.slices);
    }
  }
  for (WaveletLaunch& launch : launches) {
    launch.work.jobs = cursor.Table<WaveletJob>(launch.work.jobs.count);
    launch.work.first_slices = cursor.Table<uint32_t>(launch.work.jobs.count).offset;
  }
}

void Wave::AddLongCopies(const JobTables::TilePayload& tile) {
  const ByteRange* run = tile.runs;
  for (uint64_t done = 0; done < tile.size;) {
    LongCopy& copy = long_copies_.emplace_back(LongCopy{run, nullptr, {static_cast<uint32_t>(tile.offset + done), 0}});
    const auto size = static_cast<uint32_t>(std::min<uint64_t>(kLongCopy, tile.size - done));
    if (tile.stretch != nullptr) copy = {nullptr, tile.stretch + done, {copy.to.offset, size}};
    while (copy.to.count < size) copy.to.count += run++->size;
    done += copy.to.count;
  }
}

// Tiles that follow each other closely in one pinned allocation are sent as they lie, in one copy. The rest are staged.
void Wave::PlacePayloads(ArenaCursor& cursor) {
  layout_.uploads.clear();
  layout_.origins.clear();
  long_copies_.clear();
  std::vector<JobTables::TilePayload*> tiles;
  for (const auto& fragment : fragments()) {
    for (JobTables::TilePayload& tile : fragment->tiles) {
      tile.runs = fragment->runs.data() + tile.first_run;
      tiles.push_back(&tile);
      layout_.origins.emplace_back(tile.origin).first_block += fragment->placement.first_block;
    }
  }
  const auto continues = [](const JobTables::TilePayload& a, const JobTables::TilePayload& b) {
    return b.stretch != nullptr && b.pinned_allocation == a.pinned_allocation && b.stretch >= a.stretch + a.size &&
           static_cast<uint64_t>(b.stretch - a.stretch) - a.size <= kLongestGap;
  };
  std::vector<std::pair<size_t, size_t>> direct;
  cursor.Take(kDataPadding);
  for (size_t first = 0, last = 0; first < tiles.size(); first = ++last) {
    if (tiles[first]->stretch != nullptr && tiles[first]->pinned_allocation != 0) {
      while (last + 1 < tiles.size() && continues(*tiles[last], *tiles[last + 1])) ++last;
      if (tiles[last]->stretch - tiles[first]->stretch + tiles[last]->size >= kLeastDirectUpload) {
        direct.emplace_back(first, last);
        continue;
      }
    }
    for (JobTables::TilePayload* tile : std::span(tiles).subspan(first, last + 1 - first)) {
      tile->offset = cursor.Take(tile->size, 16);
      tile->staged = tile->size <= kLongCopy;
      if (!tile->staged) AddLongCopies(*tile);
    }
  }
  cursor.Take(kDataPadding, 1);
  layout_.written = cursor.Since(layout_.written.offset);

  for (const auto& [first, last] : direct) {
    const uint8_t* begin = tiles[first]->stretch;
    const uint64_t size = tiles[last]->stretch - begin + tiles[last]->size;
    // The copy engine is fastest when both ends are aligned alike.
    const auto indent = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(begin) % kArenaAlignment);
    const uint32_t offset = cursor.Take(indent + size + kDataPadding) + indent;
    layout_.uploads.push_back({begin, {offset, static_cast<uint32_t>(size)}});
    for (size_t i = first; i <= last; ++i) {
      tiles[i]->offset = offset + static_cast<uint32_t>(tiles[i]->stretch - begin);
      tiles[i]->staged = false;
    }
  }
}

void Wave::Write(uint8_t* out, uint64_t arena, ParallelLoop loop) {
  loop(used_, [&](size_t f) {
    WriteTables(*fragments_[f], layout_, out, arena);
    if (f == 0) WriteBundles(out);
  });
  loop(long_copies_.size(), [&](size_t i) {
    const auto& [runs, stretch, to] = long_copies_[i];
    Gather(runs, stretch, to.count, out + (to.offset - layout_.written.offset));
  });
}

// A counting sort by kind, and then by falling cost.
void Wave::WriteBundles(uint8_t* out) const {
  const auto bucket = [](const Bundle& b) { return static_cast<size_t>(b.kind) * 256 + 255 - b.cost; };
  std::array<uint32_t, size_t{kBundleKinds} * 256> next{};
  for (const auto& fragment : fragments()) {
    for (const Bundle& bundle : fragment->bundles) ++next[bucket(bundle)];
  }
  uint32_t total = 0;
  for (uint32_t& count : next) total += std::exchange(count, total);
  auto* table = reinterpret_cast<Bundle*>(out + (layout_.bundles[0].offset - layout_.written.offset));
  for (const auto& fragment : fragments()) {
    for (Bundle bundle : fragment->bundles) {
      bundle.first += fragment->placement.first_block;
      bundle.scratch += fragment->placement.scratch;
      table[next[bucket(bundle)]++] = bundle;
    }
  }
}

size_t Wave::memory() const {
  size_t total = 0;
  for (const auto& fragment : fragments_) total += fragment->memory();
  return total;
}

void Wave::Release() {
  for (const auto& fragment : fragments()) fragment->fetched.clear();
}

}  // namespace j2k
