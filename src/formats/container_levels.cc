#include "src/formats/container_levels.h"

#include <algorithm>
#include <cmath>

namespace j2k::formats {
namespace {

int64_t PlaceAtLevel(int64_t place, double factor) {
  // The bound is far outside any picture, and keeps the conversion defined.
  constexpr double kFarthest = 0x1p62;
  return static_cast<int64_t>(std::clamp(std::floor(static_cast<double>(place) / factor), -kFarthest, kFarthest));
}

uint32_t SizeAtLevel(uint32_t size, double factor) {
  const double scaled = factor == std::floor(factor) ? std::floor(size / factor) : std::round(size / factor);
  return size == 0 ? 0 : std::max(1U, static_cast<uint32_t>(scaled));
}

std::optional<SignedRegion> RegionOf(const ReadRequest& read) {
  const DecodeOptions& options = read.options;
  if (read.region) return read.region;
  if (options.padded_region) return options.padded_region;
  if (const auto& r = options.region) return SignedRegion{r->x, r->y, r->width, r->height};
  return std::nullopt;
}

}  // namespace

double FactorOf(const LevelInfo& level, const LevelInfo& largest) {
  if (level.width == 0 || level.height == 0) return 1;
  const double across = static_cast<double>(largest.width) / level.width;
  const double down = static_cast<double>(largest.height) / level.height;
  if (across == down && across == std::floor(across)) return std::max(across, 1.0);
  // The longer side suffers less from rounding. Several whole factors may explain a small level, and then a power of
  // two is by far the likeliest.
  const double longer = largest.width >= largest.height ? across : down;
  for (const double whole : {std::exp2(std::round(std::log2(longer))), std::round(longer)}) {
    if (whole > 1 && std::abs(largest.width / whole - level.width) <= 1 &&
        std::abs(largest.height / whole - level.height) <= 1) {
      return whole;
    }
  }
  return std::max((across + down) / 2, 1.0);
}

SignedRegion RegionAtLevel(const SignedRegion& region, double factor) {
  if (factor == 1) return region;
  return {PlaceAtLevel(region.x, factor), PlaceAtLevel(region.y, factor), SizeAtLevel(region.width, factor),
          SizeAtLevel(region.height, factor)};
}

uint32_t LevelForSize(std::span<const LevelInfo> levels, const ContainerRegion& region, Size size) {
  uint32_t chosen = region.level;
  for (size_t next = size_t{chosen} + 1; next < levels.size(); ++next) {
    const LevelInfo& level = levels[next];
    const SignedRegion own =
        region.region ? RegionAtLevel(*region.region, level.factor) : SignedRegion{0, 0, level.width, level.height};
    if (own.width >= size.width && own.height >= size.height) chosen = static_cast<uint32_t>(next);
  }
  return chosen;
}

DecodeOptions OptionsAtLevel(const ReadRequest& read, double factor, const ImageInfo& image) {
  DecodeOptions options = read.options;
  const std::optional<SignedRegion> region = RegionOf(read);
  if (!region) return options;
  const auto [x, y, width, height] = RegionAtLevel(*region, factor);
  options.region.reset();
  options.padded_region.reset();
  if (x >= 0 && y >= 0 && x <= int64_t{image.width} - width && y <= int64_t{image.height} - height) {
    options.region = {static_cast<uint32_t>(x), static_cast<uint32_t>(y), width, height};
  } else {
    options.padded_region = {x, y, width, height};
  }
  return options;
}

}  // namespace j2k::formats
