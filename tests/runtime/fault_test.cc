// A driver or a caller's allocator that fails.
#include <map>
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

// Hands out memory that is scribbled on in the order of the stream, as by its last user.
class Lender final : public Allocator {
 public:
  explicit Lender(Memory memory) : memory_(memory) {}

  void* Allocate(size_t size, Stream stream) override {
    if (++calls == refuse_call) throw std::runtime_error("none left");
    CUdeviceptr address = 0;
    void* data = nullptr;
    if (memory_ == Memory::kPinned) {
      if (J2K_CU(cuMemHostAlloc)(&data, size, 0) != CUDA_SUCCESS) return nullptr;
    } else {
      if (J2K_CU(cuMemAlloc)(&address, size) != CUDA_SUCCESS) return nullptr;
      J2K_CU(cuMemsetD8Async)(address, 0xEE, size, stream);
      data = reinterpret_cast<void*>(address);
    }
    lent[data] = size;
    last_stream = stream;
    return data;
  }

  void Free(void* data, size_t size, Stream stream) noexcept override {
    if (lent[data] == size && stream == last_stream) lent.erase(data);
    if (on_free) on_free();
    memory_ == Memory::kPinned ? J2K_CU(cuMemFreeHost)(data) : J2K_CU(cuMemFree)(DeviceAddress(data));
  }

  [[nodiscard]] size_t bytes() const {
    size_t total = 0;
    for (const auto& [data, size] : lent) total += size;
    return total;
  }

  size_t calls = 0;
  size_t refuse_call = 0;
  std::map<void*, size_t> lent;
  Stream last_stream = nullptr;
  std::function<void()> on_free;

 private:
  Memory memory_;
};

ContextOptions WithLenders(std::shared_ptr<Lender> device = std::make_shared<Lender>(Memory::kDevice),
                           std::shared_ptr<Lender> pinned = std::make_shared<Lender>(Memory::kPinned)) {
  return {.backend = Backend::kCuda,
          .threads = 1,
          .device_allocator = std::move(device),
          .pinned_allocator = std::move(pinned)};
}

// The life of a context, with two batches in flight and one after them.
std::vector<Status> Exercise(std::span<const forge::Stream> files, const ContextOptions& options) {
  const Result<Context> context = Context::Create(options);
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
  const auto [lasting, lenders] = GENERATE(table<bool, bool>({{false, false}, {true, false}, {false, true}}));
  const std::vector<forge::Stream> files = {MakeRgb(Coder::kClassic, 6, 5), MakeRgb(Coder::kHt, 5, 6)};
  size_t failures = 0;
  for (uint64_t call = 1;; ++call) {
    standin::Settings settings = driver.defaults();
    (lasting ? settings.lose_at_call : settings.fail_call) = call;
    driver.Configure(settings);
    const standin::Resources before = driver.Inspect().live;
    const std::vector<Status> outcomes =
        Exercise(files, lenders ? WithLenders() : ContextOptions{.backend = Backend::kCuda, .threads = 1});
    const char* struck = driver.Inspect().failed_call;
    if (struck == nullptr) {
      for (const Status& status : outcomes) RequireOk(status);
      break;
    }
    CAPTURE(lasting, lenders, call, struck);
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

TEST_CASE("the pools draw on the caller's allocators, and give everything back") {
  const std::vector<forge::Stream> files = MakeMixed(2);
  const auto device = std::make_shared<Lender>(Memory::kDevice);
  const auto pinned = std::make_shared<Lender>(Memory::kPinned);
  Buffer survivor;
  {
    const Context context = Require(Context::Create(WithLenders(device, pinned)));
    RequireDecodes(context, files);
    CHECK(device->bytes() == context.memory_usage().device.peak);
    CHECK(pinned->bytes() == context.memory_usage().pinned.peak);
    context.Trim();
    CHECK(device->lent.size() + pinned->lent.size() == 0);
    survivor = Require(context.Allocate(Memory::kDevice, 1));
  }
  CHECK(device->lent.size() == 1);
  survivor = {};
  CHECK(device->lent.empty());

  for (Lender* lender : {device.get(), pinned.get()}) {
    for (size_t call = 1; call <= 2; ++call) {
      lender->refuse_call = lender->calls + call;
      for (const Status& status : Exercise(files, WithLenders(device, pinned))) CheckClean(status);
      CHECK(lender->lent.empty());
    }
  }
  const Context swapped = Require(Context::Create(WithLenders(pinned, device)));
  pinned->refuse_call = 0;
  CHECK_THAT(swapped.Allocate(Memory::kDevice, 1).status().message(), HasSubstring("device_allocator"));
  CHECK(pinned->lent.empty());
}

TEST_CASE("an output goes back to the caller's allocator only when no stream still uses it") {
  const Standin driver;
  standin::Settings settings = driver.defaults();
  settings.freeing_waits = GENERATE(true, false);
  driver.Configure(settings);
  const auto device = std::make_shared<Lender>(Memory::kDevice);
  const Context context = Require(Context::Create(WithLenders(device)));
  const CallerStream stream;
  const forge::Stream file = MakeRgb(Coder::kHt, 5, 6);
  DecodedImage image = Require(context.Decode({.bytes = file.bytes}, {.stream = stream.get()}));
  context.Trim();
  REQUIRE(J2K_CU(cuMemsetD8Async)(DeviceAddress(image.surface.buffer.data()), 0, 1, stream.get()) == CUDA_SUCCESS);
  image = {};
  std::optional<uint64_t> queued;
  device->on_free = [&] { queued = driver.Inspect().queued; };
  context.Trim();
  CHECK(queued == 0U);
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
