// Fuzzing the encoder's options.
#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/forge/random.h"
#include "tests/fuzz/targets.h"

namespace j2k::fuzz {
namespace {

double WildNumber(Knobs& knobs, double unit) {
  using Double = std::numeric_limits<double>;
  const uint32_t byte = knobs.Byte();
  if (byte < 240) return (byte + 1) * unit;
  return knobs.Pick({0.0, -1.0, 1e-300, 1e-12, 1e12, 1e300, Double::infinity(), Double::quiet_NaN()});
}

Size WildPowers(Knobs& knobs) {
  if (knobs.OneIn(32)) return {knobs.Wild(200), knobs.Wild(200)};
  return {4U << knobs.Below(5), 4U << knobs.Below(5)};
}

void ChooseRate(Knobs& knobs, EncodeOptions& options) {
  const uint32_t rate = knobs.Below(8);
  if (rate == 4) options.quality = WildNumber(knobs, 0.42);
  if (rate == 5) options.step = WildNumber(knobs, 1.0 / 2048);
  if (rate == 6) options.bytes = uint64_t{knobs.Wild(250)} * 8;
  if (rate == 7 || knobs.OneIn(128)) options.bits_per_pixel = WildNumber(knobs, 0.125);
  if (knobs.OneIn(4)) options.visual_weighting = knobs.OneIn(2);
}

void ChooseLayout(Knobs& knobs, EncodeOptions& options) {
  if (knobs.OneIn(2)) options.levels = knobs.Wild(knobs.OneIn(4) ? 34 : 5);
  if (knobs.OneIn(2)) options.block = WildPowers(knobs);
  if (knobs.OneIn(3)) options.tile = {knobs.Wild(40), knobs.Wild(40)};
  if (knobs.OneIn(3)) options.x0 = knobs.Wild(9), options.y0 = knobs.Wild(9);
  if (knobs.OneIn(6)) options.tile_x0 = knobs.Wild(3), options.tile_y0 = knobs.Wild(3);
  for (uint32_t count = knobs.Pick({0, 0, 1, 3}); count > 0; --count) options.precincts.push_back(WildPowers(knobs));
  options.progression = static_cast<Progression>(knobs.Wild(5));
  if (knobs.OneIn(4)) options.tile_parts = static_cast<TileParts>(knobs.Wild(3));
  for (bool* flag : {&options.refinement, &options.tlm, &options.plt, &options.sop, &options.eph}) {
    *flag = knobs.OneIn(3);
  }
}

void ChooseBoxes(Knobs& knobs, EncodeOptions& options) {
  if (knobs.OneIn(2)) options.format = static_cast<FileFormat>(knobs.Pick({0, 0, 0, 0, 1, 2, 3, 4}));
  if (knobs.OneIn(8)) options.comments = {{knobs.OneIn(2), std::string(knobs.Wild(9) % 70'000, '\xFF')}};
  if (knobs.OneIn(16)) options.icc_profile.assign(knobs.Byte(), 1);
  if (knobs.OneIn(16)) options.capture_density = {WildNumber(knobs, 100), WildNumber(knobs, 0.01)};
  if (knobs.OneIn(16)) options.xml = {std::string(knobs.Below(9), '<')};
  if (knobs.OneIn(16)) options.uuids = {{{}, std::vector<uint8_t>(knobs.Below(9))}};
}

void ChooseClassic(Knobs& knobs, EncodeOptions& options) {
  options.coder = Coder::kClassic;
  options.refinement = false;
  if (options.format == FileFormat::kJph) options.format = FileFormat::kJp2;
  BlockStyle& style = options.block_style;
  for (bool* flag : {&style.bypass, &style.reset, &style.terminate_all, &style.causal, &style.predictable,
                     &style.segmentation_symbols}) {
    *flag = knobs.OneIn(3);
  }
  if (knobs.OneIn(6)) options.psnr = WildNumber(knobs, 0.4);
  if (knobs.OneIn(3)) options.layers = knobs.Wild(knobs.OneIn(4) ? 66 : 5);
  if (knobs.OneIn(8)) options.layer_bits_per_pixel = {WildNumber(knobs, 0.02), WildNumber(knobs, 0.1)};
  if (knobs.OneIn(8)) options.frame_rate = knobs.Wild(130);
}

// A small picture in planes of 32-bit words, and any options.
struct EncodeTrial {
  explicit EncodeTrial(Input input) {
    Knobs knobs(input);
    with_cuda = knobs.OneIn(8);
    PictureInfo& picture = request.picture;
    picture.width = knobs.Below(40) + 1;
    picture.height = knobs.Below(40) + 1;
    if (knobs.OneIn(8)) picture.color_space = static_cast<ColorSpace>(knobs.Below(9));
    EncodeOptions& options = request.options;
    ChooseRate(knobs, options);
    ChooseLayout(knobs, options);
    ChooseBoxes(knobs, options);
    if (knobs.OneIn(8)) options.mct = knobs.OneIn(2);
    if (knobs.OneIn(16)) options.preset = static_cast<Preset>(knobs.Wild(6));
    if (knobs.OneIn(2)) ChooseClassic(knobs, options);
    request.input = {.memory = Memory::kHost, .type = SampleType::kI32, .layout = Layout::kPlanar};
    ChannelInfo channel{.depth = 8};
    for (uint32_t count = knobs.Pick({1, 1, 3, 3, 2, 4, 5}); count > 0; --count) {
      if (knobs.OneIn(4)) channel.depth = knobs.Below(34), channel.is_signed = knobs.OneIn(3), channel.is_float = false;
      if (knobs.OneIn(12)) channel.depth = knobs.Pick({16, 32}), channel.is_float = true, channel.is_signed = false;
      if (knobs.OneIn(8)) channel.dx = knobs.Wild(4) + 1, channel.dy = knobs.Wild(4) + 1;
      if (knobs.OneIn(16)) channel.role = static_cast<ChannelRole>(knobs.Below(5));
      AddChannel(channel, knobs);
    }
  }

  void AddChannel(ChannelInfo channel, Knobs& knobs) {
    const auto samples = [](uint64_t start, uint64_t size, uint64_t step) {
      return static_cast<uint32_t>(step == 0 ? 0 : (start + size + step - 1) / step - (start + step - 1) / step);
    };
    channel.width = samples(request.options.x0, request.picture.width, channel.dx);
    channel.height = samples(request.options.y0, request.picture.height, channel.dy);
    request.picture.channels.push_back(channel);
    if (channel.is_float || (channel.depth == 32 && !channel.is_signed)) request.input.type = SampleType::kU32;
    const uint32_t depth = std::clamp(channel.depth, 1U, 32U);
    const uint64_t range = uint64_t{1} << depth;
    const uint32_t texture = knobs.Below(4);
    forge::Random random(knobs.Byte());
    std::vector<int32_t>& plane = planes.emplace_back(size_t{channel.width} * channel.height);
    for (int32_t& sample : plane) {
      const std::array<uint64_t, 4> values = {range / 2 + random.Below(3), random.Next(), 0 - uint64_t{random.Below(2)},
                                              random.OneIn(50) ? 0 : range / 2};
      sample = static_cast<int32_t>(values[texture] % range - (channel.is_signed ? range / 2 : 0));
    }
    request.input.planes.push_back({plane.data(), 0, channel.width, channel.height});
  }

  std::vector<std::vector<int32_t>> planes;
  EncodeRequest request;
  bool with_cuda = false;
};

std::span<const uint8_t> BytesOf(const EncodedImage& image) { return {image.bytes.data(), image.bytes.size()}; }

}  // namespace

std::vector<uint8_t> EncodedFile(Input knobs) {
  const Result<EncodedImage> image = ContextOf(Backend::kCpu).Encode(EncodeTrial(knobs).request);
  return image.ok() ? std::vector(BytesOf(*image).begin(), BytesOf(*image).end()) : std::vector<uint8_t>();
}

void Encode(Input input) {
  const EncodeTrial trial(input);
  const EncodeOptions& options = trial.request.options;
  const Context& context = ContextOf(Backend::kCpu);
  const Result<EncodedImage> encoded = context.Encode(trial.request);
  ExpectClean(encoded.status());
  if (J2K_HAVE_CUDA && trial.with_cuda) {
    const Result<EncodedImage> other = ContextOf(Backend::kCuda).Encode(trial.request);
    Expect(other.status().code() == encoded.status().code(), "the executors refuse the same", other.status());
    Expect(!other.ok() || std::ranges::equal(BytesOf(*other), BytesOf(*encoded)), "the executors give the same file");
  }
  if (!encoded.ok()) return;
  Expect(encoded->bytes.size() <= options.bytes.value_or(UINT64_MAX), "a size is not exceeded");

  const Result<Image> image = Image::Open(BytesOf(*encoded));
  Expect(image.ok(), "the file opens", image.status());
  const Result<DecodedImage> decoded =
      context.Decode({.image = *image,
                      .options = {.raw_components = true},
                      .output = {.type = trial.request.input.type, .layout = Layout::kPlanar}});
  Expect(decoded.ok(), "the file decodes", decoded.status());
  // A tile or a resolution may have no samples.
  for (const std::string& warning : decoded->warnings) Expect(warning == "a tile-part is empty", warning);
  const bool cinema = options.preset == Preset::kDci2k || options.preset == Preset::kDci4k;
  if (options.quality || options.step || options.bytes || options.bits_per_pixel || options.psnr || cinema) return;
  for (size_t c = 0; c < trial.planes.size(); ++c) {
    const Plane& plane = decoded->surface.planes.at(c);
    Expect(std::ranges::equal(std::span(static_cast<const int32_t*>(plane.data), size_t{plane.width} * plane.height),
                              trial.planes[c]),
           "a lossless file gives its samples back");
  }
}

}  // namespace j2k::fuzz
