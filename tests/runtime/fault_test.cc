// A driver that fails.
#include <set>

#include "tests/runtime/cuda_fixture.h"

namespace j2k::test {
namespace {

// Success, with the right pixels, or the device's fault. Wrong pixels come as kInternal.
void CheckClean(const Status& status) {
  INFO(Name(status.code()) << ": " << status.message());
  const std::set allowed = {StatusCode::kOk, StatusCode::kDeviceError, StatusCode::kOutOfMemory, StatusCode::kNoDevice};
  CHECK(allowed.contains(status.code()));
  CHECK(status.ok() == status.message().empty());
}

// The life of a context, with two batches in flight and one after them.
std::vector<Status> Exercise(std::span<const forge::Stream> files) {
  const Result<Context> context = Context::Create({.backend = Backend::kCuda, .threads = 1});
  if (!context.ok()) return {context.status()};
  std::vector<Status> outcomes;
  Result<DecodeTicket> first = context->Submit(RequestsFor(files, Memory::kDevice), {.timings = true});
  outcomes.push_back(DecodeAndCompare(*context, files, Memory::kHost));
  outcomes.push_back(first.ok() ? Compare(*context, first->Wait(), files) : first.status());
  outcomes.push_back(DecodeAndCompare(*context, files, Memory::kPinned));
  return outcomes;
}

void CheckNothingIsLeft(const Standin& driver, const standin::Resources& before) {
  const standin::Resources live = driver.Inspect().live;
  CHECK(live.device_allocations == before.device_allocations);
  CHECK(live.pinned_allocations == before.pinned_allocations);
  CHECK(live.streams == before.streams);
  CHECK(live.events == before.events);
  CHECK(live.modules == before.modules);
  CHECK(live.context_references == before.context_references);
}

TEST_CASE("a fault at each driver call in turn gives a clean error and no leak") {
  const Standin driver;
  const bool lasting = GENERATE(false, true);
  const std::vector<forge::Stream> files = {MakeRgb(Coder::kClassic, 6, 5), MakeRgb(Coder::kHt, 5, 6)};
  size_t failures = 0;
  for (uint64_t call = 1;; ++call) {
    standin::Settings settings = driver.defaults();
    (lasting ? settings.lose_at_call : settings.fail_call) = call;
    driver.Configure(settings);
    const standin::Resources before = driver.Inspect().live;
    const std::vector<Status> outcomes = Exercise(files);
    const char* struck = driver.Inspect().failed_call;
    if (struck == nullptr) {
      for (const Status& status : outcomes) RequireOk(status);
      break;
    }
    CAPTURE(lasting, call, struck);
    driver.Configure(driver.defaults());
    for (const Status& status : outcomes) {
      CheckClean(status);
      failures += status.ok() ? 0 : 1;
    }
    CHECK(CurrentCudaContext() == nullptr);
    CheckNothingIsLeft(driver, before);
  }
  CHECK(failures > 20);
}

TEST_CASE("a lost device is a lasting error") {
  const Standin driver;
  const Context context = Require(Context::Create({.backend = Backend::kCuda}));
  const std::vector<forge::Stream> files = MakeMixed(2);
  DecodeTicket ticket = Require(context.Submit(RequestsFor(files)));
  standin::Settings settings = driver.defaults();
  settings.lose_at_call = 1;
  driver.Configure(settings);

  while (!ticket.Poll()) {
  }
  for (const DecodedImage& image : ticket.Wait()) {
    CHECK(image.status.code() == StatusCode::kDeviceError);
    CHECK(image.surface.planes.empty());
  }
  for (int again = 0; again < 2; ++again) {
    const Status status = DecodeAndCompare(context, files);
    CHECK(status.code() == StatusCode::kDeviceError);
    CHECK_THAT(status.message(), HasSubstring("CUDA_ERROR_ILLEGAL_ADDRESS"));
  }
}

TEST_CASE("a device with no free memory gives an error that passes when there is some") {
  const Standin driver;
  const Context context = Require(Context::Create({.backend = Backend::kCuda}));
  const std::vector<forge::Stream> files = MakeMixed(2);
  standin::Settings settings = driver.defaults();
  settings.total_memory = 1;
  driver.Configure(settings);
  CHECK(DecodeAndCompare(context, files).code() == StatusCode::kOutOfMemory);
  driver.Configure(driver.defaults());
  RequireDecodes(context, files);
}

}  // namespace
}  // namespace j2k::test
