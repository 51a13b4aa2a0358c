// Memory is neither reused nor freed before the work on it is seen to end.
#include <algorithm>
#include <chrono>
#include <thread>

#include "tests/runtime/cuda_fixture.h"

namespace j2k::test {
namespace {

// A caller's copy of a decoded picture, queued behind other work so that a card is still at it when the test goes on.
class LateReader {
 public:
  LateReader(const DecodedImage& image, const forge::Stream& file, CUstream stream)
      : wanted_(file.picture[0].samples),
        copy_(Require(TestContext(Backend::kCuda).Allocate(Memory::kPinned, wanted_.size()))) {
    std::fill_n(copy_.data(), copy_.size(), 0);
    const CUhostFn pause = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(50)); };
    REQUIRE(J2K_CU(cuLaunchHostFunc)(stream, pause, nullptr) == CUDA_SUCCESS);
    const CUdeviceptr pixels = DeviceAddress(image.surface.planes[0].data);
    REQUIRE(J2K_CU(cuMemcpyDtoHAsync)(copy_.data(), pixels, copy_.size(), stream) == CUDA_SUCCESS);
  }

  [[nodiscard]] bool HasThePixels() const { return std::equal(wanted_.begin(), wanted_.end(), copy_.data()); }

 private:
  decltype(forge::Raster::samples) wanted_;
  Buffer copy_;
};

DecodedImage DecodeOn(const Context& context, const forge::Stream& file, CUstream stream) {
  return Require(context.Decode({.bytes = file.bytes}, {.stream = stream}));
}

TEST_CASE("an output is not reused by a new stream that has the handle of the one that still reads it") {
  const Context context = Require(Context::Create({.backend = Backend::kCuda}));
  const forge::Stream file = forge::Make({.seed = 1});
  CallerStream stream;
  const LateReader reader(DecodeOn(context, file, stream.get()), file, stream.get());
  stream.Replace();
  DecodeOn(context, forge::Make({.seed = 2}), stream.get());
  REQUIRE(J2K_CU(cuCtxSynchronize)() == CUDA_SUCCESS);
  CHECK(reader.HasThePixels());
}

TEST_CASE("Trim waits for the reader of an output, even on a destroyed stream and during a capture") {
  const Context context = Require(Context::Create({.backend = Backend::kCuda}));
  const forge::Stream file = forge::Make({});
  CallerStream stream;
  const LateReader reader(DecodeOn(context, file, stream.get()), file, stream.get());
  stream.Replace();
  GraphCapture capture(CU_STREAM_CAPTURE_MODE_GLOBAL);
  context.Trim();
  CHECK(reader.HasThePixels());
  CHECK(context.memory_usage().device.current == 0);
  CHECK(capture.End() == CUDA_SUCCESS);
}

TEST_CASE("WaitForDevice waits for every stream, and a capture survives it") {
  const Context context = Require(Context::Create({.backend = Backend::kCuda}));
  const forge::Stream file = forge::Make({});
  const CallerStream stream;
  const DecodedImage image = DecodeOn(context, file, nullptr);
  for (int again = 0; again < 2; ++again) {
    const LateReader reader(image, file, stream.get());
    GraphCapture capture(CU_STREAM_CAPTURE_MODE_GLOBAL);
    RequireOk(context.WaitForDevice());
    CHECK(reader.HasThePixels());
    CHECK(capture.End() == CUDA_SUCCESS);
  }
}

TEST_CASE("Trim waits for the reader of an output with a driver that frees without waiting") {
  const Standin driver;
  standin::Settings settings = driver.defaults();
  settings.freeing_waits = false;
  driver.Configure(settings);
  const Context context = Require(Context::Create({.backend = Backend::kCuda}));
  const forge::Stream file = forge::Make({});
  const CallerStream stream;
  for (int again = 0; again < 2; ++again) {
    const LateReader reader(DecodeOn(context, file, stream.get()), file, stream.get());
    context.Trim();
    REQUIRE(reader.HasThePixels());
  }
}

TEST_CASE("an output that any stream may use is reused, but only after that stream's work") {
  const Context context = Require(Context::Create({.backend = Backend::kCuda}));
  const forge::Stream file = forge::Make({.width = 8, .height = 8, .seed = 1});
  const forge::Stream next = forge::Make({.width = 8, .height = 8, .seed = 2});
  const CallerStream other;
  DecodedImage image = DecodeOn(context, file, nullptr);
  const void* address = image.surface.buffer.data();
  const LateReader reader(image, file, other.get());
  bool reused = false;
  for (int batch = 0; batch < 1000 && !reused; ++batch) {
    context.UseOnAnyStream(image.surface.buffer);
    image = {};
    image = DecodeOn(context, next, nullptr);
    reused = image.surface.buffer.data() == address;
  }
  CHECK(reused);
  CHECK(reader.HasThePixels());
}

TEST_CASE("the memory of a wave that cannot be waited for is held back until its work is seen to end") {
  const Standin driver;
  const Context context = Require(Context::Create({.backend = Backend::kCuda}));
  const std::vector<forge::Stream> files = {MakeRgb(Coder::kHt, 16, 16, 1)};
  DecodeTicket ticket = Require(context.Submit(RequestsFor(files)));
  const MemoryUsage in_flight = context.memory_usage();
  standin::Settings settings = driver.defaults();
  settings.waits_fail = true;
  driver.Configure(settings);
  CHECK(ticket.Wait()[0].status.code() == StatusCode::kDeviceError);
  context.Trim();
  CHECK(driver.Inspect().queued > 0);
  CHECK(context.memory_usage().device.current == in_flight.device.current);
  CHECK(context.memory_usage().pinned.current == in_flight.pinned.current);

  driver.Configure(driver.defaults());
  const std::vector<forge::Stream> later = {MakeRgb(Coder::kHt, 16, 16, 2)};
  RequireDecodes(context, later);
  CHECK(context.memory_usage().pinned.current > in_flight.pinned.current);
  context.Trim();
  CHECK(driver.Inspect().queued == 0);
  CHECK(context.memory_usage().device.current + context.memory_usage().pinned.current == 0);
}

}  // namespace
}  // namespace j2k::test
