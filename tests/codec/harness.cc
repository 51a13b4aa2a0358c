#include "tests/codec/harness.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <sstream>

namespace j2k::test {
namespace {

std::string Summary(const DecodeOptions& options, Layout layout) {
  std::ostringstream out;
  if (const auto& region = options.region) {
    out << ", region " << region->x << "," << region->y << "," << region->width << "," << region->height;
  }
  if (options.tile) out << ", tile " << *options.tile;
  if (options.reduce != 0) out << ", reduce " << options.reduce;
  if (options.layers != 0) out << ", first " << options.layers << " layers";
  for (const uint32_t channel : options.channels) out << ", channel " << channel;
  out << (options.skip_mct ? ", no MCT" : "") << (options.upsample ? ", upsampled" : "")
      << (layout == Layout::kInterleaved ? ", interleaved" : "");
  return out.str();
}

template <class Sample>
int32_t Load(const uint8_t* at) {
  Sample sample = 0;
  std::memcpy(&sample, at, sizeof(sample));
  return sample;
}

// A float gives its bits, as a signed number.
int32_t LoadSample(const uint8_t* at, SampleType type, const ChannelInfo& channel) {
  if (channel.is_float && channel.depth == 16 && type != SampleType::kF32) return Load<int16_t>(at);
  if (type == SampleType::kU8) return *at;
  if (type == SampleType::kU16) return Load<uint16_t>(at);
  return type == SampleType::kI16 ? Load<int16_t>(at) : Load<int32_t>(at);
}

// Appends the channels that lie side by side in a plane.
void ReadPlane(const Context& context, const Plane& plane, SampleType type, std::span<const ChannelInfo> channels,
               Picture& picture) {
  const ChannelInfo& size = channels[0];
  const size_t count = channels.size();
  const size_t pixel_bytes = count * SizeOf(type);
  const size_t pitch = plane.pitch != 0 ? plane.pitch : plane.width * pixel_bytes;
  Bytes bytes(size.width == 0 || size.height == 0 ? 0 : (size.height - 1) * pitch + size.width * pixel_bytes);
  if (!bytes.empty()) {
    const Status status = context.Copy(bytes.data(), plane.data, bytes.size());
    if (!status.ok()) FAIL(status.message());
  }
  for (size_t c = 0; c < count; ++c) {
    forge::Raster& raster = picture.emplace_back(forge::Raster{size.width, size.height, {}});
    forge::Area{0, 0, size.width, size.height}.ForEach([&](int64_t x, int64_t y) {
      raster.samples.push_back(LoadSample(&bytes[y * pitch + x * pixel_bytes + c * SizeOf(type)], type, channels[c]));
    });
  }
}

void CheckWarnings(const std::string& part, const std::vector<std::string>& warnings) {
  std::string all;
  for (const std::string& warning : warnings) all += warning + "\n";
  if (part.empty()) {
    CHECK(all == "");
  } else {
    CHECK_THAT(all, HasSubstring(part));
  }
}

}  // namespace

DecodeRequest Case::request() const {
  return {image ? std::span<const uint8_t>() : std::span(bytes), image, options, output};
}

Case Refusal(std::string name, Bytes bytes, StatusCode code, std::string message, DecodeOptions options) {
  return {.name = std::move(name),
          .bytes = std::move(bytes),
          .options = std::move(options),
          .code = code,
          .message = std::move(message)};
}

Subject::Subject(Spec spec, Picture source) : spec_(std::move(spec)), source_(std::move(source)) {
  INFO(forge::Summary(spec_));
  REQUIRE_NOTHROW(bytes_ = forge::WriteCodestream(spec_, source_, &census_));
}

const Picture& Subject::Whole(const forge::View& view) const {
  const auto [entry, is_new] = predictions_.try_emplace(view);
  if (is_new) entry->second = forge::Predict(spec_, source_, view);
  return entry->second;
}

forge::Area Subject::AreaOf(const DecodeOptions& options) const {
  if (options.tile) return forge::TileAreas(spec_).at(*options.tile);
  if (!options.region) return forge::ImageArea(spec_);
  const int64_t x0 = int64_t{spec_.x0} + options.region->x;
  const int64_t y0 = int64_t{spec_.y0} + options.region->y;
  return {x0, y0, x0 + options.region->width, y0 + options.region->height};
}

// Each place takes the sample at or before it, and the first sample if there is none before.
forge::Raster Subject::Resample(uint32_t component, uint32_t reduce, const DecodeOptions& options,
                                Spacing spacing) const {
  const forge::Component& format = spec_.components[component];
  const Spacing own = {int64_t{format.dx} << reduce, int64_t{format.dy} << reduce};
  const forge::Raster& whole = Whole({reduce, options.layers, options.skip_mct})[component];
  const forge::Area from = forge::ImageArea(spec_).Subsampled(own.x, own.y);
  const forge::Area to = AreaOf(options).Subsampled(spacing.x, spacing.y);
  forge::Raster raster{static_cast<uint32_t>(to.width()), static_cast<uint32_t>(to.height()), {}};
  to.ForEach([&](int64_t x, int64_t y) {
    raster.samples.push_back(whole.samples.at(std::max<int64_t>(y * spacing.y / own.y - from.y0, 0) * whole.width +
                                              std::max<int64_t>(x * spacing.x / own.x - from.x0, 0)));
  });
  return raster;
}

Case Subject::Ask(const DecodeOptions& options, Layout layout) const {
  Case result = {.name = forge::Summary(spec_) + Summary(options, layout),
                 .bytes = bytes_,
                 .options = options,
                 .output = {.layout = layout},
                 .tolerance = forge::Tolerance(spec_)};
  // What is expected are the components, so subsampled ones must not be taken for YCbCr.
  if (!options.color_space) result.options.color_space = ColorSpace::kUnspecified;
  std::vector<uint32_t> channels = options.channels;
  while (options.channels.empty() && channels.size() < source_.size()) channels.push_back(channels.size());
  Spacing common = {0, 0};
  for (const uint32_t c : channels) {
    common = {std::gcd(common.x, spec_.components[c].dx), std::gcd(common.y, spec_.components[c].dy)};
  }
  for (const uint32_t c : channels) {
    const bool shared = options.upsample || layout == Layout::kInterleaved;
    const Spacing spacing = shared ? common : Spacing{spec_.components[c].dx, spec_.components[c].dy};
    result.expected.push_back(
        Resample(c, options.reduce, options, {spacing.x << options.reduce, spacing.y << options.reduce}));
  }
  return result;
}

Case Subject::Ask(const forge::FileSpec& file, const DecodeOptions& options, Layout layout) const {
  Case result = Ask(options, layout);
  if (file.format != FileFormat::kCodestream) result.options = options;
  result.bytes = forge::Wrap(spec_, bytes_, file);
  return result;
}

Region Subject::RandomRegion(Random& random) const {
  const uint32_t x = random.Below(spec_.width);
  const uint32_t y = random.Below(spec_.height);
  return {x, y, random.Between(1, spec_.width - x), random.Between(1, spec_.height - y)};
}

Case Whole(const Spec& spec) { return Subject(spec).Ask(); }

Case Lossless(const Subject& subject) {
  return {.name = forge::Summary(subject.spec()), .bytes = subject.bytes(), .expected = subject.source()};
}

Picture ReadPixels(const Context& context, const DecodedImage& image) {
  const std::vector<ChannelInfo>& channels = image.picture.channels;
  const Surface& surface = image.surface;
  const bool planar = surface.layout == Layout::kPlanar;
  REQUIRE(surface.planes.size() == (planar ? channels.size() : 1));
  Picture picture;
  for (size_t p = 0; p < surface.planes.size(); ++p) {
    ReadPlane(context, surface.planes[p], surface.type, std::span(channels).subspan(p, planar ? 1 : channels.size()),
              picture);
  }
  return picture;
}

Batch DecodeBatchOf(const Context& context, std::span<const Case> cases) {
  std::vector<DecodeRequest> requests;
  for (const Case& one : cases) requests.push_back(one.request());
  DecodeTicket ticket = Must(context.Submit(requests));
  Batch batch = {{}, ticket.Report()};
  for (DecodedImage& image : ticket.Wait()) {
    Picture picture = image.status.ok() ? ReadPixels(context, image) : Picture();
    image.surface.buffer = {};
    batch.outcomes.push_back({std::move(image), std::move(picture)});
  }
  REQUIRE(batch.outcomes.size() == cases.size());
  return batch;
}

void CheckOutcome(const Case& wanted, const Outcome& outcome) {
  const Status& status = outcome.image.status;
  INFO(wanted.name << (outcome.image.backend == Backend::kCuda ? " [cuda] " : " [cpu] ") << status.message());
  CHECK(std::string(Name(status.code())) == Name(wanted.code));
  if (status.code() != wanted.code) return;
  if (!status.ok()) {
    CHECK_THAT(status.message(), HasSubstring(wanted.message));
    return;
  }
  CHECK(forge::Difference(outcome.picture, wanted.expected, wanted.tolerance) == "");
  CHECK(outcome.image.partial == wanted.partial);
  if (wanted.warning) CheckWarnings(*wanted.warning, outcome.image.warnings);
}

std::vector<Batch> Verify(std::span<const Case> cases) {
  REQUIRE(!cases.empty());
  std::vector<Batch> batches;
  for (const Backend backend : TestBackends()) {
    const Batch& batch = batches.emplace_back(DecodeBatchOf(TestContext(backend), cases));
    for (size_t i = 0; i < cases.size(); ++i) {
      const Outcome& outcome = batch.outcomes[i];
      CheckOutcome(cases[i], outcome);
      if (!outcome.image.status.ok()) continue;
      INFO(cases[i].name);
      CHECK(outcome.image.backend == backend);
      if (batches.size() > 1 && cases[i].tolerance > 0) {
        CHECK(forge::Difference(outcome.picture, batches[0].outcomes[i].picture, 1) == "");
      }
    }
  }
  return batches;
}

std::vector<Batch> Verify(const Case& one) { return Verify(std::span(&one, 1)); }

uint32_t Seeds(uint32_t usual) {
  const char* effort = std::getenv("J2K_TEST_EFFORT");  // NOLINT(concurrency-mt-unsafe)
  return effort == nullptr ? usual : usual * static_cast<uint32_t>(std::stoul(effort));
}

}  // namespace j2k::test
