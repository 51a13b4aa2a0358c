// Comparing decoded pixels with those of an independent decoder.
#pragma once

#include <cstdint>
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

// Decodes with OpenJPEG. Of the options it heeds `region` and `reduce`. Throws NoReference.
Reference DecodeReference(Bytes file, const DecodeOptions& options, size_t threads);

// The largest difference from a surface in host memory, whose pitches are all given. Throws NoReference.
int64_t PeakError(const Reference& reference, const PictureInfo& picture, const Surface& surface);

// How far two right decoders may differ: not at all on a reversible file, else by 1.
int64_t Tolerance(const ImageInfo& info);

}  // namespace j2k::bench
