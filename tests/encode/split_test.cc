// Pictures and files that do not fit a wave give the same bytes as those that do.
#include "tests/encode/random_jobs.h"
#include "tests/forge/random_spec.h"
#include "tests/support/memory_reader.h"

namespace j2k::test {
namespace {

constexpr size_t kKiB = 1024;

// The device's arena also holds the classic encoder's bins and whole bundles.
Context TightContext(Backend backend, size_t host_budget) {
  return Require(Context::Create({.backend = backend, .device_budget = 1536 * kKiB, .host_budget = host_budget}));
}

// Takes a file from a FileSink, and requires each byte to come once.
struct GatheredFile {
  FileSink sink() {
    return [this](uint64_t size, uint64_t offset, std::span<const uint8_t> part) {
      bytes.resize(size);
      times_written.resize(size);
      in_order = in_order && offset == next;
      next = offset + part.size();
      REQUIRE(next <= size);
      std::ranges::copy(part, bytes.data() + offset);
      for (uint8_t& times : std::span(times_written).subspan(offset, part.size())) ++times;
      return Status();
    };
  }

  [[nodiscard]] const Bytes& Whole() const {
    CHECK(std::ranges::count(times_written, 1) == std::ssize(bytes));
    return bytes;
  }

  Bytes bytes;
  std::vector<uint8_t> times_written;
  uint64_t next = 0;
  bool in_order = true;
};

// Gives a job a lossy option of each kind in turn, and blocks that leave room for their tables in a small budget.
void VaryForSplitting(Job& job, bool may_be_lossy) {
  EncodeOptions& options = job.options;
  const uint64_t seed = job.spec.seed;
  options.block = seed % 2 == 0 ? Size{16, 16} : Size{32, 8};
  for (Size& precinct : options.precincts) precinct = {std::max(precinct.width, 32U), std::max(precinct.height, 32U)};
  if (!may_be_lossy) return;
  if (seed % 4 == 1) options.step = 0.01;
  if (seed % 4 == 2) options.quality = 85;
  if (seed % 8 == 3) options.bits_per_pixel = 2.0 * static_cast<double>(job.pixels.size());
}

TEST_CASE("a picture of any shape and options is the same file when it is encoded in parts") {
  J2K_FOR_EACH_BACKEND();
  const uint32_t count = Seeds(backend == Backend::kCpu ? 24 : 4);
  std::vector<Job> jobs = RandomJobs(0, count, 130);
  std::ranges::move(RandomClassicJobs(1000, count, 130), std::back_inserter(jobs));
  const size_t first_deep = jobs.size();
  std::ranges::move(RandomDeepJobs(2000, std::max(count / 2, 4U), 130), std::back_inserter(jobs));
  uint64_t waves = 0;
  for (Job& job : jobs) {
    INFO(job.name());
    const bool is_deep = &job >= jobs.data() + first_deep;
    VaryForSplitting(job, !is_deep);
    const Bytes expected = EncodeOne(Backend::kCpu, job);
    const size_t samples = size_t{job.spec.width} * job.spec.height * job.pixels.size();
    const bool sorts_passes =
        job.options.coder == Coder::kClassic && (job.options.layers || job.options.bits_per_pixel);
    const Context context = TightContext(backend, 256 * kKiB + samples * (sorts_passes ? 24 : 6) * (is_deep ? 3 : 1));

    GatheredFile file;
    EncodeRequest request = job.request();
    request.sink = file.sink();
    if (job.spec.seed % 3 == 0) {
      request.input = {};
      request.source = [&](const Region& region) -> Result<Surface> {
        CHECK((region.x % 8 == 0 && region.y % 8 == 0));
        return job.Crop(region);
      };
    }
    EncodeTicket ticket = Require(context.Submit({&request, 1}));
    RequireOk(ticket.Wait()[0].status);
    CHECK((file.Whole() == expected));
    waves += ticket.Report().waves;
  }
  CHECK(waves > 3 * jobs.size());
}

TEST_CASE("a file that is larger than the budget goes to its sink, and one that fits to any memory") {
  J2K_FOR_EACH_BACKEND();
  const Spec spec = {.width = 768, .height = 640, .components = {{16}}, .texture = forge::Texture::kNoise};
  const Job job(spec, {.format = FileFormat::kCodestream, .block = {32, 32}});
  const Bytes expected = EncodeOne(Backend::kCpu, job);

  const Context small = TightContext(backend, expected.size() - 1);
  GatheredFile file;
  EncodeRequest request = job.request();
  const Status without_sink = backend == Backend::kCpu ? small.Encode(request).status() : Status();
  request.sink = file.sink();
  CHECK(Require(small.Encode(request)).bytes.size() == 0);
  CHECK((file.Whole() == expected));
  CHECK_FALSE(file.in_order);
  if (backend == Backend::kCpu) CHECK_THAT(without_sink.message(), HasSubstring("sink"));

  const Context larger = TightContext(backend, 4 * expected.size());
  const EncodedImage image = Require(larger.Encode(job.request(Memory::kAuto)));
  CHECK((Require(FetchFiles(larger, {&image, 1})).at(0) == expected));
}

TEST_CASE("what fits a smaller budget fits every larger one") {
  const Job job({.width = 400, .height = 300, .components = {{}, {}, {}}}, {.block = {32, 32}});
  const Bytes expected = EncodeOne(Backend::kCpu, job);
  bool fitted = false;
  for (size_t budget = 64 * kKiB; budget < 8192 * kKiB; budget += budget / 4) {
    CAPTURE(budget);
    const Result<EncodedImage> image = TightContext(Backend::kCpu, budget).Encode(job.request());
    if (!fitted && image.status().code() == StatusCode::kOutOfMemory) continue;
    fitted = true;
    RequireOk(image.status());
    CHECK(std::ranges::equal(std::span(image->bytes.data(), image->bytes.size()), expected));
  }
  CHECK(fitted);
}

TEST_CASE("a video frame and a float picture are converted alike in parts") {
  J2K_FOR_EACH_BACKEND();
  const uint32_t width = 333;
  const uint32_t height = 251;
  const Job bytes({.width = width * 12, .height = height, .components = {{6}}, .texture = forge::Texture::kNoise});
  const PixelFormat format = GENERATE(PixelFormat::kNv12, PixelFormat::kBgr);
  PictureInfo picture = {.width = width, .height = height, .channels = {{.depth = 8}, {.depth = 8}, {.depth = 8}}};
  Surface kind = {.memory = Memory::kHost, .type = SampleType::kF32, .format = format, .scale = {0.005F}};
  if (format == PixelFormat::kNv12) {
    kind = {.memory = Memory::kHost, .format = format};
    picture.color_space = ColorSpace::kSycc;
    for (ChannelInfo& chroma : std::span(picture.channels).subspan(1)) chroma.dx = chroma.dy = 2;
  }
  Bytes samples = bytes.samples();
  const EncodeRequest request = {picture, Require(PackedAt(kind, picture, samples.data())), {.block = {16, 16}}};
  const Encoded parts = EncodeAll(TightContext(backend, 1024 * kKiB), {&request, 1});
  CHECK(parts.report.waves > 3);
  CHECK((parts.files == EncodeAll(TestContext(backend), {&request, 1}).files));
}

TEST_CASE("a source that fails, or whose pixels change between passes, fails its request alone") {
  const Spec spec = {.width = 768, .height = 640, .components = {{16}}, .texture = forge::Texture::kNoise};
  const Job first(spec, {.block = {32, 32}});
  const Job second({.width = 768, .height = 640, .components = {{16}}});
  const Job neighbour(Rgb(20, 20));
  GatheredFile file;
  std::array requests = {first.request(), neighbour.request()};
  requests[0].input = {};
  requests[0].sink = file.sink();
  const bool changes = GENERATE(false, true);
  requests[0].source = [&](const Region& region) -> Result<Surface> {
    if (!changes) throw std::runtime_error("the scanner jammed");
    return (file.bytes.empty() ? first : second).Crop(region);
  };
  EncodeTicket ticket = Require(TightContext(Backend::kCpu, 900 * kKiB).Submit(requests));
  CHECK(ticket.Wait()[0].status.code() == StatusCode::kIoError);
  CHECK_THAT(ticket.Wait()[0].status.message(), HasSubstring(changes ? "changed" : "jammed"));
  RequireOk(ticket.Wait()[1].status);
}

TEST_CASE("streams of every kind are the same file when they are transcoded in parts", "[transcode]") {
  J2K_FOR_EACH_BACKEND();
  uint64_t waves = 0;
  const uint32_t count = Seeds(backend == Backend::kCpu ? 24 : 4);
  for (uint32_t seed = 0; seed < count; ++seed) {
    const Spec spec = forge::RandomSpec(seed, {.max_size = 96});
    INFO(forge::Summary(spec));
    const Bytes source = forge::Make(spec).bytes;
    const TranscodeOptions options = {.coder = seed % 2 == 0 ? Coder::kHt : Coder::kClassic};
    const TranscodedImage expected = Require(TestContext(Backend::kCpu).Transcode({source, options}));
    // The smallest budget that will do has the most parts.
    for (size_t budget = 96 * kKiB;; budget *= 2) {
      GatheredFile file;
      const TranscodeRequest request = {.options = options,
                                        .image = Require(Image::Open(std::make_shared<MemoryReader>(source))),
                                        .sink = file.sink()};
      TranscodeTicket ticket = Require(TightContext(backend, budget).Submit({&request, 1}));
      const TranscodedImage& result = ticket.Wait()[0];
      if (result.status.code() == StatusCode::kOutOfMemory && budget < 16384 * kKiB) continue;
      RequireOk(result.status);
      CHECK(std::ranges::equal(file.Whole(), std::span(expected.bytes.data(), expected.bytes.size())));
      CHECK(result.merged_layers == expected.merged_layers);
      waves += ticket.Report().waves;
      break;
    }
  }
  if (backend == Backend::kCpu) CHECK(waves > 2 * count);
}

TEST_CASE("an untiled file that is larger than the budget is transcoded", "[transcode]") {
  J2K_FOR_EACH_BACKEND();
  const Spec spec = {.width = 768, .height = 640, .components = {{12}}, .texture = forge::Texture::kNoise};
  const Bytes source = EncodeOne(Backend::kCpu, Job(spec, {.format = FileFormat::kCodestream, .block = {32, 32}}));
  const TranscodeOptions options = {.progression = Progression::kLrcp, .tlm = true, .plt = true};
  const TranscodedImage expected = Require(TestContext(Backend::kCpu).Transcode({source, options}));
  GatheredFile file;
  RequireOk(TightContext(backend, source.size() - 1)
                .Transcode({.bytes = source, .options = options, .sink = file.sink()})
                .status());
  CHECK(std::ranges::equal(file.Whole(), std::span(expected.bytes.data(), expected.bytes.size())));
}

TEST_CASE("small pictures encode and transcode beside buffers that hold most of the budget") {
  J2K_FOR_EACH_BACKEND();
  std::vector<Job> jobs;
  for (uint32_t seed = 0; seed < 12; ++seed) jobs.emplace_back(Spec{.width = 96, .height = 96, .seed = seed});
  const Context context =
      Require(Context::Create({.backend = backend, .device_budget = 16 << 20, .host_budget = 16 << 20}));
  const Buffer held = Require(context.Allocate(Memory::kAuto, (16 << 20) - 600 * kKiB));
  const Encoded encoded = EncodeAll(context, RequestsFor(jobs));
  CHECK(encoded.report.waves > 1);
  CheckExact(encoded.files, jobs);
  std::vector<TranscodeRequest> requests;
  for (const Bytes& file : encoded.files) requests.push_back({.bytes = file});
  for (const TranscodedImage& result : Require(transcode(context, requests))) RequireOk(result.status);
}

TEST_CASE("a batch has a wave for each kind of piece, however they alternate") {
  J2K_FOR_EACH_BACKEND();
  std::vector<Job> jobs;
  for (uint32_t seed = 0; seed < 8; ++seed)
    jobs.emplace_back(Rgb(16, 16, seed), EncodeOptions{.coder = seed % 2 == 0 ? Coder::kHt : Coder::kClassic});
  const Encoded encoded = EncodeAll(TestContext(backend), RequestsFor(jobs));
  CHECK(encoded.report.waves == 2);
  CheckExact(encoded.files, jobs);
}

TEST_CASE("an encode that is cancelled stops between its waves") {
  const Job job({.width = 400, .height = 300}, {.block = {32, 32}});
  const Context context = TightContext(Backend::kCpu, 600 * kKiB);
  uint32_t asked = 0;
  const EncodeRequest request = job.request();
  EncodeTicket ticket = Require(context.Submit({&request, 1}, {.cancelled = [&] { return ++asked > 2; }}));
  CHECK(ticket.Wait()[0].status.code() == StatusCode::kCancelled);
  CHECK(ticket.Report().waves == 2);
  RequireOk(context.Encode(request).status());
}

}  // namespace
}  // namespace j2k::test
