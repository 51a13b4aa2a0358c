// Conversions to and from surfaces, and pixel functions.
#include <cstdlib>
#include <functional>

#include "src/tables/block_style.h"
#include "tests/forge/forge.h"
#include "tests/surfaces/canvas.h"

namespace j2k::test {
namespace {

using forge::Random;
using enum PixelFormat;
using enum SampleType;

constexpr uint32_t kFormats = static_cast<uint32_t>(kP010) + 1;
constexpr Ycbcr kSycc = {YcbcrMatrix::kBt601, YcbcrRange::kFull};

uint32_t Seeds(uint32_t usual) {
  const char* effort = std::getenv("J2K_TEST_EFFORT");
  return usual * (effort != nullptr ? std::max<uint32_t>(std::strtoul(effort, nullptr, 10), 1) : 1);
}

Ycbcr RandomYcbcr(Random& random) {
  return {static_cast<YcbcrMatrix>(random.Below(3)), static_cast<YcbcrRange>(random.Below(2))};
}

// A picture, and the letter of each of its channels.
struct Subject {
  std::string letters;
  PictureInfo picture;

  [[nodiscard]] Meanings meanings() const { return MeaningsOf(letters, picture, picture.ycbcr.value_or(kSycc)); }
  // For a conversion that goes channel by channel.
  [[nodiscard]] Meanings places() const { return MeaningsOf(std::string(letters.size(), '?'), picture, {}); }
};

Subject RandomSubject(Random& random) {
  Subject subject{random.Pick({"L", "LA", "RGB", "RGB", "RGB", "RGBA", "YUV", "YUV", "YUV", "YUVA"}),
                  {.width = random.Between(1, 41), .height = random.Between(1, 21)}};
  const ChannelInfo channel{.depth = random.Pick({8U, 8U, 8U, 5U, 10U, 12U, 16U}), .is_signed = random.OneIn(6)};
  std::vector<ChannelInfo>& channels = subject.picture.channels;
  channels.assign(subject.letters.size(), channel);
  if (subject.letters.ends_with('A') && random.OneIn(2)) channels.back().depth = 6;
  if (subject.letters[0] != 'Y') return subject;
  subject.picture.ycbcr = random.OneIn(2) ? kSycc : RandomYcbcr(random);
  const uint32_t halvings = random.Below(3);
  channels[1].dx = channels[2].dx = halvings > 0 ? 2 : 1;
  channels[1].dy = channels[2].dy = halvings > 1 ? 2 : 1;
  return subject;
}

Surface RandomSurface(PixelFormat format, const Subject& subject, Random& random) {
  Surface surface{.layout = random.OneIn(3) ? Layout::kPlanar : Layout::kInterleaved,
                  .format = format,
                  .depth = random.Pick({0U, 0U, 8U, 8U, 3U, 10U, 16U}),
                  .ycbcr = random.OneIn(2) ? subject.picture.ycbcr.value_or(kSycc) : RandomYcbcr(random),
                  .alpha = random.Pick({1.0F, 0.25F})};
  if (format >= kNv12) {
    surface.depth = 0;
    surface.type = format == kNv12 ? kU8 : kU16;
    return surface;
  }
  const uint32_t depth = surface.depth != 0 ? surface.depth : subject.picture.channels[0].depth;
  if (random.OneIn(3) || (format == kChannels && surface.depth == 0)) {
    surface.type = random.Pick({kF32, kF16, kBf16});
    const size_t channels = random.OneIn(3) ? 1 : MeaningsOf(surface, subject.meanings()).size();
    for (size_t c = 0; c < channels; ++c) {
      surface.scale.push_back(std::ldexp(random.Pick({1.0F, 4.4F, -2.0F}), -static_cast<int>(depth)));
      surface.offset.push_back(random.Pick({0.0F, -2.1F, 0.5F}));
    }
    return surface;
  }
  surface.type = random.Pick({kU16, depth < 16 ? kI16 : kU16, kI32});
  if (depth <= 8 && !random.OneIn(4)) surface.type = kU8;
  return surface;
}

Memory RandomMemory(Random& random) {
  return random.Pick({Memory::kAuto, Memory::kAuto, Memory::kHost, Memory::kPinned});
}

// Noise over each channel's range; a float strays a little outside it.
Grids RandomGrids(const PictureInfo& picture, const Meanings& meanings, SampleType type, Random& random) {
  Grids grids;
  for (const Meaning& m : meanings) {
    for (double& value : grids.emplace_back(Grid{Halved(picture.width, m.dx), Halved(picture.height, m.dy)}).values) {
      const double level = random.Below(uint64_t{1} << m.depth);
      value = m.Sample(type >= kF32 ? 1.1 * level - 0.05 * m.top() : level);
    }
  }
  return grids;
}

// The plain decode, which other suites hold to the standard.
Grids DecodePlainly(const Context& context, std::span<const uint8_t> file, const DecodeOptions& options) {
  const DecodedImage image =
      Must(context.Decode({.bytes = file, .options = options, .output = {Memory::kHost, kI32, Layout::kPlanar}}));
  Grids grids;
  for (const Plane& plane : image.surface.planes) {
    Grid& grid = grids.emplace_back(Grid{plane.width, plane.height});
    std::copy_n(static_cast<const int32_t*>(plane.data), grid.values.size(), grid.values.begin());
  }
  return grids;
}

forge::Spec RandomSpec(const Subject& subject, Random& random) {
  forge::Spec spec{.width = subject.picture.width + 2,
                   .height = subject.picture.height + 2,
                   .components = {},
                   .seed = random.Next()};
  for (const ChannelInfo& c : subject.picture.channels) spec.components.push_back({c.depth, c.is_signed, c.dx, c.dy});
  spec.coding = {.levels = random.Pick({0U, 1U, 2U, 2U, 2U}),
                 .reversible = random.OneIn(2),
                 .style = style::kHt,
                 .mct = subject.letters[0] == 'R' && !random.OneIn(3)};
  spec.texture = random.Pick({forge::Texture::kNatural, forge::Texture::kNoise});
  if (random.OneIn(3)) spec.x0 = random.Below(4);
  if (random.OneIn(3)) spec.y0 = random.Below(4);
  if (random.OneIn(3)) spec.tile_width = random.Pick({16U, 13U, 20U});
  if (random.OneIn(3)) spec.tile_height = random.Pick({8U, 11U});
  // Three components that no one job can hold.
  if (!spec.coding.mct && spec.components.size() > 1 && random.OneIn(5))
    spec.tiles[0].overrides.coc[1] = {
        .levels = spec.coding.levels, .reversible = !spec.coding.reversible, .style = style::kHt};
  return spec;
}

void CheckDecode(const Context& context, const Subject& subject, const forge::Bytes& file, DecodeOptions options,
                 const Surface& surface, Random& random) {
  const bool ycbcr = subject.letters[0] == 'Y';
  options.upsample = true;
  options.color_space = ColorSpace::kUnspecified;
  const Grids plain = DecodePlainly(context, file, options);
  if (plain[0].values.empty()) return;
  Subject upsampled = subject;
  for (ChannelInfo& channel : upsampled.picture.channels) channel.dx = channel.dy = 1;
  const bool recolors = ycbcr || surface.format != kChannels;
  const Meanings from = recolors ? upsampled.meanings() : upsampled.places();
  if (ycbcr) upsampled.letters.replace(0, 3, "RGB");
  const Meanings to = MeaningsOf(surface, recolors ? upsampled.meanings() : from);
  const Grids expected = Reference(plain, from, to, surface);

  options.upsample = false;
  options.color_space.reset();
  options.ycbcr = subject.picture.ycbcr;
  Canvas canvas(context, surface, expected, random);
  Must(context.Decode({.bytes = file, .options = options, .output = canvas.surface()}));
  CheckClose(canvas.Read(), expected, to, surface.type);
}

TEST_CASE("decoding gives every format as the reference does") {
  const Context& context = TestContext(GENERATE(from_range(TestBackends())));
  for (uint32_t seed = 0; seed < Seeds(24 * kFormats); ++seed) {
    Random random(seed);
    const Subject subject = RandomSubject(random);
    const forge::Spec spec = RandomSpec(subject, random);
    Surface surface = RandomSurface(static_cast<PixelFormat>(seed % kFormats), subject, random);
    surface.memory = RandomMemory(random);
    DecodeOptions options{.reduce = spec.coding.levels > 0 && random.OneIn(5) ? 1U : 0U};
    if (random.OneIn(3))
      options.region = Region{random.Below(3), random.Below(3), subject.picture.width, subject.picture.height};
    CAPTURE(context.device_name(), seed, subject.letters, surface.format, surface.type);
    CheckDecode(context, subject, forge::Make(spec).bytes, options, surface, random);
  }
}

TEST_CASE("a picture that is cut into waves keeps its chroma samples whole") {
  const Context context = Must(Context::Create(
      {.backend = GENERATE(from_range(TestBackends())), .device_budget = 1 << 20, .host_budget = 1 << 20}));
  const Subject subject{"RGB", {.channels = {3, {.depth = 8}}}};
  Random random(1);
  for (const uint32_t x0 : {0, 1}) {
    const forge::Spec spec{.width = 150,
                           .height = 141,
                           .components = {{}, {}, {}},
                           .coding = {.style = style::kHt, .mct = true},
                           .x0 = x0,
                           .tile_height = x0 * 47};
    const forge::Bytes file = forge::Make(spec).bytes;
    const DecodeRequest request{.bytes = file, .output = {.format = kNv12}};
    CHECK(Must(context.Submit({&request, 1})).Report().waves > 1);
    CheckDecode(context, subject, file, {},
                {.memory = x0 == 0 ? Memory::kAuto : Memory::kHost, .type = kU8, .format = kNv12}, random);
  }
}

TEST_CASE("the CPU converts a large tile in parts, with SIMD and without") {
  const ScopedVariable simd("J2K_SIMD", GENERATE("", "none"));
  const Context context = Must(Context::Create({.backend = Backend::kCpu}));
  const Subject subject{"RGB", {.channels = {3, {.depth = 8}}}};
  const forge::Coding coding{.levels = 1, .reversible = false, .style = style::kHt, .mct = true};
  const forge::Bytes file =
      forge::Make({.width = 523, .height = 69, .components = {{}, {}, {}}, .coding = coding}).bytes;
  Random random(5);
  CheckDecode(context, subject, file, {}, {.type = kU8, .format = kNv12}, random);
  CheckDecode(context, subject, file, {.region = Region{1, 1, 520, 67}}, {.type = kU8, .format = kGray}, random);
}

TEST_CASE("palettes and many channels are converted") {
  const Context& context = TestContext(GENERATE(from_range(TestBackends())));
  Random random(2);
  forge::FileSpec boxes{.palette = std::vector<forge::PaletteColumn>(3)};
  for (forge::PaletteColumn& column : boxes.palette) {
    for (int i = 0; i < 16; ++i) column.entries.push_back(static_cast<int32_t>(random.Below(256)));
  }
  const forge::Bytes indexed = forge::MakeFile({.width = 21, .height = 9, .components = {{4}}}, boxes).bytes;
  CheckDecode(context, {"RGB", {.channels = {3, {.depth = 8}}}}, indexed, {}, {.type = kU8, .format = kNv12}, random);

  for (const size_t count : {5, 18}) {
    const forge::Bytes file =
        forge::Make({.width = 21, .height = 9, .components = {count, {12}}, .coding = {.mct = true}}).bytes;
    const Subject subject{std::string(count, '?'), {.channels = {count, {.depth = 12}}}};
    CheckDecode(context, subject, file, {}, {.type = kF16, .scale = {0.25F}}, random);
  }
}

TEST_CASE("a conversion is part of the last store where the geometry allows") {
  if (std::ranges::count(TestBackends(), Backend::kCuda) == 0) J2K_SKIP("CUDA is left out");
  const auto launches = [](const forge::Spec& spec, const Surface& surface) {
    const forge::Bytes file = forge::Make(spec).bytes;
    const DecodeRequest request{.bytes = file, .output = surface};
    DecodeTicket ticket = Must(TestContext(Backend::kCuda).Submit({&request, 1}));
    REQUIRE(ticket.Wait()[0].status.ok());
    return ticket.Report().launches;
  };
  const forge::Spec rgb{
      .width = 33, .height = 17, .components = {{}, {}, {}}, .coding = {.mct = true}, .tile_width = 16};
  for (uint32_t format = 0; format < kFormats; ++format)
    CHECK(launches(rgb, {.format = static_cast<PixelFormat>(format)}) == launches(rgb, {}));
  CHECK(launches(rgb, {.type = kF16, .layout = Layout::kPlanar}) == launches(rgb, {}));
  const forge::Spec video{.width = 33, .height = 17, .components = {{}, {.dx = 2, .dy = 2}, {.dx = 2, .dy = 2}}};
  CHECK(launches(video, {.format = kNv12, .ycbcr = {.matrix = YcbcrMatrix::kBt601}}) ==
        launches(video, {.layout = Layout::kPlanar}));
}

// Surfaces of the picture's own channels are tested with no other meaning than their places.
Surface RandomPlainOrColored(PixelFormat format, const Subject& subject, Random& random) {
  Surface surface = RandomSurface(format, subject, random);
  if (format == kChannels && subject.letters[0] == 'Y') surface.layout = Layout::kPlanar;
  return surface;
}

TEST_CASE("encoding reads every format as the reference does") {
  const Context& context = TestContext(GENERATE(from_range(TestBackends())));
  for (uint32_t seed = 0; seed < Seeds(10 * kFormats); ++seed) {
    Random random(seed);
    const Subject subject = RandomSubject(random);
    Surface surface = RandomPlainOrColored(static_cast<PixelFormat>(seed % kFormats), subject, random);
    surface.memory = RandomMemory(random);
    CAPTURE(context.device_name(), seed, subject.letters, surface.format, surface.type);
    const Meanings to = surface.format == kChannels ? subject.places() : subject.meanings();
    const Meanings from = MeaningsOf(surface, to);
    const Grids noise = RandomGrids(subject.picture, from, surface.type, random);
    Canvas canvas(context, surface, noise, random);
    const Grids expected = Reference(canvas.Write(noise), from, to, surface);

    const EncodeOptions options{
        .format = FileFormat::kCodestream, .levels = random.Below(3), .tile = {random.Pick({0U, 0U, 15U}), 0}};
    const EncodedImage file = Must(context.Encode({subject.picture, canvas.surface(), options}));
    CheckClose(DecodePlainly(TestContext(Backend::kCpu), {file.bytes.data(), file.bytes.size()}, {}), expected, to,
               kI32);
  }
}

TEST_CASE("every format converts to every other as the reference does") {
  const Context& context = TestContext(GENERATE(from_range(TestBackends())));
  for (uint32_t seed = 0; seed < Seeds(kFormats * kFormats); ++seed) {
    Random random(seed);
    const Subject subject = RandomSubject(random);
    Surface source = RandomPlainOrColored(static_cast<PixelFormat>(seed % kFormats), subject, random);
    Surface target = RandomPlainOrColored(static_cast<PixelFormat>(seed / kFormats % kFormats), subject, random);
    const bool recolors = source.format != kChannels || target.format != kChannels;
    for (Surface* own : {&source, &target}) {
      if (recolors && own->format == kChannels) *own = {.type = kI32, .layout = Layout::kPlanar};
    }
    CAPTURE(context.device_name(), seed, subject.letters, source.format, source.type, target.format, target.type);
    const Meanings from = MeaningsOf(source, recolors ? subject.meanings() : subject.places());
    const Meanings to = MeaningsOf(target, recolors ? subject.meanings() : subject.places());
    const Grids noise = RandomGrids(subject.picture, from, source.type, random);
    Canvas in(context, source, noise, random);
    const Grids expected = Reference(in.Write(noise), from, to, target.format != kChannels ? target : source);
    Canvas out(context, target, expected, random);
    Must(context.Convert(subject.picture, in.surface(), out.surface()));
    CheckClose(out.Read(), expected, to, target.type);
  }
}

// Converts one pixel.
std::vector<double> Converted(const Context& context, const Surface& from, const std::vector<double>& pixel,
                              const Surface& to, size_t count) {
  Random random(1);
  Grids grids;
  for (const double value : pixel) grids.push_back({1, 1, {value}});
  Canvas in(context, from, grids, random);
  in.Write(grids);
  Canvas out(context, to, Grids(count, {1, 1}), random);
  Must(context.Convert({.width = 1, .height = 1, .channels = {3, {.depth = 8}}}, in.surface(), out.surface()));
  std::vector<double> result;
  for (const Grid& grid : out.Read()) result.push_back(grid.values[0]);
  return result;
}

TEST_CASE("red has its published values, and a float that is not finite spoils only itself") {
  const Context& context = TestContext(GENERATE(from_range(TestBackends())));
  using Pixel = std::vector<double>;
  const auto red = [&](const Surface& to) {
    return Converted(context, {.type = kU8, .format = kBgrx}, {0, 0, 255, 7}, to, 3);
  };
  CHECK(red({.type = kU8, .format = kNv12}) == Pixel{63, 102, 240});
  CHECK(red({.type = kU8, .format = kYuv420, .ycbcr = {.matrix = YcbcrMatrix::kBt601}}) == Pixel{81, 90, 240});
  CHECK(red({.type = kU8, .format = kYuv444, .ycbcr = kSycc}) == Pixel{76, 85, 255});
  CHECK(red({.type = kU16, .format = kP010, .ycbcr = {.matrix = YcbcrMatrix::kBt2020}}) == Pixel{294, 387, 960});
  CHECK(Converted(context, {.type = kF32}, {INFINITY, NAN, 9}, {.type = kU8, .format = kBgr}, 3) == Pixel{9, 0, 255});
}

TEST_CASE("a batch fills one tensor") {
  const Context& context = TestContext(GENERATE(from_range(TestBackends())));
  const Surface kind{
      .type = kF32, .layout = GENERATE(Layout::kPlanar, Layout::kInterleaved), .scale = {1, 2, 4}, .offset = {-1}};
  const PictureInfo picture{.width = 7, .height = 5, .channels = {3, {.depth = 8}}};
  constexpr size_t kCount = 3;
  std::vector<float> tensor(kCount * 3 * 5 * 7);
  REQUIRE(Must(PackedSize(kind, picture)) * kCount == tensor.size() * sizeof(float));
  const Buffer memory = Must(context.Allocate(Memory::kAuto, tensor.size() * sizeof(float)));
  std::vector<forge::Stream> files(kCount);
  std::vector<DecodeRequest> requests(kCount);
  for (size_t n = 0; n < kCount; ++n) {
    files[n] = forge::Make({.width = 7, .height = 5, .components = {{}, {}, {}}, .seed = n});
    requests[n] = {.bytes = files[n].bytes, .output = Must(PackedAt(kind, picture, memory.data(), n))};
  }
  Must(context.Submit(requests)).Wait();
  REQUIRE(context.Copy(tensor.data(), memory.data(), memory.size()).ok());
  std::vector<float> expected(tensor.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    const size_t c = kind.layout == Layout::kPlanar ? i / 35 % 3 : i % 3;
    const size_t pixel = kind.layout == Layout::kPlanar ? i % 35 : i / 3 % 35;
    expected[i] = static_cast<float>(files[i / 105].picture[c].samples[pixel]) * kind.scale[c] - 1;
  }
  CHECK(tensor == expected);
}

void CheckRefused(const Status& status, StatusCode code, const std::string& words) {
  CAPTURE(status.message(), words);
  CHECK(status.code() == code);
  CHECK(status.message().find(words) != std::string::npos);
}

TEST_CASE("a surface that makes no sense is refused, with the cause") {
  const Context& context = TestContext(Backend::kCpu);
  const forge::Bytes file = forge::Make({.width = 4, .height = 4, .components = {4, {12}}}).bytes;
  const auto refused = [&](const Surface& surface, const std::string& words) {
    CheckRefused(context.Decode({.bytes = file, .output = surface}).status(), StatusCode::kInvalidArgument, words);
  };
  refused({.format = static_cast<PixelFormat>(kFormats)}, "unknown pixel format");
  refused({.type = static_cast<SampleType>(9)}, "unknown sample type");
  refused({.type = kU8, .format = kRgb}, "without a depth");
  refused({.type = kU8, .depth = 9}, "cannot hold");
  refused({.depth = 17}, "depth must be");
  refused({.type = kU16, .format = kNv12}, "NV12 has 8 bits");
  refused({.format = kNv12, .ycbcr = {static_cast<YcbcrMatrix>(3)}}, "unknown YCbCr");
  refused({.format = kRgba, .alpha = 255}, "alpha");
  refused({.scale = {2}}, "floating-point");
  refused({.type = kF32, .format = kRgb, .scale = {1, 2, 3, 4}}, "each of the 3 channels");
  refused({.type = kF32, .offset = {NAN}}, "finite");
  CheckRefused(
      context.Decode({.bytes = file, .options = {.color_space = ColorSpace::kCmyk}, .output = {.format = kRgb}})
          .status(),
      StatusCode::kUnsupported, "CMYK");

  PictureInfo picture{
      .width = 4, .height = 4, .channels = {{.depth = 8}, {.depth = 8, .dx = 2}, {.depth = 8, .dx = 2}}};
  const Surface input{.buffer = Must(context.Allocate(Memory::kHost, 256)), .format = kBgrx};
  CheckRefused(context.Encode({picture, input}).status(), StatusCode::kInvalidArgument, "sYCC");
  picture.ycbcr = Ycbcr();
  CheckRefused(context.Encode({picture, input, {.icc_profile = forge::Bytes(128)}}).status(),
               StatusCode::kInvalidArgument, "cannot describe YCbCr");
  picture.ycbcr = kSycc;
  CheckRefused(context.Encode({picture, input, {.x0 = 1}}).status(), StatusCode::kUnsupported, "odd offset");
  picture.channels[1].dx = picture.channels[2].dx = 4;
  CheckRefused(context.Encode({picture, input}).status(), StatusCode::kUnsupported, "4:2:0");
  CheckRefused(context.Convert(picture, {.format = kRgb}, {}).status(), StatusCode::kInvalidArgument, "neither planes");
  CheckRefused(PackedSize({}, {.width = 1, .height = 1}).status(), StatusCode::kInvalidArgument, "no channels");
}

constexpr const char* kIdentity = R"(struct Parameters {};
__device__ float4 Pixel(float4 in, const Parameters&) { return in; })";

// Looks the first channel up, and mixes the others.
constexpr const char* kStain = R"(struct Parameters { double gain; float4 mix; uint8_t table[4096]; };
__device__ float4 Pixel(float4 in, const Parameters& p) {
  return make_float4(p.table[int(in.x)], float(p.gain) * sqrtf(in.x), p.mix.x * in.y + p.mix.y * in.z, in.w + p.mix.z);
})";

struct Stain {
  double gain = 3;
  alignas(16) std::array<float, 4> mix = {0.03F, 0.25F, 77, 0};
  std::array<uint8_t, 4096> table{};

  [[nodiscard]] std::span<const uint8_t> bytes() const {
    return {reinterpret_cast<const uint8_t*>(this), sizeof(*this)};
  }
};

// Skips the test where there is no CUDA executor, or no NVRTC.
PixelFunction Compile(const char* source) {
  if (std::ranges::count(TestBackends(), Backend::kCuda) == 0) J2K_SKIP("CUDA is left out");
  Result<PixelFunction> function = TestContext(Backend::kCuda).Compile(source);
  if (function.status().code() == StatusCode::kUnsupported && std::getenv("J2K_TEST_NO_SKIPS") == nullptr)
    J2K_SKIP(function.status().message());
  return Must(std::move(function));
}

TEST_CASE("the CPU refuses a pixel function by name") {
  CheckRefused(TestContext(Backend::kCpu).Compile(kIdentity).status(), StatusCode::kUnsupported, "CPU executor");
}

TEST_CASE("a pixel function is compiled once, and mistakes with it are explained") {
  const Stain stain;
  const Surface surface{.function = Compile(kStain), .parameters = stain.bytes()};
  const Context& context = TestContext(Backend::kCuda);
  const std::string wrong = "struct Parameters {};\n\n__device__ float4 Pixel(float4, Parameters) { return lost; }";
  CheckRefused(context.Compile(wrong).status(), StatusCode::kInvalidArgument,
               "pixel function(3): error: identifier \"lost\"");
  {
    const ScopedVariable missing("J2K_NVRTC_LIBRARY", "libabsent.so");
    CHECK(context.Compile(kStain).ok());
    CheckRefused(context.Compile(wrong).status(), StatusCode::kUnsupported, "libabsent.so");
  }
  const forge::Bytes file = forge::Make({.width = 4, .height = 4, .components = {5, forge::Component()}}).bytes;
  DecodeRequest request{.bytes = file, .output = surface};
  CheckRefused(context.Decode(request).status(), StatusCode::kInvalidArgument, "at most 4 channels");
  request.options.channels = {0};
  CheckRefused(TestContext(Backend::kCpu).Decode(request).status(), StatusCode::kUnsupported, "CPU executor");
  CheckRefused(Must(Context::Create({.backend = Backend::kCuda})).Decode(request).status(),
               StatusCode::kInvalidArgument, "another context");
  request.output.parameters = stain.bytes().first(8);
  CheckRefused(context.Decode(request).status(), StatusCode::kInvalidArgument, "take 4128 bytes, and 8");
}

// The stand-in runs the kernel that has no function in place of NVRTC's, so there this shows that they compile.
TEST_CASE("a pixel function that does nothing changes nothing") {
  const PixelFunction function = Compile(kIdentity);
  Random random(3);
  const forge::Spec spec{
      .width = 37, .height = 11, .components = {{}, {}, {}}, .coding = {.reversible = false, .mct = true}};
  for (const PixelFormat format : {kChannels, kBgrx, kNv12}) {
    CheckDecode(TestContext(Backend::kCuda), {"RGB", {.channels = {3, {.depth = 8}}}}, forge::Make(spec).bytes, {},
                {.type = kU8, .format = format, .function = function}, random);
  }
}

TEST_CASE("a pixel function is applied to each pixel") {
  const PixelFunction function = Compile(kStain);
  const Context& context = TestContext(Backend::kCuda);
  if (context.device_name().starts_with("stand-in")) J2K_SKIP("the stand-in driver cannot run NVRTC's output");
  struct Case {
    size_t components;
    forge::Coding coding;
    DecodeOptions options;
    PixelFormat format;
  };
  const std::vector<Case> cases = {{1, {}, {}, kChannels},
                                   {1, {}, {.region = Region{1, 3, 20, 7}}, kRgba},
                                   {1, {.levels = 0}, {}, kGray},
                                   {3, {.mct = true}, {}, kBgra},
                                   {3, {.mct = true}, {.channels = {2}}, kRgba},
                                   {3, {.reversible = false, .mct = true}, {.channels = {1, 0, 2}}, kRgb},
                                   {4, {}, {}, kChannels}};
  Random random(4);
  for (const auto& [components, coding, options, format] : cases) {
    CAPTURE(components, format);
    Stain stain;
    for (uint8_t& entry : stain.table) entry = static_cast<uint8_t>(random.Next());
    const forge::Bytes file =
        forge::Make({.width = 37, .height = 11, .components = {components, {12}}, .coding = coding}).bytes;
    Grids in = DecodePlainly(context, file, options);
    const Surface surface{.type = kU8, .format = format, .function = function, .parameters = stain.bytes()};
    const Meanings meanings = MeaningsOf(surface, Meanings(in.size()));
    in.resize(4, {in[0].width, in[0].height});
    Grids expected = in;
    for (size_t i = 0; i < in[0].values.size(); ++i) {
      expected[0].values[i] = stain.table.at(static_cast<size_t>(in[0].values[i]));
      expected[1].values[i] = stain.gain * std::sqrt(in[0].values[i]);
      expected[2].values[i] = std::min(255.0, stain.mix[0] * in[1].values[i] + stain.mix[1] * in[2].values[i]);
      expected[3].values[i] = std::min(255.0, in[3].values[i] + stain.mix[2]);
    }
    if (format == kBgra) std::swap(expected[0], expected[2]);
    expected.resize(meanings.size());
    Canvas canvas(context, surface, expected, random);
    Must(context.Decode({.bytes = file, .options = options, .output = canvas.surface()}));
    CheckClose(canvas.Read(), expected, meanings, kU8);
  }
}

}  // namespace
}  // namespace j2k::test
