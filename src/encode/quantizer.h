// Chooses step sizes, and searches for the one that gives a file size.
#pragma once

#include <cstdint>
#include <optional>

#include "src/encode/settings.h"

namespace j2k {

// Sets each component's quantisation. `base_step` is a share of the samples' range, and is not used if lossless.
void SetSteps(EncodeSettings& settings, double base_step);

// Whether lossless steps give any subband more magnitude bits than a word of 32 holds.
bool NeedsWideCoefficients(const EncodeSettings& settings);

// The step that a quality or step option asks for.
double FixedStep(const EncodeSettings& settings);
// The finest step that a target may need.
double FinestStep(const EncodeSettings& settings);

// A quality is relative to the range that the samples use, which may be much less than their depth allows. This tells
// how many times to halve FixedStep() for a channel whose samples take `used_bits`. It needs the steps to be set.
uint32_t QualityHalvings(const EncodeSettings& settings, uint32_t channel, uint32_t used_bits);
// Halves all of a component's steps so many times. That changes only their exponents.
void HalveSteps(uint32_t halvings, ComponentCoding& component);

// BandCoding::weight, with samples as shares of their range, for the subband with that index in QCD. Its `step` is in
// units of the samples.
float ErrorWeight(const EncodeSettings& settings, uint32_t component, uint32_t index, double step);

// Size falls as the step grows, close to a straight line on logarithmic scales. So this extrapolates until it has a
// step on either side of the target, and then interpolates.
class StepSearch {
 public:
  explicit StepSearch(const EncodeSettings& settings);

  [[nodiscard]] double step() const;
  // Takes the size that step() gave. True if that one will do; else step() is the next to try.
  Result<bool> Accept(uint64_t size);

 private:
  struct Trial {
    double step;  // Logarithms, base 2.
    double size;
  };

  uint64_t target_;
  double finest_;
  double coarsest_;
  double step_;
  std::optional<Trial> over_;
  std::optional<Trial> under_;
  int trials_ = 0;
  bool settled_ = false;
};

}  // namespace j2k
