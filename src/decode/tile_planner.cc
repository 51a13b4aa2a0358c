#include "src/decode/tile_planner.h"

#include <algorithm>
#include <utility>

#include "absl/functional/function_ref.h"
#include "src/codestream/expansion.h"
#include "src/decode/block_planner.h"
#include "src/decode/tile_cache.h"
#include "src/tables/transforms.h"
#include "src/wave/level_jobs.h"

namespace j2k {
namespace {

using Clock = std::chrono::steady_clock;

// The part of a resolution that is synthesised to get `window` right: the filters reach 2 or 4 samples.
Rect Support(const Rect& window, const Rect& bounds, bool reversible) {
  if (window.empty()) return {};
  const uint32_t reach = reversible ? 2 : 4;
  return Clip(window.x0 - std::min(window.x0, reach), window.y0 - std::min(window.y0, reach),
              uint64_t{window.x1} + reach, uint64_t{window.y1} + reach, bounds);
}

class TilePlanner {
 public:
  TilePlanner(const PieceOutputs& outputs, Tile& tile, const PlanOptions& options, JobTables& tables, PlanNote& note)
      : outputs_(outputs),
        picture_(outputs.piece().image->picture),
        grid_(picture_.file->grid()),
        tile_(tile),
        coding_(tile.coding()),
        options_(options),
        tables_(tables),
        note_(note),
        layers_(std::min<uint32_t>(picture_.layers, coding_.style.layers)),
        blocks_(tile, layers_, tables, note.warnings) {}

  // Works out what each resolution must give, and reads the packets for that.
  Status Parse() {
    const size_t resolutions = tile_.layout().resolutions.size();
    windows_.resize(resolutions);
    supports_.resize(resolutions);
    Rects precincts(resolutions);
    PerComponent<Rect> wanted = outputs_.piece().windows;
    if (coding_.style.mct && !picture_.skip_mct && wanted.size() >= 3) {
      const Rect any = Enclose(wanted[0], Enclose(wanted[1], wanted[2]));
      mct_ = !any.empty();
      if (mct_ && !FirstThreeAreAlike()) return Malformed("the MCT joins components of different sizes or wavelets");
      std::fill_n(wanted.begin(), 3, any);
    }
    for (uint32_t c = 0; c < wanted.size(); ++c) J2K_TRY(Select(c, wanted[c], precincts));

    const Status status = tile_.Read({precincts, layers_}, outputs_.piece().image->tile_cache->most_held_bytes());
    for (const std::string& warning : tile_.warnings()) Warn(note_.warnings, warning);
    note_.partial = status.code() == StatusCode::kTruncated && picture_.allow_truncated;
    return note_.partial ? Status() : status;
  }

  Status Plan(uint32_t number) {
    const size_t first_block = tables_.blocks.size();
    const auto components = static_cast<uint32_t>(grid_.components.size());
    for (uint32_t c = 0; c < components;) {
      const uint32_t count =
          c == 0 && (mct_ || IsPackedTrio() || (outputs_.joins_trio() && FirstThreeAreAlike())) ? 3 : 1;
      J2K_TRY(PlanComponents(c, count));
      c += count;
    }
    const OpenRequest& image = *outputs_.piece().image;
    const uint64_t blocks = image.blocks.fetch_add(blocks_.blocks_covered(), std::memory_order_relaxed);
    J2K_TRY(CheckLimit(blocks + blocks_.blocks_covered(), picture_.file->limits().max_blocks, "or more code-blocks",
                       kBlocksLimit));
    uint64_t work = 0;
    for (const BlockJob& job : std::span(tables_.blocks).subspan(first_block)) {
      work += uint32_t{job.width} * job.height * job.passes;
    }
    J2K_TRY(CheckLimit(image.work.fetch_add(work, std::memory_order_relaxed) + work, picture_.file->limits().max_work,
                       "or more coding passes over a sample", "max_work"));
    return blocks_.Finish(image, image.pinned_allocation, number);
  }

 private:
  using Rects = absl::InlinedVector<Rect, 32>;

  [[nodiscard]] bool IsReversible(uint32_t c) const { return coding_.components[c].style.reversible; }
  // The resolution that is delivered.
  [[nodiscard]] uint32_t TopOf(uint32_t c) const { return coding_.components[c].style.levels - picture_.reduce; }
  [[nodiscard]] uint32_t NumberOf(uint32_t c, uint32_t r) const { return tile_.layout().first_resolution[c] + r; }
  [[nodiscard]] const Resolution& ResolutionOf(uint32_t c, uint32_t r) const {
    return tile_.layout().resolutions[NumberOf(c, r)];
  }
  [[nodiscard]] Rect WindowOf(uint32_t c, uint32_t r) const { return windows_[NumberOf(c, r)]; }
  [[nodiscard]] const Rect& SupportOf(uint32_t c, uint32_t r) const { return supports_[NumberOf(c, r)]; }
  [[nodiscard]] Rect BandWindow(uint32_t c, uint32_t r, Orientation band) const {
    return r == 0 ? WindowOf(c, 0) : BandOf(SupportOf(c, r), band);
  }
  [[nodiscard]] BandQuantization Quantize(uint32_t c, uint32_t r, Orientation band) const {
    return QuantizationOf(coding_.components[c], grid_.components[c].depth, r, band);
  }
  [[nodiscard]] bool IsNeeded(uint32_t c) const {
    return picture_.reduce <= coding_.components[c].style.levels && !WindowOf(c, TopOf(c)).empty();
  }

  [[nodiscard]] bool FirstThreeAreAlike() const {
    const auto like_first = [&](uint32_t c) {
      return grid_.components[c].spacing() == grid_.components[0].spacing() && IsReversible(c) == IsReversible(0);
    };
    return like_first(1) && like_first(2);
  }

  // Whether the first three components make up the pixels of the output, in order.
  [[nodiscard]] bool IsPackedTrio() const {
    if (grid_.components.size() < 3) return false;
    const SamplePlace& first = outputs_.of_component(0);
    const auto follows = [&](uint32_t c) {
      const SamplePlace& place = outputs_.of_component(c);
      return place.sample_bytes != 0 && place.address == first.address + uint64_t{c} * first.sample_bytes;
    };
    return first.pixel_stride == 3U * first.sample_bytes && follows(0) && follows(1) && follows(2) &&
           FirstThreeAreAlike();
  }

  // 16 bits hold a sign, the magnitude, a half step if irreversible, and the one bit more that an HT block can reach.
  [[nodiscard]] bool FitsNarrow(uint32_t c, uint32_t r) const {
    return std::ranges::all_of(ResolutionOf(c, r).bands(), [&](Orientation band) {
      return Quantize(c, r, band).magnitude_bits <= (IsReversible(c) ? 14 : 13);
    });
  }

  [[gnu::flatten]] Status Select(uint32_t c, const Rect& wanted, Rects& precincts) {
    if (wanted.empty()) return {};
    const ComponentCoding& coding = coding_.components[c];
    if (picture_.reduce > coding.style.levels) {
      return InvalidArgument("cannot reduce ", picture_.reduce, " times: component ", c, " has ", +coding.style.levels,
                             " wavelet levels");
    }
    if (!HasStepsFor(coding, TopOf(c))) return Malformed("component ", c, " has fewer step sizes than subbands");
    Rect window = Intersect(wanted, ResolutionOf(c, TopOf(c)).bounds);
    for (uint32_t r = TopOf(c); !window.empty(); --r) {
      const Resolution& resolution = ResolutionOf(c, r);
      windows_[NumberOf(c, r)] = window;
      supports_[NumberOf(c, r)] = Support(window, resolution.bounds, coding.style.reversible);
      Rect& cells = precincts[NumberOf(c, r)];
      for (const Orientation band : resolution.bands()) {
        cells = Enclose(cells, CellsOf(BandWindow(c, r, band), resolution.band_precinct_size));
      }
      if (r == 0) break;
      window = BandWindow(c, r, Orientation::kLL);
    }
    return {};
  }

  // The view's scale takes its values to true coefficients.
  Result<BandView> PlanBand(uint32_t c, uint32_t r, Orientation band, bool narrow) {
    const Rect window = BandWindow(c, r, band);
    if (window.empty()) return BandView{};
    const BandQuantization quantization = Quantize(c, r, band);
    const CoefficientFormat reversible = narrow ? CoefficientFormat::kReversible16 : CoefficientFormat::kReversible32;
    const CoefficientFormat lossy = narrow ? CoefficientFormat::kIrreversible16 : CoefficientFormat::kIrreversibleFloat;
    const auto first_block = static_cast<uint32_t>(tables_.blocks.size());
    const auto first_fill = static_cast<uint32_t>(tables_.fills.size());
    J2K_ASSIGN(BandView view, blocks_.Plan({ResolutionOf(c, r), band, window, quantization.magnitude_bits,
                                            coding_.components[c].roi_shift, IsReversible(c) ? reversible : lossy,
                                            MostMagnitudeBits(grid_, coding_, c, TopOf(c))}));
    view.scale = quantization.step / 2;
    NoteFeed(c, band,
             {.blocks = {first_block, static_cast<uint32_t>(tables_.blocks.size()) - first_block},
              .fills = {first_fill, static_cast<uint32_t>(tables_.fills.size()) - first_fill}});
    return view;
  }

  Result<SynthesisComponent> PlanLevel(uint32_t c, uint32_t r, BandView low, bool narrow) {
    SynthesisComponent level{};
    level.bands[0] = low;
    for (const Orientation band : ResolutionOf(c, r).bands()) {
      J2K_ASSIGN(level.bands[static_cast<int>(band)], PlanBand(c, r, band, narrow));
    }
    // The gains of the two directions cancel in HL and LH.
    level.bands[0].scale *= kGain97 * kGain97;
    level.bands[3].scale /= kGain97 * kGain97;
    return level;
  }

  // Plans resolutions 0 to `last` of a component, and gives the samples of the last.
  Result<BandView> PlanUpTo(uint32_t c, uint32_t last) {
    J2K_ASSIGN(BandView low, PlanBand(c, 0, Orientation::kLL, false));
    for (uint32_t r = 1; r <= last; ++r) {
      const Rect window = WindowOf(c, r);
      if (window.empty()) continue;
      const bool narrow = FitsNarrow(c, r);
      J2K_ASSIGN(SynthesisComponent level, PlanLevel(c, r, low, narrow));
      // Cells begin at an even column, and are stored as vectors if that one is aligned.
      const uint32_t indent = (window.x0 & 1) * 4;
      const uint64_t pitch = RoundUp(uint64_t{4} * window.width() + indent, 32);
      low = {tables_.Allocate(pitch * window.height()) + indent, static_cast<uint32_t>(pitch), 1};
      level.target = {.address = low.offset, .pitch = pitch, .max = 0, .bias = 0, .flip = 0, .unused = 0};
      const WaveletKey key{static_cast<uint8_t>(TopOf(c) - r + 1), {true, !IsReversible(c), narrow, 0}};
      WaveletJob& job = AddJob(SupportOf(c, r), window, key);
      job.pixel_stride = job.sample_bytes = 4;
      AddComponent(c, {level, Base::kScratch});
      NoteFeed(c, Orientation::kLL, {.level = static_cast<uint32_t>(tables_.synthesis.size() - 1)});
    }
    return low;
  }

  // Plans one component, or three that are stored together.
  Status PlanComponents(uint32_t first, uint32_t count) {
    if (!IsNeeded(first)) return {};
    bool wavelet = true;
    bool narrow = true;
    for (uint32_t c = first; c < first + count; ++c) {
      wavelet = wavelet && TopOf(c) > 0;
      narrow = wavelet && narrow && FitsNarrow(c, TopOf(c));
    }
    const Rect window = WindowOf(first, TopOf(first));
    std::array<JobTables::Component, 3> parts{};
    const SamplePlace* stored = &outputs_.of_component(first);
    for (uint32_t c = first; c < first + count; ++c) {
      auto& [part, base] = parts[c - first];
      J2K_ASSIGN(part.bands[0], PlanUpTo(c, TopOf(c) - (wavelet ? 1 : 0)));
      if (wavelet) {
        J2K_ASSIGN(part, PlanLevel(c, TopOf(c), part.bands[0], narrow));
      }
      part.target = outputs_.TargetOf(c, window);
      base = outputs_.of_component(c).base;
      if (stored->sample_bytes == 0) stored = &outputs_.of_component(c);
    }
    const WaveletKey key{static_cast<uint8_t>(wavelet ? 1 : 0),
                         {wavelet, !IsReversible(first), narrow, static_cast<uint8_t>(count)}};
    WaveletJob& job = AddJob(wavelet ? SupportOf(first, TopOf(first)) : window, window, key);
    job.pixel_stride = stored->pixel_stride;
    job.sample_bytes = stored->sample_bytes;
    job.mct = count == 3 && mct_;
    job.packed = count == 3 && IsPackedTrio();
    for (uint32_t c = first; c < first + count; ++c) AddComponent(c, parts[c - first]);
    outputs_.ConvertLastJob(first, window, tables_);
    return {};
  }

  // The job's components are the next to be added.
  WaveletJob& AddJob(const Rect& support, const Rect& window, WaveletKey key) {
    WaveletJob job = MakeLevelJob(support, window, key.step, options_);
    job.first_component = static_cast<uint32_t>(tables_.components.size());
    tables_.zero_row_bytes = std::max(tables_.zero_row_bytes, 4 * job.x1);
    return tables_.synthesis.emplace_back(JobTables::Level{job, key, SlicesOf(job, options_)}).job;
  }

  // Notes what writes a band of the component's next job.
  void NoteFeed(uint32_t c, Orientation band, const JobTables::BandFeed& feed) {
    if (!options_.for_warps) feeds_[c % 3][static_cast<size_t>(band)] = feed;
  }

  void AddComponent(uint32_t c, const JobTables::Component& component) {
    tables_.components.push_back(component);
    if (!options_.for_warps) tables_.feeds.push_back(std::exchange(feeds_[c % 3], {}));
  }

  const PieceOutputs& outputs_;
  const Picture& picture_;
  const ImageGrid& grid_;
  Tile& tile_;
  const TileCoding& coding_;
  const PlanOptions& options_;
  JobTables& tables_;
  PlanNote& note_;
  uint32_t layers_;
  BlockPlanner blocks_;
  bool mct_ = false;
  Rects windows_;  // For each of TileLayout::resolutions, the samples that it must give.
  Rects supports_;
  std::array<JobTables::Feeds, 3> feeds_;  // Up to three neighbouring components wait for one job.
};

// `open` opens `tile`, if that is still to be done.
Status ParseAndPlan(const PieceOutputs& outputs, uint32_t number, Tile& tile, absl::FunctionRef<Status()> open,
                    const PlanOptions& options, JobTables& tables, PlanNote& note) {
  const Clock::time_point start = options.timings ? Clock::now() : Clock::time_point();
  J2K_TRY(open());
  TilePlanner planner(outputs, tile, options, tables, note);
  const Status parsed = planner.Parse();
  if (options.timings) tables.parse_time += Clock::now() - start;
  return parsed.ok() ? planner.Plan(number) : parsed;
}

Status PlanOwnTile(const PieceOutputs& outputs, uint32_t number, const PlanOptions& options, JobTables& tables,
                   PlanNote& note) {
  const Picture& picture = outputs.piece().image->picture;
  const auto open = [&] {
    return picture.file->OpenTile(number, /*use_plt=*/!picture.needs_all_packets, OwnTile(tables), note.warnings);
  };
  return ParseAndPlan(outputs, number, OwnTile(tables), open, options, tables, note);
}

// A shared tile is opened alike whichever request comes first, and repeats its warnings to the others.
Status PlanSharedTile(const PieceOutputs& outputs, uint32_t number, const PlanOptions& options, JobTables& tables,
                      PlanNote& note) {
  const OpenRequest& image = *outputs.piece().image;
  const ParsedFile& file = *image.picture.file;
  const std::shared_ptr<SharedTile> shared = image.tile_cache->Find(file, number);
  const std::scoped_lock lock(shared->mutex);
  const auto open = [&] {
    Status opened = shared->open ? Status() : file.OpenTile(number, /*use_plt=*/true, shared->tile, shared->warnings);
    shared->open = opened.ok();
    note.warnings = shared->warnings;
    return opened;
  };
  Status status = ParseAndPlan(outputs, number, shared->tile, open, options, tables, note);
  image.tile_cache->Count(file, number, *shared);
  return status;
}

}  // namespace

bool PlanTile(const PieceOutputs& outputs, uint32_t tile, const PlanOptions& options, JobTables& tables) {
  PlanNote note{outputs.piece().image, {}, {}, false};
  const auto plan = outputs.piece().image->share_tiles ? PlanSharedTile : PlanOwnTile;
  const Status status = tables.AllOrNothing([&] { return plan(outputs, tile, options, tables, note); });
  if (!status.ok()) note.failure = At(status, absl::StrCat("tile ", tile));
  if (!status.ok() || !note.warnings.empty() || note.partial) tables.notes.push_back(std::move(note));
  return status.ok();
}

}  // namespace j2k
