#include "tools/cli/values.h"

#include <cmath>

#include "absl/strings/str_split.h"

namespace j2k::cli {

std::vector<uint32_t> Numbers(const std::string& text) {
  std::vector<uint32_t> numbers;
  for (const auto part : absl::StrSplit(text, ',')) numbers.push_back(Number<uint32_t>(std::string(part)));
  return numbers;
}

SignedRegion ParseRegion(const std::string& text) {
  const std::vector<std::string> parts = absl::StrSplit(text, ',');
  if (parts.size() != 4) throw UsageError("'" + text + "' is not four numbers X,Y,W,H");
  constexpr int64_t kFarthest = UINT32_MAX;
  const SignedRegion region{Number(parts[0], -kFarthest, kFarthest), Number(parts[1], -kFarthest, kFarthest),
                            Number<uint32_t>(parts[2]), Number<uint32_t>(parts[3])};
  if (region.width == 0 || region.height == 0) throw UsageError("the width and the height must be at least 1");
  return region;
}

FrameRange ParseFrames(const std::string& text) {
  if (absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(text), "all")) return {};
  const std::vector<std::string> parts = absl::StrSplit(text, '-');
  const auto number = [](const std::string& part) {
    return imageio::ParseNumber<uint64_t>(std::string(absl::StripAsciiWhitespace(part)));
  };
  const std::optional<uint64_t> first = number(parts.front());
  const std::optional<uint64_t> last = number(parts.back());
  if (!first || parts.size() > 2 || (last ? *last < *first : !absl::StripAsciiWhitespace(parts.back()).empty()))
    throw UsageError("'" + text + "' is not a frame's number, a range such as 10-19 or 10-, or all");
  return {*first, last};
}

size_t ParseSize(const std::string& text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::optional<size_t> count = imageio::ParseNumber<size_t>(text.substr(0, digits));
  const std::string unit = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text.substr(digits)));
  int shift = 0;
  for (const std::string prefix : {"", "k", "m", "g", "t"}) {
    const bool matches = unit == prefix || unit == prefix + "b" || (shift > 0 && unit == prefix + "ib");
    if (matches && count && *count > 0 && *count <= SIZE_MAX >> shift) return *count << shift;
    shift += 10;
  }
  throw UsageError("'" + text + "' is not a size such as 512M or 8G");
}

double ParsePositive(const std::string& text) {
  const auto number = [](const std::string& part) {
    return imageio::ParseNumber<double>(std::string(absl::StripAsciiWhitespace(part))).value_or(0);
  };
  const size_t slash = text.find('/');
  const double divisor = slash == std::string::npos ? 1 : number(text.substr(slash + 1));
  const double value = divisor > 0 ? number(text.substr(0, slash)) / divisor : 0;
  if (!std::isfinite(value) || value <= 0)
    throw UsageError("'" + text + "' is not a number above 0, such as 0.25 or 1/4");
  return value;
}

Size ParsePair(const std::string& text, uint32_t least, uint32_t most) {
  const std::vector<std::string> parts = absl::StrSplit(text, absl::ByAnyChar("xX,"));
  if (parts.size() > 2) throw UsageError("'" + text + "' is not one or two numbers, such as 64x32");
  return {.width = Number(parts.front(), least, most), .height = Number(parts.back(), least, most)};
}

}  // namespace j2k::cli
