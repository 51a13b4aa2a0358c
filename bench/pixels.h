// Comparing decoded pixels with those of an independent decoder.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "bench/workload.h"
#include "j2k/j2k.hpp"

namespace j2k::bench {

// The reference decoder is missing, cannot read the file, or does not deliver the same kind of picture.
struct NoReference : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct ReferenceChannel {
  uint32_t width = 0;
  uint32_t height = 0;
  std::vector<int32_t> samples;
};

using Reference = std::vector<ReferenceChannel>;

// Decodes with OpenJPEG, or floats of 32 bits with OpenJPH. A float gives its bits as a signed number. Of the options
// it heeds `region` and `reduce`. Throws NoReference.
Reference DecodeReference(Bytes file, const DecodeOptions& options, size_t threads);
// Decodes a whole HT file. The twin program has OpenJPH built in, and j2k-bench asks the twin. Throws NoReference.
Reference DecodeWithOpenJph(Bytes file);
// OpenJPEG's work, without copying the samples out. Only a build with OpenJPEG has it.
void DecodeAndDrop(Bytes file, size_t threads);

struct Distortion {
  int64_t peak = 0;    // The largest difference.
  double squares = 0;  // The sum of the squared differences, each as a share of its channel's range.
  uint64_t samples = 0;

  // In dB. Not finite if there is no difference.
  [[nodiscard]] double Psnr() const;
};

Distortion Total(std::span<const Distortion> parts);

// Against a surface in host memory, whose pitches are all given. Throws NoReference.
Distortion MeasureDistortion(const Reference& reference, const PictureInfo& picture, const Surface& surface);

// How far two right decoders may differ: not at all on a reversible file, else by 1.
int64_t Tolerance(const ImageInfo& info);

}  // namespace j2k::bench
