// Halves, floats, and integers whose coefficients pass 31 bits.
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "tests/encode/random_jobs.h"
#include "tests/forge/markers.h"
#include "tests/forge/peers.h"
#include "tests/support/command.h"

namespace j2k::test {
namespace {

constexpr forge::Component kHalf = {16, true};
constexpr forge::Component kFloat = {32, true};

EncodeOptions Bare() { return {.format = FileFormat::kCodestream}; }

// NLT type 3 of every signed component of 16 or 32 bits. It is its own inverse.
Picture Mapped(Picture picture, const Spec& spec) {
  for (size_t c = 0; c < picture.size(); ++c) {
    if (!spec.components[c].is_signed || spec.components[c].depth % 16 != 0) continue;
    const int32_t greatest = spec.components[c].depth == 16 ? INT16_MAX : INT32_MAX;
    for (int32_t& sample : picture[c].samples) sample = sample < 0 ? sample ^ greatest : sample;
  }
  return picture;
}

Bytes Nlt(uint16_t component, uint32_t depth, uint8_t type) {
  return forge::Segment(0xFF76, forge::Join(forge::U16(component), forge::DepthByte(depth, true), forge::U8(type)));
}

// A row of floats, in a file.
Bytes FileOfFloats(const std::vector<float>& values) {
  forge::Raster row = {static_cast<uint32_t>(values.size()), 1, {}};
  for (const float value : values) row.samples.push_back(std::bit_cast<int32_t>(value));
  return EncodeOne(Backend::kCpu,
                   Job({.width = row.width, .height = 1, .components = {kFloat}}, {row}, {}, {.floats = true}));
}

template <class Sample>
std::vector<Sample> SamplesOf(Backend backend, const Bytes& file, Surface output, const DecodeOptions& options = {}) {
  output.memory = Memory::kHost;
  const Buffer buffer =
      Require(TestContext(backend).Decode({.bytes = file, .options = options, .output = output})).surface.buffer;
  std::vector<Sample> samples(buffer.size() / sizeof(Sample));
  std::memcpy(samples.data(), buffer.data(), buffer.size());
  return samples;
}

Case CaseOf(const Job& job, const Bytes& file) {
  return {.name = job.name(),
          .bytes = file,
          .options = {.raw_components = true},
          .output = BitsOf(file),
          .expected = job.pixels};
}

std::vector<Case> CasesOf(std::span<const Job> jobs, std::span<const Bytes> files) {
  std::vector<Case> cases;
  for (size_t i = 0; i < jobs.size(); ++i) cases.push_back(CaseOf(jobs[i], files[i]));
  return cases;
}

TEST_CASE("seeded floats and deep integers keep their bits through each coder", "[floats]") {
  std::vector<Job> jobs = RandomDeepJobs(0, Seeds(32));
  for (size_t i = 0; i < jobs.size(); i += 3) jobs[i].options.block = {4, 16};  // So that a row has many blocks.
  std::vector<Bytes> files = EncodeLosslessly(jobs);
  Verify(CasesOf(jobs, files));
  for (const Coder coder : {Coder::kClassic, Coder::kHt}) {
    const std::vector<Bytes> sources = files;
    std::vector<TranscodeRequest> requests;
    requests.reserve(sources.size());
    for (const Bytes& source : sources) requests.push_back({source, {.coder = coder}});
    for (const Backend backend : TestBackends()) {
      const std::vector<TranscodedImage> moved = Require(transcode(TestContext(backend), requests));
      for (size_t i = 0; i < files.size(); ++i) {
        CAPTURE(jobs[i].name(), coder, backend);
        RequireOk(moved[i].status);
        const Bytes file(moved[i].bytes.data(), moved[i].bytes.data() + moved[i].bytes.size());
        if (backend == TestBackends()[0]) files[i] = file;
        CHECK((file == files[i]));
      }
    }
    CheckExact(files, jobs);
  }
}

TEST_CASE("every half survives, also by way of a float", "[floats]") {
  forge::Raster all = {256, 256, std::vector<int32_t>(65536)};
  std::iota(all.samples.begin(), all.samples.end(), INT16_MIN);
  const Job job({.width = 256, .height = 256, .components = {kHalf}}, {all}, Bare(), {.floats = true});
  J2K_FOR_EACH_BACKEND();
  const Bytes file = EncodeOne(backend, job);
  CHECK((SamplesOf<uint8_t>(backend, file, {}) == job.samples()));
  std::vector<float> floats = SamplesOf<float>(backend, file, {.type = SampleType::kF32});
  CHECK((floats.at(0x4000) == -2 && floats.at(0xBC00) == 1 && std::isinf(floats.at(0xFC00)) &&
         std::isnan(floats.at(0xFC01))));
  EncodeRequest request = job.request();
  request.input = {.memory = Memory::kHost, .type = SampleType::kF32, .planes = {{floats.data(), 0, 256, 256}}};
  CHECK((EncodeAll(TestContext(backend), {&request, 1}).files.at(0) == file));
}

TEST_CASE("any part of a written stream of floats is clamped, and then mapped", "[floats]") {
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(16); ++seed) {
    Random random(seed);
    const forge::Component kind = seed % 4 < 2 ? kHalf : kFloat;
    Spec spec = {
        .width = 37,
        .height = 29,
        .components = {kind, kind, kind},
        .coding = {.levels = 3, .style = seed % 2 == 0 ? uint8_t{0} : uint8_t{style::kHt}, .mct = seed % 3 == 0},
        .seed = seed,
        .texture = forge::Texture::kExtremes,
        .x0 = random.Below(4),
        .tile_width = random.Pick({0U, 19U})};
    // The writer's coefficients have 31 bits, and its headers promise more.
    Picture source = forge::MakePicture(spec);
    for (forge::Raster& raster : source) {
      for (int32_t& sample : raster.samples) sample >>= kind.depth == 32 ? 6 : 0;
    }
    spec.quirks.extra_main_header = Nlt(0xFFFF, kind.depth, 3);
    const Subject subject(spec, source);
    const DecodeOptions options = {.region = seed < 8 ? std::nullopt : std::optional(subject.RandomRegion(random)),
                                   .reduce = random.Below(3)};
    Case& one = cases.emplace_back(subject.Ask(options, random.Pick({Layout::kPlanar, Layout::kInterleaved})));
    one.expected = Mapped(one.expected, spec);
  }
  Verify(cases);
}

TEST_CASE("a region of wide floats is a crop of the whole at any reduction", "[floats]") {
  J2K_FOR_EACH_BACKEND();
  const Job job({.width = 64, .height = 48, .components = {kFloat}, .texture = forge::Texture::kNoise},
                {.block = {16, 16}}, {.floats = true});
  const Bytes file = EncodeOne(Backend::kCpu, job);
  for (const uint32_t reduce : {0U, 2U}) {
    const std::vector<int32_t> whole = SamplesOf<int32_t>(Backend::kCpu, file, {}, {.reduce = reduce});
    std::vector<int32_t> crop;
    for (uint32_t y = 8 >> reduce; y < 32U >> reduce; ++y) {
      for (uint32_t x = 20 >> reduce; x < 56U >> reduce; ++x) crop.push_back(whole.at(y * (64 >> reduce) + x));
    }
    CHECK(SamplesOf<int32_t>(backend, file, {}, {.region = Region{20, 8, 36, 24}, .reduce = reduce}) == crop);
  }
}

TEST_CASE("floats are converted by value, with 0 to 1 as their range", "[floats]") {
  J2K_FOR_EACH_BACKEND();
  const Bytes file = FileOfFloats({-1, 0.25, 1, 70000});
  CHECK(SamplesOf<uint8_t>(backend, file, {.depth = 8}) == Bytes{0, 64, 255, 255});
  CHECK(SamplesOf<float>(backend, file, {.type = SampleType::kF32, .scale = {2}, .offset = {1}}) ==
        std::vector<float>{-1, 1.5, 3, 140001});
  CHECK(SamplesOf<uint16_t>(backend, file, {.type = SampleType::kF16}) ==
        std::vector<uint16_t>{0xBC00, 0x3400, 0x3C00, 0x7C00});
  CHECK(SamplesOf<uint16_t>(backend, file, {.type = SampleType::kBf16}) ==
        std::vector<uint16_t>{0xBF80, 0x3E80, 0x3F80, 0x4789});
  CHECK(SamplesOf<float>(backend, FileOfFloats({0.5}), {.format = PixelFormat::kRgba}) ==
        std::vector<float>{0.5, 0.5, 0.5, 1});
  CHECK(SamplesOf<float>(backend, file, {}, {.padded_region = PaddedRegion{-1, 0, 3, 1}}) ==
        std::vector<float>{0, -1, 0.25});
  CheckRefused(TestContext(backend).Decode({.bytes = file, .output = {.type = SampleType::kI32}}).status(),
               "has floats");
}

TEST_CASE("a scale keeps NaNs and infinities", "[floats]") {
  J2K_FOR_EACH_BACKEND();
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const Bytes file = FileOfFloats({std::numeric_limits<float>::quiet_NaN(), kInfinity, -kInfinity, 1});
  CHECK(SamplesOf<uint32_t>(backend, file, {.type = SampleType::kF32, .scale = {-2}}) ==
        std::vector<uint32_t>{0x7FC00000, 0xFF800000, 0x7F800000, 0xC0000000});
  CHECK(SamplesOf<uint16_t>(backend, file, {.type = SampleType::kF16, .scale = {2}}) ==
        std::vector<uint16_t>{0x7FFF, 0x7C00, 0xFC00, 0x4000});
  CHECK(SamplesOf<uint16_t>(backend, file, {.type = SampleType::kBf16, .offset = {1}}) ==
        std::vector<uint16_t>{0x7FC0, 0x7F80, 0xFF80, 0x4000});
}

TEST_CASE("a JPX says which channels are floats, and its word counts", "[floats]") {
  const Job job({.components = {kHalf}}, {.format = FileFormat::kJpx}, {.floats = true});
  Bytes file = EncodeLosslessly(job);
  const auto box =
      std::ranges::search(file, forge::Join(std::string("pxfm"), forge::U16(1), forge::U16(0), forge::U16(0x400A)));
  REQUIRE(!box.empty());
  CHECK(InfoOf(file).components[0].is_float);
  box[8] = box[9] = 0;
  CHECK_FALSE(InfoOf(file).components[0].is_float);
  CheckNear(DecodeStrictly(file), job.pixels);
  const Status bare = TestContext(Backend::kCpu).Transcode({file, {.format = FileFormat::kCodestream}}).status();
  CHECK_THAT(bare.message(), HasSubstring("pixel format box"));
  box[8] = 0x30;
  Verify(Refusal("fixed point", file, StatusCode::kUnsupported, "pixel format box"));
}

TEST_CASE("an NLT is applied to its own components, or refused by name", "[floats]") {
  Spec spec = {.width = 9, .height = 5, .components = {kHalf, kHalf}, .texture = forge::Texture::kNoise};
  const auto with = [&](Bytes segments) {
    spec.quirks.extra_main_header = std::move(segments);
    return forge::Make(spec).bytes;
  };
  Case cancelled = {.name = "type 0", .bytes = with(forge::Join(Nlt(1, 16, 0), Nlt(0xFFFF, 16, 3)))};
  cancelled.output = BitsOf(cancelled.bytes);
  cancelled.expected = forge::MakePicture(spec);
  cancelled.expected[0] = Mapped(cancelled.expected, spec)[0];
  Verify(std::vector{cancelled, Refusal("gamma", with(Nlt(0, 16, 1)), StatusCode::kUnsupported, "gamma"),
                     Refusal("type 4", with(Nlt(0, 16, 4)), StatusCode::kUnsupported, "LJ2K"),
                     Refusal("deeper", with(Nlt(0, 32, 3)), StatusCode::kUnsupported, "changes a depth"),
                     Refusal("absent", with(Nlt(2, 16, 3)), StatusCode::kMalformed, "component 2")});
}

TEST_CASE("what floats cannot be encoded as is refused", "[floats]") {
  const Job job({.components = {kFloat}}, {}, {.floats = true});
  std::vector requests(4, job.request());
  requests[0].options.quality = 90;
  requests[1].picture.channels[0].depth = 24;
  requests[2].input.scale = {2};
  requests[3].input.type = SampleType::kI32;
  const char* const causes[] = {"lossy coding of floats", "16 or 32", "converting samples to floats", "has floats"};
  for (size_t i = 0; i < requests.size(); ++i)
    CHECK_THAT(TestContext(Backend::kCpu).Encode(requests[i]).status().message(), HasSubstring(causes[i]));
}

TEST_CASE("OpenJPEG reads halves as the integers that NLT maps them to", "[floats][peers]") {
  EncodeOptions options = Bare();
  options.coder = GENERATE(Coder::kHt, Coder::kClassic);
  const Job job({.components = {kHalf, kHalf, kHalf}, .texture = forge::Texture::kNoise}, options, {.floats = true});
  CheckNear(Mapped(forge::DecodeWithOpenJpeg(EncodeOne(Backend::kCpu, job), 3), job.spec), job.pixels);
}

// A PFM's rows go upwards, and a negative scale means that they are little-endian.
Bytes PfmRows(const Job& job) {
  const size_t row = job.samples().size() / job.spec.height;
  Bytes rows;
  for (size_t y = job.spec.height; y-- > 0;) forge::Append(rows, std::span(job.samples()).subspan(y * row, row));
  return rows;
}

void RunOpenJph(const std::string& program, std::vector<std::string> words) {
  const auto path = PeerTool(program);
  if (!path) J2K_SKIP(program + " is not installed");
  words.insert(words.begin(), *path);
  const CommandResult result = RunCommand(words);
  INFO(result.out << result.err);
  REQUIRE(result.exit_code == 0);
}

TEST_CASE("floats go to OpenJPH and come from it exactly", "[floats][peers]") {
  const TempDir folder;
  std::vector<Case> cases;
  for (uint32_t seed = 0; seed < Seeds(8); ++seed) {
    Random random(seed);
    const Spec spec = {
        .width = random.Between(1, 90),
        .height = random.Between(1, 90),
        .components = std::vector(seed % 2 == 0 ? 1 : 3, kFloat),
        .seed = seed,
        .texture = random.Pick({forge::Texture::kNatural, forge::Texture::kNoise, forge::Texture::kExtremes})};
    EncodeOptions options = Bare();
    options.levels = random.Between(1, 6);
    const Job job(spec, options, {.layout = Layout::kInterleaved, .floats = true});
    INFO(job.name());
    const Bytes rows = PfmRows(job);
    WriteFile(folder / "ours.j2c", EncodeOne(Backend::kCpu, job));
    RunOpenJph("ojph_expand", {"-i", folder / "ours.j2c", "-o", folder / "a.pfm"});
    const Bytes pfm = ReadFile(folder / "a.pfm");
    REQUIRE(pfm.size() > rows.size());
    CHECK(std::ranges::equal(std::span(pfm).last(rows.size()), rows));
    RunOpenJph("ojph_compress",
               {"-i", folder / "a.pfm", "-o", folder / "theirs.j2c", "-reversible", "true", "-bit_depth", "32"});
    cases.push_back(CaseOf(job, ReadFile(folder / "theirs.j2c")));
  }
  Verify(cases);
}

}  // namespace
}  // namespace j2k::test
