#include "tests/runtime/cuda_fixture.h"

#include <dlfcn.h>

#include <cstdlib>

namespace j2k::test {

void* DriverSymbol(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) throw std::runtime_error("there is no CUDA driver (ctest supplies a stand-in)");
  return dlsym(driver, name);
}

CUcontext CurrentCudaContext() {
  CUcontext context = nullptr;
  REQUIRE(J2K_CU(cuInit)(0) == CUDA_SUCCESS);
  REQUIRE(J2K_CU(cuCtxGetCurrent)(&context) == CUDA_SUCCESS);
  return context;
}

CallerStream::CallerStream(unsigned flags) {
  const char* number = std::getenv("J2K_DEVICE");
  const int ordinal = number != nullptr ? static_cast<int>(std::strtol(number, nullptr, 10)) : 0;
  if (J2K_CU(cuInit)(0) != CUDA_SUCCESS || J2K_CU(cuDeviceGet)(&device_, ordinal) != CUDA_SUCCESS) return;
  if (J2K_CU(cuDevicePrimaryCtxRetain)(&context_, device_) != CUDA_SUCCESS) return;
  if (J2K_CU(cuCtxPushCurrent)(context_) == CUDA_SUCCESS) J2K_CU(cuStreamCreate)(&stream_, flags);
}

CallerStream::~CallerStream() {
  if (context_ == nullptr) return;
  if (stream_ != nullptr) J2K_CU(cuStreamDestroy)(stream_);
  J2K_CU(cuCtxPopCurrent)(&context_);
  J2K_CU(cuDevicePrimaryCtxRelease)(device_);
}

void CallerStream::Replace() {
  REQUIRE(J2K_CU(cuStreamDestroy)(stream_) == CUDA_SUCCESS);
  REQUIRE(J2K_CU(cuStreamCreate)(&stream_, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS);
}

GraphCapture::GraphCapture(CUstreamCaptureMode mode, unsigned stream_flags) : stream_(stream_flags) {
  REQUIRE(J2K_CU(cuStreamBeginCapture)(stream(), mode) == CUDA_SUCCESS);
}

GraphCapture::~GraphCapture() {
  if (!ended_) End();
}

CUresult GraphCapture::End() {
  ended_ = true;
  CUgraph graph = nullptr;
  const CUresult result = J2K_CU(cuStreamEndCapture)(stream(), &graph);
  if (graph != nullptr) J2K_CU(cuGraphDestroy)(graph);
  return result;
}

Standin::Standin() : configure_(J2K_CU(J2kStandinConfigure)), inspect_(J2K_CU(J2kStandinInspect)) {
  if (configure_ == nullptr) J2K_SKIP("it needs the stand-in driver, and this is a real one");
  TestContext(Backend::kCuda);  // The library loads and checks the driver only once.
  defaults_ = Inspect().settings;
  Configure(defaults_);
}

Standin::~Standin() { Configure(defaults_); }

standin::State Standin::Inspect() const {
  standin::State state;
  inspect_(&state);
  return state;
}

}  // namespace j2k::test
