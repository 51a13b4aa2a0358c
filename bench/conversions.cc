#include "bench/conversions.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "bench/measure.h"

namespace j2k::bench {
namespace {

bool IsRgb8(const ImageInfo& info, Backend /*backend*/) {
  return info.components.size() == 3 && std::ranges::all_of(info.components, [](const ComponentInfo& c) {
           return c.depth == 8 && !c.is_signed && c.dx == 1 && c.dy == 1;
         });
}

Surface Nv12(const Context& /*context*/) { return {.format = PixelFormat::kNv12}; }

// BT.709 at limited range.
double Nv12Error(const Reference& rgb, std::span<const uint8_t> pixels) {
  const size_t width = rgb[0].width;
  const size_t height = rgb[0].height;
  const auto luma = [&](size_t i) {
    return 0.2126 * rgb[0].samples[i] + 0.7152 * rgb[1].samples[i] + 0.0722 * rgb[2].samples[i];
  };
  const uint8_t* next = pixels.data();
  double peak = 0;
  const auto compare = [&](double expected) { peak = std::max(peak, std::abs(*next++ - expected)); };
  for (size_t i = 0; i < width * height; ++i) compare(16 + luma(i) * 219 / 255);
  for (size_t y = 0; y < height; y += 2) {
    for (size_t x = 0; x < width; x += 2) {
      double blue = 0;
      double red = 0;
      for (size_t k = 0; k < 4; ++k) {
        const size_t i = std::min(y + k / 2, height - 1) * width + std::min(x + k % 2, width - 1);
        blue += rgb[2].samples[i] - luma(i);
        red += rgb[0].samples[i] - luma(i);
      }
      compare(128 + blue / 4 / 1.8556 * 224 / 255);
      compare(128 + red / 4 / 1.5748 * 224 / 255);
    }
  }
  return peak;
}

// ImageNet's.
constexpr std::array kMeans = {0.485F, 0.456F, 0.406F};
constexpr std::array kDeviations = {0.229F, 0.224F, 0.225F};

Surface Float16(const Context& /*context*/) {
  Surface surface{.type = SampleType::kF16, .layout = Layout::kPlanar};
  for (size_t c = 0; c < 3; ++c) {
    surface.scale.push_back(1 / (255 * kDeviations[c]));
    surface.offset.push_back(-kMeans[c] / kDeviations[c]);
  }
  return surface;
}

double Float16Error(const Reference& rgb, std::span<const uint8_t> pixels) {
  const uint8_t* next = pixels.data();
  double peak = 0;
  for (size_t c = 0; c < 3; ++c) {
    for (const int32_t expected : rgb[c].samples) {
      const int exponent = next[1] >> 2 & 31;
      const int fraction = (exponent != 0 ? 1024 : 0) | (next[1] & 3) << 8 | next[0];
      const double value = std::ldexp(next[1] >= 128 ? -fraction : fraction, std::max(exponent, 1) - 25);
      peak = std::max(peak, std::abs((value * kDeviations[c] + kMeans[c]) * 255 - expected));
      next += 2;
    }
  }
  return peak;
}

bool IsDeepGray(const ImageInfo& info, Backend backend) {
  return backend == Backend::kCuda && info.components.size() == 1 && info.components[0].depth > 8;
}

constexpr struct {
  float level = 500;
  float width = 2000;
} kWindow;

Surface Window(const Context& context) {
  return {.type = SampleType::kU8,
          .function = Take(context.Compile(R"(
            struct Parameters { float level, width; };
            __device__ float4 Pixel(float4 in, const Parameters& p) {
              return make_float4((in.x - p.level) * (255 / p.width) + 127.5f, 0, 0, 0);
            })")),
          .parameters = {reinterpret_cast<const uint8_t*>(&kWindow), sizeof(kWindow)}};
}

double WindowError(const Reference& gray, std::span<const uint8_t> pixels) {
  double peak = 0;
  for (size_t i = 0; i < pixels.size(); ++i) {
    const double expected = (gray[0].samples[i] - double{kWindow.level}) * 255 / kWindow.width + 127.5;
    peak = std::max(peak, std::abs(pixels[i] - std::clamp(expected, 0.0, 255.0)));
  }
  return peak;
}

constexpr std::array<Conversion, 3> kConversions = {{{"nv12", IsRgb8, Nv12, Nv12Error},
                                                     {"float16", IsRgb8, Float16, Float16Error},
                                                     {"window", IsDeepGray, Window, WindowError}}};

}  // namespace

std::span<const Conversion> Conversions() { return kConversions; }

}  // namespace j2k::bench
