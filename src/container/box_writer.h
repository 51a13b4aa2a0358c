#pragma once

#include <cstdint>
#include <span>

#include "j2k/encode.hpp"
#include "src/base/byte_writer.h"

namespace j2k {

// Writes a JPH file up to the first byte of its codestream. A `codestream_size` of 0 means "to the end of the file".
// The picture's colour space and roles have been settled, and the space is kIcc only with a profile.
void WriteJphStart(const PictureInfo& picture, const EncodeOptions& options, uint64_t codestream_size, ByteWriter out);

}  // namespace j2k
