// The stand-in driver is as strict as the other tests rely on it to be.
#include <future>

#include "tests/runtime/cuda_fixture.h"

namespace j2k::test {
namespace {

// A byte on the device, and one in pinned memory to copy it to.
class Cell {
 public:
  Cell() {
    REQUIRE(J2K_CU(cuMemAlloc)(&device_, 1) == CUDA_SUCCESS);
    REQUIRE(J2K_CU(cuMemHostAlloc)(&host_, 1, 0) == CUDA_SUCCESS);
  }
  Cell(const Cell&) = delete;
  Cell& operator=(const Cell&) = delete;
  ~Cell() {
    J2K_CU(cuMemFree)(device_);
    J2K_CU(cuMemFreeHost)(host_);
  }

  [[nodiscard]] CUresult Set(uint8_t value, CUstream stream, size_t size = 1) const {
    return J2K_CU(cuMemsetD8Async)(device_, value, size, stream);
  }

  [[nodiscard]] int Read(CUstream stream) const {
    REQUIRE(J2K_CU(cuMemcpyDtoHAsync)(host_, device_, 1, stream) == CUDA_SUCCESS);
    REQUIRE(J2K_CU(cuStreamSynchronize)(stream) == CUDA_SUCCESS);
    return *static_cast<const uint8_t*>(host_);
  }

 private:
  CUdeviceptr device_ = 0;
  void* host_ = nullptr;
};

constexpr int kPoison = 0xCD;

TEST_CASE("the stand-in runs only the work that a wait is ordered after") {
  const Standin driver;
  const CallerStream writer;
  const CallerStream reader;
  const Cell cell;
  CUevent written = nullptr;
  REQUIRE(J2K_CU(cuEventCreate)(&written, 0) == CUDA_SUCCESS);
  REQUIRE(cell.Set(7, writer.get()) == CUDA_SUCCESS);
  REQUIRE(J2K_CU(cuEventRecord)(written, writer.get()) == CUDA_SUCCESS);
  CHECK(cell.Read(reader.get()) == kPoison);
  CHECK(cell.Read(nullptr) == kPoison);

  REQUIRE(J2K_CU(cuStreamWaitEvent)(reader.get(), written, 0) == CUDA_SUCCESS);
  CHECK(cell.Read(reader.get()) == 7);
  CHECK(J2K_CU(cuEventQuery)(written) == CUDA_SUCCESS);
  CHECK(J2K_CU(cuEventDestroy)(written) == CUDA_SUCCESS);
}

TEST_CASE("the stand-in orders blocking streams with the default stream") {
  const Standin driver;
  const CallerStream blocking(CU_STREAM_DEFAULT);
  const Cell cell;
  REQUIRE(cell.Set(1, blocking.get()) == CUDA_SUCCESS);
  CHECK(cell.Read(nullptr) == 1);
  REQUIRE(cell.Set(2, nullptr) == CUDA_SUCCESS);
  CHECK(cell.Read(blocking.get()) == 2);
}

TEST_CASE("the stand-in refuses a call with no context, and a range past its allocation") {
  const Standin driver;
  CUdeviceptr address = 0;
  CHECK(J2K_CU(cuMemAlloc)(&address, 1) == CUDA_ERROR_INVALID_CONTEXT);
  const CallerStream stream;
  CHECK(Cell().Set(0, stream.get(), 2) == CUDA_ERROR_INVALID_VALUE);
}

TEST_CASE("the stand-in gives a destroyed stream's handle to the next, with a new id, and its work goes on") {
  const Standin driver;
  CallerStream stream;
  const Cell cell;
  CUstream handle = stream.get();
  std::array<unsigned long long, 2> ids{};
  REQUIRE(J2K_CU(cuStreamGetId)(handle, ids.data()) == CUDA_SUCCESS);
  REQUIRE(cell.Set(7, handle) == CUDA_SUCCESS);
  stream.Replace();
  CHECK(stream.get() == handle);
  REQUIRE(J2K_CU(cuStreamGetId)(handle, &ids[1]) == CUDA_SUCCESS);
  CHECK(ids[0] != ids[1]);
  CHECK(cell.Read(handle) == kPoison);
  REQUIRE(J2K_CU(cuCtxSynchronize)() == CUDA_SUCCESS);
  CHECK(cell.Read(handle) == 7);
}

TEST_CASE("the stand-in forbids a wait during a capture as the two modes say") {
  const Standin driver;
  constexpr auto kGlobal = CU_STREAM_CAPTURE_MODE_GLOBAL;
  constexpr auto kLocal = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
  constexpr auto kRelaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
  const auto row = GENERATE_COPY(table<CUstreamCaptureMode, CUstreamCaptureMode, std::launch, bool>(
      {{kGlobal, kGlobal, std::launch::async, false},
       {kGlobal, kLocal, std::launch::async, true},
       {kLocal, kGlobal, std::launch::async, true},
       {kLocal, kLocal, std::launch::deferred, false},
       {kRelaxed, kGlobal, std::launch::deferred, true},
       {kGlobal, kRelaxed, std::launch::deferred, true}}));
  const auto [capture_mode, thread_mode, thread, allowed] = row;
  GraphCapture capture(capture_mode);
  const auto wait = [](CUstreamCaptureMode mode) {
    const CallerStream other;
    J2K_CU(cuThreadExchangeStreamCaptureMode)(&mode);
    const CUresult result = J2K_CU(cuStreamSynchronize)(other.get());
    J2K_CU(cuThreadExchangeStreamCaptureMode)(&mode);
    return result;
  };
  CHECK(std::async(thread, wait, thread_mode).get() ==
        (allowed ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED));
  CHECK(capture.End() == (allowed ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED));
}

TEST_CASE("the stand-in spoils a capture of any mode with the calls that conflict with it") {
  const Standin driver;
  const CallerStream other;
  const Cell cell;
  CUevent event = nullptr;
  REQUIRE(J2K_CU(cuEventCreate)(&event, 0) == CUDA_SUCCESS);
  GraphCapture capture(CU_STREAM_CAPTURE_MODE_RELAXED, CU_STREAM_DEFAULT);
  CUresult ending = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  SECTION("a wait for the context") { CHECK(J2K_CU(cuCtxSynchronize)() == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED); }
  SECTION("a wait for its stream") {
    CHECK(J2K_CU(cuStreamSynchronize)(capture.stream()) == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  }
  SECTION("work on the legacy stream") { CHECK(cell.Set(1, nullptr) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT); }
  SECTION("a query of one of its events") {
    REQUIRE(J2K_CU(cuEventRecord)(event, capture.stream()) == CUDA_SUCCESS);
    CHECK(J2K_CU(cuEventQuery)(event) == CUDA_ERROR_CAPTURED_EVENT);
  }
  SECTION("a stream that is drawn into it") {
    REQUIRE(J2K_CU(cuEventRecord)(event, capture.stream()) == CUDA_SUCCESS);
    REQUIRE(J2K_CU(cuStreamWaitEvent)(other.get(), event, 0) == CUDA_SUCCESS);
    ending = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  }
  CHECK(capture.End() == ending);
  CHECK(J2K_CU(cuEventDestroy)(event) == CUDA_SUCCESS);
}

}  // namespace
}  // namespace j2k::test
