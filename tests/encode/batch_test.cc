// Surfaces, tickets, pools, budgets and driver faults.
#include <set>

#include "tests/encode/checks.h"
#if J2K_HAVE_CUDA
#include "tests/runtime/cuda_fixture.h"
#endif

namespace j2k::test {
namespace {

std::vector<Job> MakeJobs(size_t count, uint32_t width = 24, uint32_t height = 20) {
  std::vector<Job> jobs;
  while (jobs.size() < count) jobs.emplace_back(Rgb(width, height, jobs.size()));
  return jobs;
}

std::vector<Memory> MemoriesOf(Backend backend) {
  if (backend == Backend::kCpu) return {Memory::kHost, Memory::kPinned};
  return {Memory::kHost, Memory::kPinned, Memory::kDevice};
}

// With a copy of the samples in a Buffer. A packed one has no planes.
EncodeRequest Moved(const Context& context, const Job& job, Memory memory, bool packed) {
  const Buffer buffer = Require(context.Allocate(memory, job.samples().size()));
  RequireOk(context.Copy(buffer.data(), job.samples().data(), job.samples().size()));
  EncodeRequest request = job.request();
  request.input = job.SurfaceAt(buffer.data(), packed ? Memory::kAuto : memory);
  request.input.buffer = buffer;
  if (packed) request.input.planes.clear();
  return request;
}

TEST_CASE("the file does not depend on the input's type, layout, pitch or memory") {
  J2K_FOR_EACH_BACKEND();
  const Context& context = TestContext(backend);
  const Spec spec = {
      .width = GENERATE(13U, 32U), .height = 9, .components = {GENERATE(1U, 3U, 4U), forge::Component{}}};
  std::vector<EncodeRequest> requests;
  for (const SampleType type : {SampleType::kU8, SampleType::kU16, SampleType::kI16, SampleType::kI32}) {
    for (const Layout layout : {Layout::kPlanar, Layout::kInterleaved}) {
      for (const size_t padding : {0, 5}) {
        const Job job(spec, {.levels = 1}, {type, layout, padding});
        for (const Memory memory : MemoriesOf(backend)) requests.push_back(Moved(context, job, memory, padding == 0));
      }
    }
  }
  const Bytes expected = EncodeLosslessly(Job(spec, {.levels = 1}));
  const std::vector<Bytes> files = EncodeAll(context, requests).files;
  for (size_t i = 0; i < files.size(); ++i) {
    CAPTURE(spec.width, spec.components.size(), i);
    CHECK((files[i] == expected));
  }
}

TEST_CASE("each file of a batch goes to the memory that it asks for") {
  J2K_FOR_EACH_BACKEND();
  const Context& context = TestContext(backend);
  const std::vector<Memory> memories = MemoriesOf(backend);
  const std::vector<Job> jobs = MakeJobs(6);
  std::vector<EncodeRequest> requests = RequestsFor(jobs);
  for (size_t i = 0; i < jobs.size(); ++i) requests[i].memory = memories[i % memories.size()];
  EncodeTicket ticket = Require(context.Submit(requests));
  const std::vector<Bytes> files = Require(FetchFiles(context, ticket.Wait()));
  CheckExact(files, jobs);
  for (size_t i = 0; i < jobs.size(); ++i) {
    const EncodedImage& image = ticket.Wait()[i];
    CHECK(image.memory == requests[i].memory);
    if (image.memory != Memory::kDevice) CHECK(std::equal(files[i].begin(), files[i].end(), image.bytes.data()));
  }
}

TEST_CASE("a decoded image can be encoded as it is") {
  J2K_FOR_EACH_BACKEND();
  const Context& context = TestContext(backend);
  const bool subsampled = GENERATE(false, true);
  const Job job({.width = 35, .height = 21, .components = {{12}, {12, false, subsampled ? 2U : 1U, 1}}});
  const Bytes classic = forge::WriteCodestream(job.spec, job.pixels);
  const Layout layout = subsampled ? Layout::kPlanar : Layout::kInterleaved;
  const DecodedImage image = Require(context.Decode({.bytes = classic, .output = {.layout = layout}}));
  const EncodeRequest request = {.picture = image.picture, .input = image.surface};
  CheckExact(EncodeAll(context, {&request, 1}).files, {&job, 1});
}

TEST_CASE("the timings cover each stage of encoding, if they are asked for") {
  J2K_FOR_EACH_BACKEND();
  const std::vector<Job> jobs = {Job(Rgb(40, 30)), Job(Rgb(9, 9), {.levels = 0})};
  CHECK(EncodeAll(TestContext(backend), RequestsFor(jobs)).report.timings.empty());
  const BatchReport report = EncodeAll(TestContext(backend), RequestsFor(jobs), {.timings = true}).report;
  std::set<std::string> missing = {Name(Stage::kPlan),      Name(Stage::kLoad),    Name(Stage::kWavelet),
                                   Name(Stage::kHtCleanup), Name(Stage::kHeaders), Name(Stage::kCompaction)};
  if (backend == Backend::kCuda) {
    missing.insert({Name(Stage::kUpload), Name(Stage::kStatusReadback), Name(Stage::kReadback)});
  }
  for (const StageTime& time : report.timings) {
    CHECK(time.milliseconds >= 0);
    missing.erase(Name(time.stage));
  }
  CAPTURE(missing);
  CHECK(missing.empty());
  CHECK(report.blocks == 3 * 16 + 3);
}

TEST_CASE("more like pictures take no more launches") {
  J2K_FOR_EACH_BACKEND();
  const BatchReport one = EncodeAll(TestContext(backend), RequestsFor(MakeJobs(1, 8, 8))).report;
  const std::vector<Job> jobs = MakeJobs(100, 8, 8);
  const Encoded hundred = EncodeAll(TestContext(backend), RequestsFor(jobs));
  CheckExact(hundred.files, jobs);
  CHECK(EncodeAll(TestContext(backend), RequestsFor(MakeJobs(200, 8, 8))).report.launches == hundred.report.launches);
  CHECK((one.launches > 0) == (backend == Backend::kCuda));
  CHECK(hundred.report.blocks == 100 * one.blocks);
  CHECK(EncodeAll(TestContext(backend), {}).files.empty());
}

size_t WorkingPeak(const Context& context) {
  return (context.backend() == Backend::kCuda ? context.memory_usage().device : context.memory_usage().host).peak;
}

TEST_CASE("a batch that is split by its budget gives the same files") {
  J2K_FOR_EACH_BACKEND();
  const std::vector<Job> jobs = MakeJobs(12, 96, 64);
  const Context roomy = Require(Context::Create({.backend = backend}));
  const Encoded whole = EncodeAll(roomy, RequestsFor(jobs));
  const size_t budget = WorkingPeak(roomy) / 2;
  ContextOptions options = {.backend = backend};
  (backend == Backend::kCuda ? options.device_budget : options.host_budget) = budget;
  const Context tight = Require(Context::Create(options));
  const Encoded split = EncodeAll(tight, RequestsFor(jobs));
  CHECK(split.report.waves > whole.report.waves);
  CHECK(WorkingPeak(tight) <= budget);
  CHECK((split.files == whole.files));
}

TEST_CASE("a second batch of pictures reuses the buffers of the first") {
  J2K_FOR_EACH_BACKEND();
  const Context context = Require(Context::Create({.backend = backend}));
  const std::vector<Job> jobs = MakeJobs(3);
  const Encoded first = EncodeAll(context, RequestsFor(jobs));
  const Encoded second = EncodeAll(context, RequestsFor(jobs));
  CHECK(first.report.pool_misses > 0);
  CHECK(second.report.pool_hits > 0);
  CHECK(second.report.pool_misses == 0);
  CHECK((second.files == first.files));
}

TEST_CASE("encode tickets can be dropped, polled and finished in any order, and outlive their context") {
  J2K_FOR_EACH_BACKEND();
  const std::vector<Job> jobs = {Job(Rgb(24, 20)), Job(Rgb(30, 30), {.bytes = 900})};
  const std::vector<Bytes> expected = EncodeAll(TestContext(backend), RequestsFor(jobs)).files;
  std::vector<EncodeTicket> tickets;
  {
    const Context context = Require(Context::Create({.backend = backend}));
    for (int i = 0; i < 3; ++i) {
      tickets.push_back(Require(context.Submit(RequestsFor(jobs))));
      const std::vector<Job> brief = MakeJobs(2);
      EncodeTicket dropped = Require(context.Submit(RequestsFor(brief)));
      if (i == 1) static_cast<void>(dropped.Poll());
    }
  }
  while (!tickets[1].Poll()) {
  }
  for (const size_t i : {2, 0, 1}) CHECK((Require(FetchFiles(TestContext(backend), tickets[i].Wait())) == expected));
}

#if J2K_HAVE_CUDA
TEST_CASE("device input is read between the work before and after it on the caller's stream") {
  const Context& context = TestContext(Backend::kCuda);
  const CallerStream stream;
  REQUIRE(stream.ok());
  const Job job(Rgb(24, 20), GENERATE(EncodeOptions{}, EncodeOptions{.bytes = 700}));
  const size_t size = job.samples().size();
  const EncodeRequest pinned = Moved(context, job, Memory::kPinned, true);
  const EncodeRequest request = Moved(context, Job(Rgb(24, 20, 2), job.options), Memory::kDevice, true);
  const CUdeviceptr pixels = DeviceAddress(request.input.buffer.data());

  REQUIRE(J2K_CU(cuMemcpyHtoDAsync)(pixels, pinned.input.buffer.data(), size, stream.get()) == CUDA_SUCCESS);
  EncodeTicket ticket = Require(context.Submit({&request, 1}, {.stream = stream.get()}));
  REQUIRE(J2K_CU(cuMemsetD8Async)(pixels, 0, size, stream.get()) == CUDA_SUCCESS);
  REQUIRE(J2K_CU(cuStreamSynchronize)(stream.get()) == CUDA_SUCCESS);
  CHECK((Require(FetchFiles(context, ticket.Wait())).at(0) == EncodeOne(Backend::kCuda, job)));
}

// The life of a context with two batches in flight. Wrong bytes come as kInternal.
std::vector<Status> Exercise(std::span<const Job> jobs, const std::vector<Bytes>& expected) {
  const Result<Context> context = Context::Create({.backend = Backend::kCuda, .threads = 1});
  if (!context.ok()) return {context.status()};
  const auto finish = [&](Result<EncodeTicket> ticket) -> Status {
    if (!ticket.ok()) return ticket.status();
    const Result<std::vector<Bytes>> files = FetchFiles(*context, ticket->Wait());
    if (!files.ok() || std::equal(files->begin(), files->end(), expected.begin())) return files.status();
    return {StatusCode::kInternal, "wrong bytes"};
  };
  Result<EncodeTicket> first = context->Submit(RequestsFor(jobs.first(1), Memory::kDevice), {.timings = true});
  return {finish(context->Submit(RequestsFor(jobs))), finish(std::move(first))};
}

std::vector<uint64_t> LiveCounts(const Standin& driver) {
  const auto [device, pinned, streams, events, modules, references] = driver.Inspect().live;
  return {device, pinned, streams, events, modules, references};
}

TEST_CASE("a fault at each driver call of encoding gives a clean error and no leak") {
  const Standin driver;
  const bool lasting = GENERATE(false, true);
  const std::vector<Job> jobs = {Job({.width = 5, .height = 4}, {.levels = 1}),
                                 Job({.width = 8, .height = 8}, {.bytes = 200, .levels = 0})};
  const std::vector<Bytes> expected = EncodeAll(TestContext(Backend::kCuda), RequestsFor(jobs)).files;
  const std::set allowed = {StatusCode::kOk, StatusCode::kDeviceError, StatusCode::kOutOfMemory, StatusCode::kNoDevice};
  const std::vector<uint64_t> before = LiveCounts(driver);
  size_t failures = 0;
  for (uint64_t call = 1;; ++call) {
    standin::Settings settings = driver.defaults();
    (lasting ? settings.lose_at_call : settings.fail_call) = call;
    driver.Configure(settings);
    const std::vector<Status> outcomes = Exercise(jobs, expected);
    const char* struck = driver.Inspect().failed_call;
    driver.Configure(driver.defaults());
    for (const Status& status : outcomes) {
      CAPTURE(lasting, call, struck, status.message());
      CHECK((struck == nullptr ? status.ok() : allowed.contains(status.code())));
      CHECK(LiveCounts(driver) == before);
      failures += status.ok() ? 0 : 1;
    }
    if (struck == nullptr) break;
  }
  CHECK(failures > 20);
  CHECK(CurrentCudaContext() == nullptr);
}
#endif

}  // namespace
}  // namespace j2k::test
