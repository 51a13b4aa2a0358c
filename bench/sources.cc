#include "bench/sources.h"

#include <algorithm>

#include "bench/measure.h"

namespace j2k::bench {

Sources::Sources(const Context& owner, const Workload& workload, Layout layout, Memory memory) : owner_(owner) {
  std::vector<uint8_t> bytes(workload.TotalSize());
  std::vector<DecodeRequest> requests;
  for (const Bytes file : workload.Load(bytes)) {
    const Image image = Take(Image::Open(file));
    lossless_ = lossless_ && Tolerance(image.info()) == 0;
    if (image.info().coder != Coder::kHt) coder_ = Coder::kClassic;
    requests.push_back({.bytes = file,
                        .options = {.raw_components = true},
                        .output = {.memory = memory, .layout = IsSubsampled(image.info()) ? Layout::kPlanar : layout}});
  }
  DecodeTicket ticket = Take(owner.Submit(requests));
  for (DecodedImage& image : ticket.Wait()) {
    Check(image.status);
    samples_ += SampleCount(image.picture);
    images_.push_back(std::move(image));
  }
}

Distortion Sources::Compare(size_t picture, Bytes file, size_t threads) const {
  Surface surface = images_.at(picture).surface;
  std::vector<std::vector<uint8_t>> copies;
  for (Plane& plane : surface.planes) {
    std::vector<uint8_t>& copy = copies.emplace_back(plane.pitch * plane.height);
    Check(owner_.Copy(copy.data(), plane.data, copy.size()));
    plane.data = copy.data();
  }
  return MeasureDistortion(DecodeReference(file, {}, threads), images_[picture].picture, surface);
}

std::vector<Distortion> Sources::CompareAll(std::span<const Bytes> files) const {
  std::vector<Distortion> all(files.size());
  CheckOnAllCores(files.size(), [&](size_t i, size_t threads) { all[i] = Compare(i, files[i], threads); });
  return all;
}

}  // namespace j2k::bench
