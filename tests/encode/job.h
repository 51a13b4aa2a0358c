// Seeded pictures to encode.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tests/forge/grid.h"
#include "tests/runtime/fixture.h"

namespace j2k::test {

struct Arrangement {
  SampleType type = SampleType::kAuto;
  Layout layout = Layout::kPlanar;
  size_t padding = 0;   // Samples after each row.
  bool floats = false;  // The signed components of 16 and 32 bits hold the bits of floats.
};

// A picture in host memory, and how to encode it. Of the Spec, the size, components, offsets and tiles count.
class Job {
 public:
  explicit Job(const forge::Spec& shape, EncodeOptions encoding = {}, const Arrangement& arrangement = {})
      : Job(shape, forge::MakePicture(shape), std::move(encoding), arrangement) {}

  Job(forge::Spec shape, forge::Picture source, EncodeOptions encoding, const Arrangement& arrangement = {})
      : spec(std::move(shape)), pixels(std::move(source)), options(std::move(encoding)), arrangement_(arrangement) {
    options.x0 = spec.x0;
    options.y0 = spec.y0;
    options.tile = {spec.tile_width, spec.tile_height};
    options.tile_x0 = spec.tile_x0;
    options.tile_y0 = spec.tile_y0;
    picture = {.width = spec.width, .height = spec.height};
    for (const forge::Component& one : spec.components) {
      picture.channels.push_back({.depth = one.depth, .is_signed = one.is_signed, .dx = one.dx, .dy = one.dy});
      picture.channels.back().is_float = arrangement.floats && one.is_signed && one.depth % 16 == 0;
    }
    if (arrangement_.type == SampleType::kAuto) arrangement_.type = SmallestType();
    const size_t together = arrangement_.layout == Layout::kPlanar ? 1 : pixels.size();
    for (size_t c = 0; c < pixels.size(); c += together) AddPlane(std::span(pixels).subspan(c, together));
  }

  [[nodiscard]] std::string name() const {
    return "seed " + std::to_string(spec.seed) + ": " + std::to_string(spec.width) + "x" + std::to_string(spec.height) +
           "x" + std::to_string(pixels.size()) + ", " + std::to_string(spec.components[0].depth) + " bits";
  }

  [[nodiscard]] const forge::Bytes& samples() const { return samples_; }

  // For a copy of samples() at `data`.
  [[nodiscard]] Surface SurfaceAt(const uint8_t* data, Memory memory) const {
    Surface surface = {.memory = memory, .type = arrangement_.type, .layout = arrangement_.layout, .planes = planes_};
    for (Plane& plane : surface.planes) {
      plane.data = const_cast<uint8_t*>(data);
      data += plane.pitch * plane.height;
    }
    return surface;
  }

  [[nodiscard]] EncodeRequest request(Memory output = Memory::kHost) const {
    return {picture, SurfaceAt(samples_.data(), Memory::kHost), options, output};
  }

  // The pixels of a region, where they lie in samples().
  [[nodiscard]] Surface Crop(const Region& region) const {
    Surface surface = request().input;
    const forge::Area image = ImageArea(spec);
    const forge::Area wanted = {image.x0 + region.x, image.y0 + region.y, image.x0 + region.x + region.width,
                                image.y0 + region.y + region.height};
    for (size_t c = 0; c < surface.planes.size(); ++c) {
      const forge::Area whole = ComponentArea(image, spec.components[c]);
      const forge::Area part = ComponentArea(wanted, spec.components[c]);
      Plane& plane = surface.planes[c];
      const size_t offset =
          (part.y0 - whole.y0) * plane.pitch +
          (part.x0 - whole.x0) * SizeOf(surface.type) * (surface.layout == Layout::kPlanar ? 1 : pixels.size());
      plane = {static_cast<uint8_t*>(plane.data) + offset, plane.pitch, static_cast<uint32_t>(part.width()),
               static_cast<uint32_t>(part.height())};
    }
    return surface;
  }

  forge::Spec spec;
  forge::Picture pixels;
  PictureInfo picture;
  EncodeOptions options;

 private:
  [[nodiscard]] SampleType SmallestType() const {
    const bool is_signed = std::ranges::any_of(spec.components, &forge::Component::is_signed);
    uint32_t bits = 0;
    for (const forge::Component& one : spec.components) bits = std::max(bits, one.depth + (is_signed != one.is_signed));
    const auto is_like_first = [&](const ChannelInfo& c) { return c.is_float && c.depth == picture.channels[0].depth; };
    if (std::ranges::all_of(picture.channels, is_like_first)) return bits == 16 ? SampleType::kF16 : SampleType::kF32;
    if (std::ranges::any_of(picture.channels, &ChannelInfo::is_float) || bits + !is_signed > 32)
      return SampleType::kU32;
    if (bits > 16) return SampleType::kI32;
    if (is_signed) return SampleType::kI16;
    return bits > 8 ? SampleType::kU16 : SampleType::kU8;
  }

  // The padding holds a value that is outside most depths.
  void AddPlane(std::span<const forge::Raster> channels) {
    const size_t size = SizeOf(arrangement_.type);
    const size_t step = channels.size() * size;
    const Plane& plane = planes_.emplace_back(Plane{.pitch = channels[0].width * step + arrangement_.padding * size,
                                                    .width = channels[0].width,
                                                    .height = channels[0].height});
    const size_t start = samples_.size();
    samples_.resize(start + plane.pitch * plane.height, 0x7F);
    for (size_t c = 0; c < channels.size(); ++c) {
      const int32_t* sample = channels[c].samples.data();
      for (size_t y = 0; y < plane.height; ++y) {
        uint8_t* row = samples_.data() + start + y * plane.pitch + c * size;
        for (size_t x = 0; x < plane.width; ++x) std::memcpy(row + x * step, sample++, size);  // Little-endian.
      }
    }
  }

  Arrangement arrangement_;
  std::vector<Plane> planes_;
  forge::Bytes samples_;
};

inline forge::Spec Rgb(uint32_t width, uint32_t height, uint64_t seed = 1) {
  return {.width = width, .height = height, .components = {{}, {}, {}}, .seed = seed};
}

inline std::vector<EncodeRequest> RequestsFor(std::span<const Job> jobs, Memory output = Memory::kHost) {
  std::vector<EncodeRequest> requests;
  for (const Job& job : jobs) requests.push_back(job.request(output));
  return requests;
}

// The files, wherever they lie, or the first failure.
inline Result<std::vector<forge::Bytes>> FetchFiles(const Context& context, std::span<const EncodedImage> images) {
  std::vector<forge::Bytes> files;
  for (const EncodedImage& image : images) {
    const std::string name = "picture " + std::to_string(files.size()) + ": ";
    if (!image.status.ok()) return Status(image.status.code(), name + image.status.message());
    if (image.backend != context.backend()) return Status(StatusCode::kInternal, name + "another executor ran it");
    forge::Bytes& file = files.emplace_back(image.bytes.size());
    if (Status copied = context.Copy(file.data(), image.bytes.data(), file.size()); !copied.ok()) return copied;
  }
  return files;
}

struct Encoded {
  std::vector<forge::Bytes> files;
  BatchReport report;
};

// Encodes one batch, and requires every picture to succeed.
inline Encoded EncodeAll(const Context& context, std::span<const EncodeRequest> requests,
                         const BatchOptions& options = {}) {
  EncodeTicket ticket = Require(context.Submit(requests, options));
  REQUIRE(ticket.Wait().size() == requests.size());
  return {Require(FetchFiles(context, ticket.Wait())), ticket.Report()};
}

inline forge::Bytes EncodeOne(Backend backend, const Job& job) {
  const Context& context = TestContext(backend);
  const EncodedImage image = Require(context.Encode(job.request()));
  return Require(FetchFiles(context, {&image, 1})).at(0);
}

}  // namespace j2k::test
