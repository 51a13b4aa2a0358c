#include "tools/imageio/raster.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#include "tools/imageio/error.h"

namespace j2k::imageio {
namespace {

constexpr uint32_t kPixelsPerUnpacking = 4096;

uint32_t DivideUp(uint64_t value, uint32_t divisor) { return static_cast<uint32_t>((value + divisor - 1) / divisor); }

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

void AddKeyedAlpha(std::span<const int32_t> samples, const Storage& storage, std::vector<int32_t>& out) {
  out.clear();
  for (size_t i = 0; i < samples.size(); i += storage.per_pixel) {
    const std::span<const int32_t> pixel = samples.subspan(i, storage.per_pixel);
    out.insert(out.end(), pixel.begin(), pixel.end());
    out.push_back(std::ranges::equal(pixel, storage.clear_color) ? 0 : (1 << storage.bits) - 1);
  }
}

template <class T, class Change>
void ChangeRow(uint8_t* at, const Rows& rows, Change change) {
  for (uint32_t x = 0; x < rows.width; ++x, at += rows.step) {
    T sample;
    std::memcpy(&sample, at, sizeof(sample));
    sample = static_cast<T>(change(int64_t{sample}));
    std::memcpy(at, &sample, sizeof(sample));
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

Raster::Raster(const PictureInfo& picture, Layout layout, const Region& area)
    : channels_(picture.channels), type_(picture.type), layout_(layout), area_(area) {
  const bool planar = layout == Layout::kPlanar;
  const size_t size = SizeOf(type_);
  const size_t step = planar ? size : size * channels_.size();
  size_t samples = 0;
  for (size_t c = 0; c < channels_.size(); ++c) {
    const Region own = AreaOf(c);
    band_.push_back({.type = type_, .step = step, .pitch = own.width * step, .width = own.width, .height = own.height});
    samples += size_t{own.width} * own.height;
  }
  samples_.reset(static_cast<uint8_t*>(std::calloc(std::max<size_t>(samples, 1), size)), std::free);
  if (!samples_) throw std::bad_alloc();
  const uint8_t* next = samples_.get();
  for (Rows& rows : band_) {
    rows.data = next;
    next += planar ? rows.height * rows.pitch : size;
  }
}

Region Raster::AreaOf(size_t channel) const {
  const uint32_t dx = channels_[channel].dx;
  const uint32_t dy = channels_[channel].dy;
  const uint32_t x = DivideUp(area_.x, dx);
  const uint32_t y = DivideUp(area_.y, dy);
  return {x, y, DivideUp(area_.x + area_.width, dx) - x, DivideUp(area_.y + area_.height, dy) - y};
}

Raster Raster::Part(const Region& area) const {
  Raster part = *this;
  part.area_ = area;
  for (size_t c = 0; c < band_.size(); ++c) {
    const Region own = part.AreaOf(c);
    if (own.width != 0 && own.height != 0) part.band_[c].data = At({own.x, own.y, c});
    part.band_[c].width = own.width;
    part.band_[c].height = own.height;
  }
  return part;
}

void Raster::Put(Place place, const uint8_t* bytes, uint32_t pixels, const Storage& storage) {
  const auto [first, end] = Visible(place, pixels);
  if (first == end) return;
  const bool native = storage.bits == 8 * SizeOf(type_) && (storage.bits == 8 || !storage.big_endian);
  if (native && storage.palette.empty() && storage.clear_color.empty() && IsContiguous(place, storage.per_pixel)) {
    place.x += first;
    std::memcpy(At(place), bytes + storage.Bytes(first), storage.Bytes(end - first));
    return;
  }
  // Every eighth pixel starts on a byte.
  for (uint64_t next = first / 8 * 8; next < end; next += kPixelsPerUnpacking) {
    unpacked_.resize(std::min<uint64_t>(kPixelsPerUnpacking, end - next) * storage.per_pixel);
    Unpack(bytes + storage.Bytes(next), storage, unpacked_);
    Put({static_cast<uint32_t>(place.x + next * place.step), place.y, place.channel, place.step}, unpacked_, storage);
  }
}

void Raster::Put(Place place, std::span<const int32_t> samples, const Storage& storage) {
  const auto [first, end] = Visible(place, samples.size() / storage.per_pixel);
  if (first == end) return;
  place.x += first * place.step;
  samples = samples.subspan(first * storage.per_pixel, (end - first) * storage.per_pixel);
  if (!storage.palette.empty()) {
    LookUp(samples, storage, mapped_);
    samples = mapped_;
  } else if (!storage.clear_color.empty()) {
    AddKeyedAlpha(samples, storage, mapped_);
    samples = mapped_;
  }
  const size_t per_pixel = samples.size() / (end - first);
  const size_t size = SizeOf(type_);
  const auto store = size == 1 ? Store<uint8_t> : size == 2 ? Store<uint16_t> : Store<uint32_t>;
  if (IsContiguous(place, per_pixel)) return store(samples, 1, At(place), size);
  for (size_t k = 0; k < per_pixel; ++k, ++place.channel) {
    store(samples.subspan(k), per_pixel, At(place), band_[0].step * place.step);
  }
}

void Raster::Copy(const Raster& other) {
  for (size_t c = 0; c < (layout_ == Layout::kPlanar ? band_.size() : 1); ++c) {
    const Region own = AreaOf(c);
    for (uint32_t y = own.y; y < own.y + own.height; ++y) {
      std::memcpy(At({own.x, y, c}), other.At({own.x, y, c}), own.width * band_[c].step);
    }
  }
}

template <class Change>
void Raster::ChangeSamples(size_t channel, Change change) {
  const auto change_row = type_ == SampleType::kU8       ? ChangeRow<uint8_t, Change>
                          : type_ == SampleType::kU16    ? ChangeRow<uint16_t, Change>
                          : type_ == SampleType::kI16    ? ChangeRow<int16_t, Change>
                          : channels_[channel].is_signed ? ChangeRow<int32_t, Change>
                                                         : ChangeRow<uint32_t, Change>;
  const Region own = AreaOf(channel);
  for (uint32_t y = own.y; y < own.y + own.height; ++y) change_row(At({own.x, y, channel}), band_[channel], change);
}

void Raster::FlipBits(size_t channel, uint32_t mask) {
  ChangeSamples(channel, [mask](int64_t sample) { return sample ^ mask; });
}

void Raster::ShiftRight(size_t channel, uint32_t bits) {
  if (bits != 0) ChangeSamples(channel, [bits](int64_t sample) { return sample >> bits; });
}

Surface Raster::surface() const {
  Surface surface{.memory = Memory::kHost, .type = type_, .layout = layout_};
  for (size_t c = 0; c < (layout_ == Layout::kPlanar ? band_.size() : 1); ++c) {
    const Region own = AreaOf(c);
    surface.planes.push_back(
        {.data = At({own.x, own.y, c}), .pitch = band_[c].pitch, .width = own.width, .height = own.height});
  }
  return surface;
}

Raster::Extent Raster::Visible(Place place, uint64_t pixels) const {
  const Region own = AreaOf(place.channel);
  if (place.y < own.y || place.y - own.y >= own.height) return {};
  const auto before = [&](uint32_t column) {
    return static_cast<uint32_t>(std::min<uint64_t>(DivideUp(column - std::min(column, place.x), place.step), pixels));
  };
  return {before(own.x), before(own.x + own.width)};
}

uint8_t* Raster::At(Place place) const {
  const Rows& rows = band_[place.channel];
  const Region own = AreaOf(place.channel);
  return samples_.get() + (rows.data - samples_.get()) + (place.y - own.y) * rows.pitch + (place.x - own.x) * rows.step;
}

bool Raster::IsContiguous(Place place, size_t per_pixel) const {
  return place.step == 1 && band_[0].step == per_pixel * SizeOf(type_);
}

}  // namespace j2k::imageio
