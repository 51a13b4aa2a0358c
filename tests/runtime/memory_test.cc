// Pools and budgets.
#include <deque>

#include "tests/runtime/fixture.h"

namespace j2k::test {
namespace {

// The pool that an executor works in.
PoolUsage WorkingPool(const Context& context) {
  return context.backend() == Backend::kCuda ? context.memory_usage().device : context.memory_usage().host;
}

Context WithBudget(Backend backend, size_t budget) {
  ContextOptions options = {.backend = backend, .threads = 2};
  (backend == Backend::kCuda ? options.device_budget : options.host_budget) = budget;
  return Require(Context::Create(options));
}

// Decodes into memory that is charged to another context.
BatchReport DecodeIntoCallerMemory(const Context& context, std::span<const forge::Stream> files) {
  std::vector<DecodeRequest> requests = RequestsFor(files);
  std::vector<Buffer> buffers;
  for (size_t i = 0; i < files.size(); ++i) {
    const forge::Raster& raster = files[i].picture[0];
    buffers.push_back(Require(TestContext(context.backend()).Allocate(Memory::kAuto, 3 * raster.samples.size())));
    requests[i].output.planes = {{.data = buffers[i].data(), .width = raster.width, .height = raster.height}};
  }
  DecodeTicket ticket = Require(context.Submit(requests));
  RequireOk(Compare(context, ticket.Wait(), files));
  return ticket.Report();
}

void CheckSplitsUnderHalfItsNeeds(Backend backend, std::span<const forge::Stream> files) {
  const Context roomy = WithBudget(backend, 0);
  const BatchReport whole = DecodeIntoCallerMemory(roomy, files);
  const size_t budget = WorkingPool(roomy).peak / 2;
  CAPTURE(budget);

  const Context tight = WithBudget(backend, budget);
  const BatchReport split = DecodeIntoCallerMemory(tight, files);
  CHECK(split.waves > whole.waves);
  CHECK(WorkingPool(tight).peak <= budget);
}

TEST_CASE("on the CPU, a wave whose tables fit and whose strips do not is split") {
  const std::vector<forge::Stream> files = {MakeRgb(Coder::kHt, 600, 200), MakeRgb(Coder::kHt, 500, 200)};
  const Context roomy = WithBudget(Backend::kCpu, 0);
  DecodeIntoCallerMemory(roomy, files);
  // Waves are cut by the whole budget, however much of it is taken.
  const size_t needs = roomy.memory_usage().host.peak;
  const size_t budget = 16 * needs;
  for (size_t left = needs; left > needs / 3; left -= needs / 8) {
    CAPTURE(left);
    const Context tight = WithBudget(Backend::kCpu, budget);
    std::vector<Buffer> ballast;
    while (tight.memory_usage().host.current + left < budget)
      ballast.push_back(Require(tight.Allocate(Memory::kHost, 32 << 10)));
    DecodeIntoCallerMemory(tight, files);
  }
}

TEST_CASE("a second batch reuses the buffers of the first") {
  J2K_FOR_EACH_BACKEND();
  const Context context = WithBudget(backend, 0);
  CHECK(RequireDecodes(context, MakeMixed(4)).pool_misses > 0);
  const size_t held = WorkingPool(context).current;

  const BatchReport again = RequireDecodes(context, MakeMixed(4));
  CHECK(again.pool_hits > 0);
  CHECK(again.pool_misses == 0);
  CHECK(WorkingPool(context).current == held);
}

TEST_CASE("a steady stream of batches stops missing the pools") {
  J2K_FOR_EACH_BACKEND();
  constexpr size_t kInFlight = 3;
  const Context context = WithBudget(backend, 0);
  const std::vector<forge::Stream> files = MakeMixed(4);
  std::deque<DecodeTicket> tickets;
  for (size_t batch = 0; batch < 5 * kInFlight; ++batch) {
    tickets.push_back(Require(context.Submit(RequestsFor(files))));
    if (tickets.size() < kInFlight) continue;
    RequireOk(Compare(context, tickets.front().Wait(), files));
    if (batch >= 3 * kInFlight) CHECK(tickets.front().Report().pool_misses == 0);
    tickets.pop_front();
  }
}

TEST_CASE("Trim frees idle memory and spares what is in use") {
  J2K_FOR_EACH_BACKEND();
  const Context context = WithBudget(backend, 0);
  const std::vector<forge::Stream> files = MakeMixed(2);
  DecodeTicket ticket = Require(context.Submit(RequestsFor(files)));
  context.Trim();
  ticket.Wait();
  Require(context.Allocate(Memory::kAuto, size_t{1} << 20));
  const PoolUsage before = WorkingPool(context);
  context.Trim();
  CHECK(WorkingPool(context).current + (size_t{1} << 20) <= before.current);
  CHECK(WorkingPool(context).peak == before.peak);
  RequireOk(Compare(context, ticket.Wait(), files));
}

TEST_CASE("a batch that is split by its budget gives the same pixels") {
  J2K_FOR_EACH_BACKEND();
  std::vector<forge::Stream> files(12);
  for (size_t i = 0; i < files.size(); ++i) files[i] = MakeRgb(i % 4 == 0 ? Coder::kClassic : Coder::kHt, 160, 128, i);
  CheckSplitsUnderHalfItsNeeds(backend, files);
}

TEST_CASE("one untiled image that is split by its budget gives the same pixels") {
  J2K_FOR_EACH_BACKEND();
  const std::vector<forge::Stream> files = {MakeRgb(Coder::kHt, 400, 900)};
  CheckSplitsUnderHalfItsNeeds(backend, files);
}

TEST_CASE("the tables of parsing and planning are charged to the host's budget, and waves are cut to fit them") {
  J2K_FOR_EACH_BACKEND();
  // With no coded data, this takes a row of zeros and its tables, which are far larger.
  const forge::Spec spec = {.width = 256,
                            .height = 256,
                            .coding = {.levels = 0, .block_width = 4, .block_height = 4, .precincts = {{2, 2}}},
                            .texture = forge::Texture::kFlat};
  const std::vector<forge::Stream> files = {forge::Make(spec)};
  const forge::Stream& file = files[0];
  std::vector<uint8_t> pixels(file.picture[0].samples.size());
  const DecodeRequest request = {.bytes = file.bytes,
                                 .output = {.memory = Memory::kHost, .planes = {{pixels.data(), 0, 256, 256}}}};
  constexpr size_t kTables = size_t{4096} * 32;
  const Context roomy = Require(Context::Create({.backend = backend}));
  Require(roomy.Decode(request));
  CHECK(roomy.memory_usage().host.peak > kTables);
  roomy.Trim();
  CHECK(roomy.memory_usage().host.current == 0);
  const Context tight = Require(Context::Create({.backend = backend, .host_budget = 4 * kTables}));
  DecodeTicket ticket = Require(tight.Submit({&request, 1}));
  RequireOk(Compare(tight, ticket.Wait(), files));
  CHECK(ticket.Report().waves > 4);
}

TEST_CASE("what cannot fit the budget is refused, and the context goes on") {
  J2K_FOR_EACH_BACKEND();
  constexpr size_t kBudget = size_t{8} << 20;
  const Context context = WithBudget(backend, kBudget);
  const Result<Buffer> buffer = context.Allocate(Memory::kAuto, kBudget + 1);
  CHECK(buffer.status().code() == StatusCode::kOutOfMemory);
  CHECK_THAT(buffer.status().message(), HasSubstring("budget"));
  CHECK(context.Allocate(Memory::kAuto, SIZE_MAX).status().code() == StatusCode::kOutOfMemory);
  RequireDecodes(context, MakeMixed(2));
}

TEST_CASE("a picture that fills the budget costs only its own result") {
  J2K_FOR_EACH_BACKEND();
  const std::vector<forge::Stream> files = {MakeRgb(Coder::kHt, 1024, 682), MakeRgb(Coder::kHt, 40, 30),
                                            MakeRgb(Coder::kClassic, 30, 40)};
  ContextOptions options = {.backend = backend};
  (backend == Backend::kCuda ? options.device_budget : options.host_budget) = size_t{1024} * 682 * 3 + 8192;
  const Context context = Require(Context::Create(options));
  DecodeTicket ticket = Require(context.Submit(RequestsFor(files)));
  CHECK(ticket.Wait()[0].status.code() == StatusCode::kOutOfMemory);
  RequireOk(Compare(context, ticket.Wait().subspan(1), std::span(files).subspan(1)));
}

TEST_CASE("a picture that is kept holds only its own memory") {
  J2K_FOR_EACH_BACKEND();
  const Context context = Require(Context::Create({.backend = backend}));
  const forge::Stream file = MakeRgb(Coder::kHt, 256, 256);
  const std::vector<DecodeRequest> requests(8, {.bytes = file.bytes, .output = {.memory = Memory::kHost}});
  const Buffer kept = Require(context.Submit(requests)).Wait()[3].surface.buffer;
  context.Trim();
  CHECK(context.memory_usage().host.current < 2 * kept.size());
}

TEST_CASE("regions of the same bytes share one index of its tiles") {
  const forge::Spec spec = {.width = 256, .height = 128, .tile_width = 4, .tile_height = 4};
  const forge::Stream file = forge::Make(spec);
  const auto peak_for = [&](uint32_t count) {
    const Context context = Require(Context::Create({.backend = Backend::kCpu, .threads = 1}));
    const std::vector<DecodeRequest> requests(count, {.bytes = file.bytes, .options = {.tile = 5}});
    DecodeTicket ticket = Require(context.Submit(requests));
    for (const DecodedImage& image : ticket.Wait()) RequireOk(image.status);
    return context.memory_usage().host.peak;
  };
  // The index of 2,048 tiles takes over 16 KiB.
  CHECK(peak_for(200) < peak_for(2) + 200 * 4096);
}

TEST_CASE("idle buffers make way for one that needs the budget") {
  J2K_FOR_EACH_BACKEND();
  constexpr size_t kBudget = size_t{8} << 20;
  const Context context = WithBudget(backend, kBudget);
  for (const size_t size : {kBudget / 2, kBudget / 4 * 3, kBudget / 8}) {
    const Buffer buffer = Require(context.Allocate(Memory::kAuto, size));
    CHECK(buffer.size() >= size);
    CHECK(reinterpret_cast<uintptr_t>(buffer.data()) % 256 == 0);
  }
  CHECK(WorkingPool(context).peak <= kBudget);
}

}  // namespace
}  // namespace j2k::test
