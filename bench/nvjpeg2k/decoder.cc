#include "bench/nvjpeg2k/decoder.h"

#include <algorithm>
#include <string>

#include "bench/measure.h"
#include "bench/pixels.h"

namespace j2k::bench::nv {
namespace {

constexpr size_t kPadding = size_t{1} << 20;
constexpr size_t kPitchAlignment = 256;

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

}  // namespace

Decoder::Decoder(const Workload& workload) : Codec(workload) {
  J2K_REQUIRE(nvjpeg2kCreateSimple, &handle_);
  J2K_REQUIRE(nvjpeg2kSetDeviceMemoryPadding, kPadding, handle_);
  J2K_REQUIRE(nvjpeg2kSetPinnedMemoryPadding, kPadding, handle_);
  for (const File& file : files()) {
    const PictureInfo& picture = file.picture;
    pixels_size_ =
        std::max(pixels_size_, Pitch(picture.width, picture.type) * picture.height * picture.channels.size());
  }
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
    Pixels target(surface, info.components.size(), size_t{tile % info.tiles_across} * info.tile_width,
                  size_t{tile / info.tiles_across} * info.tile_height);
    Wait({&slot, 1});
    J2K_REQUIRE(nvjpeg2kDecodeTile, handle_, slot.state, slots[0].parsed, nullptr, tile, 0, target.get(), slot.stream);
  }
}

void Decoder::Start(const Setup& setup, size_t thread, size_t turn, size_t number) {
  const std::span<Slot> slots = std::span(slots_).subspan(thread * setup.states, setup.states);
  const File& file = files()[number];
  const Call call = setup.call;
  if (call == Call::kTiles) {
    StartTiles(slots, file);
    return;
  }
  Slot& slot = slots[turn % slots.size()];
  Pixels target(SurfaceAt(slot.pixels, file.picture, call), file.info.components.size());
  Wait({&slot, 1});
  Parse(slot, file);
  J2K_REQUIRE(nvjpeg2kDecodeImage, handle_, slot.state, slot.parsed,
              call == Call::kInterleaved ? slot.interleaved : nullptr, target.get(), slot.stream);
}

void Decoder::Finish(const Setup& setup, size_t thread) {
  Wait(std::span(slots_).subspan(thread * setup.states, setup.states));
}

void Decoder::ClearFirst() {
  const Slot& slot = slots_.at(0);
  J2K_REQUIRE(cudaMemsetAsync, slot.pixels, 0xA5, pixels_size_, slot.stream);
  Wait({&slot, 1});
}

std::string Decoder::CheckFirst(Call call) const {
  const Slot& slot = slots_.at(0);
  const File& file = *slot.file;
  std::vector<uint8_t> pixels(pixels_size_);
  J2K_REQUIRE(cudaMemcpy, pixels.data(), slot.pixels, pixels_size_, cudaMemcpyDeviceToHost);
  const Reference reference = DecodeReference(file.bytes, {}, HostThreads());
  const int64_t error = MeasureDistortion(reference, file.picture, SurfaceAt(pixels.data(), file.picture, call)).peak;
  return error <= Tolerance(file.info) ? "" : "differs from OpenJPEG by up to " + std::to_string(error);
}

}  // namespace j2k::bench::nv
