// TIFF files whose tiles or strips are JPEG 2000: Aperio slides, OME-TIFF and libvips pyramids.
#pragma once

#include <memory>
#include <span>

#include "src/formats/index.h"

namespace j2k::formats {

bool IsTiff(std::span<const uint8_t> first_bytes);

// It is false for a file whose directories cannot be read.
bool TiffHoldsNoJpeg2000(std::shared_ptr<RangeReader> reader);

// Reads the directories. A level's table of tiles is read when its picture is asked for.
Result<std::unique_ptr<Index>> IndexTiff(std::shared_ptr<RangeReader> reader, const ContainerLimits& limits);

}  // namespace j2k::formats
