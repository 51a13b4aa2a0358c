// A caller's graph capture survives whatever the library is asked to do meanwhile.
#include <future>

#include "j2k/blocks.hpp"
#include "src/base/errors.h"
#include "tests/runtime/cuda_fixture.h"

namespace j2k::test {
namespace {

// The whole life of a context, on the default stream: it loads modules, allocates, waits, copies and frees.
Status LiveAndDie(std::span<const forge::Stream> files) {
  J2K_ASSIGN(const Context context, Context::Create({.backend = Backend::kCuda, .threads = 2}));
  for (const Memory memory : {Memory::kDevice, Memory::kHost, Memory::kPinned})
    J2K_TRY(DecodeAndCompare(context, files, memory, {.timings = true}));
  J2K_ASSIGN(DecodeTicket ticket, context.Submit(RequestsFor(files)));
  while (!ticket.Poll()) {
  }
  DecodedImage& image = ticket.Wait()[0];
  J2K_TRY(context.Encode({.picture = image.picture, .input = image.surface}).status());
  J2K_TRY(context.Transcode({.bytes = files[0].bytes}).status());
  context.UseOnAnyStream(image.surface.buffer);
  image = {};
  context.Trim();
  return context.WaitForDevice();
}

CUstreamCaptureMode ModeOfThisThread() {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  REQUIRE(J2K_CU(cuThreadExchangeStreamCaptureMode)(&mode) == CUDA_SUCCESS);
  const CUstreamCaptureMode found = mode;
  REQUIRE(J2K_CU(cuThreadExchangeStreamCaptureMode)(&mode) == CUDA_SUCCESS);
  return found;
}

TEST_CASE("a capture survives the whole life of a context, on its own thread or another", "[threads]") {
  const CUstreamCaptureMode mode = GENERATE(CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  const bool blocking = GENERATE(false, true);
  const bool own_thread = GENERATE(false, true);
  CAPTURE(mode, blocking, own_thread);
  const std::vector<forge::Stream> files = {MakeRgb(Coder::kClassic, 6, 5), MakeRgb(Coder::kHt, 5, 6)};
  GraphCapture capture(mode, blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING);
  RequireOk(
      std::async(own_thread ? std::launch::deferred : std::launch::async, [&] { return LiveAndDie(files); }).get());
  CHECK(ModeOfThisThread() == CU_STREAM_CAPTURE_MODE_GLOBAL);
  CHECK(capture.End() == CUDA_SUCCESS);
}

TEST_CASE("while a blocking stream captures, a decode still follows the work on the default stream") {
  const Context& context = TestContext(Backend::kCuda);
  const CallerStream current;
  const forge::Stream file = forge::Make({.width = 8, .height = 8});
  const Buffer pixels = Require(context.Allocate(Memory::kDevice, 64));
  REQUIRE(J2K_CU(cuMemsetD8Async)(DeviceAddress(pixels.data()), 0x55, 64, nullptr) == CUDA_SUCCESS);
  GraphCapture capture(CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_DEFAULT);
  const DecodedImage image = Require(context.Decode({.bytes = file.bytes, .output = {.buffer = pixels}}));
  CHECK(capture.End() == CUDA_SUCCESS);
  RequireOk(Compare(context, {&image, 1}, {&file, 1}));
}

TEST_CASE("every entry point refuses a capturing stream, and leaves the capture and the context sound") {
  const Context context = Require(Context::Create({.backend = Backend::kCuda}));
  const std::vector<forge::Stream> files = {MakeRgb(Coder::kHt, 5, 6)};
  const DecodedImage image = Require(context.Decode({.bytes = files[0].bytes}));
  const Surface& surface = image.surface;
  const TileSource source = [&](uint32_t, const Region&) -> Result<Surface> { return surface; };
  const ByteSink sink = [](uint64_t, std::span<const uint8_t>) { return Status(); };
  uint8_t byte = 0;

  GraphCapture capture(GENERATE(CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_RELAXED));
  const BatchOptions options = {.stream = capture.stream()};
  for (const Status& status :
       {context.Submit(RequestsFor(files), options).status(),
        context.Submit(RequestsFor(files, Memory::kHost), options).status(),
        context.Encode({.picture = image.picture, .input = surface}, options).status(),
        context.EncodeTiles(image.picture, {}, source, sink, options),
        context.Convert(image.picture, surface, {.layout = Layout::kPlanar}, options).status(),
        context.Copy(&byte, surface.planes[0].data, 1, capture.stream()),
        DecodeBlocks(context, {}, {}, options).status(), EncodeBlocks(context, {}, Memory::kHost, options).status()}) {
    CHECK(status.code() == StatusCode::kInvalidArgument);
    CHECK_THAT(status.message(), HasSubstring("capturing"));
  }
  CHECK(capture.End() == CUDA_SUCCESS);
  for (int batch = 0; batch < 8; ++batch) RequireDecodes(context, files, options);
}

TEST_CASE("a ticket may be waited for after its stream has begun to capture") {
  const Context& context = TestContext(Backend::kCuda);
  const CallerStream stream;
  const std::vector<forge::Stream> files = {MakeRgb(Coder::kHt, 5, 6)};
  DecodeTicket ticket = Require(context.Submit(RequestsFor(files), {.stream = stream.get()}));
  REQUIRE(J2K_CU(cuStreamBeginCapture)(stream.get(), CU_STREAM_CAPTURE_MODE_GLOBAL) == CUDA_SUCCESS);
  const Status status = Compare(context, ticket.Wait(), files);
  CUgraph graph = nullptr;
  CHECK(J2K_CU(cuStreamEndCapture)(stream.get(), &graph) == CUDA_SUCCESS);
  if (graph != nullptr) J2K_CU(cuGraphDestroy)(graph);
  RequireOk(status);
}

TEST_CASE("a capture survives a Trim while the device's memory is full") {
  const Standin driver;
  const Context context = Require(Context::Create({.backend = Backend::kCuda}));
  RequireDecodes(context, MakeMixed(1));
  standin::Settings settings = driver.defaults();
  settings.total_memory = 1;
  driver.Configure(settings);
  GraphCapture capture(CU_STREAM_CAPTURE_MODE_GLOBAL);
  context.Trim();
  CHECK(capture.End() == CUDA_SUCCESS);
  CHECK(context.memory_usage().device.current == 0);
}

}  // namespace
}  // namespace j2k::test
