// Plain JPEG 2000 files, whose codestreams are frames: several in a JPX file, or one after another.
#pragma once

#include <memory>
#include <span>

#include "src/formats/index.h"

namespace j2k::formats {

// Whether the bytes begin a codestream, or a JP2, JPH or JPX file. It needs 8 bytes.
bool IsFrames(std::span<const uint8_t> first_bytes);

Result<std::unique_ptr<Index>> IndexFrames(std::shared_ptr<RangeReader> reader, const ContainerLimits& limits);

}  // namespace j2k::formats
