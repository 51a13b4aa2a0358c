// The pictures that are encoded: the components of a workload's files.
#pragma once

#include <span>
#include <vector>

#include "bench/pixels.h"
#include "bench/workload.h"
#include "j2k/j2k.hpp"

namespace j2k::bench {

// What every encoder is asked for.
inline constexpr uint32_t kEncodeLevels = 5;
inline constexpr uint32_t kEncodeBlockSide = 64;

class Sources {
 public:
  // Decodes the files into `memory` of `owner`. Subsampled pictures are planar, whatever the layout.
  Sources(const Context& owner, const Workload& workload, Layout layout, Memory memory = Memory::kAuto);

  [[nodiscard]] std::span<const DecodedImage> images() const { return images_; }
  // Whether every file is reversible.
  [[nodiscard]] bool lossless() const { return lossless_; }
  // HT if every file is, and else classic.
  [[nodiscard]] Coder coder() const { return coder_; }
  [[nodiscard]] uint64_t samples() const { return samples_; }

  // How far each file, as the reference decodes it, is from the picture of that number. Throws NoReference.
  [[nodiscard]] Distortion Compare(size_t picture, Bytes file, size_t threads) const;
  [[nodiscard]] std::vector<Distortion> CompareAll(std::span<const Bytes> files) const;

 private:
  Context owner_;
  std::vector<DecodedImage> images_;
  bool lossless_ = true;
  Coder coder_ = Coder::kHt;
  uint64_t samples_ = 0;
};

}  // namespace j2k::bench
