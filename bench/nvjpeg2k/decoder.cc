#include "bench/nvjpeg2k/decoder.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <latch>
#include <string>

#include "bench/measure.h"

namespace j2k::bench::nv {
namespace {

constexpr size_t kPadding = size_t{1} << 20;
constexpr size_t kPitchAlignment = 256;
constexpr size_t kBytesPerSampleInFlight = 20;  // A generous guess at a state's memory, with its output.

void Require(cudaError_t status, const char* what) {
  if (status != cudaSuccess) throw std::runtime_error(std::string(what) + ": " + cudaGetErrorString(status));
}

void Require(nvjpeg2kStatus_t status, const char* what) {
  if (status != NVJPEG2K_STATUS_SUCCESS) throw std::runtime_error(what + (": status " + std::to_string(status)));
}

#define J2K_REQUIRE(function, ...) Require(function(__VA_ARGS__), #function)

nvjpeg2kImageType_t PixelType(SampleType type) {
  if (type == SampleType::kU8) return NVJPEG2K_UINT8;
  if (type == SampleType::kU16) return NVJPEG2K_UINT16;
  if (type == SampleType::kI16) return NVJPEG2K_INT16;
  throw std::runtime_error("it has no 32-bit integer output");
}

size_t Pitch(size_t samples, SampleType type) {
  return ((samples * SizeOf(type)) + kPitchAlignment - 1) / kPitchAlignment * kPitchAlignment;
}

Surface SurfaceAt(void* pixels, const PictureInfo& picture, Call call) {
  Surface surface = {.type = picture.type,
                     .layout = call == Call::kInterleaved ? Layout::kInterleaved : Layout::kPlanar};
  if (call == Call::kInterleaved) {
    surface.planes = {{.data = pixels, .pitch = Pitch(picture.width * picture.channels.size(), picture.type)}};
    return surface;
  }
  auto* next = static_cast<uint8_t*>(pixels);
  for (const ChannelInfo& channel : picture.channels) {
    surface.planes.push_back({.data = next, .pitch = Pitch(channel.width, picture.type)});
    next += surface.planes.back().pitch * channel.height;
  }
  return surface;
}

// A surface from pixel (x, y) on, as the library takes it.
class Target {
 public:
  Target(const Surface& surface, size_t components, size_t x = 0, size_t y = 0) {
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

  nvjpeg2kImage_t* get() { return &image_; }

 private:
  std::vector<void*> data_;
  std::vector<size_t> pitches_;
  nvjpeg2kImage_t image_{};
};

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

Decoder::Decoder(const Workload& workload) {
  if (const char* number = std::getenv("J2K_DEVICE")) device_ = static_cast<int>(std::strtol(number, nullptr, 10));
  J2K_REQUIRE(cudaSetDevice, device_);
  J2K_REQUIRE(nvjpeg2kCreateSimple, &handle_);
  J2K_REQUIRE(nvjpeg2kSetDeviceMemoryPadding, kPadding, handle_);
  J2K_REQUIRE(nvjpeg2kSetPinnedMemoryPadding, kPadding, handle_);
  files_ = LoadPinned(workload);

  size_t samples = 1;
  for (const File& file : files_) {
    const PictureInfo& picture = file.picture;
    pixels_size_ =
        std::max(pixels_size_, Pitch(picture.width, picture.type) * picture.height * picture.channels.size());
    samples = std::max(samples, SampleCount(picture));
  }
  size_t free = 0;
  size_t total = 0;
  J2K_REQUIRE(cudaMemGetInfo, &free, &total);
  max_pictures_ = std::max<size_t>(1, free / 4 * 3 / (samples * kBytesPerSampleInFlight));
}

Decoder::Slot Decoder::CreateSlot() const {
  Slot slot;
  J2K_REQUIRE(nvjpeg2kDecodeStateCreate, handle_, &slot.state);
  J2K_REQUIRE(nvjpeg2kStreamCreate, &slot.parsed);
  J2K_REQUIRE(nvjpeg2kDecodeParamsCreate, &slot.interleaved);
  J2K_REQUIRE(nvjpeg2kDecodeParamsSetOutputFormat, slot.interleaved, NVJPEG2K_FORMAT_INTERLEAVED);
  J2K_REQUIRE(cudaStreamCreateWithFlags, &slot.stream, cudaStreamNonBlocking);
  return slot;
}

void Decoder::Prepare(const Setup& setup) {
  const size_t count = setup.threads * setup.states;
  while (slots_.size() < count) slots_.push_back(CreateSlot());
  // A thread's tiles all go into the picture of its first slot.
  for (size_t i = 0; i < count; i += setup.call == Call::kTiles ? setup.states : 1) {
    if (slots_[i].pixels == nullptr) J2K_REQUIRE(cudaMalloc, &slots_[i].pixels, pixels_size_);
  }
}

void Decoder::Wait(std::span<const Slot> slots) {
  for (const Slot& slot : slots) J2K_REQUIRE(cudaStreamSynchronize, slot.stream);
}

void Decoder::Parse(Slot& slot, const File& file) const {
  J2K_REQUIRE(nvjpeg2kStreamParse, handle_, file.bytes.data(), file.bytes.size(), 0, 0, slot.parsed);
  slot.file = &file;
}

void Decoder::StartTiles(std::span<Slot> slots, const File& file) const {
  Wait(slots);
  Parse(slots[0], file);
  const ImageInfo& info = file.info;
  const Surface surface = SurfaceAt(slots[0].pixels, file.picture, Call::kTiles);
  for (uint32_t tile = 0; tile < info.tiles_across * info.tiles_down; ++tile) {
    const Slot& slot = slots[tile % slots.size()];
    Target target(surface, info.components.size(), size_t{tile % info.tiles_across} * info.tile_width,
                  size_t{tile / info.tiles_across} * info.tile_height);
    Wait({&slot, 1});
    J2K_REQUIRE(nvjpeg2kDecodeTile, handle_, slot.state, slots[0].parsed, nullptr, tile, 0, target.get(), slot.stream);
  }
}

void Decoder::Start(Call call, std::span<Slot> slots, size_t turn, const File& file) const {
  if (call == Call::kTiles) {
    StartTiles(slots, file);
    return;
  }
  Slot& slot = slots[turn % slots.size()];
  Target target(SurfaceAt(slot.pixels, file.picture, call), file.info.components.size());
  Wait({&slot, 1});
  Parse(slot, file);
  J2K_REQUIRE(nvjpeg2kDecodeImage, handle_, slot.state, slot.parsed,
              call == Call::kInterleaved ? slot.interleaved : nullptr, target.get(), slot.stream);
}

double Decoder::Run(const Setup& setup, double seconds) {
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
    const std::span<Slot> slots = std::span(slots_).subspan(thread * setup.states, setup.states);
    starts[thread] = Now();
    for (size_t turn = 0; turn < least_turns || Now() < starts[thread] + seconds; ++turn) {
      const File& file = files_[next_file++ % files_.size()];
      Start(setup.call, slots, turn, file);
      samples += SampleCount(file.picture);
    }
    Wait(slots);
    ends[thread] = Now();
  });
  return static_cast<double>(samples) / 1e9 / (std::ranges::max(ends) - std::ranges::min(starts));
}

void Decoder::DecodeAlone(const Setup& setup, size_t file) {
  Prepare(setup);
  const std::span<Slot> slots = std::span(slots_).first(setup.states);
  Start(setup.call, slots, 0, files_[file % files_.size()]);
  Wait(slots);
}

void Decoder::ClearFirst() {
  const Slot& slot = slots_.at(0);
  J2K_REQUIRE(cudaMemsetAsync, slot.pixels, 0xA5, pixels_size_, slot.stream);
  Wait({&slot, 1});
}

Download Decoder::DownloadFirst(Call call) const {
  const Slot& slot = slots_.at(0);
  Download download = {.file = slot.file, .bytes = std::vector<uint8_t>(pixels_size_), .surface = {}};
  J2K_REQUIRE(cudaMemcpy, download.bytes.data(), slot.pixels, pixels_size_, cudaMemcpyDeviceToHost);
  download.surface = SurfaceAt(download.bytes.data(), slot.file->picture, call);
  return download;
}

}  // namespace j2k::bench::nv
