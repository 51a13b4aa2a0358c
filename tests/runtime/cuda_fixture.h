// The driver as a caller of the library sees it, and the stand-in's controls.
#pragma once

#include <cuda.h>

#include "tests/runtime/fixture.h"
#include "tests/standin/control.h"

// A driver function, under the versioned name that cuda.h gives it.
#define J2K_CU(function) J2K_CU_VERSIONED(function)
#define J2K_CU_VERSIONED(function) reinterpret_cast<decltype(&(function))>(::j2k::test::DriverSymbol(#function))

namespace j2k::test {

// Null if the driver has no such symbol.
void* DriverSymbol(const char* name);

CUcontext CurrentCudaContext();

// Makes the primary context of the library's device current, with a stream in it.
class CallerStream {
 public:
  explicit CallerStream(unsigned flags = CU_STREAM_NON_BLOCKING);
  CallerStream(const CallerStream&) = delete;
  CallerStream& operator=(const CallerStream&) = delete;
  ~CallerStream();

  // False if any step failed. It asserts nothing, so that any thread may make one.
  [[nodiscard]] bool ok() const { return stream_ != nullptr; }
  [[nodiscard]] CUstream get() const { return stream_; }
  // Destroys the stream, whose work goes on, and makes another. The driver may give that the same handle.
  void Replace();

 private:
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
};

// A graph capture on a stream of its own, begun by this thread.
class GraphCapture {
 public:
  explicit GraphCapture(CUstreamCaptureMode mode, unsigned stream_flags = CU_STREAM_NON_BLOCKING);
  GraphCapture(const GraphCapture&) = delete;
  GraphCapture& operator=(const GraphCapture&) = delete;
  ~GraphCapture();

  [[nodiscard]] CUstream stream() const { return stream_.get(); }
  // Succeeds if the capture is intact.
  CUresult End();

 private:
  CallerStream stream_;
  bool ended_ = false;
};

// Skips the test on a real driver. Puts the settings back when it goes.
class Standin {
 public:
  Standin();
  Standin(const Standin&) = delete;
  Standin& operator=(const Standin&) = delete;
  ~Standin();

  // The settings that it found, to be changed and given to Configure().
  [[nodiscard]] standin::Settings defaults() const { return defaults_; }
  void Configure(const standin::Settings& settings) const { configure_(&settings); }
  [[nodiscard]] standin::State Inspect() const;

 private:
  decltype(&J2kStandinConfigure) configure_;
  decltype(&J2kStandinInspect) inspect_;
  standin::Settings defaults_;
};

inline CUdeviceptr DeviceAddress(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace j2k::test
