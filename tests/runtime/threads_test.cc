// One context under many threads.
#include <future>

#include "tests/runtime/fixture.h"

#if J2K_HAVE_CUDA
#include "tests/runtime/cuda_fixture.h"
#endif

namespace j2k::test {
namespace {

constexpr size_t kThreads = 16;

Status Work(const Context& context, size_t thread) {
  BatchOptions options = {.timings = thread % 4 == 0};
#if J2K_HAVE_CUDA
  std::optional<CallerStream> stream;
  if (context.backend() == Backend::kCuda) {
    if (!stream.emplace().ok()) return {StatusCode::kDeviceError, "cannot create a stream"};
    options.stream = stream->get();
  }
#endif
  const std::vector<forge::Stream> files = MakeMixed(1 + (thread % 3), thread);
  for (const Memory memory : {Memory::kAuto, Memory::kHost, Memory::kAuto}) {
    if (Status status = DecodeAndCompare(context, files, memory, options); !status.ok()) return status;
    if (thread == 0) context.Trim();
  }
  const Result<DecodedImage> decoded = context.Decode({.bytes = files[0].bytes}, options);
  if (!decoded.ok()) return decoded.status();
  const EncodeOptions encoding = {.coder = thread % 2 == 0 ? Coder::kHt : Coder::kClassic};
  const Result<EncodedImage> encoded =
      context.Encode({.picture = decoded->picture, .input = decoded->surface, .options = encoding}, options);
  if (!encoded.ok()) return encoded.status();
  const Result<TranscodedImage> moved = context.Transcode({.bytes = {encoded->bytes.data(), encoded->bytes.size()}});
  if (!moved.ok()) return moved.status();
  const forge::Stream again = {files[0].picture, {moved->bytes.data(), moved->bytes.data() + moved->bytes.size()}};
  return DecodeAndCompare(context, {&again, 1}, Memory::kAuto, options);
}

template <class Task>
void OnEveryThread(const Task& task) {
  std::vector<std::future<Status>> outcomes(kThreads);
  for (size_t thread = 0; thread < kThreads; ++thread) outcomes[thread] = std::async(std::launch::async, task, thread);
  for (std::future<Status>& outcome : outcomes) RequireOk(outcome.get());
}

TEST_CASE("one context serves sixteen threads, each with its own stream", "[threads]") {
  J2K_FOR_EACH_BACKEND();
  const Context context = Require(Context::Create({.backend = backend, .threads = 4}));
  OnEveryThread([&](size_t thread) { return Work(context, thread); });
}

TEST_CASE("sixteen threads decode one kept Image", "[threads]") {
  J2K_FOR_EACH_BACKEND();
  const Context& context = TestContext(backend);
  const forge::Stream file = forge::Make({.width = 48, .height = 48, .tile_width = 16, .tile_height = 16});
  const Image image = Require(Image::Open(file.bytes));
  OnEveryThread([&](size_t) {
    const Result<DecodedImage> decoded = context.Decode({.image = image});
    return decoded.ok() ? Compare(context, {&*decoded, 1}, {&file, 1}) : decoded.status();
  });
}

}  // namespace
}  // namespace j2k::test
