// Sharing a device with the caller's own CUDA code.
#include "tests/runtime/cuda_fixture.h"

namespace j2k::test {
namespace {

std::vector<uint8_t> BytesOf(const forge::Raster& raster) { return {raster.samples.begin(), raster.samples.end()}; }

TEST_CASE("device output is ordered with the work before and after it on the caller's stream", "[sanitize]") {
  const bool default_stream = GENERATE(false, true);
  const bool ticket_first = GENERATE(false, true);
  const uint8_t coder = GENERATE(uint8_t{0}, uint8_t{style::kHt});
  CAPTURE(default_stream, ticket_first, coder);
  const Context& context = TestContext(Backend::kCuda);
  const CallerStream own;
  REQUIRE(own.ok());
  CUstream stream = default_stream ? nullptr : own.get();

  const forge::Stream file = forge::Make({.width = 40, .height = 30, .coding = {.style = coder}});
  const size_t size = file.picture[0].samples.size();
  const Buffer pixels = Require(context.Allocate(Memory::kDevice, size));
  const Buffer copy = Require(context.Allocate(Memory::kPinned, size));
  const DecodeRequest request = {.bytes = file.bytes,
                                 .output = {.planes = {{.data = pixels.data(), .width = 40, .height = 30}}}};

  REQUIRE(J2K_CU(cuMemsetD8Async)(DeviceAddress(pixels.data()), 0x55, size, stream) == CUDA_SUCCESS);
  DecodeTicket ticket = Require(context.Submit({&request, 1}, {.stream = stream}));
  REQUIRE(J2K_CU(cuMemcpyDtoHAsync)(copy.data(), DeviceAddress(pixels.data()), size, stream) == CUDA_SUCCESS);
  if (ticket_first) ticket.Wait();
  REQUIRE(J2K_CU(cuStreamSynchronize)(stream) == CUDA_SUCCESS);
  CHECK(std::vector(copy.data(), copy.data() + size) == BytesOf(file.picture[0]));
  RequireOk(ticket.Wait()[0].status);
}

TEST_CASE("pooled output is not reused while the stream that it was decoded on still reads it", "[sanitize]") {
  const Context context = Require(Context::Create({.backend = Backend::kCuda}));
  const CallerStream first;
  const CallerStream second;
  REQUIRE((first.ok() && second.ok()));
  const forge::Stream file = forge::Make({.seed = 1});
  const forge::Stream next = forge::Make({.seed = 2});
  const size_t size = file.picture[0].samples.size();
  const Buffer copy = Require(context.Allocate(Memory::kPinned, size));
  {
    const DecodedImage image = Require(context.Decode({.bytes = file.bytes}, {.stream = first.get()}));
    const CUdeviceptr pixels = DeviceAddress(image.surface.planes[0].data);
    REQUIRE(J2K_CU(cuMemcpyDtoHAsync)(copy.data(), pixels, size, first.get()) == CUDA_SUCCESS);
  }
  RequireDecodes(context, {&next, 1}, {.stream = second.get()});
  REQUIRE(J2K_CU(cuStreamSynchronize)(first.get()) == CUDA_SUCCESS);
  CHECK(std::vector(copy.data(), copy.data() + size) == BytesOf(file.picture[0]));
}

TEST_CASE("a stream that is held up does not hold up the batches of other streams") {
  // The stand-in runs only what is waited for, so the mark shows whether anything has waited for the first stream.
  const Standin driver;
  const Context context = Require(Context::Create({.backend = Backend::kCuda}));
  const CallerStream held;
  const CallerStream other;
  const std::vector<forge::Stream> files = {MakeRgb(Coder::kHt, 5, 4)};
  const Buffer mark = Require(context.Allocate(Memory::kPinned, 1));
  const Buffer source = Require(context.Allocate(Memory::kDevice, 1));
  *mark.data() = 0;
  REQUIRE(J2K_CU(cuMemsetD8Async)(DeviceAddress(source.data()), 1, 1, held.get()) == CUDA_SUCCESS);
  REQUIRE(J2K_CU(cuMemcpyDtoHAsync)(mark.data(), DeviceAddress(source.data()), 1, held.get()) == CUDA_SUCCESS);
  std::vector<DecodeTicket> waiting;
  while (waiting.size() < 12) waiting.push_back(Require(context.Submit(RequestsFor(files), {.stream = held.get()})));
  for (int batch = 0; batch < 7; ++batch) RequireDecodes(context, files, {.stream = other.get()});
  CHECK(*mark.data() == 0);
  for (DecodeTicket& ticket : waiting) RequireOk(Compare(context, ticket.Wait(), files));
  CHECK(*mark.data() == 1);
}

TEST_CASE("the thread's current context is left as it was found") {
  std::optional<CallerStream> caller;
  if (GENERATE(false, true)) REQUIRE(caller.emplace().ok());
  CUcontext found = CurrentCudaContext();
  CHECK((found != nullptr) == caller.has_value());
  {
    const Context context = Require(Context::Create({.backend = Backend::kCuda}));
    CHECK(CurrentCudaContext() == found);
    const std::vector<forge::Stream> files = MakeMixed(2);
    DecodeTicket ticket = Require(context.Submit(RequestsFor(files)));
    CHECK(CurrentCudaContext() == found);
    RequireOk(Compare(context, ticket.Wait(), files));
    context.Trim();
    CHECK(CurrentCudaContext() == found);
  }
  CHECK(CurrentCudaContext() == found);
  caller.reset();
  CHECK(CurrentCudaContext() == nullptr);
}

TEST_CASE("a mixed batch is submitted without waiting, and reports its launches") {
  const Standin driver;
  const Context& context = TestContext(Backend::kCuda);
  const std::vector<forge::Stream> files = MakeMixed(4);
  DecodeTicket ticket = Require(context.Submit(RequestsFor(files)));
  const standin::State submitted = driver.Inspect();
  CHECK(submitted.queued >= submitted.launches);
  CHECK_FALSE(ticket.Poll());
  CHECK(ticket.Report().launches == submitted.launches);
  RequireOk(Compare(context, ticket.Wait(), files));
}

TEST_CASE("a warm context asks the driver for no new memory") {
  const Standin driver;
  const Context context = Require(Context::Create({.backend = Backend::kCuda}));
  const std::vector<forge::Stream> files = MakeMixed(4);
  const auto decode = [&] {
    for (const Memory memory : {Memory::kAuto, Memory::kHost}) RequireOk(DecodeAndCompare(context, files, memory));
  };
  decode();
  decode();
  const uint64_t allocated = driver.Inspect().allocations;
  CHECK(allocated > 0);
  decode();
  decode();
  CHECK(driver.Inspect().allocations == allocated);
}

}  // namespace
}  // namespace j2k::test
