#include "conformance/compare.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "conformance/digest.h"
#include "tools/imageio/error.h"

namespace j2k::conformance {
namespace {

using imageio::Error;
using imageio::Picture;

std::string FormatText(uint32_t width, uint32_t height, uint32_t depth, bool is_signed) {
  return absl::StrCat(width, "x", height, ", ", depth, "-bit ", is_signed ? "signed" : "unsigned");
}

const ChannelInfo& CheckedComponent(const Case& test, const Picture& decoded) {
  if (test.component >= decoded.channels.size()) throw Error(absl::StrCat("there is no component ", test.component));
  const ChannelInfo& c = decoded.channels[test.component];
  const bool crops = test.rule == Rule::kShiftCrop;
  const bool shifts = crops || test.rule == Rule::kSrgb8;
  const auto fits = [](uint32_t has, uint32_t wanted, bool more_will_do) {
    return more_will_do ? has >= wanted : has == wanted;
  };
  if (!fits(c.width, test.width, crops) || !fits(c.height, test.height, crops) || !fits(c.depth, test.depth, shifts) ||
      c.is_signed != test.is_signed) {
    throw Error("the component is " + FormatText(c.width, c.height, c.depth, c.is_signed) + ", and the case is " +
                FormatText(test.width, test.height, test.depth, test.is_signed));
  }
  return c;
}

const ChannelInfo& CheckedReference(const Case& test, const Picture& reference) {
  if (test.reference_channel >= reference.channels.size()) {
    throw Error(absl::StrCat("the reference has no channel ", test.reference_channel));
  }
  const ChannelInfo& c = reference.channels[test.reference_channel];
  const Lattice& lattice = test.reference_lattice;
  const bool fits = test.rule == Rule::kRefStep ? lattice.x + uint64_t{test.width - 1} * lattice.dx < c.width &&
                                                      lattice.y + uint64_t{test.height - 1} * lattice.dy < c.height
                                                : c.width == test.width && c.height == test.height;
  if (!fits) throw Error(absl::StrCat("the reference is ", c.width, "x", c.height, ", which does not fit the case"));
  return c;
}

}  // namespace

Outcome CompareWithReference(const Case& test, const Picture& decoded, const Picture& reference) {
  const ChannelInfo& component = CheckedComponent(test, decoded);
  const size_t reference_width = CheckedReference(test, reference).width;
  const Lattice& lattice = test.reference_lattice;
  const uint32_t shift = component.depth - test.depth;
  uint64_t peak = 0;
  double squares = 0;
  for (size_t y = 0; y < test.height; ++y) {
    const int32_t* ours = &decoded.planes[test.component][y * component.width];
    const int32_t* theirs = &reference.planes[test.reference_channel][(lattice.y + y * lattice.dy) * reference_width];
    for (size_t x = 0; x < test.width; ++x) {
      const uint64_t error = std::abs(int64_t{ours[x] >> shift} - theirs[lattice.x + x * lattice.dx]);
      peak = std::max(peak, error);
      squares += static_cast<double>(error * error);
    }
  }
  const double mse = squares / (static_cast<double>(test.width) * test.height);
  const bool passes = peak <= test.max_peak.value_or(peak) && mse <= test.max_mse.value_or(mse);
  return {.verdict = passes ? Verdict::kPass : Verdict::kFail,
          .peak = peak,
          .mse = mse,
          .message = passes ? "" : "the error is above its limit"};
}

Outcome CompareWithDigest(const Case& test, const Picture& decoded) {
  CheckedComponent(test, decoded);
  const std::string digest = Sha256(std::span(decoded.planes).subspan(test.component, 1));
  if (digest != absl::AsciiStrToLower(test.reference)) return {.message = "the SHA-256 is " + digest};
  return {.verdict = Verdict::kPass, .peak = 0, .mse = 0};
}

}  // namespace j2k::conformance
