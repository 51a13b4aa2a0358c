#include "tools/imageio/raster.h"

#include <cstring>

#include "tools/imageio/error.h"

namespace j2k::imageio {
namespace {

template <size_t kBytes>
void UnpackBytes(const uint8_t* bytes, bool big_endian, std::span<int32_t> samples) {
  for (int32_t& sample : samples) {
    uint32_t word = 0;
    for (size_t k = 0; k < kBytes; ++k) word = word << 8 | bytes[big_endian ? k : kBytes - 1 - k];
    sample = static_cast<int32_t>(word);
    bytes += kBytes;
  }
}

void UnpackBits(const uint8_t* bytes, uint32_t bits, std::span<int32_t> samples) {
  uint64_t window = 0;
  uint32_t held = 0;
  for (int32_t& sample : samples) {
    for (; held < bits; held += 8) window = window << 8 | *bytes++;
    held -= bits;
    sample = static_cast<int32_t>(window >> held & ((uint64_t{1} << bits) - 1));
  }
}

int32_t SignExtended(int32_t word, uint32_t bits) {
  return static_cast<int32_t>(static_cast<uint32_t>(word) << (32 - bits)) >> (32 - bits);
}

void Unpack(const uint8_t* bytes, const Storage& storage, std::span<int32_t> samples) {
  constexpr decltype(&UnpackBytes<1>) kBySize[] = {UnpackBytes<1>, UnpackBytes<2>, UnpackBytes<3>, UnpackBytes<4>};
  if (storage.bits % 8 == 0) {
    kBySize[storage.bits / 8 - 1](bytes, storage.big_endian, samples);
  } else {
    UnpackBits(bytes, storage.bits, samples);
  }
  if (!storage.is_signed) return;
  for (int32_t& sample : samples) sample = SignExtended(sample, storage.bits);
}

void LookUp(std::span<const int32_t> samples, const Storage& storage, std::vector<int32_t>& out) {
  const size_t entry = storage.entry_size;
  out.resize(samples.size() / storage.per_pixel * (storage.per_pixel - 1 + entry));
  auto next = out.begin();
  for (size_t i = 0; i < samples.size(); i += storage.per_pixel) {
    const size_t first = (samples[i] & ((size_t{1} << storage.bits) - 1)) * entry;
    if (first >= storage.palette.size()) throw Error("a pixel names a colour that the palette lacks");
    for (size_t k = 0; k < entry; ++k) *next++ = storage.palette[first + k];
    for (size_t k = 1; k < storage.per_pixel; ++k) *next++ = samples[i + k];
  }
}

template <class T>
void Store(std::span<const int32_t> samples, size_t stride, uint8_t* to, size_t step) {
  for (size_t i = 0; i < samples.size(); i += stride, to += step) {
    const auto sample = static_cast<T>(samples[i]);
    std::memcpy(to, &sample, sizeof(sample));
  }
}

}  // namespace

std::vector<int32_t> InvertingPalette(uint32_t depth, bool is_signed) {
  std::vector<int32_t> palette;
  for (int32_t value = (1 << depth) - 1; value >= 0; --value) {
    palette.push_back(is_signed ? SignExtended(value, depth) : value);
  }
  return palette;
}

Raster::Raster(const PictureInfo& picture, Layout layout)
    : picture_(picture), layout_(layout), samples_(std::make_unique_for_overwrite<uint8_t[]>(ByteCount(picture))) {
  const bool planar = layout == Layout::kPlanar;
  const size_t size = SizeOf(picture.type);
  const size_t step = planar ? size : size * picture.channels.size();
  size_t offset = 0;
  for (const ChannelInfo& channel : picture.channels) {
    band_.push_back({.data = samples_.get() + offset,
                     .type = picture.type,
                     .step = step,
                     .pitch = channel.width * step,
                     .width = channel.width,
                     .height = channel.height});
    offset += planar ? channel.height * band_.back().pitch : size;
  }
}

void Raster::Put(Place place, std::span<const int32_t> samples, size_t per_pixel) {
  const size_t size = SizeOf(picture_.type);
  const auto store = size == 1 ? Store<uint8_t> : size == 2 ? Store<uint16_t> : Store<uint32_t>;
  if (IsContiguous(per_pixel)) return store(samples, 1, At(place), size);
  for (size_t k = 0; k < per_pixel; ++k, ++place.channel) {
    store(samples.subspan(k), per_pixel, At(place), band_[0].step);
  }
}

void Raster::Put(Place place, const uint8_t* bytes, uint32_t pixels, const Storage& storage) {
  const bool native = storage.bits == 8 * SizeOf(picture_.type) && (storage.bits == 8 || !storage.big_endian);
  if (native && storage.palette.empty() && IsContiguous(storage.per_pixel)) {
    std::memcpy(At(place), bytes, storage.Bytes(pixels));
    return;
  }
  unpacked_.resize(pixels * storage.per_pixel);
  Unpack(bytes, storage, unpacked_);
  if (storage.palette.empty()) return Put(place, unpacked_, storage.per_pixel);
  LookUp(unpacked_, storage, mapped_);
  Put(place, mapped_, storage.per_pixel - 1 + storage.entry_size);
}

Surface Raster::SurfaceOf(const Region& region) const {
  Surface surface{.memory = Memory::kHost, .type = picture_.type, .layout = layout_};
  const auto scaled = [](uint64_t edge, uint32_t factor) {
    return static_cast<uint32_t>((edge + factor - 1) / factor);
  };
  for (size_t c = 0; c < (layout_ == Layout::kPlanar ? band_.size() : 1); ++c) {
    const ChannelInfo& channel = picture_.channels[c];
    const Place corner{.x = scaled(region.x, channel.dx), .y = scaled(region.y, channel.dy), .channel = c};
    const uint32_t width = scaled(region.x + region.width, channel.dx) - corner.x;
    const uint32_t height = scaled(region.y + region.height, channel.dy) - corner.y;
    surface.planes.push_back({.data = At(corner), .pitch = band_[c].pitch, .width = width, .height = height});
  }
  return surface;
}

uint8_t* Raster::At(Place place) const {
  const Rows& rows = band_[place.channel];
  return samples_.get() + (rows.data - samples_.get()) + place.y * rows.pitch + place.x * rows.step;
}

bool Raster::IsContiguous(size_t per_pixel) const { return band_[0].step == per_pixel * SizeOf(picture_.type); }

}  // namespace j2k::imageio
