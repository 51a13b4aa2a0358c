#include "src/encode/quantizer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "src/jobs/jobs.h"
#include "src/tables/block_style.h"

namespace j2k {
namespace {

constexpr uint32_t kLargestExponent = 31;
constexpr int kFinestExponent = 30;  // Leaves decoders a sign and a half step in 32 bits.

// The norms of the 9/7 synthesis basis in one dimension, after 1 to 6 levels. Each further level multiplies them by
// the square root of 2.
constexpr std::array<double, 6> kLowNorms = {1.4021, 2.0304, 2.9012, 4.1153, 5.8245, 8.2388};
constexpr std::array<double, 6> kHighNorms = {0.72126, 0.98347, 1.44196, 2.07376, 2.94732, 4.17359};
// The same for 5/3.
constexpr std::array<double, 6> kLowNorms53 = {1.2247, 1.6583, 2.3184, 3.2692, 4.6199, 6.5323};
constexpr std::array<double, 6> kHighNorms53 = {0.8478, 0.9601, 1.2593, 1.7444, 2.4539, 3.4657};
// The squared error in R, G and B together that an error of 1 in each component makes.
constexpr std::array<double, 3> kIctGains = {3, 3.2584, 2.4756};
constexpr std::array<double, 3> kRctGains = {3, 0.6875, 0.6875};

// The eye's sensitivity for luma, Cb and Cr, from the finest level to the fifth: to HL and LH, and to HH. They are
// those of the JPEG committee's quality factor (WG1 N100430), as are the constants of QualityStep.
constexpr std::array<std::array<std::array<double, 2>, 5>, 3> kSensitivity = {{
    {{{0.2758, 0.0901}, {0.8378, 0.7018}, {1, 1}, {1, 1}, {1, 1}}},
    {{{0.0863, 0.0263}, {0.2564, 0.1362}, {0.4691, 0.3346}, {0.6523, 0.5444}, {0.7797, 0.7078}}},
    {{{0.1835, 0.0773}, {0.4130, 0.2598}, {0.6464, 0.5040}, {0.8254, 0.7220}, {0.9424, 0.8769}}},
}};

struct Band {
  uint32_t level;  // 1 is the finest; 0 if there is no wavelet.
  Orientation orientation;
};

Band BandAt(uint32_t index, uint32_t levels) {
  if (index == 0) return {levels, Orientation::kLL};
  return {levels - (index - 1) / 3, static_cast<Orientation>((index - 1) % 3 + 1)};
}

uint32_t HighPasses(Band band) { return std::popcount(static_cast<uint32_t>(band.orientation)); }

double Norm(Band band, bool reversible = false) {
  if (band.level == 0) return 1;
  const size_t row = std::min<size_t>(band.level, kLowNorms.size()) - 1;
  const double low = (reversible ? kLowNorms53 : kLowNorms)[row];
  const double high = (reversible ? kHighNorms53 : kHighNorms)[row];
  const uint32_t highs = HighPasses(band);
  return std::ldexp((highs > 0 ? high : low) * (highs > 1 ? high : low), static_cast<int>(band.level - 1 - row));
}

double QualityScale(double quality) { return quality < 50 ? 50 / quality : 2 * (1 - quality / 100); }

// 1 up to a quality of 65, and falling to 0 at 97, where errors are too small to be seen at all.
double WeightingAt(double quality) {
  const double scale = std::clamp(QualityScale(quality), QualityScale(97), QualityScale(65));
  return std::log(scale / QualityScale(97)) / std::log(QualityScale(65) / QualityScale(97));
}

uint32_t Deepest(const EncodeSettings& settings) {
  return std::ranges::max(settings.picture.channels, {}, &ChannelInfo::depth).depth;
}

// One unit of the deepest samples, as a share of their range.
double UnitStep(const EncodeSettings& settings) { return std::ldexp(1, -static_cast<int>(Deepest(settings))); }

// The step for the settings' quality, if the samples use that share of their range.
double QualityStep(const EncodeSettings& settings, double share) {
  const double quality = settings.options.quality.value_or(100);
  const double floor = std::numbers::sqrt2 / 2 * UnitStep(settings);
  return 0.10 * std::pow(0.4, WeightingAt(quality)) * QualityScale(quality) * share + floor;
}

double Sensitivity(const EncodeSettings& settings, size_t component, Band band) {
  const EncodeOptions& options = settings.options;
  if (!options.visual_weighting.value_or(options.quality.has_value()) || band.orientation == Orientation::kLL ||
      band.level > 5 || settings.picture.channels[component].role != ChannelRole::kColor) {
    return 1;
  }
  const bool has_chroma = settings.header.coding.style.mct || settings.picture.color_space == ColorSpace::kSycc;
  // A subsampled component has already lost its finest level.
  const uint32_t level = std::min<uint32_t>(band.level + (settings.picture.channels[component].dx > 1 ? 1 : 0), 5);
  const double full = kSensitivity[has_chroma && component < 3 ? component : 0][level - 1][HighPasses(band) - 1];
  return options.quality ? std::pow(full, WeightingAt(*options.quality)) : full;
}

// step = 2^(gain - exponent) (1 + mantissa / 2^11), as a share of the range. With one guard bit, Mb is the exponent;
// that is enough, since no filter's output reaches twice its nominal range.
uint16_t EncodeStep(double step, uint32_t gain) {
  int power = 0;
  const double fraction = std::frexp(step, &power);
  const int exponent = static_cast<int>(gain) + 1 - power;
  if (exponent < 0) return 0x7FF;
  if (exponent > kFinestExponent) return kFinestExponent << 11;
  return static_cast<uint16_t>(exponent << 11 | static_cast<int>((2 * fraction - 1) * 2048));
}

// The magnitude bits of a lossless subband that has passed so many high-pass filters. The 5/3 filters grow a sample
// less than 2^(1 + gain) times, but for rounding, which 4 bits have room for.
uint32_t LosslessBits(const EncodeSettings& settings, size_t component, uint32_t high_passes) {
  const uint32_t depth = settings.picture.channels[component].depth;
  const uint32_t chroma = settings.header.coding.style.mct && component < 3 ? 1 : 0;
  return settings.style().levels > 0 ? std::max(depth, 4U) + chroma + high_passes + 1 : depth + chroma;
}

uint8_t GuardBits(const EncodeSettings& settings, size_t component) {
  // Validators of 4K cinema expect two.
  if (!settings.style().reversible) return settings.options.preset == Preset::kDci4k ? 2 : 1;
  // They also carry what an exponent has no room for.
  const uint32_t needed = std::max(LosslessBits(settings, component, 2), kLargestExponent) + 1 - kLargestExponent;
  return static_cast<uint8_t>(std::max(settings.style().levels > 0 ? 2U : 1U, needed));
}

}  // namespace

void SetSteps(EncodeSettings& settings, double base_step) {
  TileCoding& coding = settings.header.coding;
  const uint32_t levels = settings.style().levels;
  for (size_t c = 0; c < coding.components.size(); ++c) {
    Quantization& quantization = coding.components[c].quantization;
    quantization.count = static_cast<uint8_t>(3 * levels + 1);
    quantization.guard_bits = GuardBits(settings, c);
    for (uint32_t index = 0; index < quantization.count; ++index) {
      const Band band = BandAt(index, levels);
      quantization.steps[index] =
          settings.style().reversible
              ? static_cast<uint16_t>((LosslessBits(settings, c, HighPasses(band)) + 1 - quantization.guard_bits) << 11)
              : EncodeStep(base_step / (Norm(band) * Sensitivity(settings, c, band)), HighPasses(band));
    }
  }
}

bool NeedsWideCoefficients(const EncodeSettings& settings) {
  for (size_t c = 0; settings.style().reversible && c < settings.picture.channels.size(); ++c) {
    if (LosslessBits(settings, c, 2) > kMostMagnitudeBits) return true;
  }
  return false;
}

double FixedStep(const EncodeSettings& settings) {
  return settings.options.quality ? QualityStep(settings, 1) : settings.options.step.value_or(0);
}

uint32_t QualityHalvings(const EncodeSettings& settings, uint32_t channel, uint32_t used_bits) {
  const double share = std::ldexp(1, static_cast<int>(used_bits - settings.picture.channels[channel].depth));
  const int64_t halvings = std::lround(std::log2(QualityStep(settings, 1) / QualityStep(settings, share)));
  const Quantization& quantization = settings.header.coding.components[channel].quantization;
  const int finest =
      *std::max_element(quantization.steps.begin(), quantization.steps.begin() + quantization.count) >> 11;
  return static_cast<uint32_t>(std::clamp<int64_t>(halvings, 0, kFinestExponent - finest));
}

void HalveSteps(uint32_t halvings, ComponentCoding& component) {
  for (uint16_t& step : std::span(component.quantization.steps).first(component.quantization.count))
    step = static_cast<uint16_t>(step + (halvings << 11));
}

double FinestStep(const EncodeSettings& settings) { return UnitStep(settings) / 4; }

float ErrorWeight(const EncodeSettings& settings, uint32_t component, uint32_t index, double step) {
  const bool reversible = settings.style().reversible;
  const Band band = BandAt(index, settings.style().levels);
  const ChannelInfo& channel = settings.picture.channels[component];
  // With more levels than the picture can be halved, a coefficient still moves no more than all of its samples.
  const double norm = std::min(Norm(band, reversible), std::sqrt(static_cast<double>(channel.width) * channel.height));
  const double error = step * norm * Sensitivity(settings, component, band) / std::exp2(channel.depth);
  const bool mixed = settings.header.coding.style.mct && component < 3;
  return static_cast<float>(error * error * (mixed ? (reversible ? kRctGains : kIctGains)[component] : 1));
}

StepSearch::StepSearch(const EncodeSettings& settings)
    : target_(settings.target_bytes.value_or(0)),
      finest_(std::log2(FinestStep(settings))),
      coarsest_(settings.style().levels + 4.0) {
  double samples = 1;
  for (const ChannelInfo& channel : settings.picture.channels)
    samples += static_cast<double>(channel.width) * channel.height;
  // A photograph has about a bit a sample at a step of 2^-6.
  step_ = std::clamp(-6 - std::log2((8 * static_cast<double>(target_) + 1) / samples), finest_, coarsest_);
}

double StepSearch::step() const { return std::exp2(step_); }

Result<bool> StepSearch::Accept(uint64_t size) {
  constexpr double kEnough = 0.985;
  constexpr double kAim = 0.993;
  constexpr int kMostTrials = 32;
  const bool fits = size <= target_;
  if (fits && (settled_ || step_ <= finest_ || static_cast<double>(size) >= kEnough * static_cast<double>(target_)))
    return true;
  if (!fits && (settled_ || step_ >= coarsest_)) {
    return InvalidArgument("a size of ", target_, " bytes is too small: the headers alone take ", size);
  }
  const Trial trial{step_, std::log2(static_cast<double>(size))};
  (fits ? under_ : over_) = trial;
  ++trials_;
  const double aim = std::log2(kAim * static_cast<double>(target_) + 0.5);
  if (!over_ || !under_) {
    const double stride = std::max(std::abs(trial.size - aim), 0.01) * std::exp2(trials_ - 0.5);
    step_ = std::clamp(fits ? step_ - stride : step_ + stride, finest_, coarsest_);
    return false;
  }
  // Where the size jumps over the window, the step below the jump has to do.
  settled_ = trials_ >= kMostTrials || under_->step - over_->step < 1e-4;
  const double margin = trials_ > 6 ? 0.3 : 0.02;
  const double share = std::clamp((over_->size - aim) / (over_->size - under_->size), margin, 1 - margin);
  step_ = settled_ ? under_->step : over_->step + share * (under_->step - over_->step);
  return settled_ && fits;
}

}  // namespace j2k
