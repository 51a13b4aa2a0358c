// How requests, batches and threads share a budget.
#include <future>
#include <latch>

#include "src/batch/turns.h"
#include "src/coding/packet_writer.h"
#include "src/encode/image_cost.h"
#include "src/encode/image_planner.h"
#include "tests/encode/checks.h"

namespace j2k::test {
namespace {

constexpr size_t kKilobyte = 1024;

Context CpuWithBudget(size_t budget) {
  return Require(Context::Create({.backend = Backend::kCpu, .threads = 1, .host_budget = budget}));
}

Job NoiseJob(uint32_t width, uint32_t height) {
  return Job({.width = width, .height = height, .components = {{16}}, .texture = forge::Texture::kNoise},
             {.block = {32, 32}});
}

bool Holds(const Buffer& buffer, const Bytes& expected) {
  return std::ranges::equal(std::span(buffer.data(), buffer.size()), expected);
}

TEST_CASE("a file that is kept holds only its own memory") {
  J2K_FOR_EACH_BACKEND();
  std::vector<Job> jobs;
  for (uint32_t seed = 0; seed < 24; ++seed)
    jobs.emplace_back(Spec{.width = 128, .height = 96, .seed = seed, .texture = forge::Texture::kNoise});
  const Context context = Require(Context::Create({.backend = backend}));
  std::vector<EncodeRequest> requests = RequestsFor(jobs);
  Buffer kept;
  {
    EncodeTicket ticket = Require(context.Submit(requests));
    CheckExact(Require(FetchFiles(context, ticket.Wait())), jobs);
    CHECK(ticket.Report().waves == 1);
    kept = ticket.Wait()[7].bytes;
  }
  context.Trim();
  CHECK(context.memory_usage().host.current < 8 * kept.size());
  CHECK(context.memory_usage().pinned.current == 0);
}

TEST_CASE("a picture that failed lets go of its input while its ticket lives") {
  const Context context = CpuWithBudget(0);
  const PictureInfo picture = {.width = 256, .height = 256, .channels = {{.depth = 4}}};
  EncodeRequest request = {.picture = picture};
  request.input.type = SampleType::kU8;
  request.input.buffer = Require(context.Allocate(Memory::kHost, 64 * kKilobyte));
  std::fill_n(request.input.buffer.data(), request.input.buffer.size(), 255);
  EncodeTicket ticket = Require(context.Submit({&request, 1}));
  CheckRefused(ticket.Wait()[0].status, "outside the range");
  request = {};
  context.Trim();
  CHECK(context.memory_usage().host.current == 0);
}

TEST_CASE("a picture that failed makes room for the next of its batch") {
  const Bytes good = EncodeOne(Backend::kCpu, Job({.width = 800, .height = 808}, {.format = FileFormat::kCodestream}));
  Bytes bad = EncodeOne(Backend::kCpu, Job({.width = 800, .height = 800}, {.format = FileFormat::kCodestream}));
  bad.resize(bad.size() / 2);
  const std::array<DecodeRequest, 2> requests = {{{.bytes = bad}, {.bytes = good}}};
  DecodeTicket ticket = Require(CpuWithBudget(1200 * kKilobyte).Submit(requests));
  CHECK(ticket.Wait()[0].status.code() == StatusCode::kTruncated);
  RequireOk(ticket.Wait()[1].status);
}

TEST_CASE("the tables that a context keeps between batches make way for a buffer") {
  const Context context = CpuWithBudget(4096 * kKilobyte);
  RequireOk(context.Encode(Job(Rgb(64, 64)).request()).status());
  RequireOk(context.Allocate(Memory::kHost, context.host_budget()).status());
}

TEST_CASE("of two pictures that are split, the larger does not take the smaller one's room") {
  const Job large = NoiseJob(768, 640);
  const Job small = NoiseJob(384, 384);
  const size_t large_size = EncodeOne(Backend::kCpu, large).size();
  const Context context = CpuWithBudget(large_size + 500 * kKilobyte);
  std::array requests = {large.request(), small.request()};
  std::vector<uint32_t> order;
  for (uint32_t i = 0; i < 2; ++i) {
    requests[i].input = {};
    requests[i].source = [&, i](const Region& region) -> Result<Surface> {
      order.push_back(i);
      return (i == 0 ? large : small).Crop(region);
    };
  }
  EncodeTicket ticket = Require(context.Submit(requests));
  RequireOk(ticket.Wait()[1].status);
  CHECK(order.front() == 1);
}

// The first thread's source holds most of the budget until the second thread has run out of memory. The second asks
// whether it is cancelled before each wave, and again and again while it waits.
TEST_CASE("a request waits for the memory that another thread's split file holds", "[threads]") {
  const Job job = NoiseJob(384, 384);
  const Bytes expected = EncodeOne(Backend::kCpu, job);
  const Context context = CpuWithBudget(2048 * kKilobyte);
  std::latch taken(1);
  std::latch waiting(1);
  auto first = std::async(std::launch::async, [&] {
    EncodeRequest request = job.request();
    request.input = {};
    request.source = [&](const Region&) -> Result<Surface> {
      const Result<Buffer> most = context.Allocate(Memory::kHost, 1900 * kKilobyte);
      taken.count_down();
      waiting.wait();
      return most.ok() ? Status(StatusCode::kIoError, "unplugged") : most.status();
    };
    return context.Encode(request).status();
  });
  taken.wait();
  uint32_t asked = 0;
  const BatchOptions options = {.cancelled = [&] {
    if (++asked == 20) waiting.count_down();
    return false;
  }};
  if (GENERATE(false, true)) {
    const Result<EncodedImage> image = context.Encode(job.request(), options);
    CHECK((image.ok() && Holds(image->bytes, expected)));
  } else {
    CHECK(context.Decode({.bytes = expected}, options).ok());
  }
  if (asked < 20) waiting.count_down();
  CHECK(first.get().code() == StatusCode::kIoError);
}

TEST_CASE("threads whose files each need most of one budget all get them", "[threads]") {
  const Job job = NoiseJob(384, 384);
  const Bytes expected = EncodeOne(Backend::kCpu, job);
  const Context context = CpuWithBudget(400 * kKilobyte);
  const auto encode = [&]() -> Result<Bytes> {
    Bytes file;
    EncodeRequest request = job.request();
    request.sink = [&](uint64_t size, uint64_t offset, std::span<const uint8_t> part) {
      file.resize(size);
      std::ranges::copy(part, file.data() + offset);
      return Status();
    };
    if (const Status status = context.Encode(request).status(); !status.ok()) return status;
    return file;
  };
  std::vector<std::future<Result<Bytes>>> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) threads.push_back(std::async(std::launch::async, encode));
  for (auto& thread : threads) CHECK((Require(thread.get()) == expected));
}

TEST_CASE("a turn alone is called off if the call that it waits for is waiting for it", "[threads]") {
  Turns turns(std::chrono::milliseconds(1));
  Turns::Visit stuck(turns, {});
  CHECK_FALSE(stuck.GoAlone());
  CHECK(std::async(std::launch::async, [&] { return Turns::Visit(turns, {}).GoAlone(); }).get());
}

TEST_CASE("the estimate of a file's tables covers the blocks and packets of any shape") {
  const auto [size, options] =
      GENERATE(table<Size, EncodeOptions>({{{1, 1 << 20}, {}},
                                           {{1 << 20, 3}, {}},
                                           {{512, 512}, {.precincts = {{8, 8}, {256, 256}}}},
                                           {{512, 512}, {.precincts = {{256, 256}, {8, 8}}}},
                                           {{64, 64}, {.coder = Coder::kClassic, .layers = 64}}}));
  const PictureInfo picture = {.width = size.width, .height = size.height, .channels = {{.depth = 8}}};
  const EncodeSettings settings = Require(ResolveSettings(picture, options));
  const Rect whole = settings.header.grid.bounds;
  PacketPlan plan;
  RequireOk(ListPackets(settings, whole, plan).status());
  const uint64_t least = plan.block_count() * (sizeof(EncodeJob) + sizeof(BlockCode)) + plan.packets.size() * 24;
  CHECK(EstimateKeptBytes(settings, whole) >= least);
  CHECK(EstimateKeptBytes(settings, whole) <= 8 * least);
}

TEST_CASE("a transcode that takes two passes gives the same file whatever its arenas held before", "[transcode]") {
  J2K_FOR_EACH_BACKEND();
  const Bytes source = EncodeOne(Backend::kCpu, NoiseJob(256, 256));
  const TranscodedImage expected = Require(TestContext(Backend::kCpu).Transcode({source}));
  const Context context = Require(Context::Create({.backend = backend, .host_budget = 200 * kKilobyte}));
  // The file's start is written between the passes.
  const auto soil_idle_memory = [&] {
    context.Trim();
    std::vector<Buffer> buffers;
    for (size_t size = 16 * kKilobyte; backend == Backend::kCuda && size <= 2048 * kKilobyte; size *= 2) {
      const Buffer& buffer = buffers.emplace_back(Require(context.Allocate(Memory::kDevice, size)));
      RequireOk(context.Copy(buffer.data(), Bytes(size, 0x11).data(), size));
    }
  };
  Bytes file(expected.bytes.size());
  const FileSink sink = [&](uint64_t /*size*/, uint64_t offset, std::span<const uint8_t> part) {
    if (offset == 0) soil_idle_memory();
    std::ranges::copy(part, std::span(file).subspan(offset, part.size()).begin());
    return Status();
  };
  RequireOk(context.Transcode({.bytes = source, .sink = sink}).status());
  CHECK(Holds(expected.bytes, file));
}

TEST_CASE("a picture of many components is encoded a few of them at a time") {
  J2K_FOR_EACH_BACKEND();
  const uint32_t side = backend == Backend::kCpu ? GENERATE(60U, 200U) : 60;
  const Job job({.width = side, .height = side, .components = std::vector<forge::Component>(41)},
                {.quality = 40, .mct = true, .levels = 4, .block = {16, 16}});
  const size_t samples = size_t{side} * side * 41;
  const Context context = Require(Context::Create(
      {.backend = backend, .device_budget = 8 * samples, .host_budget = 500 * kKilobyte + samples * 3 / 2}));
  const Encoded parts = EncodeAll(context, std::array{job.request()});
  CHECK(parts.report.waves > 3);
  CHECK((parts.files.at(0) == EncodeOne(Backend::kCpu, job)));
}

TEST_CASE("a batch stays cancelled once it has been told so") {
  const std::array jobs = {Job(Rgb(16, 16)), Job(Rgb(16, 16), {.coder = Coder::kClassic})};
  uint32_t asked = 0;
  EncodeTicket ticket =
      Require(CpuWithBudget(0).Submit(RequestsFor(jobs), {.cancelled = [&] { return asked++ == 0; }}));
  for (const EncodedImage& image : ticket.Wait()) CHECK(image.status.code() == StatusCode::kCancelled);
}

TEST_CASE("one large untiled picture can be cancelled part of the way on the CPU") {
  constexpr uint32_t kSide = 4160;
  const Bytes pixels(size_t{kSide} * kSide, 128);
  const PictureInfo picture = {.width = kSide, .height = kSide, .channels = {{.depth = 8}}};
  EncodeRequest request = {.picture = picture, .options = {.levels = 0, .auto_tile = false}};
  request.input = {.memory = Memory::kHost, .type = SampleType::kU8};
  request.input.planes = {{const_cast<uint8_t*>(pixels.data()), kSide, kSide, kSide}};
  uint32_t asked = 0;
  EncodeTicket ticket = Require(CpuWithBudget(0).Submit({&request, 1}, {.cancelled = [&] { return ++asked > 1; }}));
  CHECK(ticket.Wait()[0].status.code() == StatusCode::kCancelled);
  CHECK(ticket.Report().blocks * 4096 < pixels.size() / 3);
}

}  // namespace
}  // namespace j2k::test
