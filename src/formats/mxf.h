// MXF files of JPEG 2000 pictures (SMPTE ST 377-1 and ST 422), as in DCP and IMF.
#pragma once

#include <memory>
#include <span>

#include "src/formats/index.h"

namespace j2k::formats {

// It needs 14 bytes.
bool IsMxf(std::span<const uint8_t> first_bytes);

Result<std::unique_ptr<Index>> IndexMxf(std::shared_ptr<RangeReader> reader, const ContainerLimits& limits);

}  // namespace j2k::formats
