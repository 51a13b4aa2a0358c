// Lays codestreams out in a file as the cells of a Mosaic.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tests/codec/harness.h"
#include "tests/support/counting_reader.h"

namespace j2k::test {

struct MosaicFile {
  // Adds the next cell, in so many extents that lie `gap` bytes apart. With no bytes, it is missing.
  void Add(const Bytes& cell, size_t extents = 1, size_t gap = 8) {
    if (mosaic.first_extents.empty()) mosaic.first_extents = {0};
    for (size_t i = 0; i < extents && !cell.empty(); ++i) {
      const size_t first = cell.size() * i / extents;
      const std::span part = std::span(cell).subspan(first, cell.size() * (i + 1) / extents - first);
      bytes.resize(bytes.size() + gap, 0xEE);
      mosaic.extents.push_back({bytes.size(), part.size()});
      bytes.insert(bytes.end(), part.begin(), part.end());
    }
    mosaic.first_extents.push_back(mosaic.extents.size());
  }

  [[nodiscard]] Image InMemory() const { return Must(Image::Open(Must(OpenBytesReader(bytes)), mosaic)); }
  [[nodiscard]] Image Remote() const { return Must(Image::Open(std::make_shared<CountingReader>(bytes), mosaic)); }

  Mosaic mosaic{};
  Bytes bytes{};
};

inline forge::Raster FlatRaster(uint32_t width, uint32_t height, int32_t value) {
  return {width, height, std::vector<int32_t>(size_t{width} * height, value)};
}

// Copies what falls inside `to`, when the top left of `from` lies at (x, y) there.
inline void Paste(const forge::Raster& from, int64_t x, int64_t y, forge::Raster& to) {
  forge::Area{0, 0, from.width, from.height}.ForEach([&](int64_t i, int64_t j) {
    if (x + i >= 0 && x + i < to.width && y + j >= 0 && y + j < to.height) to.at(x + i, y + j) = from.at(i, j);
  });
}

// The number of the first sample at or after a point.
inline int64_t SampleFrom(int64_t point, int64_t spacing) { return point / spacing + (point % spacing > 0 ? 1 : 0); }

// What a region holds of a whole channel with that spacing, whose first point is (x0, y0).
inline forge::Raster CropOf(const forge::Raster& whole, const PaddedRegion& region, Spacing spacing, int32_t fill,
                            int64_t x0 = 0, int64_t y0 = 0) {
  const int64_t left = SampleFrom(x0 + region.x, spacing.x);
  const int64_t top = SampleFrom(y0 + region.y, spacing.y);
  forge::Raster crop = FlatRaster(SampleFrom(x0 + region.x + region.width, spacing.x) - left,
                                  SampleFrom(y0 + region.y + region.height, spacing.y) - top, fill);
  Paste(whole, SampleFrom(x0, spacing.x) - left, SampleFrom(y0, spacing.y) - top, crop);
  return crop;
}

// It may lie inside the picture, across any of its edges, or outside it.
inline PaddedRegion RandomPaddedRegion(uint32_t width, uint32_t height, Random& random) {
  return {int64_t{random.Below(width + 30)} - 20, int64_t{random.Below(height + 30)} - 20,
          random.Between(1, width + 25), random.Between(1, height + 25)};
}

// The bytes of each plane of a decode into packed host memory.
inline std::vector<Bytes> PlanesOf(const Context& context, DecodeRequest request) {
  request.output.memory = Memory::kHost;
  const DecodedImage image = Must(context.Decode(request, {.allow_cpu = false}));
  std::vector<Bytes> planes;
  for (const Plane& plane : image.surface.planes) {
    const auto* data = static_cast<const uint8_t*>(plane.data);
    planes.emplace_back(data, data + plane.pitch * plane.height);
  }
  return planes;
}

// Floats may differ by their rounding, since a pass of its own adds in another order than a wavelet's last store does.
inline bool SamePlanes(const std::vector<Bytes>& a, const std::vector<Bytes>& b, SampleType type) {
  if (type != SampleType::kF32) return a == b;
  const auto floats = [](const Bytes& plane) {
    std::vector<float> samples(plane.size() / sizeof(float));
    std::memcpy(samples.data(), plane.data(), plane.size());
    return samples;
  };
  const auto close = [](float x, float y) { return std::abs(x - y) < 1e-3F; };
  return std::ranges::equal(
      a, b, [&](const Bytes& x, const Bytes& y) { return std::ranges::equal(floats(x), floats(y), close); });
}

// One of each way in which a picture of three 8-bit colours reaches a surface.
inline std::vector<Surface> KindsOfSurface() {
  return {{},
          {.layout = Layout::kPlanar},
          {.type = SampleType::kF32, .layout = Layout::kPlanar, .scale = {0.5F}, .offset = {-3.0F}},
          {.depth = 16},
          {.format = PixelFormat::kGray},
          {.format = PixelFormat::kBgra},
          {.format = PixelFormat::kYuv422},
          {.format = PixelFormat::kNv12}};
}

}  // namespace j2k::test
