// Whole pictures through the fast kernels of each instruction set that this processor has, beside the plain code.
#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "src/cpu/fast_kernels.h"
#include "tests/codec/harness.h"
#include "tests/forge/random_spec.h"
#include "tests/support/catch.h"

namespace j2k::test {
namespace {

Result<Context> ContextFor(std::string_view simd, uint32_t threads = 1) {
  const ScopedVariable variable("J2K_SIMD", std::string(simd));
  return Context::Create({.backend = Backend::kCpu, .threads = threads});
}

// Noise whose strength changes from place to place, down to none.
struct Source {
  Source(uint32_t width, uint32_t height, uint32_t channels, uint32_t depth, Random& random) {
    const bool is_signed = depth > 8 && random.OneIn(3);
    request.picture = {.width = width, .height = height};
    request.picture.channels.assign(channels,
                                    {.width = width, .height = height, .depth = depth, .is_signed = is_signed});
    const SampleType narrow = is_signed ? SampleType::kI16 : SampleType::kU16;
    request.input.type = depth <= 8 ? SampleType::kU8 : (depth <= 16 ? narrow : SampleType::kI32);
    const bool planar = random.OneIn(3);
    const size_t size = SizeOf(request.input.type);
    const size_t row = size_t{width} * (planar ? 1 : channels);
    bytes.resize(size * width * height * channels);
    uint32_t noise = random.Below(1000) + 1;
    uint8_t* to = bytes.data();
    for (size_t y = 0; y < height * (planar ? channels : 1); ++y) {
      for (size_t x = 0; x < row; ++x, to += size) {
        noise = noise * 1664525 + 1013904223;
        const uint32_t bits = std::min<uint32_t>((x / 150 + y / 70 + width) % 4 * depth / 2, depth);
        const uint32_t sample = (noise >> 1 >> (31 - bits)) - (is_signed ? 1U << (depth - 1) : 0);
        std::memcpy(to, &sample, size);
      }
    }
    request.input.memory = Memory::kHost;
    request.input.layout = planar ? Layout::kPlanar : Layout::kInterleaved;
    for (size_t p = 0; p < (planar ? channels : 1); ++p)
      request.input.planes.push_back({bytes.data() + p * row * size * height, 0, width, height});
  }

  Bytes bytes;
  EncodeRequest request;
};

Bytes Encode(const Context& context, const EncodeRequest& request) {
  EncodeTicket ticket = Must(context.Submit(std::span(&request, 1)));
  const EncodedImage& image = ticket.Wait()[0];
  INFO(image.status.message());
  REQUIRE(image.status.ok());
  return {image.bytes.data(), image.bytes.data() + image.bytes.size()};
}

Bytes Decode(const Context& context, const DecodeRequest& request) {
  DecodeTicket ticket = Must(context.Submit(std::span(&request, 1)));
  const DecodedImage& image = ticket.Wait()[0];
  INFO(image.status.message());
  REQUIRE(image.status.ok());
  return {image.surface.buffer.data(), image.surface.buffer.data() + image.surface.buffer.size()};
}

// Encodes the source, and decodes that file, with the plain code and on each of `fast`.
void CheckBothWays(const Source& source, const DecodeOptions& options, std::span<const Context> fast) {
  const Context plain = Must(ContextFor("none"));
  const Bytes file = Encode(plain, source.request);
  const DecodeRequest request{.bytes = file, .options = options, .output = {.layout = source.request.input.layout}};
  const Bytes pixels = Decode(plain, request);
  for (size_t i = 0; i < fast.size(); ++i) {
    const cpu::FastKernels& kernels = cpu::SupportedKernels()[i];
    CAPTURE(std::string(kernels.name));
    if (source.request.options.step && !kernels.fuses) {  // A few coefficients fall into another step.
      CHECK(std::abs(std::ssize(Encode(fast[i], source.request)) - std::ssize(file)) <= 4 + std::ssize(file) / 200);
      continue;
    }
    CHECK((Encode(fast[i], source.request) == file));
    CHECK((Decode(fast[i], request) == pixels));
  }
}

std::vector<Context> FastContexts(uint32_t threads) {
  std::vector<Context> contexts;
  for (const cpu::FastKernels& kernels : cpu::SupportedKernels())
    contexts.push_back(Must(ContextFor(kernels.name, threads)));
  return contexts;
}

TEST_CASE("each instruction set decodes random streams as the plain code does", "[kernels][simd]") {
  const std::vector<Context> fast = FastContexts(2);
  if (fast.empty()) J2K_SKIP("no fast kernels were built for this processor");
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(40); ++seed) cases.push_back(Whole(forge::RandomSpec(40'000 + seed)));
  for (const uint32_t repeat : {1, 2, 3}) {  // Upsampling, and then the sYCC matrix.
    Spec spec = {.width = 77, .height = 9, .components = {{}, {}, {}}, .seed = repeat, .x0 = 5};
    for (size_t c = 1; c < 3; ++c) spec.components[c].dx = spec.components[c].dy = repeat;
    const Subject subject(spec);
    cases.push_back({.name = "upsampled", .bytes = subject.bytes(), .output = {}});
    cases.push_back({.name = "sYCC", .bytes = subject.bytes(), .options = {.color_space = ColorSpace::kSycc}});
  }
  const Batch plain = DecodeBatchOf(Must(ContextFor("none")), cases);
  for (size_t i = 0; i < fast.size(); ++i) {
    const cpu::FastKernels& kernels = cpu::SupportedKernels()[i];
    const Batch batch = DecodeBatchOf(fast[i], cases);
    for (size_t c = 0; c < cases.size(); ++c) {
      CAPTURE(std::string(kernels.name), cases[c].name);
      REQUIRE(batch.outcomes[c].image.status.ok());
      const int tolerance = kernels.fuses ? 0 : cases[c].tolerance;
      CHECK(forge::Difference(batch.outcomes[c].picture, plain.outcomes[c].picture, tolerance) == "");
    }
  }
}

TEST_CASE("each instruction set writes the files that the plain code writes", "[kernels][simd]") {
  const std::vector<Context> fast = FastContexts(1);
  if (fast.empty()) J2K_SKIP("no fast kernels were built for this processor");
  for (uint32_t seed = 0; seed < Seeds(120); ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const uint32_t width = random.Between(1, random.Pick({8, 70, 1100}));
    const uint32_t depth = random.Pick({1, 8, 8, 12, 16, 24});
    Source source(width, random.Between(1, std::min(80U, 6000 / width)), random.Pick({1, 3, 3, 4}), depth, random);
    EncodeOptions& options = source.request.options;
    options.format = FileFormat::kCodestream;
    if (random.OneIn(3)) options.step = random.Pick({0.2, 0.02, 0.001});
    options.levels = random.Below(4);
    options.block.width = 4U << random.Below(9);
    options.block.height = std::min(64U, 4096 / options.block.width);
    options.coder = seed % 3 == 0 ? Coder::kClassic : Coder::kHt;
    options.refinement = seed % 3 == 1;
    if (seed % 6 == 0) options.layers = 2;  // Which measures the distortion.
    options.x0 = random.Below(4);
    options.y0 = random.Below(4);
    CheckBothWays(source, {}, fast);
  }
}

TEST_CASE("tiles that are taller than their buffers are decoded in strips", "[kernels][simd]") {
  const std::vector<Context> fast = FastContexts(GENERATE(1, 2));
  if (fast.empty()) J2K_SKIP("no fast kernels were built for this processor");
  const bool shared = fast[0].device_name().find("2 threads") != std::string::npos;
  for (uint32_t seed = 0; seed < Seeds(shared ? 1 : 4); ++seed) {
    CAPTURE(seed, shared);
    Random random(seed);
    Source source(shared ? 700 : 530, shared ? 1700 : 700, 1, seed % 2 == 0 ? 16 : 8, random);
    EncodeOptions& options = source.request.options;
    if (seed % 2 == 1) options.step = 0.05;
    options.levels = seed % 4 == 2 ? 0 : 3;
    options.y0 = random.Below(70);
    options.block = seed % 4 == 3 ? Size{16, 256} : Size{64, 32};
    if (seed % 4 == 1) options.precincts = {{128, 128}};
    DecodeOptions part;
    if (seed % 4 != 0) part.region = {random.Below(9), random.Below(90), 520, 600};
    CheckBothWays(source, part, std::span(fast).first(1));
  }
}

TEST_CASE("the memory of a decode on one thread does not grow with the picture's height", "[kernels][simd]") {
  const std::vector<Context> fast = FastContexts(1);
  if (fast.empty()) J2K_SKIP("no fast kernels were built for this processor");
  Random random(1);
  Source source(512, 4000, 1, 8, random);
  source.request.options.step = 0.5;
  const Bytes file = Encode(fast[0], source.request);
  const Context context = Must(ContextFor(""));
  const size_t pixels = Decode(context, {.bytes = file}).size();
  // Its coefficients alone would be 5 MB.
  CHECK(context.memory_usage().host.peak < file.size() + pixels + 1'500'000);
}

TEST_CASE("an instruction set that the processor lacks is refused", "[kernels][simd]") {
  const Result<Context> context = ContextFor("mmx");
  CHECK(context.status().code() == StatusCode::kInvalidArgument);
  CHECK(context.status().message().find("J2K_SIMD") != std::string::npos);
}

}  // namespace
}  // namespace j2k::test
