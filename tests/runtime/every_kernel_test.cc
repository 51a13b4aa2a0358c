// Small batches that reach every kernel. They are the core of what compute-sanitizer sees on a card.
#include <cstdlib>

#include "tests/encode/job.h"
#include "tests/forge/random.h"
#include "tests/runtime/cuda_fixture.h"
#include "tests/support/environment.h"

namespace j2k::test {
namespace {

// Each wavelet, width of coefficient and kind of store.
void AddTransforms(std::vector<forge::Bytes>& files) {
  for (uint32_t bits = 0; bits < 16; ++bits) {
    const bool trio = (bits & 1) != 0;
    const bool deep = (bits & 2) != 0;
    const forge::Coding coding = {.levels = (bits & 4) != 0 ? 2U : 0U,
                                  .reversible = (bits & 8) != 0,
                                  .style = bits % 3 == 0 ? uint8_t{0} : uint8_t{style::kHt},
                                  .mct = trio};
    const std::vector<forge::Component> components(trio ? 3 : 1, {.depth = deep ? 16U : 7U});
    files.push_back(
        forge::Make({.width = 45, .height = 19, .components = components, .coding = coding, .seed = bits}).bytes);
  }
}

// Each way through the block decoders, and a picture that is composed after its transforms.
void AddRarities(std::vector<forge::Bytes>& files) {
  const forge::Coding ht = {.levels = 1, .style = style::kHt};
  const std::vector<forge::Spec> specs = {
      {.width = 150, .height = 70, .coding = ht},
      {.coding = ht, .passes = {.min_dropped = 1, .max_dropped = 2}},
      {.width = 300, .height = 9, .coding = {.levels = 0, .block_width = 1024, .block_height = 4, .style = style::kHt}},
      {.width = 20, .height = 20, .coding = {.block_width = 4, .block_height = 4, .style = style::kHt | style::kMixed}},
      {.width = 30, .height = 30, .coding = {.style = 0x3F, .layers = 3}, .x0 = 3, .y0 = 1, .tile_width = 17},
      {.texture = forge::Texture::kFlat},
      {.coding = {.block_width = 4, .block_height = 4}, .texture = forge::Texture::kSparse},
  };
  for (const forge::Spec& spec : specs) files.push_back(forge::Make(spec).bytes);
  const std::vector<forge::Component> subsampled = {{}, {.dx = 2, .dy = 2}, {.dx = 2, .dy = 2}};
  files.push_back(
      forge::MakeFile({.width = 33, .height = 17, .components = subsampled}, {.enumerated_space = 18}).bytes);
}

std::vector<forge::Bytes> MakeFiles() {
  std::vector<forge::Bytes> files;
  AddTransforms(files);
  AddRarities(files);
  return files;
}

DecodeTicket Decode(Backend backend, const std::vector<forge::Bytes>& files,
                    PixelFormat format = PixelFormat::kChannels) {
  std::vector<DecodeRequest> requests(files.size());
  for (size_t i = 0; i < files.size(); ++i) {
    requests[i] = {.bytes = files[i], .output = {.memory = Memory::kHost, .type = SampleType::kI32, .format = format}};
  }
  return Require(TestContext(backend).Submit(requests));
}

std::span<const int32_t> Samples(const DecodedImage& image) {
  RequireOk(image.status);
  return {static_cast<const int32_t*>(image.surface.planes.at(0).data),
          image.surface.planes[0].pitch / sizeof(int32_t) * image.picture.height};
}

// The first `count` files give the CPU's samples, or within 1 of them if irreversible.
void CheckAgainstCpu(const std::vector<forge::Bytes>& files, size_t count,
                     PixelFormat format = PixelFormat::kChannels) {
  DecodeTicket cuda = Decode(Backend::kCuda, files, format);
  DecodeTicket cpu = Decode(Backend::kCpu, files, format);
  for (size_t i = 0; i < count; ++i) {
    CAPTURE(i);
    const int tolerance = Require(Image::Open(files[i])).info().components[0].reversible ? 0 : 1;
    const auto near = [&](int32_t a, int32_t b) { return std::abs(a - b) <= tolerance; };
    CHECK(std::ranges::equal(Samples(cuda.Wait()[i]), Samples(cpu.Wait()[i]), near));
  }
}

// One classic block is few for any card, and these 2,500 are not.
void CheckBothClassicDecoders() {
  CheckAgainstCpu({forge::Make({.width = 20, .height = 9, .coding = {.levels = 0}}).bytes}, 1);
  const forge::Coding small = {.levels = 0, .block_width = 4, .block_height = 4};
  CheckAgainstCpu({forge::Make({.width = 200, .height = 200, .components = {{3}}, .coding = small}).bytes}, 1);
}

// The few blocks that have data leave more rows of blocks to clear than their decoder has warps.
void CheckClearing() {
  const forge::Coding small = {.levels = 0, .block_width = 4, .block_height = 4};
  CheckAgainstCpu(
      {forge::Make({.width = 4, .height = 1600, .coding = small, .texture = forge::Texture::kSparse}).bytes}, 1);
}

// Each wavelet, width of coefficient and kind of load; each way through the block encoder; a survey; and a search for a
// size.
std::vector<Job> MakeJobs() {
  std::vector<Job> jobs;
  for (uint32_t bits = 0; bits < 16; ++bits) {
    const std::vector<forge::Component> components((bits & 1) != 0 ? 3 : 1, {.depth = (bits & 2) != 0 ? 16U : 7U});
    const EncodeOptions options = {
        .step = (bits & 8) != 0 ? std::optional((bits & 2) != 0 ? 0x1p-18 : 0x1p-9) : std::nullopt,
        .levels = (bits & 4) != 0 ? 2U : 0U};
    jobs.emplace_back(forge::Spec{.width = 45, .height = 19, .components = components, .seed = bits}, options,
                      Arrangement{.layout = bits % 3 == 0 ? Layout::kPlanar : Layout::kInterleaved});
  }
  const forge::Spec noise = {.width = 150, .height = 70, .components = {{16}}, .texture = forge::Texture::kNoise};
  jobs.emplace_back(noise, EncodeOptions{.levels = 0});
  jobs.emplace_back(noise, EncodeOptions{.levels = 1, .refinement = true});
  jobs.emplace_back(noise, EncodeOptions{.levels = 0, .block = {1024, 4}});
  jobs.emplace_back(Rgb(20, 20), EncodeOptions{.block = {4, 4}, .refinement = true});
  jobs.emplace_back(Rgb(40, 30), EncodeOptions{.bytes = 1200});
  jobs.emplace_back(forge::Spec{.components = {{}, {.dx = 2, .dy = 2}}, .x0 = 3, .y0 = 1, .tile_width = 37});
  jobs.emplace_back(Rgb(37, 21), EncodeOptions{.quality = 80});
  jobs.emplace_back(forge::Spec{.texture = forge::Texture::kFlat});
  jobs.emplace_back(noise, EncodeOptions{.coder = Coder::kClassic, .levels = 1});
  jobs.emplace_back(Rgb(40, 30), EncodeOptions{.coder = Coder::kClassic, .bytes = 1200, .layers = 3});
  jobs.emplace_back(
      Rgb(33, 21),
      EncodeOptions{.coder = Coder::kClassic, .block = {4, 8}, .block_style = {true, true, true, true, true, true}});
  return jobs;
}

std::vector<forge::Bytes> Encode(Backend backend, std::span<const Job> jobs) {
  return EncodeAll(TestContext(backend), RequestsFor(jobs)).files;
}

// Each kind of load and store of floats, which are wide, and each way through the block coders.
std::vector<Job> MakeFloatJobs() {
  std::vector<Job> jobs;
  for (uint32_t bits = 0; bits < 8; ++bits) {
    const std::vector<forge::Component> components((bits & 1) != 0 ? 3 : 1, {32, true});
    const EncodeOptions options = {.coder = bits % 3 == 1 ? Coder::kClassic : Coder::kHt,
                                   .levels = (bits & 2) != 0 ? 2U : 0U,
                                   .refinement = bits % 3 == 0};
    const forge::Texture texture = (bits & 4) != 0 ? forge::Texture::kExtremes : forge::Texture::kNoise;
    jobs.emplace_back(forge::Spec{.width = 45, .height = 19, .components = components, .texture = texture}, options,
                      Arrangement{.layout = bits % 3 == 0 ? Layout::kPlanar : Layout::kInterleaved, .floats = true});
  }
  return jobs;
}

void CheckFloats() {
  const std::vector<Job> jobs = MakeFloatJobs();
  const std::vector<forge::Bytes> files = Encode(Backend::kCuda, jobs);
  CHECK((files == Encode(Backend::kCpu, jobs)));
  std::vector<DecodeRequest> requests(jobs.size());
  for (size_t i = 0; i < jobs.size(); ++i) {
    requests[i] = {.bytes = files[i], .output = {.memory = Memory::kHost, .layout = jobs[i].request().input.layout}};
  }
  DecodeTicket ticket = Require(TestContext(Backend::kCuda).Submit(requests));
  for (size_t i = 0; i < jobs.size(); ++i) {
    CAPTURE(i);
    const DecodedImage& image = ticket.Wait()[i];
    RequireOk(image.status);
    CHECK(std::ranges::equal(std::span(image.surface.buffer.data(), image.surface.buffer.size()), jobs[i].samples()));
  }
}

// Codes a lone block of floats, and gives what it decodes to.
std::vector<float> RoundTripBlock(Backend backend) {
  const Context context = TestContext(backend);
  std::vector<float> values = {1.2F, -7.0F, 0.0F, 30.5F, 2.0F, -0.1F};
  const size_t size = values.size() * sizeof(float);
  const Buffer buffer = Require(context.Allocate(Memory::kAuto, size));
  RequireOk(context.Copy(buffer.data(), values.data(), size));
  Block block = {.coefficients = {buffer.data(), 0, 3, 2}, .step = 0.5F, .magnitude_bits = 8};
  const Buffer payload = Require(EncodeBlocks(context, {&block, 1})).payload;
  RequireOk(Require(DecodeBlocks(context, {payload.data(), payload.size()}, {&block, 1})).at(0));
  RequireOk(context.Copy(values.data(), buffer.data(), size));
  return values;
}

// Encodes, transcodes and decodes through templates. The second file has layers to join, and PLT.
void CheckTemplates() {
  const ScopedVariable route("J2K_ROUTE", "device");
  const Context context = Require(Context::Create({.backend = Backend::kCuda}));
  const Job job(Rgb(45, 19));
  const forge::Coding layered = {.block_width = 8, .precincts = {{4, 4}}, .layers = 3};
  std::vector<forge::Stream> files = {{job.pixels, EncodeAll(context, std::vector{job.request()}).files.at(0)},
                                      forge::Make({.coding = layered, .framing = {.plt = true}})};
  const Buffer moved = Require(context.Transcode({files[1].bytes})).bytes;
  files.push_back({files[1].picture, {moved.data(), moved.data() + moved.size()}});
  CHECK(RequireDecodes(context, files).tiles_on_device == files.size());
}

TEST_CASE("the kernels for templates give the right pixels", "[sanitize]") { CheckTemplates(); }

TEST_CASE("both classic decoders agree with the CPU", "[sanitize]") { CheckBothClassicDecoders(); }

TEST_CASE("blocks with no data are cleared by a launch of their own", "[sanitize]") { CheckClearing(); }

TEST_CASE("the kernels for floats give their bits back", "[sanitize]") { CheckFloats(); }

// Decodes a resident picture by windows, and resamples it to its own size.
void CheckWindows() {
  const Context& context = TestContext(Backend::kCuda);
  const forge::Stream file = MakeRgb(Coder::kHt, 45, 19);
  const Result<Image> image = context.MakeResident(Require(Image::Open(file.bytes)));
  DecodedImage stacked = Require(context.Decode({.image = Require(image)}));
  const std::vector<uint8_t> zeros(stacked.surface.buffer.size());
  RequireOk(context.Copy(stacked.surface.buffer.data(), zeros.data(), zeros.size()));
  const StackRegion whole;
  StackTicket ticket =
      Require(context.SubmitStack({&image, 1}, {&whole, 1}, {.size = Size{45, 19}, .output = stacked.surface}));
  stacked.status = ticket.Wait()[0].status;
  RequireOk(Compare(context, {&stacked, 1}, {&file, 1}));
}

TEST_CASE("the kernels for windows and resampling give the right pixels", "[sanitize]") { CheckWindows(); }

TEST_CASE("the batches for compute-sanitizer launch every kernel") {
  const Standin driver;
  Decode(Backend::kCuda, MakeFiles());
  Decode(Backend::kCuda, MakeFiles(), PixelFormat::kBgra);
  Encode(Backend::kCuda, MakeJobs());
  RoundTripBlock(Backend::kCuda);
  CheckTemplates();
  CheckFloats();
  CheckWindows();
  CheckBothClassicDecoders();
  CheckClearing();
  const std::set<std::string> idle = driver.Inspect().kernels_not_launched;
  CAPTURE(idle);
  CHECK(idle.empty());
}

TEST_CASE("every kernel agrees with the CPU, also beside damaged files", "[sanitize]") {
  std::vector<forge::Bytes> files = MakeFiles();
  const size_t sound = files.size();
  CheckAgainstCpu(files, sound);
  CheckAgainstCpu(files, sound, PixelFormat::kBgra);

  forge::Random random(1);
  for (size_t i = 0; i < sound; ++i) {
    forge::Bytes damaged = files[i];
    const size_t half = damaged.size() / 2;
    for (int hit = 0; hit < 4; ++hit) damaged[half + random.Below(half)] = static_cast<uint8_t>(random.Next());
    files.push_back(std::move(damaged));
  }
  CheckAgainstCpu(files, sound);
}

TEST_CASE("transcoding agrees with the CPU", "[sanitize]") {
  std::vector<forge::Bytes> files;
  AddRarities(files);
  std::vector<TranscodeRequest> requests;
  for (const Coder coder : {Coder::kHt, Coder::kClassic}) {
    for (const forge::Bytes& file : files) requests.push_back({file, {.coder = coder}});
  }
  const std::vector<TranscodedImage> cuda = Require(transcode(TestContext(Backend::kCuda), requests));
  const std::vector<TranscodedImage> cpu = Require(transcode(TestContext(Backend::kCpu), requests));
  for (size_t i = 0; i < requests.size(); ++i) {
    CAPTURE(i);
    RequireOk(cuda[i].status);
    CHECK(std::ranges::equal(std::span(cuda[i].bytes.data(), cuda[i].bytes.size()),
                             std::span(cpu[i].bytes.data(), cpu[i].bytes.size())));
  }
}

TEST_CASE("every encoding kernel agrees with the CPU", "[sanitize]") {
  CHECK(RoundTripBlock(Backend::kCuda) == RoundTripBlock(Backend::kCpu));
  const std::vector<Job> jobs = MakeJobs();
  const std::vector<forge::Bytes> from_cuda = Encode(Backend::kCuda, jobs);
  const std::vector<forge::Bytes> from_cpu = Encode(Backend::kCpu, jobs);
  DecodeTicket cuda = Decode(Backend::kCpu, from_cuda);
  DecodeTicket cpu = Decode(Backend::kCpu, from_cpu);
  for (size_t i = 0; i < jobs.size(); ++i) {
    CAPTURE(i);
    if (!jobs[i].options.step && !jobs[i].options.bytes) CHECK((from_cuda[i] == from_cpu[i]));
    // In a lossy file, rounding may put a coefficient in the next bin.
    const auto near = [&](int32_t a, int32_t b) {
      return std::abs(a - b) <= 1 << (jobs[i].spec.components[0].depth - 5);
    };
    CHECK(std::ranges::equal(Samples(cuda.Wait()[i]), Samples(cpu.Wait()[i]), near));
  }
}

}  // namespace
}  // namespace j2k::test
