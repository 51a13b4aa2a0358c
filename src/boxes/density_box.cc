#include "src/boxes/density_box.h"

#include <cmath>
#include <utility>

namespace j2k {
namespace {

// This stands for numerator / denominator * 10^exponent.
struct DecimalFraction {
  double numerator = 0;
  double denominator = 1;
  int exponent = 0;

  // Only the division rounds, as long as the power of ten is a small one.
  [[nodiscard]] double value() const {
    const double power = std::pow(10.0, std::abs(exponent));
    return exponent >= 0 ? numerator * power / denominator : numerator / (denominator * power);
  }
};

// Gives the last convergent of the continued fraction whose two terms fit 16 bits.
DecimalFraction FractionAtPower(double value, int exponent) {
  DecimalFraction before{0, 1, exponent};
  DecimalFraction last{1, 0, exponent};
  for (double rest = value / std::pow(10.0, exponent);;) {
    const double whole = std::floor(rest);
    const DecimalFraction next{whole * last.numerator + before.numerator, whole * last.denominator + before.denominator,
                               exponent};
    if (next.numerator > UINT16_MAX || next.denominator > UINT16_MAX) return last;
    before = std::exchange(last, next);
    if (rest == whole) return last;
    rest = 1 / (rest - whole);
  }
}

// The powers that are tried leave a fraction between 1/10000 and 10000, so each has a numerator and a denominator.
DecimalFraction NearestFraction(double value) {
  const auto magnitude = static_cast<int>(std::floor(std::log10(value)));
  DecimalFraction best;
  for (int exponent = magnitude - 3; exponent <= magnitude + 4; ++exponent) {
    const DecimalFraction fraction = FractionAtPower(value, exponent);
    if (std::abs(fraction.value() - value) < std::abs(best.value() - value)) best = fraction;
  }
  return best;
}

}  // namespace

std::optional<PixelDensity> ReadDensity(ByteReader in) {
  DecimalFraction y;
  DecimalFraction x;
  for (DecimalFraction* fraction : {&y, &x}) {
    fraction->numerator = in.U16();
    fraction->denominator = in.U16();
  }
  for (DecimalFraction* fraction : {&y, &x}) {
    const int byte = in.U8();
    fraction->exponent = byte < 128 ? byte : byte - 256;
  }
  // A density of 0 says nothing, and the encoder would refuse it.
  if (in.overran() || x.numerator * x.denominator * y.numerator * y.denominator == 0) return std::nullopt;
  return PixelDensity{x.value(), y.value()};
}

void WriteDensity(const PixelDensity& density, ByteWriter& out) {
  const DecimalFraction y = NearestFraction(density.y);
  const DecimalFraction x = NearestFraction(density.x);
  for (const DecimalFraction& fraction : {y, x}) {
    out.U16(static_cast<uint16_t>(fraction.numerator)).U16(static_cast<uint16_t>(fraction.denominator));
  }
  out.U8(static_cast<uint8_t>(y.exponent)).U8(static_cast<uint8_t>(x.exponent));
}

}  // namespace j2k
