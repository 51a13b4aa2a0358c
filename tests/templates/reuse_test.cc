// When templates are made and used, what they spare the host, and how they are held to the budgets.
#include <thread>

#include "tests/encode/job.h"
#include "tests/fuzz/heap.h"
#include "tests/runtime/cuda_fixture.h"
#include "tests/support/environment.h"
#include "tests/templates/routes.h"

namespace j2k::test {
namespace {

std::vector<forge::Stream> Alike(size_t count, uint32_t side = 16) {
  std::vector<forge::Stream> files;
  for (size_t i = 0; i < count; ++i) files.push_back(MakeRgb(Coder::kHt, side, side, i + 1));
  return files;
}

TEST_CASE("a shape that repeats gets a template, and one that does not gets none") {
  const Context context = MakeRouteContext("", {.threads = 2});
  const BatchReport alike = RequireDecodes(context, Alike(80));
  CHECK(alike.tiles_from_templates == 80);
  CHECK(alike.tiles_on_device == 80);
  CHECK(alike.waves == 1);

  std::vector<forge::Stream> unlike;
  for (uint32_t i = 0; i < 80; ++i) unlike.push_back(MakeRgb(Coder::kHt, 17 + i, 5));
  CHECK(RequireDecodes(context, unlike).tiles_from_templates == 0);
  CHECK(RequireDecodes(context, unlike).tiles_from_templates > 60);
}

TEST_CASE("a lone small file is planned on the host, and a lone large one is parsed there") {
  const Context context = MakeRouteContext("");
  const std::vector small = Alike(1);
  const std::vector large = {
      forge::Make({.width = 100, .height = 100, .coding = {.block_width = 4, .block_height = 4, .style = style::kHt}})};
  for (int round = 0; round < 2; ++round) {
    CHECK(RequireDecodes(context, small).tiles_from_templates == 0);
    const BatchReport report = RequireDecodes(context, large);
    CHECK(report.tiles_from_templates == static_cast<uint64_t>(round));
    CHECK(report.tiles_on_host == 1);
  }
}

TEST_CASE("a file that is too small for its picture does not keep others from a template") {
  const Context context = MakeRouteContext("device", {.threads = 1, .limits = {.max_expansion = 4}});
  Spec spec = {.width = 200, .height = 200, .coding = {.levels = 0}, .texture = forge::Texture::kFlat};
  CHECK(context.Decode({.bytes = forge::Make(spec).bytes}).status().code() == StatusCode::kLimitExceeded);
  spec.texture = forge::Texture::kNoise;
  CHECK(RequireDecodes(context, std::vector{forge::Make(spec)}).tiles_on_device == 1);
}

TEST_CASE("a template stays on the device until the context is trimmed") {
  const Context context = MakeRouteContext("device");
  const std::vector files = Alike(2);
  const uint64_t first = RequireDecodes(context, files).bytes_uploaded;
  const uint64_t later = RequireDecodes(context, files).bytes_uploaded;
  CHECK(later + 1000 < first);
  context.Trim();
  CHECK(context.memory_usage().device.current == 0);
  CHECK(context.memory_usage().host.current == 0);
  CHECK(RequireDecodes(context, files).bytes_uploaded == first);
}

TEST_CASE("a batch outlives the trimming of its templates and the dropping of its images") {
  const Context context = MakeRouteContext("device");
  const forge::Stream file = forge::Make({.quirks = {.padding_in_tiles = 3}});
  std::vector<DecodeRequest> requests(3, {.image = Require(Image::Open(file.bytes))});
  RequireOk(context.Decode(requests[0]).status());
  DecodeTicket ticket = Require(context.Submit(requests));
  requests.clear();
  context.Trim();
  for (const DecodedImage& image : ticket.Wait()) CHECK(Require(Fetch(context, image)) == file.picture);
  CHECK(ticket.Report().tiles_on_device == 3);
}

TEST_CASE("more requests of one shape take no more allocations or calls to the driver") {
  const Standin standin;
  const Context context = MakeRouteContext("", {.threads = 1});
  const forge::Spec spec{.width = 4, .height = 4, .coding = {.levels = 1, .style = style::kHt}};
  const forge::Stream file = forge::MakeFile(spec);
  const Buffer pixels = Require(context.Allocate(Memory::kDevice, 16));
  const auto check = [&](const auto& request) {
    const auto cost = [&](size_t count) {
      const std::vector requests(count, request);
      const auto run = [&] { return context.Submit(requests)->Report().tiles_from_templates; };
      for (int round = 0; round < 2; ++round) CHECK(run() >= count);
      standin.Configure(standin.defaults());
      TheHeap() = {};
      CHECK(Armed(run) >= count);
      return std::pair(TheHeap().count, standin.Inspect().calls);
    };
    const auto [allocations, calls] = cost(600);
    const auto [more_allocations, more_calls] = cost(2400);
    CHECK(more_allocations < allocations + 30);
    CHECK(more_calls == calls);
  };
  const DecodeRequest decode = {.bytes = file.bytes, .output = {.planes = {{pixels.data(), 4, 4, 4}}}};
  const DecodedImage decoded = Require(context.Decode(decode));
  SECTION("decode") { check(decode); }
  SECTION("encode") {
    check(EncodeRequest{.picture = decoded.picture, .input = decoded.surface, .memory = Memory::kPinned});
  }
  SECTION("transcode") {
    check(TranscodeRequest{.bytes = file.bytes, .options = {.coder = Coder::kHt}, .memory = Memory::kPinned});
  }
}

TEST_CASE("a picture that does not fit with its template is split without one") {
  const std::vector files = {MakeRgb(Coder::kClassic, 300, 260)};
  const Context context = MakeRouteContext("device", {.device_budget = 1 << 20});
  DecodeTicket ticket = Require(context.Submit(RequestsFor(files, Memory::kHost)));
  RequireOk(Compare(context, ticket.Wait(), files));
  CHECK(ticket.Report().waves > 1);
  CHECK(context.memory_usage().device.peak <= 1 << 20);

  const std::vector jobs = {Job(Rgb(300, 260))};
  CHECK((EncodeAll(context, RequestsFor(jobs)).files == EncodeAll(RouteContext("planned"), RequestsFor(jobs)).files));
}

TEST_CASE("ever new shapes stay within their share of the budget") {
  constexpr size_t kBudget = 8 << 20;
  const Context context = MakeRouteContext("device", {.threads = 1, .host_budget = kBudget});
  size_t early = 0;
  for (uint32_t side = 1; side <= 100; ++side) {
    const std::vector files = {MakeRgb(Coder::kHt, side, 3)};
    CHECK(RequireDecodes(context, files).tiles_from_templates == 1);
    if (side == 1) early = context.memory_usage().host.current;
  }
  CHECK(context.memory_usage().host.current > early + kBudget / 128);
  CHECK(context.memory_usage().host.current < early + kBudget / 24);
}

TEST_CASE("threads share templates", "[threads]") {
  const Context context = MakeRouteContext("device", {.threads = 3});
  const std::vector files = Alike(20, 8);
  std::vector<Status> statuses(4);
  std::vector<std::thread> threads;
  for (Status& status : statuses) {
    threads.emplace_back([&] {
      for (int round = 0; round < 3 && status.ok(); ++round) {
        status = DecodeAndCompare(context, files);
        if (&status == statuses.data()) context.Trim();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const Status& status : statuses) RequireOk(status);
}

TEST_CASE("an unknown route is refused") {
  const ScopedVariable variable("J2K_ROUTE", "gpu");
  CHECK(Context::Create({.backend = Backend::kCuda}).status().code() == StatusCode::kInvalidArgument);
}

}  // namespace
}  // namespace j2k::test
