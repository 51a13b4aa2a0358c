#include "src/encode/rate_control.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "src/encode/quantizer.h"

namespace j2k {
namespace {

// No pass of a bit-plane below the step gains more than about this for a bit, in squared steps.
constexpr double kSteepestFinerSlope = 0.2;
constexpr int kMostTrials = 5;          // But for those that it takes to fit at all.
constexpr int64_t kCloseEnough = 1024;  // The share of a size that may stay unused, inverted.

// The squared error of all samples that gives the PSNR, in shares of their range. Rounding to integers adds 1/12 to an
// error that is large, and takes from one that is small.
double ErrorFor(const PictureInfo& picture, double psnr) {
  double error = 0;
  for (const ChannelInfo& channel : picture.channels) {
    const double range = std::exp2(channel.depth);
    const double each = (range - 1) * (range - 1) * std::pow(10, -psnr / 10);
    error += std::max(each - 1.0 / 12, each * 2 / 3) / (range * range) * channel.width * channel.height;
  }
  return error;
}

struct RoundingNoise {
  double samples = 0;
  double error = 0;

  // The most that a bit gains on it.
  [[nodiscard]] double slope() const { return 2 * std::numbers::ln2 * error / samples; }
};

// What rounding to integers has added to the picture, as the blocks' errors count it.
RoundingNoise RoundingNoiseOf(const EncodeSettings& settings) {
  constexpr double kIctExcess = 1.23;  // The errors of Y, Cb and Cr are summed as if they were independent.
  RoundingNoise noise;
  for (size_t c = 0; c < settings.picture.channels.size(); ++c) {
    const ChannelInfo& channel = settings.picture.channels[c];
    const double samples = static_cast<double>(channel.width) * channel.height;
    noise.samples += samples;
    noise.error +=
        samples / 12 / std::exp2(2 * channel.depth) * (settings.header.coding.style.mct && c < 3 ? kIctExcess : 1);
  }
  return noise;
}

}  // namespace

RateControl::RateControl(const EncodeSettings& settings, const PacketPlan& plan, uint64_t pixels)
    : settings_(settings), plan_(plan), pixels_(pixels) {
  const double finest = std::log2(FinestStep(settings));
  double step = finest;
  if (settings.target_bytes) step = std::log2(StepSearch(settings).step()) - 1;
  if (const std::optional<double> psnr = settings.options.psnr) {
    error_ = ErrorFor(settings.picture, *psnr);
    step = std::max(step, std::log2(std::sqrt(12) * std::pow(10, -*psnr / 20)) - 2);
  }
  step_ = static_cast<int>(std::floor(std::clamp(step, finest, std::max(finest, -4.0))));
}

double RateControl::step() const { return settings_.has_target() ? std::exp2(step_) : FixedStep(settings_); }

uint32_t RateControl::raise_to() const { return raises_ ? static_cast<uint32_t>(UnitStep(settings_) / step()) : 0; }

bool RateControl::RefineStep() {
  const int finest = std::ilogb(FinestStep(settings_));
  const double slope = truncation_->last_slope();
  const double needed = kSteepestFinerSlope * step() * step() * (settings_.header.coding.style.mct ? 3 : 1);
  if (!settings_.has_target() || step_ <= finest || slope >= needed) return false;
  step_ = std::max(finest, step_ - (slope == 0 ? 4 : 2));
  return true;
}

// A picture that has been through the 9/7 before, with a step like ours, can be coded until only the rounding of its
// samples is left. A decoder rounds too, and so gets nearly all of them back. To code some of that noise as well makes
// more of them round the wrong way. So this gives the error to stop at, unless `reachable` is far below it.
std::optional<double> RateControl::RoundingFloor(double reachable) const {
  if (!settings_.target_bytes || settings_.options.visual_weighting.value_or(false)) return std::nullopt;
  const RoundingNoise noise = RoundingNoiseOf(settings_);
  if (!raises_ && (truncation_->last_slope() >= noise.slope() || reachable < 0.7 * noise.error)) return std::nullopt;
  const double floor = truncation_->DownTo(noise.slope()).error;
  if (raises_) return floor;
  const Quota earlier = truncation_->DownTo(3 * noise.slope());  // By most of a bit-plane.
  // Meanwhile the error of other pictures falls by a tenth or more, unless they are blank but for their noise.
  const bool stalls = earlier.error < 1.06 * floor && 16 * static_cast<double>(earlier.bits) > noise.samples;
  return stalls && floor > 0.95 * noise.error && floor < 1.55 * noise.error ? std::optional(floor) : std::nullopt;
}

// If such a picture's old step was one unit of its samples, a coefficient near 1 was 1.5 and not 0 before they were
// rounded, but the noise takes some below 1, where they would be lost. A coarser step leaves nothing so near the edge,
// and its picture reaches the floor a bit-plane sooner.
bool RateControl::StartRaising(double floor) {
  if (raises_) return false;
  raises_ = truncation_->DownTo(16 * RoundingNoiseOf(settings_).slope()).error > 1.2 * floor;
  return raises_;
}

std::vector<double> RateControl::LayerEnds(double bits, double overhead) const {
  std::vector<double> ends;
  const uint32_t layers = settings_.header.coding.style.layers;
  const std::vector<double>& rates = settings_.options.layer_bits_per_pixel;
  for (uint32_t layer = 1; layer < layers; ++layer) {
    // However many there are, the first is not below 1/256 of the last.
    ends.push_back(rates.empty() ? bits * std::exp2(-std::min(1.0, 8.0 / (layers - 1)) * (layers - layer))
                                 : rates[layer - 1] * static_cast<double>(pixels_) - 8 * overhead);
  }
  return ends;
}

// The cost of packet headers is only estimated, so each trial corrects the quotas by what the last one missed.
Result<bool> RateControl::Fit(const EncodeTables& tables, const CodedBlocks& coded, std::span<const BlockCode> codes,
                              uint64_t overhead, TilePartWriter& writer) {
  const size_t groups = settings_.component_bytes ? kCappedGroups : 0;
  std::array<uint32_t, kCappedGroups> group_ends{};
  for (size_t g = 0; g < groups; ++g) group_ends[g] = plan_.parts[g].end_block;
  Truncation& truncation = truncation_.emplace(tables, coded, group_ends);

  const auto target = static_cast<int64_t>(std::min<uint64_t>(settings_.target_bytes.value_or(UINT64_MAX), 1ULL << 56));
  const auto cap = static_cast<int64_t>(settings_.component_bytes.value_or(0));
  Quota quota{.bits = 8 * (target - static_cast<int64_t>(overhead + plan_.packets.size())), .error = error_};
  std::fill_n(quota.group_bits.begin(), groups, 8 * cap);
  Quota spent = truncation.Select(quota);
  if (RefineStep()) return false;
  if (const std::optional<double> floor = RoundingFloor(spent.error)) {
    if (StartRaising(*floor)) return false;
    quota.error = *floor;
    spent = truncation.Select(quota);
  }
  std::optional<Quota> best;
  uint64_t best_size = 0;
  for (int trial = 0;; ++trial, spent = truncation.Select(quota)) {
    const std::vector<double> ends = LayerEnds(static_cast<double>(spent.bits), static_cast<double>(overhead));
    J2K_TRY(writer.Write({codes, truncation.Cut(ends), settings_.header.coding.style.layers}));
    if (trial > kMostTrials && best) return true;

    const uint64_t size = overhead + writer.size();
    const Quota tried = quota;
    bool fits = true;
    bool full = true;
    const auto correct = [&](int64_t& allowed, int64_t used, int64_t limit, uint64_t actual) {
      const int64_t spare = limit - static_cast<int64_t>(actual);
      fits = fits && spare >= 0;
      full = full && (spare <= limit / kCloseEnough || 8 * spare - (allowed - used) < 8 * (limit / kCloseEnough + 1));
      allowed = used + 8 * spare - (spare < 0 ? (limit / (2 * kCloseEnough) + 1) << std::min(trial, 16) : 0);
    };
    correct(quota.bits, spent.bits, target, size);
    for (size_t g = 0; g < groups; ++g)
      correct(quota.group_bits[g], spent.group_bits[g], cap, writer.lengths()[g].length);
    if (fits && (full || trial >= kMostTrials) && size >= best_size) return true;
    if (!fits && spent.bits == 0)
      return InvalidArgument("a size of ", target, " bytes is too small: the headers alone take ", size);
    if (fits && size > best_size) {
      best = tried;
      best_size = size;
    }
    if (trial >= kMostTrials && best) quota = *best;
  }
}

}  // namespace j2k
