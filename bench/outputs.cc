#include "bench/outputs.h"

#include <algorithm>

#include "bench/measure.h"
#include "bench/pixels.h"

namespace j2k::bench {
namespace {

constexpr size_t kAlignment = 256;

size_t RowSize(const PictureInfo& picture) { return picture.width * picture.channels.size() * SizeOf(picture.type); }

size_t AlignedSize(const PictureInfo& picture) {
  return ((RowSize(picture) * picture.height) + kAlignment - 1) / kAlignment * kAlignment;
}

Surface SurfaceAt(void* data, const PictureInfo& picture, Memory memory) {
  return {.memory = memory,
          .type = picture.type,
          .planes = {{.data = data, .pitch = RowSize(picture), .width = picture.width, .height = picture.height}}};
}

struct WrongPixels : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void VerifyItem(const Item& item, size_t index, std::span<const Outputs> batches, size_t threads) {
  if (item.image.info().color_space == ColorSpace::kSycc) throw NoReference("OpenJPEG does not convert sYCC");
  const Reference reference = DecodeReference(item.file, item.options, threads);
  std::vector<uint8_t> checked;
  for (const Outputs& batch : batches) {
    std::vector<uint8_t> pixels = batch.Download(index);
    if (pixels == checked) continue;
    const int64_t error =
        MeasureDistortion(reference, item.picture, SurfaceAt(pixels.data(), item.picture, Memory::kHost)).peak;
    if (error > Tolerance(item.image.info())) {
      throw WrongPixels(item.name + " differs from OpenJPEG by up to " + std::to_string(error));
    }
    checked = std::move(pixels);
  }
}

}  // namespace

Outputs::Outputs(const Context& owner, std::span<const Item> items, Memory memory, bool kept_images) : owner_(owner) {
  size_t size = 0;
  for (const Item& item : items) size += AlignedSize(item.picture);
  buffer_ = Take(owner.Allocate(memory, size));
  uint8_t* next = buffer_.data();
  for (const Item& item : items) {
    requests_.push_back({.bytes = kept_images ? Bytes() : item.file,
                         .image = kept_images ? std::optional(item.image) : std::nullopt,
                         .options = item.options,
                         .output = SurfaceAt(next, item.picture, memory)});
    next += AlignedSize(item.picture);
  }
}

void Outputs::Scramble() const {
  const std::vector<uint8_t> seed(std::min(buffer_.size(), size_t{1} << 16), 0xA5);
  Check(owner_.Copy(buffer_.data(), seed.data(), seed.size()));
  for (size_t done = seed.size(); done < buffer_.size(); done *= 2) {
    Check(owner_.Copy(buffer_.data() + done, buffer_.data(), std::min(done, buffer_.size() - done)));
  }
}

std::vector<uint8_t> Outputs::Download(size_t item) const {
  const Plane& plane = requests_[item].output.planes[0];
  std::vector<uint8_t> pixels(plane.pitch * plane.height);
  Check(owner_.Copy(pixels.data(), plane.data, pixels.size()));
  return pixels;
}

Verdict Verify(std::span<const Item> items, std::span<const Outputs> batches) {
  const size_t threads_each = HostThreads() / items.size();
  try {
    ParallelFor(items.size(), HostThreads(), [&](size_t i) { VerifyItem(items[i], i, batches, threads_each); });
  } catch (const NoReference& failure) {
    return {.note = std::string("not verified: ") + failure.what()};
  } catch (const WrongPixels& failure) {
    return {.wrong = true, .note = failure.what()};
  }
  return {.verified = true};
}

}  // namespace j2k::bench
