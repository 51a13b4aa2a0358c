// nvJPEG2000 driven from several threads, each with several states and streams.
#pragma once

#include <cuda_runtime_api.h>
#include <nvjpeg2k.h>

#include <cstdint>
#include <string>
#include <vector>

#include "bench/rows.h"
#include "bench/workload.h"
#include "j2k/j2k.hpp"

// Calls a function of CUDA or nvJPEG2000, and throws if it fails.
#define J2K_REQUIRE(function, ...) ::j2k::bench::nv::Require(function(__VA_ARGS__), #function)

namespace j2k::bench::nv {

void Require(cudaError_t status, const char* what);
void Require(nvjpeg2kStatus_t status, const char* what);

enum class Call : uint8_t { kPlanar, kInterleaved, kTiles };

struct Setup {
  Call call = Call::kPlanar;
  size_t threads = 1;
  size_t states = 1;  // In each thread.

  bool operator==(const Setup&) const = default;
};

struct File {
  Bytes bytes;
  ImageInfo info;
  PictureInfo picture;  // Of the codestream's components.
};

// A surface from pixel (x, y) on, as the library takes it.
class Pixels {
 public:
  Pixels(const Surface& surface, size_t components, size_t x = 0, size_t y = 0);

  nvjpeg2kImage_t* get() { return &image_; }

 private:
  std::vector<void*> data_;
  std::vector<size_t> pitches_;
  nvjpeg2kImage_t image_{};
};

// The decoder or the encoder. It lasts as long as its process, which frees everything sooner than the library's own
// calls would.
class Codec {
 public:
  explicit Codec(const Workload& workload);
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  virtual ~Codec() = default;

  [[nodiscard]] const std::vector<File>& files() const { return files_; }
  // How many whole pictures may be in flight at once.
  [[nodiscard]] size_t max_pictures() const { return max_pictures_; }

  // Takes file after file for about `seconds`, and at least one on every state. Gives Gsample/s.
  double Run(const Setup& setup, double seconds);
  // Takes one file on this thread, and waits for it.
  void RunAlone(const Setup& setup, size_t file);

  // Fills in the figures that no setup changes.
  virtual void AddFacts(PeerFigures& /*figures*/) const {}
  // Wipes the output of the first state.
  virtual void ClearFirst() = 0;
  // What is wrong with that output, if anything. Throws NoReference.
  [[nodiscard]] virtual std::string CheckFirst(Call call) const = 0;

 private:
  // Makes the states. A setup uses the first so many, so that its streams fall on different hardware queues.
  virtual void Prepare(const Setup& setup) = 0;
  // Starts a thread's picture number `turn`.
  virtual void Start(const Setup& setup, size_t thread, size_t turn, size_t file) = 0;
  // Completes all that a thread has started.
  virtual void Finish(const Setup& setup, size_t thread) = 0;

  int device_ = 0;
  std::vector<File> files_;
  size_t max_pictures_ = 0;
};

}  // namespace j2k::bench::nv
