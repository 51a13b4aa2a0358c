#include "src/encode/rate_control.h"

#include <algorithm>
#include <cmath>

#include "absl/cleanup/cleanup.h"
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

double RateControl::step() const { return std::exp2(step_); }

bool RateControl::RefineStep() {
  const int finest = std::ilogb(FinestStep(settings_));
  const double slope = truncation_->last_slope();
  const double needed = kSteepestFinerSlope * step() * step() * (settings_.header.coding.style.mct ? 3 : 1);
  if (!settings_.has_target() || step_ <= finest || slope >= needed) return false;
  step_ = std::max(finest, step_ - (slope == 0 ? 4 : 2));
  return true;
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
Result<bool> RateControl::Fit(const CodedBlocks& coded, std::span<const BlockCode> codes, uint64_t overhead,
                              TilePartWriter& writer) {
  const size_t groups = settings_.component_bytes ? kCappedGroups : 0;
  std::array<uint32_t, kCappedGroups> group_ends{};
  for (size_t g = 0; g < groups; ++g) group_ends[g] = plan_.parts[g].end_block;
  Truncation& truncation = truncation_.emplace(coded, group_ends);
  const absl::Cleanup drop_runs = [&] { truncation.DropRuns(); };

  const auto target = static_cast<int64_t>(std::min<uint64_t>(settings_.target_bytes.value_or(UINT64_MAX), 1ULL << 56));
  const auto cap = static_cast<int64_t>(settings_.component_bytes.value_or(0));
  Quota quota{.bits = 8 * (target - static_cast<int64_t>(overhead + plan_.packets.size())), .error = error_};
  std::fill_n(quota.group_bits.begin(), groups, 8 * cap);
  Quota spent = truncation.Select(quota);
  if (RefineStep()) return false;
  std::optional<Quota> best;
  uint64_t best_size = 0;
  for (int trial = 0;; ++trial, spent = truncation.Select(quota)) {
    const std::vector<double> ends = LayerEnds(static_cast<double>(spent.bits), static_cast<double>(overhead));
    J2K_TRY(writer.Write({codes.data(), truncation.Cut(ends), settings_.header.coding.style.layers}));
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
