#include "src/decode/level_planner.h"

#include <algorithm>
#include <utility>

#include "src/decode/coefficient_range.h"
#include "src/tables/transforms.h"
#include "src/wave/level_jobs.h"

namespace j2k {
namespace {

// The part of a resolution that is synthesised to get `window` right.
Rect Support(const Rect& window, const Rect& bounds, bool reversible) {
  if (window.empty()) return {};
  const uint32_t reach = ReachOfFilter(reversible);
  return Clip(window.x0 - std::min(window.x0, reach), window.y0 - std::min(window.y0, reach),
              uint64_t{window.x1} + reach, uint64_t{window.y1} + reach, bounds);
}

}  // namespace

Status LevelPlanner::Select() {
  const size_t resolutions = layout_.resolutions.size();
  windows_.resize(resolutions);
  supports_.resize(resolutions);
  precincts_.resize(resolutions);
  PerComponent<Rect> wanted(place_.windows.begin(), place_.windows.end());
  if (coding_.style.mct && !picture_.skip_mct && wanted.size() >= 3) {
    const Rect any = Enclose(wanted[0], Enclose(wanted[1], wanted[2]));
    mct_ = !any.empty();
    if (mct_ && !FirstThreeAreAlike()) return Malformed("the MCT joins components of different sizes or wavelets");
    std::fill_n(wanted.begin(), 3, any);
  }
  for (uint32_t c = 0; c < wanted.size(); ++c) J2K_TRY(SelectComponent(c, wanted[c]));
  return {};
}

[[gnu::flatten]] Status LevelPlanner::Plan(BandPlanner plan_band, Deliverer deliver) {
  plan_band_ = &plan_band;
  const auto components = static_cast<uint32_t>(grid_.components.size());
  for (uint32_t c = 0; c < components;) {
    const uint32_t count =
        c == 0 && (mct_ || IsPackedTrio() || (outputs_.joins_trio() && FirstThreeAreAlike())) ? 3 : 1;
    J2K_TRY(PlanComponents(c, count, deliver));
    c += count;
  }
  return {};
}

bool LevelPlanner::FirstThreeAreAlike() const {
  const auto like_first = [&](uint32_t c) {
    return grid_.components[c].spacing() == grid_.components[0].spacing() && IsReversible(c) == IsReversible(0);
  };
  return like_first(1) && like_first(2);
}

// Whether the first three components make up the pixels of the output, in order.
bool LevelPlanner::IsPackedTrio() const {
  if (grid_.components.size() < 3) return false;
  const SamplePlace& first = OutputOf(0);
  const auto follows = [&](uint32_t c) {
    const SamplePlace& place = OutputOf(c);
    return place.sample_bytes != 0 && place.address == first.address + uint64_t{c} * first.sample_bytes;
  };
  return first.pixel_stride == 3U * first.sample_bytes && follows(0) && follows(1) && follows(2) &&
         FirstThreeAreAlike();
}

// 16 bits hold a sign, the magnitude, a half step if irreversible, and the one bit more that an HT block can reach.
bool LevelPlanner::FitsNarrow(uint32_t c, uint32_t r) const {
  return !wide_ && std::ranges::all_of(ResolutionOf(c, r).bands(), [&](Orientation band) {
    return Quantize(c, r, band).magnitude_bits <= (IsReversible(c) ? 14 : 13);
  });
}

[[gnu::flatten]] Status LevelPlanner::SelectComponent(uint32_t c, const Rect& wanted) {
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
    Rect& cells = precincts_[NumberOf(c, r)];
    for (const Orientation band : resolution.bands()) {
      cells = Enclose(cells, CellsOf(BandWindow(c, r, band), resolution.band_precinct_size));
    }
    if (r == 0) break;
    window = BandWindow(c, r, Orientation::kLL);
  }
  return {};
}

// The view's scale takes its values to true coefficients.
Result<BandView> LevelPlanner::PlanBand(uint32_t c, uint32_t r, Orientation band, bool narrow) {
  const Rect window = BandWindow(c, r, band);
  if (window.empty()) return BandView{};
  const BandQuantization quantization = Quantize(c, r, band);
  const CoefficientFormat whole = wide_ ? CoefficientFormat::kReversible64 : CoefficientFormat::kReversible32;
  const CoefficientFormat reversible = narrow ? CoefficientFormat::kReversible16 : whole;
  const CoefficientFormat lossy = narrow ? CoefficientFormat::kIrreversible16 : CoefficientFormat::kIrreversibleFloat;
  const auto first_block = static_cast<uint32_t>(tables_.blocks.size());
  const auto first_fill = static_cast<uint32_t>(tables_.fills.size());
  J2K_ASSIGN(BandView view, (*plan_band_)({ResolutionOf(c, r), band, window, quantization.magnitude_bits,
                                           coding_.components[c].roi_shift, IsReversible(c) ? reversible : lossy}));
  view.scale = quantization.step / 2;
  NoteFeed(c, band,
           {.blocks = {first_block, static_cast<uint32_t>(tables_.blocks.size()) - first_block},
            .fills = {first_fill, static_cast<uint32_t>(tables_.fills.size()) - first_fill}});
  return view;
}

Result<SynthesisComponent> LevelPlanner::PlanLevel(uint32_t c, uint32_t r, BandView low, bool narrow) {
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
Result<BandView> LevelPlanner::PlanUpTo(uint32_t c, uint32_t last) {
  J2K_ASSIGN(BandView low, PlanBand(c, 0, Orientation::kLL, false));
  for (uint32_t r = 1; r <= last; ++r) {
    const Rect window = WindowOf(c, r);
    if (window.empty()) continue;
    const bool narrow = FitsNarrow(c, r);
    J2K_ASSIGN(SynthesisComponent level, PlanLevel(c, r, low, narrow));
    const WaveletKey key{static_cast<uint8_t>(TopOf(c) - r + 1), {true, !IsReversible(c), narrow, 0, wide_}};
    const uint32_t bytes = key.kind.sample_bytes();
    // Cells begin at an even column, and are stored as vectors if that one is aligned.
    const uint32_t indent = (window.x0 & 1) * bytes;
    const uint64_t pitch = RoundUp(uint64_t{bytes} * window.width() + indent, 32);
    low = {tables_.Allocate(pitch * window.height()) + indent, static_cast<uint32_t>(pitch), 1};
    level.target = {.address = low.offset, .pitch = pitch, .max = 0, .bias = 0, .flip = 0, .wraps = 0};
    WaveletJob& job = AddJob(SupportOf(c, r), window, key);
    job.pixel_stride = job.sample_bytes = static_cast<uint8_t>(bytes);
    AddComponent(c, {level, Base::kScratch});
    NoteFeed(c, Orientation::kLL, {.level = static_cast<uint32_t>(tables_.synthesis.size() - 1)});
  }
  return low;
}

// Plans one component, or three that are stored together.
Status LevelPlanner::PlanComponents(uint32_t first, uint32_t count, Deliverer deliver) {
  if (!IsNeeded(first)) return {};
  wide_ = false;
  for (uint32_t c = first; c < first + count; ++c) wide_ = wide_ || NeedsWide(grid_, coding_, c, TopOf(c));
  bool wavelet = true;
  bool narrow = true;
  for (uint32_t c = first; c < first + count; ++c) {
    wavelet = wavelet && TopOf(c) > 0;
    narrow = wavelet && narrow && FitsNarrow(c, TopOf(c));
  }
  const Rect window = WindowOf(first, TopOf(first));
  std::array<JobTables::Component, 3> parts{};
  const SamplePlace* stored = &OutputOf(first);
  for (uint32_t c = first; c < first + count; ++c) {
    SynthesisComponent& part = parts[c - first].component;
    J2K_ASSIGN(part.bands[0], PlanUpTo(c, TopOf(c) - (wavelet ? 1 : 0)));
    if (wavelet) {
      J2K_ASSIGN(part, PlanLevel(c, TopOf(c), part.bands[0], narrow));
    }
    if (stored->sample_bytes == 0) stored = &OutputOf(c);
  }
  const WaveletKey key{static_cast<uint8_t>(wavelet ? 1 : 0),
                       {wavelet, !IsReversible(first), narrow, static_cast<uint8_t>(count), wide_}};
  WaveletJob& job = AddJob(wavelet ? SupportOf(first, TopOf(first)) : window, window, key);
  job.pixel_stride = stored->pixel_stride;
  job.sample_bytes = stored->sample_bytes;
  job.mct = count == 3 && mct_;
  job.packed = count == 3 && IsPackedTrio();
  for (uint32_t c = first; c < first + count; ++c) AddComponent(c, parts[c - first]);
  deliver(place_.first_component + first, place_.shifts.empty() ? window : place_.shifts[first](window));
  return {};
}

// The job's components are the next to be added.
WaveletJob& LevelPlanner::AddJob(const Rect& support, const Rect& window, WaveletKey key) {
  WaveletJob job = MakeLevelJob(support, window, key.step, options_);
  job.first_component = static_cast<uint32_t>(tables_.components.size());
  tables_.zero_row_bytes = std::max(tables_.zero_row_bytes, key.kind.sample_bytes() * job.x1);
  return tables_.synthesis.emplace_back(JobTables::Level{job, key, SlicesOf(job, options_)}).job;
}

// Notes what writes a band of the component's next job.
void LevelPlanner::NoteFeed(uint32_t c, Orientation band, const JobTables::BandFeed& feed) {
  if (!options_.for_warps) feeds_[c % 3][static_cast<size_t>(band)] = feed;
}

void LevelPlanner::AddComponent(uint32_t c, const JobTables::Component& component) {
  tables_.components.push_back(component);
  if (!options_.for_warps) tables_.feeds.push_back(std::exchange(feeds_[c % 3], {}));
}

}  // namespace j2k
