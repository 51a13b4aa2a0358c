// Which executor a context gives a small batch to.
#include <algorithm>

#include "src/batch/latency_model.h"
#include "src/cpu/fast_kernels.h"
#include "tests/runtime/cuda_fixture.h"

namespace j2k::test {
namespace {

// A context that chooses for itself, and a file that the CPU decodes first with any number of cores.
struct AutoContext {
  AutoContext() {
    const std::span<const cpu::FastKernels> kernels = cpu::SupportedKernels();
    if (kernels.empty() || !kernels[0].fuses) J2K_SKIP("this processor does not round as the GPU does");
  }

  [[nodiscard]] Backend Run(DecodeRequest request, const BatchOptions& options = {}) const {
    request.bytes = file.bytes;
    const DecodedImage image = Require(context.Decode(request, options));
    CHECK(Require(Fetch(context, image)) == file.picture);
    return image.backend;
  }

  Standin driver;
  ScopedVariable no_device{"J2K_DEVICE", ""};
  ScopedVariable best_kernels{"J2K_SIMD", ""};
  Context context = Require(Context::Create());
  forge::Stream file = MakeRgb(Coder::kClassic, 24, 20);
  DecodeRequest to_host = {.bytes = file.bytes, .output = {.memory = Memory::kHost}};
};

bool CpuIsFaster(size_t cores, const CodingLoad& load, int count = 1) {
  LatencyModel model(cores);
  for (int i = 0; i < count; ++i) model.Add(load);
  return model.CpuIsFaster();
}

TEST_CASE("the latency model picks the executor that was measured to be faster") {
  const CodingLoad tile = {.classic = true, .samples = 256 * 256 * 3, .bytes = 16e3, .block_samples = 4096};
  const CodingLoad slice = {.classic = true, .samples = 512 * 512, .bytes = 170e3, .block_samples = 4096};
  CHECK_FALSE(CpuIsFaster(1, tile));
  CHECK_FALSE(CpuIsFaster(2, tile));
  CHECK(CpuIsFaster(16, tile));
  CHECK_FALSE(CpuIsFaster(16, tile, 16));
  CHECK_FALSE(CpuIsFaster(2, slice));
  CHECK(CpuIsFaster(16, slice));
  CHECK_FALSE(CpuIsFaster(2, {.samples = tile.samples, .bytes = 19e3, .block_samples = 4096}));
  CHECK_FALSE(CpuIsFaster(16, {.samples = 3840 * 2048 * 3, .bytes = 10e6, .block_samples = 4096}));
}

TEST_CASE_METHOD(AutoContext, "auto decodes a small file for the host on the CPU") {
  REQUIRE(context.backend() == Backend::kCuda);
  CHECK(Run(to_host) == Backend::kCpu);
  CHECK(Run({.output = {.memory = Memory::kPinned}}) == Backend::kCpu);
  const Image image = Require(Image::Open(file.bytes));
  CHECK(Require(context.Decode({.image = image, .output = to_host.output})).backend == Backend::kCpu);
  CHECK(driver.Inspect().launches == 0);
  CHECK(context.memory_usage().device.peak == 0);
}

TEST_CASE_METHOD(AutoContext, "auto leaves device surfaces and large batches to the GPU") {
  CHECK(Run({}) == Backend::kCuda);
  CHECK(Run({.output = {.buffer = Require(context.Allocate(Memory::kDevice, 4096))}}) == Backend::kCuda);
  std::vector<DecodeRequest> requests(GENERATE(2, 40), to_host);
  if (requests.size() == 2) requests[1].output.memory = Memory::kDevice;
  DecodeTicket ticket = Require(context.Submit(requests));
  CHECK(std::ranges::count(ticket.Wait(), Backend::kCuda, &DecodedImage::backend) == std::ssize(requests));
}

TEST_CASE_METHOD(AutoContext, "CUDA that was asked for is kept, unless the batch allows the CPU") {
  CHECK(Run(to_host, {.allow_cpu = false}) == Backend::kCuda);
  context = Require(Context::Create({.backend = Backend::kCuda}));
  CHECK(Run(to_host) == Backend::kCuda);
  CHECK(Run(to_host, {.allow_cpu = true}) == Backend::kCpu);
  context = Require(Context::Create({.device = 0}));
  CHECK(Run(to_host) == Backend::kCuda);
  const ScopedVariable named("J2K_DEVICE", "0");
  context = Require(Context::Create());
  CHECK(Run(to_host) == Backend::kCuda);
}

TEST_CASE_METHOD(AutoContext, "auto still refuses wrong memory and a capturing stream") {
  const Buffer device = Require(context.Allocate(Memory::kDevice, 4096));
  DecodeRequest mistaken = to_host;
  mistaken.output.planes = {{.data = device.data(), .width = 24, .height = 20}};
  CHECK_THAT(context.Decode(mistaken).status().message(), HasSubstring("lies on the device"));
  GraphCapture capture(CU_STREAM_CAPTURE_MODE_GLOBAL);
  CHECK_THAT(context.Decode(to_host, {.stream = capture.stream()}).status().message(), HasSubstring("capturing"));
  CHECK(capture.End() == CUDA_SUCCESS);
}

TEST_CASE_METHOD(AutoContext, "both executors of a context share its pools") {
  {
    const DecodedImage first = Require(context.Decode(to_host));
    REQUIRE(first.backend == Backend::kCpu);
    CHECK(context.memory_usage().host.current >= first.surface.buffer.size());
    const DecodeRequest again = {.output = {.buffer = first.surface.buffer}};
    CHECK(Run(again) == Backend::kCpu);
    CHECK(Run(again, {.allow_cpu = false}) == Backend::kCuda);
  }
  context.Trim();
  CHECK(context.memory_usage().host.current == 0);

  DecodeTicket ticket = Require(Require(Context::Create()).Submit(std::span(&to_host, 1)));
  RequireOk(Compare(context, ticket.Wait(), {&file, 1}));
}

TEST_CASE_METHOD(AutoContext, "auto encodes and transcodes a small picture on the CPU, to the GPU's bytes") {
  const auto check_alike = [](const auto& routed, const auto& kept) {
    CHECK(routed.backend == Backend::kCpu);
    CHECK(kept.backend == Backend::kCuda);
    CHECK(std::ranges::equal(std::span(routed.bytes.data(), routed.bytes.size()),
                             std::span(kept.bytes.data(), kept.bytes.size())));
  };
  const DecodedImage image = Require(context.Decode(to_host));
  EncodeRequest encode = {.picture = image.picture, .input = image.surface, .options = {.coder = Coder::kClassic}};
  check_alike(Require(context.Encode(encode)), Require(context.Encode(encode, {.allow_cpu = false})));
  TranscodeRequest transcode = {.bytes = file.bytes};
  check_alike(Require(context.Transcode(transcode)), Require(context.Transcode(transcode, {.allow_cpu = false})));

  encode.memory = transcode.memory = Memory::kDevice;
  CHECK(Require(context.Encode(encode)).backend == Backend::kCuda);
  CHECK(Require(context.Transcode(transcode)).backend == Backend::kCuda);
}

}  // namespace
}  // namespace j2k::test
