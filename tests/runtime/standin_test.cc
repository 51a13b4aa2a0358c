// The stand-in driver is as strict as the other tests rely on it to be.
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

}  // namespace
}  // namespace j2k::test
