#include "bench/outputs.h"

#include <algorithm>
#include <cmath>

#include "bench/measure.h"
#include "bench/pixels.h"

namespace j2k::bench {
namespace {

constexpr size_t kAlignment = 256;

// What rounding a converted sample may add to the decoders' own difference.
constexpr double kRounding = 0.51;

size_t Aligned(size_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }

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
    const double error =
        item.conversion != nullptr
            ? item.conversion->error(reference, pixels) - kRounding
            : static_cast<double>(
                  MeasureDistortion(reference, item.picture, Take(PackedAt({}, item.picture, pixels.data()))).peak);
    if (error > static_cast<double>(Tolerance(item.image.info()))) {
      throw WrongPixels(item.name + " differs from OpenJPEG by up to " +
                        std::to_string(std::llround(std::ceil(error))));
    }
    checked = std::move(pixels);
  }
}

}  // namespace

Outputs::Outputs(const Context& owner, std::span<const Item> items, const Surface& kind, bool kept_images)
    : owner_(owner) {
  size_t size = 0;
  for (const Item& item : items) size += Aligned(sizes_.emplace_back(Take(PackedSize(kind, item.picture))));
  buffer_ = Take(owner.Allocate(kind.memory, size));
  uint8_t* next = buffer_.data();
  for (const Item& item : items) {
    requests_.push_back({.bytes = kept_images ? Bytes() : item.file,
                         .image = kept_images ? std::optional(item.image) : std::nullopt,
                         .options = item.options,
                         .output = Take(PackedAt(kind, item.picture, next))});
    next += Aligned(sizes_[requests_.size() - 1]);
  }
}

size_t Outputs::step() const { return Aligned(sizes_.at(0)); }

void Outputs::Scramble() const {
  const std::vector<uint8_t> seed(std::min(buffer_.size(), size_t{1} << 16), 0xA5);
  Check(owner_.Copy(buffer_.data(), seed.data(), seed.size()));
  for (size_t done = seed.size(); done < buffer_.size(); done *= 2) {
    Check(owner_.Copy(buffer_.data() + done, buffer_.data(), std::min(done, buffer_.size() - done)));
  }
}

std::vector<uint8_t> Outputs::Download(size_t item) const {
  const Plane& plane = requests_[item].output.planes[0];
  std::vector<uint8_t> pixels(sizes_[item]);
  Check(owner_.Copy(pixels.data(), plane.data, pixels.size()));
  return pixels;
}

Verdict Verify(std::span<const Item> items, std::span<const Outputs> batches) {
  try {
    CheckOnAllCores(items.size(), [&](size_t i, size_t threads) { VerifyItem(items[i], i, batches, threads); });
  } catch (const NoReference& failure) {
    return {.note = std::string("not verified: ") + failure.what()};
  } catch (const WrongPixels& failure) {
    return {.wrong = true, .note = failure.what()};
  }
  return {.verified = true};
}

}  // namespace j2k::bench
