// A surface in a test's own memory, with padding all round that must stay as it is.
#pragma once

#include <bit>
#include <cstring>

#include "tests/forge/random.h"
#include "tests/support/catch.h"
#include "tests/surfaces/reference.h"

namespace j2k::test {

template <class T>
T Must(Result<T> result) {
  INFO(result.status().message());
  REQUIRE(result.ok());
  return *std::move(result);
}

// `exponent_bits` is 5 for float16, and 8 for bfloat16.
inline double FromHalf(uint32_t bits, int exponent_bits) {
  const int fraction_bits = 15 - exponent_bits;
  const int exponent = static_cast<int>((bits & 0x7FFF) >> fraction_bits);
  const uint32_t fraction = (bits & ((1U << fraction_bits) - 1)) | (exponent != 0 ? 1U << fraction_bits : 0);
  const double magnitude = std::ldexp(fraction, std::max(exponent, 1) - (1 << (exponent_bits - 1)) + 1 - fraction_bits);
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

class Canvas {
 public:
  // `sizes` has a grid for each of the surface's channels. `kind` has its type, and its memory.
  Canvas(const Context& context, Surface kind, const Grids& sizes, forge::Random& random)
      : context_(context), surface_(std::move(kind)), bytes_(SizeOf(surface_.type)) {
    const bool video = surface_.format >= PixelFormat::kYuv444;
    const size_t alignment = random.OneIn(3) ? bytes_ : 16;
    const auto padded = [&](size_t size) {
      return (size + alignment - 1) / alignment * alignment + random.Below(3) * alignment;
    };
    size_t end = 0;
    for (size_t c = 0; c < sizes.size();) {
      size_t together = video || surface_.layout == Layout::kPlanar ? 1 : sizes.size();
      if (c == 1 && surface_.format >= PixelFormat::kNv12) together = 2;
      const size_t pitch = padded(sizes[c].width * together * bytes_);
      const size_t start = padded(end);
      surface_.planes.push_back({reinterpret_cast<void*>(start), pitch, sizes[c].width, sizes[c].height});
      end = start + pitch * sizes[c].height;
      for (size_t i = 0; i < together; ++i, ++c)
        channels_.push_back({start + i * bytes_, pitch, together * bytes_, sizes[c].width, sizes[c].height});
    }
    host_.assign(end + 16, kUntouched);
    memory_ = Must(context.Allocate(surface_.memory, host_.size()));
    for (Plane& plane : surface_.planes) plane.data = memory_.data() + reinterpret_cast<size_t>(plane.data);
    REQUIRE(context.Copy(memory_.data(), host_.data(), host_.size()).ok());
  }

  [[nodiscard]] const Surface& surface() const { return surface_; }

  // Gives the samples as they now are, which for a float may be a little less.
  Grids Write(const Grids& grids) {
    ForEachSample([&](size_t c, size_t i, uint8_t* sample) {
      const uint32_t bits = ToBits(grids[c].values[i]);
      std::memcpy(sample, &bits, bytes_);  // Little-endian.
    });
    REQUIRE(context_.Copy(memory_.data(), host_.data(), host_.size()).ok());
    return Read();
  }

  Grids Read() {
    REQUIRE(context_.Copy(host_.data(), memory_.data(), host_.size()).ok());
    Grids grids;
    for (const Place& place : channels_) grids.push_back({place.width, place.height});
    ForEachSample([&](size_t c, size_t i, uint8_t* sample) {
      uint32_t bits = 0;
      std::memcpy(&bits, sample, bytes_);
      std::memset(sample, kUntouched, bytes_);
      grids[c].values[i] = FromBits(bits);
    });
    CHECK(std::ranges::count(host_, kUntouched) == std::ssize(host_));
    return grids;
  }

 private:
  static constexpr uint8_t kUntouched = 0xA5;

  struct Place {
    size_t start, pitch, stride;
    uint32_t width, height;
  };

  template <class Body>
  void ForEachSample(Body body) {
    for (size_t c = 0; c < channels_.size(); ++c) {
      const auto [start, pitch, stride, width, height] = channels_[c];
      for (size_t i = 0; i < size_t{width} * height; ++i)
        body(c, i, &host_[start + i / width * pitch + i % width * stride]);
    }
  }

  [[nodiscard]] uint32_t ToBits(double value) const {
    const auto single = std::bit_cast<uint32_t>(static_cast<float>(value));
    if (surface_.type == SampleType::kF32) return single;
    if (surface_.type == SampleType::kBf16) return single >> 16;
    if (surface_.type == SampleType::kF16)
      return (single >> 16 & 0x8000) | (std::bit_cast<uint32_t>(static_cast<float>(value * 0x1p-112)) >> 13 & 0x7FFF);
    return static_cast<uint32_t>(std::llround(value)) << (surface_.format == PixelFormat::kP010 ? 6 : 0);
  }

  [[nodiscard]] double FromBits(uint32_t bits) const {
    switch (surface_.type) {
      case SampleType::kI16:
        return static_cast<int16_t>(bits);
      case SampleType::kI32:
        return static_cast<int32_t>(bits);
      case SampleType::kF32:
        return std::bit_cast<float>(bits);
      case SampleType::kF16:
        return FromHalf(bits, 5);
      case SampleType::kBf16:
        return FromHalf(bits, 8);
      default:
        return surface_.format == PixelFormat::kP010 ? bits / 64.0 : bits;
    }
  }

  const Context& context_;
  Surface surface_;
  size_t bytes_;
  std::vector<Place> channels_;
  std::vector<uint8_t> host_;
  Buffer memory_;
};

// Each sample is the expected one, rounded to the type, but for the error of working in single precision.
inline void CheckClose(const Grids& actual, const Grids& expected, const Meanings& meanings, SampleType type) {
  REQUIRE(actual.size() == expected.size());
  const double share = type == SampleType::kBf16 ? 0x1p-8 : type == SampleType::kF16 ? 0x1p-11 : 0;
  for (size_t c = 0; c < actual.size(); ++c) {
    REQUIRE(actual[c].width == expected[c].width);
    REQUIRE(actual[c].height == expected[c].height);
    const double range = meanings[c].top() * std::abs(meanings[c].scale) + std::abs(meanings[c].offset);
    const double slack = (type < SampleType::kF32 ? 0.5 : 0) + 1e-6 * range;
    for (size_t i = 0; i < actual[c].values.size(); ++i) {
      const double wanted = expected[c].values[i];
      if (std::abs(actual[c].values[i] - wanted) <= slack + share * std::abs(wanted)) continue;
      FAIL("channel " << c << " has " << actual[c].values[i] << " for " << wanted << " at " << i % actual[c].width
                      << ", " << i / actual[c].width);
    }
  }
}

}  // namespace j2k::test
