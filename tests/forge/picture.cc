// Making and comparing pictures.
#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

#include "tests/forge/forge.h"
#include "tests/forge/random.h"
#include "tests/forge/tile.h"

namespace j2k::forge {
namespace {

// Gives samples from -1 to 1.
class Painter {
 public:
  Painter(Texture texture, Random& random)
      : texture_(texture), random_(random), phase_(3 * Noise()), patch_size_(random.Between(5, 23)) {}

  double At(int64_t x, int64_t y) {
    switch (texture_) {
      case Texture::kNatural:
        return Natural(x, y);
      case Texture::kNoise:
        return Noise();
      case Texture::kSparse:
        return random_.OneIn(40) ? Noise() : 0;
      case Texture::kExtremes:
        return random_.OneIn(2) ? 1 : -1;
      case Texture::kFlat:
        break;
    }
    return 0;
  }

 private:
  double Noise() { return std::ldexp(static_cast<double>(random_.Next() >> 11), -52) - 1; }

  double Natural(int64_t x, int64_t y) {
    const double slope = std::sin(phase_ + static_cast<double>(x) / 17) * std::cos(static_cast<double>(y) / 13);
    const int64_t patch = (x / patch_size_ + 2 * (y / patch_size_)) % 3;
    return 0.5 * slope + 0.3 * static_cast<double>(patch - 1) + (patch == 0 ? 0.1 : 0.01) * Noise();
  }

  Texture texture_;
  Random& random_;
  double phase_;
  int64_t patch_size_;
};

std::string Difference(const Raster& actual, const Raster& expected, int tolerance) {
  std::ostringstream out;
  if (actual.width != expected.width || actual.height != expected.height) {
    out << "is " << actual.width << "x" << actual.height << ", not " << expected.width << "x" << expected.height;
    return out.str();
  }
  size_t wrong = 0;
  for (size_t i = 0; i < actual.samples.size(); ++i) {
    if (std::abs(int64_t{actual.samples[i]} - expected.samples[i]) <= tolerance || wrong++ > 0) continue;
    out << "has " << actual.samples[i] << " for " << expected.samples[i] << " at " << i % actual.width << ","
        << i / actual.width;
  }
  if (wrong > 0) out << "; " << wrong << " of " << actual.width << "x" << actual.height << " are wrong";
  return out.str();
}

}  // namespace

std::string Difference(const Picture& actual, const Picture& expected, int tolerance) {
  if (actual.size() != expected.size()) {
    return std::to_string(actual.size()) + " channels, not " + std::to_string(expected.size());
  }
  for (size_t c = 0; c < actual.size(); ++c) {
    const std::string difference = Difference(actual[c], expected[c], tolerance);
    if (!difference.empty()) return "channel " + std::to_string(c) + " " + difference;
  }
  return {};
}

Picture MakePicture(const Spec& spec) {
  Random random(spec.seed);
  Picture picture;
  for (const Component& component : spec.components) {
    const Area area = ComponentArea(ImageArea(spec), component);
    const double half = std::ldexp(0.5, static_cast<int>(component.depth));
    Painter painter(spec.texture, random);
    Raster raster{static_cast<uint32_t>(area.width()), static_cast<uint32_t>(area.height()), {}};
    area.ForEach([&](int64_t x, int64_t y) {
      const double value = std::clamp(std::floor(painter.At(x, y) * half), -half, half - 1);
      raster.samples.push_back(static_cast<int32_t>(static_cast<int64_t>(value) + LevelShift(component)));
    });
    picture.push_back(std::move(raster));
  }
  return picture;
}

Stream Make(const Spec& spec) {
  Picture picture = MakePicture(spec);
  Bytes bytes = WriteCodestream(spec, picture);
  return {std::move(picture), std::move(bytes)};
}

Stream MakeFile(const Spec& spec, const FileSpec& file) {
  Stream stream = Make(spec);
  stream.bytes = Wrap(spec, stream.bytes, file);
  return stream;
}

}  // namespace j2k::forge
