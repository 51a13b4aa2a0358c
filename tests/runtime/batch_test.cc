// Tickets, reports and lifetimes.
#include <algorithm>
#include <optional>

#include "tests/runtime/fixture.h"

namespace j2k::test {
namespace {

bool Ran(const BatchReport& report, Stage stage) {
  return std::ranges::count(report.timings, stage, &StageTime::stage) == 1;
}

TEST_CASE("timings name the stages that ran, in order, and only on request", "[sanitize]") {
  J2K_FOR_EACH_BACKEND();
  const Context& context = TestContext(backend);
  const std::vector<forge::Stream> files = MakeMixed(2);
  CHECK(RequireDecodes(context, files).timings.empty());

  const BatchReport mixed = RequireDecodes(context, files, {.timings = true});
  CHECK(std::ranges::is_sorted(mixed.timings, {}, &StageTime::stage));
  for (const Stage stage : {Stage::kParse, Stage::kPlan, Stage::kClassicBlocks, Stage::kHtCleanup, Stage::kWavelet}) {
    INFO(Name(stage));
    CHECK(Ran(mixed, stage));
  }
  if (backend == Backend::kCuda) CHECK((Ran(mixed, Stage::kUpload) && Ran(mixed, Stage::kReadback)));
  CHECK_FALSE(Ran(mixed, Stage::kHtRefinement));
  CHECK(std::ranges::all_of(mixed.timings, [](const StageTime& time) { return time.milliseconds >= 0; }));
  CHECK(std::ranges::any_of(mixed.timings, [](const StageTime& time) { return time.milliseconds > 0; }));

  const BatchReport classic = RequireDecodes(context, std::span(files).first(1), {.timings = true});
  CHECK_FALSE(Ran(classic, Stage::kHtCleanup));
}

TEST_CASE("more like images take no more launches") {
  J2K_FOR_EACH_BACKEND();
  const Coder coder = GENERATE(Coder::kClassic, Coder::kHt);
  std::vector<forge::Stream> files(100);
  for (size_t i = 0; i < files.size(); ++i) files[i] = MakeRgb(coder, 16, 16, i);

  // With more threads, the host would read the headers of the smaller batch, and save a few launches.
  const Context context = Require(Context::Create({.backend = backend, .threads = 2}));
  const BatchReport one = RequireDecodes(context, std::span(files).first(1));
  const BatchReport hundred = RequireDecodes(context, files);
  REQUIRE(hundred.waves == 1);
  files.resize(200, files[0]);
  CHECK(RequireDecodes(context, files).launches == hundred.launches);
  CHECK((one.launches > 0) == (backend == Backend::kCuda));
  CHECK(hundred.blocks > 50 * one.blocks);
}

TEST_CASE("an empty batch is done at once") {
  J2K_FOR_EACH_BACKEND();
  DecodeTicket ticket = Require(TestContext(backend).Submit(std::span<const DecodeRequest>()));
  CHECK(ticket.Wait().empty());
  CHECK(ticket.Poll());
  CHECK(ticket.Report().launches == 0);
}

TEST_CASE("polling alone brings a batch to its end", "[sanitize]") {
  J2K_FOR_EACH_BACKEND();
  const std::vector<forge::Stream> files = MakeMixed(3);
  DecodeTicket ticket = Require(TestContext(backend).Submit(RequestsFor(files, Memory::kHost)));
  while (!ticket.Poll()) {
  }
  RequireOk(Compare(TestContext(backend), ticket.Wait(), files));
  for (const DecodedImage& image : ticket.Wait()) CHECK(image.backend == backend);
}

TEST_CASE("batches in flight may be waited for in any order", "[sanitize]") {
  J2K_FOR_EACH_BACKEND();
  const Context& context = TestContext(backend);
  const std::vector<std::vector<forge::Stream>> batches = {MakeMixed(2, 1), MakeMixed(3, 2), MakeMixed(2, 3)};
  std::vector<DecodeTicket> tickets;
  tickets.reserve(batches.size());
  for (const auto& files : batches) tickets.push_back(Require(context.Submit(RequestsFor(files))));
  for (const size_t i : {2, 0, 1}) RequireOk(Compare(context, tickets[i].Wait(), batches[i]));
}

TEST_CASE("a Buffer of another context is refused, and costs only its own image") {
  J2K_FOR_EACH_BACKEND();
  const Context other = Require(Context::Create({.backend = backend}));
  const std::vector<forge::Stream> files = MakeMixed(2);
  std::vector<DecodeRequest> requests = RequestsFor(files);
  requests[0].output = Require(other.Decode(requests[0])).surface;

  DecodeTicket ticket = Require(TestContext(backend).Submit(requests));
  const std::span<DecodedImage> results = ticket.Wait();
  CHECK(results[0].status.code() == StatusCode::kInvalidArgument);
  CHECK_THAT(results[0].status.message(), HasSubstring("context"));
  RequireOk(Compare(TestContext(backend), results.subspan(1), std::span(files).subspan(1)));
}

TEST_CASE("a ticket may be dropped or replaced in flight, and its files freed", "[sanitize]") {
  J2K_FOR_EACH_BACKEND();
  const Context& context = TestContext(backend);
  for (const Memory memory : {Memory::kAuto, Memory::kHost}) {
    const std::vector<forge::Stream> dropped = MakeMixed(3, 7);
    DecodeTicket ticket = Require(context.Submit(RequestsFor(dropped, memory)));
    ticket = Require(context.Submit(RequestsFor(dropped, memory)));
  }
  RequireDecodes(context, MakeMixed(3));
}

TEST_CASE("a ticket and its pixels outlive their context", "[sanitize]") {
  J2K_FOR_EACH_BACKEND();
  const std::vector<forge::Stream> files = MakeMixed(2);
  std::optional<DecodeTicket> ticket =
      Require(Require(Context::Create({.backend = backend})).Submit(RequestsFor(files)));
  const std::vector<DecodedImage> results(ticket->Wait().begin(), ticket->Wait().end());
  ticket.reset();
  RequireOk(Compare(TestContext(backend), results, files));
}

}  // namespace
}  // namespace j2k::test
