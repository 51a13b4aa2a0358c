#include "bench/nvjpeg2k/codec.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <latch>

#include "bench/measure.h"

namespace j2k::bench::nv {
namespace {

constexpr size_t kBytesPerSampleInFlight = 20;  // A generous guess at a state's memory, with its output.

nvjpeg2kImageType_t PixelType(SampleType type) {
  if (type == SampleType::kU8) return NVJPEG2K_UINT8;
  if (type == SampleType::kU16) return NVJPEG2K_UINT16;
  if (type == SampleType::kI16) return NVJPEG2K_INT16;
  throw std::runtime_error("it has no 32-bit integer samples");
}

std::vector<File> LoadPinned(const Workload& workload) {
  const size_t size = workload.TotalSize();
  void* pinned = nullptr;
  J2K_REQUIRE(cudaHostAlloc, &pinned, size, cudaHostAllocDefault);
  std::vector<File> files;
  for (const Bytes bytes : workload.Load({static_cast<uint8_t*>(pinned), size})) {
    const Image image = Take(Image::Open(bytes));
    files.push_back({.bytes = bytes,
                     .info = image.info(),
                     .picture = Take(Describe(image, {.raw_components = true}, Layout::kPlanar))});
  }
  return files;
}

}  // namespace

void Require(cudaError_t status, const char* what) {
  if (status != cudaSuccess) throw std::runtime_error(std::string(what) + ": " + cudaGetErrorString(status));
}

void Require(nvjpeg2kStatus_t status, const char* what) {
  if (status != NVJPEG2K_STATUS_SUCCESS) throw std::runtime_error(what + (": status " + std::to_string(status)));
}

Pixels::Pixels(const Surface& surface, size_t components, size_t x, size_t y) {
  for (size_t c = 0; c < components; ++c) {
    const Plane& plane = surface.planes[std::min(c, surface.planes.size() - 1)];
    data_.push_back(static_cast<uint8_t*>(plane.data) + (y * plane.pitch) + (x * SizeOf(surface.type)));
    pitches_.push_back(plane.pitch);
  }
  image_ = {.pixel_data = data_.data(),
            .pitch_in_bytes = pitches_.data(),
            .pixel_type = PixelType(surface.type),
            .num_components = static_cast<uint32_t>(components)};
}

Codec::Codec(const Workload& workload) {
  if (const char* number = std::getenv("J2K_DEVICE")) device_ = static_cast<int>(std::strtol(number, nullptr, 10));
  J2K_REQUIRE(cudaSetDevice, device_);
  files_ = LoadPinned(workload);
  size_t samples = 1;
  for (const File& file : files_) samples = std::max(samples, SampleCount(file.picture));
  size_t free = 0;
  size_t total = 0;
  J2K_REQUIRE(cudaMemGetInfo, &free, &total);
  max_pictures_ = std::max<size_t>(1, free / 4 * 3 / (samples * kBytesPerSampleInFlight));
}

double Codec::Run(const Setup& setup, double seconds) {
  Prepare(setup);
  const size_t least_turns = setup.call == Call::kTiles ? 1 : setup.states;
  std::latch ready(static_cast<ptrdiff_t>(setup.threads));
  std::atomic<size_t> next_file = 0;
  std::atomic<uint64_t> samples = 0;
  std::vector<double> starts(setup.threads);
  std::vector<double> ends(setup.threads);
  ParallelFor(setup.threads, setup.threads, [&](size_t thread) {
    const cudaError_t bound = cudaSetDevice(device_);
    ready.arrive_and_wait();
    Require(bound, "cudaSetDevice");
    starts[thread] = Now();
    for (size_t turn = 0; turn < least_turns || Now() < starts[thread] + seconds; ++turn) {
      const size_t file = next_file++ % files_.size();
      Start(setup, thread, turn, file);
      samples += SampleCount(files_[file].picture);
    }
    Finish(setup, thread);
    ends[thread] = Now();
  });
  return static_cast<double>(samples) / 1e9 / (std::ranges::max(ends) - std::ranges::min(starts));
}

void Codec::RunAlone(const Setup& setup, size_t file) {
  Prepare(setup);
  Start(setup, 0, 0, file % files_.size());
  Finish(setup, 0);
}

}  // namespace j2k::bench::nv
